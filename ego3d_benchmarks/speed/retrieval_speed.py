"""Times lexical retrieval beside rank-bm25, on one corpus in one run, while records are added."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.simulators.depot import START_NS
from ego3d_ros.core.recall import SLOT_NS, Scope
from ego3d_ros.core.records import Imported
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.query.baselines.egomas import Corpus
from ego3d_ros.query.sources.records.retrieval import best_rows

_AGENTS = 6
_TOP = 20
_VOCABULARY = 20_000


def generated_texts(seed: int, count: int, words: int) -> list[str]:
    """Return texts of made-up words, whose frequencies fall off as a language's do."""
    generator = np.random.default_rng(seed)
    shares = 1 / np.arange(10, 10 + _VOCABULARY)
    drawn = generator.choice(_VOCABULARY, (count, words), p=shares / shares.sum())
    return [' '.join(f'w{number}' for number in row) for row in drawn.tolist()]


def measure(
    texts: Sequence[str], queries: Sequence[str], episodes: int, track: Track
) -> dict[str, Any]:
    """Fill a memory by repeating `texts`, then add one record before each query.

    Times are CPU time. The index starts cold, and pays for catching up with each new record;
    rank-bm25 is built once, outside its queries' time, and never sees the new records.
    """
    stream = _records(texts)
    records = list(itertools.islice(stream, episodes))
    settings = HistorySettings(embedding_model='none')
    with tempfile.TemporaryDirectory() as folder, MemoryStore(Path(folder) / 'memory.db') as store:
        store.add(track(records, 'Storing', episodes))
        with closing(StoredRecall(store.location, settings)) as recall:

            def search(query: str) -> None:
                timeline = recall.timeline()
                (found,) = recall.relevance(timeline, [query], 'topic')
                rows = best_rows(timeline, found.score * timeline.within(Scope()), _TOP)
                recall.fetch(timeline, rows)

            open_s = _cpu_s(recall.timeline)
            inserts_s, ours_s = [], []
            for query in track(queries, 'Searching', len(queries)):
                inserts_s.append(_cpu_s(store.add, [next(stream)]))
                ours_s.append(_cpu_s(search, query))
    started_s = time.process_time()
    corpus = Corpus(records)
    build_s = time.process_time() - started_s
    theirs_s = [
        _cpu_s(corpus.top, query, _TOP) for query in track(queries, 'rank-bm25', len(queries))
    ]
    return {
        'n': len(queries),
        'episodes': episodes,
        'speedup': fmean(theirs_s) / fmean(ours_s),
        'index': {
            'query_s': fmean(ours_s),
            'slowest_query_s': max(ours_s),
            'open_s': open_s,
            'insert_s': fmean(inserts_s),
        },
        'rank_bm25': {
            'query_s': fmean(theirs_s),
            'slowest_query_s': max(theirs_s),
            'build_s': build_s,
        },
    }


def _records(texts: Sequence[str]) -> Iterator[Imported]:
    for number, text in enumerate(itertools.cycle(texts)):
        start_ns = START_NS + number // _AGENTS * SLOT_NS
        agent = f'robot_{number % _AGENTS}'
        yield Imported(
            id=str(number), agent=agent, start_ns=start_ns, end_ns=start_ns + SLOT_NS, text=text
        )


def _cpu_s(work: Callable[..., object], *arguments: object) -> float:
    started_s = time.process_time()
    work(*arguments)
    return time.process_time() - started_s
