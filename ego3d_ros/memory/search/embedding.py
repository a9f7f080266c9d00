"""Fills a memory file's embeddings, where no question has to wait for it."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ego3d_ros.memory.search.vectors import encode
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.models.embedder import Embedder

NO_MODEL = 'none'
_BATCH = 16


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
