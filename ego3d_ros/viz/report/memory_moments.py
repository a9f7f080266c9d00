"""Chooses the records of a memory that a report shows."""

from collections.abc import Iterable

import numpy as np

from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.moment import Moment
from ego3d_ros.viz.report.moments import REPORT_VIEW_PX
from ego3d_ros.viz.stored_moment import stored_moment

PRUNED = (
    "kind = 'summary' AND end_ns <= coalesce((SELECT min(start_ns) FROM records WHERE agent = ?1 "
    "AND kind IN ('episode', 'imported')), end_ns)"
)
"""In SQL: a record is all that is left of a time, of the agent that is the first parameter."""
_TOLD = (
    "SELECT seq FROM records WHERE agent = ?1 AND (kind IN ('episode', 'imported', 'note') OR "
    f'{PRUNED}) ORDER BY start_ns'
)


def moments_of_memory(
    reader: MemoryReader, *, agents: Iterable[str], cited: Iterable[str], most: int
) -> list[Moment]:
    """Return about `most` of these agents' records, evenly spread, and those with the ids `cited`.

    Summaries stand in for the time whose detail has been pruned.
    """
    agents = list(agents)
    records = {each.id: each for each in reader.by_id(cited)}
    for agent in agents:
        seqs = [seq for (seq,) in reader.query(_TOLD, [agent])]
        share = min(len(seqs), max(1, most // len(agents)))
        chosen = np.linspace(len(seqs) - 1, 0, share).round().astype(int)
        records |= {each.id: each for each in reader.by_seq(seqs[index] for index in chosen)}
    shown = (record for record in records.values() if record.agent in agents)
    return [stored_moment(reader, record, REPORT_VIEW_PX) for record in shown]
