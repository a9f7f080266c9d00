"""Each agent's timeline: where it was, what it did, and what it saw."""

from collections import defaultdict
from dataclasses import dataclass

from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.report.memory_moments import PRUNED

_MOST_LABELS = 8
_RESOLUTION = 600
_PIECES = (
    'SELECT kind, label, place, start_ns, end_ns FROM records WHERE agent = ?1 AND (kind IN '
    f"('visit', 'activity', 'sighting', 'note', 'imported', 'episode') OR {PRUNED}) "
    'ORDER BY start_ns'
)
_LANES = {
    'episode': 'recorded',
    'imported': 'recorded',
    'summary': 'summarised',
    'visit': 'place',
    'activity': 'activity',
    'note': 'notes',
}


@dataclass
class TimelineBar:
    """A time in which one thing held."""

    name: str
    start_ns: int
    end_ns: int


def timeline_of(reader: MemoryReader, agent: str) -> dict[str, list[TimelineBar]]:
    """Return an agent's lanes by name. Stretches too close to tell apart on a page are joined."""
    first_ns, last_ns = reader.span() or (0, 0)
    gap_ns = (last_ns - first_ns) // _RESOLUTION
    own: dict[str, list[TimelineBar]] = {lane: [] for lane in _LANES.values()}
    seen: dict[str, list[TimelineBar]] = defaultdict(list)
    latest: dict[tuple[str, str], TimelineBar] = {}
    for kind, label, place, start_ns, end_ns in reader.query(_PIECES, [agent]):
        name = place if kind == 'visit' else label
        before = latest.get((kind, name))
        if before and start_ns <= before.end_ns + gap_ns:
            before.end_ns = max(before.end_ns, end_ns)
            continue
        latest[kind, name] = TimelineBar(name, start_ns, end_ns)
        (seen[f'saw {label}'] if kind == 'sighting' else own[_LANES[kind]]).append(
            latest[kind, name]
        )
    longest = sorted(seen, key=lambda lane: sum(each.start_ns - each.end_ns for each in seen[lane]))
    lanes = own | {lane: seen[lane] for lane in longest[:_MOST_LABELS]}
    return {lane: stretches for lane, stretches in lanes.items() if stretches}
