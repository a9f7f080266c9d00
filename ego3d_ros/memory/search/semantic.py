"""Matches a text to records by meaning, with the embeddings that the memory holds."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.recall import Integers, Timeline
from ego3d_ros.memory.search import vectors
from ego3d_ros.memory.search.embedding import NO_MODEL
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.models.embedder import Embedder

_BLOCK_RECORDS = 256
_ON_DEMAND_CHARS = 30_000
"""A backlog this small, about a second's work, is embedded by the question that meets it."""


@dataclass(frozen=True, eq=False)
class _Block:
    """The passages of a few records, small enough to be widened to floats inside the CPU's cache.

    Attributes:
        firsts: Where each record's passages start.
    """

    seqs: Integers
    firsts: Integers
    passages: NDArray[np.int8]


class SemanticIndex:
    """Loads the model and the vectors when first needed, and afterwards only new vectors."""

    def __init__(self, reader: MemoryReader, model: str) -> None:
        self._reader = reader
        self._model = model
        self._lock = threading.Lock()
        self._embedder: Embedder | None = None
        self._problem = ''
        self._width = 0
        self._blocks: list[_Block] = []
        self._settled: Timeline | None = None

    def similarity(self, timeline: Timeline, texts: Sequence[str]) -> Floats:
        """Return each text's cosine to each row's nearest passage; NaN where it has no vector."""
        found = np.full((len(texts), len(timeline)), np.nan)
        with self._lock:
            self._update(timeline)
            embedder, blocks = self._embedder, list(self._blocks)
        if embedder and blocks:
            query = embedder.embed(texts) / np.float32(vectors.SCALE)
            best = [
                np.maximum.reduceat(query @ block.passages.astype(np.float32).T, block.firsts, 1)
                for block in blocks
            ]
            rows, here = timeline.rows_of(np.concatenate([block.seqs for block in blocks]))
            found[:, rows] = np.concatenate(best, axis=1)[:, here]
        return found

    def notices(self, timeline: Timeline) -> tuple[Notice, ...]:
        """Say why some rows have no similarity, unless embeddings were turned off."""
        with self._lock:
            missing = self._update(timeline)
        if self._problem:
            return (
                Notice(
                    NoticeCode.EMBEDDER_UNAVAILABLE, f'Searched by words alone: {self._problem}.'
                ),
            )
        if not missing:
            return ()
        text = (
            f'{missing:,} of {int((~timeline.spare).sum()):,} records are not embedded yet and '
            'were searched by their words alone; a running node or `ego3d memory embed` does it.'
        )
        return (Notice(NoticeCode.INDEX_BEHIND, text),)

    def _update(self, timeline: Timeline) -> int:
        """Take in what can be had, and return how many rows are still without."""
        if self._model == NO_MODEL or self._problem or timeline is self._settled:
            return 0
        self._blocks = [block for block in self._blocks if timeline.rows_of(block.seqs)[1].any()]
        missing = ~timeline.spare
        for block in self._blocks:
            missing[timeline.rows_of(block.seqs)[0]] = False
        stored = self._stored(timeline.seq[missing])
        missing[timeline.rows_of(np.array(stored, dtype=np.int64))[0]] = False
        on_demand = missing.any() and timeline.length[missing].sum() <= _ON_DEMAND_CHARS
        if (stored or on_demand) and (embedder := self._load()):
            for first in range(0, len(stored), _BLOCK_RECORDS):
                self._add(self._read(stored[first : first + _BLOCK_RECORDS]))
            if on_demand:
                records = self._reader.by_seq(timeline.seq[missing].tolist())
                self._add([(each.seq, vectors.encode(embedder, each.text)) for each in records])
                missing[:] = False
        self._settled = None if missing.any() else timeline
        return int(missing.sum())

    def _load(self) -> Embedder | None:
        if self._embedder is None:
            try:
                self._embedder = Embedder(self._model)
                self._width = self._embedder.embed(['']).shape[1]
            except ModelError as error:
                self._problem = str(error)
        return self._embedder

    def _stored(self, seqs: Integers) -> list[int]:
        if not len(seqs):
            return []
        rows = self._reader.query(
            'SELECT seq FROM embeddings WHERE seq >= ? AND model = ?', [int(seqs[0]), self._model]
        )
        return list(map(int, np.intersect1d(seqs, rows)))

    def _read(self, seqs: list[int]) -> list[tuple[int, bytes]]:
        return self._reader.query(
            'SELECT seq, vector FROM embeddings WHERE model = ? AND seq IN ?', [self._model, seqs]
        )

    def _add(self, pairs: list[tuple[int, bytes]]) -> None:
        # A folder's model may have been swapped for one of another width.
        pairs = [(seq, blob) for seq, blob in pairs if blob and len(blob) % self._width == 0]
        if not pairs:
            return
        seqs = np.array([seq for seq, _ in pairs])
        firsts = np.cumsum([0] + [len(blob) // self._width for _, blob in pairs[:-1]])
        passages = vectors.decode(b''.join(blob for _, blob in pairs), self._width)
        if self._blocks and len(self._blocks[-1].seqs) < _BLOCK_RECORDS:
            last = self._blocks.pop()
            seqs = np.concatenate([last.seqs, seqs])
            firsts = np.concatenate([last.firsts, firsts + len(last.passages)])
            passages = np.concatenate([last.passages, passages])
        self._blocks.append(_Block(seqs, firsts, passages))
