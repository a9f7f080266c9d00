"""Fills a memory file's embeddings, where no question has to wait for it."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ego3d_ros.core.errors import ModelError, StoreError
from ego3d_ros.memory.search.vectors import encode
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.models.embedder import Embedder

_log = logging.getLogger(__name__)

NO_MODEL = 'none'
_BATCH = 16
_IDLE_S = 5.0
_RETRY_S = 600.0


def unembedded(reader: MemoryReader, model: str, after: int = 0) -> list[int]:
    """Return the `seq` of each searchable record that has no embedding, the newest first."""
    rows = reader.query(
        'SELECT seq FROM records WHERE seq > ? AND searchable AND NOT EXISTS '
        '(SELECT 1 FROM embeddings WHERE seq = records.seq AND model = ?) ORDER BY seq DESC',
        [after, model],
    )
    return [seq for (seq,) in rows]


def embed_records(
    store: MemoryStore, model: str, embedder: Embedder, seqs: list[int], threads: int = 1
) -> Iterator[int]:
    """Embed and store a few records at a time, yielding each `seq` once it is stored."""
    size = _BATCH * threads
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(seqs), size):
            records = store.by_seq(seqs[first : first + size])
            vectors = pool.map(lambda record: (record.seq, encode(embedder, record.text)), records)
            store.put_embeddings(model, list(vectors))
            yield from seqs[first : first + size]


def embed_all(
    store: MemoryStore, model: str, track: Callable[[Iterator[int], str, int], Iterable[int]]
) -> int:
    """Embed what is missing on every core, under a progress bar, and return how many that was."""
    seqs = [] if model == NO_MODEL else unembedded(store, model)
    if not seqs:
        return 0
    done = embed_records(store, model, Embedder(model), seqs, os.cpu_count() or 1)
    return sum(1 for _ in track(done, 'Embedding', len(seqs)))


class BackgroundEmbedder:
    """A thread that embeds records as they arrive.

    Attributes:
        problem: Why it is not getting on, or empty.
    """

    def __init__(self, store: MemoryStore, model: str) -> None:
        """`model` is a hub name, a folder or `none`. Nothing is loaded before the first record."""
        self.problem = ''
        self._store = store
        self._model = model
        self._embedder: Embedder | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name='embedder', daemon=True)

    def start(self) -> None:
        """Begin, unless the model is `none`."""
        if self._model != NO_MODEL:
            self._thread.start()

    def close(self) -> None:
        """Stop. A download in progress is not waited for."""
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2.0)

    def _run(self) -> None:
        done, pause_s = 0, 0.0
        while not self._stop.wait(pause_s):
            try:
                seqs = unembedded(self._store, self._model, done)
                if seqs:
                    self._embedder = self._embedder or Embedder(self._model)
                    for _ in embed_records(self._store, self._model, self._embedder, seqs):
                        if self._stop.is_set():
                            return
                done, pause_s, self.problem = max(seqs, default=done), _IDLE_S, ''
            except (ModelError, StoreError) as error:
                if str(error) != self.problem and not self._stop.is_set():
                    _log.warning('New records are searched by their words alone: %s', error)
                self.problem = str(error)
                pause_s = _RETRY_S if isinstance(error, ModelError) else _IDLE_S
