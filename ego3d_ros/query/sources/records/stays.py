"""When objects came and went. Out of view is not gone: a robot must have looked and missed it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ego3d_ros.core.arrays import Vector, as_vector
from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import is_a
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Episode, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import camera_facing, comparable, path_at, pose_at
from ego3d_ros.query.sources.records.stretches import chained, row_of
from ego3d_ros.query.sources.rows import Piece, Row
from ego3d_ros.query.subjects import Events

_SAME_SPOT_M = 1.5
_ABSENT_NS = 60 * NS_PER_S
"""A detector misses a thing for a while now and then."""
_AWAY_NS = 3600 * NS_PER_S
"""What turns up elsewhere sooner than this after it went has only moved."""
_MOST_EPISODES = 3000


@dataclass(eq=False)
class Stay:
    """All that was seen of one object while it was tracked, or stood at one spot."""

    pieces: list[Sighting]

    @property
    def first(self) -> Sighting:
        """Its earliest sighting."""
        return self.pieces[0]

    @property
    def last(self) -> Sighting:
        """The sighting that ends last."""
        return max(reversed(self.pieces), key=lambda each: each.end_ns)

    @property
    def row(self) -> Row:
        """From the first sighting to the last."""
        return row_of([*map(Piece.of, self.pieces)])

    def could_become(self, later: 'Stay') -> bool:
        """Whether the two look alike and were never seen at once."""
        one, other = self.last, later.first
        is_alike = (one.label, one.colour) == (other.label, other.colour)
        return is_alike and one.end_ns <= other.start_ns


def stays_of(memory: Memory, pieces: Iterable[Piece], *, broken: bool = False) -> list[Stay]:
    """Group sightings by object and spot, in order. If `broken`, a stay ends when it is missed."""
    sightings = {p.record.id: p.record for p in pieces if isinstance(p.record, Sighting)}
    stays: list[Stay] = []
    by_cell: dict[Hashable, list[Stay]] = defaultdict(list)
    for group in same_objects(sightings.values(), memory.deadline):
        memory.deadline.check()
        new, path = Stay(group), path_at(group[0], [group[0].start_ns])
        near = [] if path is None else _cells(new.first, as_vector(path[0, :3]))
        known = next((s for cell in near for s in by_cell[cell] if _is_continued(s, new)), None)
        if known:
            known.pieces += group
        else:
            stays.append(known := new)
        if known.last.position and not is_a(known.last.label, 'person'):
            by_cell[_cells(known.last, known.last.position)[0]].insert(0, known)
    if broken:
        stays = [part for stay in stays for part in _split(memory, stay)]
    return sorted(stays, key=lambda stay: stay.first.start_ns)


def _cells(seen: Sighting, position: Vector) -> list[Hashable]:
    """Return the square that a position is in, and then those around it."""
    x, y = (math.floor(each / _SAME_SPOT_M) for each in position[:2])
    return [(seen.label, x + right, y + up) for right in (0, -1, 1) for up in (0, -1, 1)]


def _is_continued(stay: Stay, later: Stay) -> bool:
    one, other = stay.last, later.first
    end, start = pose_at(one, one.end_ns), pose_at(other, other.start_ns)
    return bool(
        end
        and start
        and math.dist(end.position, start.position) <= _SAME_SPOT_M
        and comparable(one, other)
        and 'moving' not in (one.motion, other.motion)
        and (one.end_ns <= other.start_ns or one.agent != other.agent)
        and (colour_match(one.colour, other.colour) or not (one.colour and other.colour))
    )


def _split(memory: Memory, stay: Stay) -> list[Stay]:
    parts = [Stay([])]
    reached_ns = stay.first.end_ns
    for piece in sorted(stay.pieces, key=lambda each: each.start_ns):
        is_gap = piece.start_ns > reached_ns + _ABSENT_NS
        if is_gap and missed_at(memory, parts[-1], piece.start_ns):
            parts.append(Stay([]))
        parts[-1].pieces.append(piece)
        reached_ns = max(reached_ns, piece.end_ns)
    return parts


def missed_at(memory: Memory, stay: Stay, until_ns: int = ALWAYS.end_ns) -> Episode | None:
    """Return the first episode in which a robot looked at where it had been, and it was not there.

    The robot must have been no farther off than one that had seen it, for long enough.
    """
    last = stay.last
    if last.position is None:
        return None
    reach_m = 1.1 * max(each.range_m for each in stay.pieces) + 0.5
    scope = memory.scope(Span(last.end_ns + 1, until_ns), (), last.place)
    since: dict[str, Episode] = {}
    for episode in memory.recall.records(Episode, scope=scope, limit=_MOST_EPISODES):
        if episode.start_ns <= last.end_ns or not _watches(episode, last, reach_m):
            since.pop(episode.agent, None)
            continue
        first = since.setdefault(episode.agent, episode)
        if episode.end_ns - first.start_ns >= _ABSENT_NS:
            scope = memory.scope(Span(first.start_ns, episode.end_ns))
            if not any(
                each.position and math.dist(each.position, last.position) <= _SAME_SPOT_M
                for each in memory.recall.records(Sighting, scope=scope, labels=[last.label])
            ):
                return first
            del since[episode.agent]
    return None


def _watches(episode: Episode, last: Sighting, reach_m: float) -> bool:
    if not comparable(episode, last) or last.label not in (episode.vocabulary or [last.label]):
        return False
    looks = (
        camera_facing(episode, last.position or (0, 0, 0), stamp_ns)
        for stamp_ns in (episode.start_ns, (episode.start_ns + episode.end_ns) // 2)
    )
    return all(range_m <= reach_m and camera is not None for range_m, camera in looks)


def journeys(memory: Memory, stays: list[Stay], *, is_one: bool) -> list[list[Stay]]:
    """Chain the stays of what went from spot to spot without leaving the site.

    If the question speaks of one such thing, it need not have been missed at the earlier spot.
    """
    chains: list[list[Stay]] = []
    missed: dict[Stay, Episode | None] = {}
    for stay in stays:
        for chain in reversed(chains):
            before = chain[-1]
            if not before.could_become(stay) or (is_a(stay.first.label, 'person') and not is_one):
                continue
            if before not in missed:
                missed[before] = missed_at(memory, before)
            gone = missed[before]
            is_back = gone and (
                stay.first.start_ns > gone.start_ns + _AWAY_NS or _is_continued(before, stay)
            )
            if not is_back and (gone or is_one):
                chain.append(stay)
                break
        else:
            chains.append([stay])
    return chains


def object_events(memory: Memory, events: Events, pieces: list[Piece]) -> list[Row]:
    """Return when the objects of some sightings were there, arrived, left, came back or moved."""
    assert events.object is not None
    is_one = not events.object.is_any
    stays = stays_of(memory, pieces, broken=True)
    chains = [[stay] for stay in stays] if events.place else journeys(memory, stays, is_one=is_one)
    if events.event == 'displacement':
        moving = [p for p in pieces if getattr(p.record, 'motion', '') == 'moving']
        arrivals = [b for chain in chains for a, b in pairwise(chain) if missed_at(memory, a)]
        if arrivals:
            text = 'What went from one spot and turned up at another is taken to be one thing.'
            memory.notices.warn(NoticeCode.ASSUMED, text)
        rows = [*chained(moving), *(stay.row.at_edge(start=True) for stay in arrivals)]
        return sorted(rows, key=lambda row: row.start_ns)
    if events.edge == 'again':
        return [stay.row.at_edge(start=True) for stay in _returns(memory, chains)]
    if events.edge == 'end':
        chains = chains[-1:] if is_one and events.time is None else chains
        ends = [chain[-1].row for chain in chains if missed_at(memory, chain[-1])]
        return sorted((row.at_edge(start=False) for row in ends), key=lambda row: row.start_ns)
    rows = [row_of([Piece.of(each) for stay in chain for each in stay.pieces]) for chain in chains]
    return [row.at_edge(start=True) for row in rows] if events.edge else rows


def _returns(memory: Memory, chains: list[list[Stay]]) -> Iterator[Stay]:
    """Yield the stays at a place, or on the site, that the same sort of thing had left."""
    stays = sorted((s for chain in chains for s in chain), key=lambda stay: stay.first.start_ns)
    openers = {chain[0] for chain in chains}
    for at, stay in enumerate(stays):
        if any(
            before.could_become(stay)
            and (
                stay in openers or before.last.place == stay.last.place != stays[at - 1].last.place
            )
            and missed_at(memory, before, stay.first.start_ns)
            for before in reversed(stays[:at])
        ):
            yield stay
