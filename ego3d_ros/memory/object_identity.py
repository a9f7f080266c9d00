"""Which sightings are of one physical object."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.intervals import track_of

_LEAST_GATE_M = 1.0
_MOST_GATE_M = 4.0
_USUAL_STDDEV_M = 0.3
_MOVING_GAP_S = 2.0
_STILL_GAP_S = 3600.0
_MOST_TRIED = 4


@dataclass(frozen=True, eq=False)
class _Track:
    """One robot's sightings of one object id. `points` has rows of time, x and y."""

    pieces: list[Sighting]
    points: Floats
    still: bool

    @property
    def last(self) -> Sighting:
        return self.pieces[-1]

    def at(self, times_s: Floats) -> Floats:
        return np.array([np.interp(times_s, self.points[:, 0], self.points[:, i]) for i in (1, 2)])


def same_objects(
    sightings: Iterable[Sighting], deadline: Deadline | None = None
) -> list[list[Sighting]]:
    """Group sightings by object, each group and the list in order of time.

    Two tracks merge if they have one label, could have one colour, and were in one spot of a
    space that they share: at the same time, or within an hour if both stood still. Tracks that
    one robot saw side by side never merge, and neither do two robots' without a shared frame.
    """
    return _grouped(sightings, partial(_merged, deadline or Deadline()))


def same_objects_of_many(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    """Like `same_objects` for a few minutes, in a time that is linear in the number of robots.

    A track is compared only with the first track of the nearest groups, not with every other.
    """
    return _grouped(sightings, _led)


def _grouped(
    sightings: Iterable[Sighting], merge: Callable[[list[_Track]], list[list[_Track]]]
) -> list[list[Sighting]]:
    by_track: dict[Hashable, list[Sighting]] = defaultdict(list)
    for sighting in sorted(sightings, key=lambda sighting: sighting.start_ns):
        by_track[sighting.agent, sighting.space.epoch, sighting.object_id].append(sighting)

    alone = []
    comparable: dict[Hashable, list[_Track]] = defaultdict(list)
    for pieces in by_track.values():
        # A robot may have become localised, or lost, while it watched.
        last = max(reversed(pieces), key=lambda piece: bool(piece.space.map_id))
        space = last.space
        if last.position is None or not space.matches(space):
            alone.append(pieces)
            continue
        site = space.map_id or (last.agent, space.epoch)
        points = [
            (to_seconds(piece.start_ns) + time_s, x, y)
            for piece in pieces
            if piece.space == space
            for time_s, x, y, _, _ in track_of(piece)
        ]
        still = not any(piece.motion == 'moving' or piece.path for piece in pieces)
        comparable[last.label, space.frame_id, site].append(_Track(pieces, np.array(points), still))

    groups = alone + [
        sorted((piece for track in group for piece in track.pieces), key=lambda s: s.start_ns)
        for tracks in comparable.values()
        for group in merge(tracks)
    ]
    return sorted(groups, key=lambda group: group[0].start_ns)


def _led(tracks: list[_Track]) -> list[list[_Track]]:
    groups: list[dict[str, list[_Track]]] = []
    leaders: list[_Track] = []
    cells: dict[Hashable, list[tuple[float, float, int]]] = defaultdict(list)
    for track in tracks:
        agent, ticks = track.last.agent, _ticks(track)
        near = {
            (math.hypot(x - other_x, y - other_y), number)
            for tick, x, y in (ticks[0], ticks[len(ticks) // 2])[: len(ticks)]
            for right, up in product((-1, 0, 1), repeat=2)
            for other_x, other_y, number in cells.get(_cell(tick, x, y, right, up), ())
        }
        for number in list(dict.fromkeys(number for _, number in sorted(near)))[:_MOST_TRIED]:
            leader, group = leaders[number], groups[number]
            if not any(_differ(each, track) for each in (leader, *group.get(agent, ()))) and (
                _apart_m(leader, track) <= _gate_m(leader, track)
            ):
                group.setdefault(agent, []).append(track)
                break
        else:
            for tick, x, y in ticks:
                cells[_cell(tick, x, y)].append((x, y, len(groups)))
            groups.append({agent: [track]})
            leaders.append(track)
    return [[track for own in group.values() for track in own] for group in groups]


def _ticks(track: _Track) -> list[tuple[int | None, float, float]]:
    """Return where it was at each tick of a clock that all share; if it stood still, just once."""
    if track.still:
        _, x, y = track.points[-1].tolist()
        return [(None, x, y)]
    first, last = (round(time_s / _MOVING_GAP_S) for time_s in track.points[(0, -1), 0])
    ticks = np.arange(first, max(first, last) + 1)
    return list(zip(ticks.tolist(), *track.at(ticks * _MOVING_GAP_S).tolist(), strict=True))


def _cell(tick: int | None, x: float, y: float, right: int = 0, up: int = 0) -> Hashable:
    return tick, x // _MOST_GATE_M + right, y // _MOST_GATE_M + up


def _gate_m(one: _Track, other: _Track) -> float:
    spread_m = math.hypot(*(each.last.stddev_m or _USUAL_STDDEV_M for each in (one, other)))
    return min(_LEAST_GATE_M + 2 * spread_m, _MOST_GATE_M)


def _merged(deadline: Deadline, tracks: list[_Track]) -> list[list[_Track]]:
    group_of = [[track] for track in tracks]
    members = {id(group): [index] for index, group in enumerate(group_of)}
    for _, first, second in sorted(_pairs(tracks, deadline)):
        deadline.check()
        one, other = sorted((group_of[first], group_of[second]), key=len, reverse=True)
        if one is other or any(_differ(a, b) for a in one for b in other):
            continue
        for index in members.pop(id(other)):
            group_of[index] = one
            members[id(one)].append(index)
        one += other
    return list({id(group): group for group in group_of}.values())


def _pairs(tracks: list[_Track], deadline: Deadline) -> Iterator[tuple[float, int, int]]:
    """Yield each pair that is within its gate, with its distance. `tracks` is sorted by start."""
    low = np.array([track.points.min(axis=0) for track in tracks])
    high = np.array([track.points.max(axis=0) for track in tracks])
    for first, track in enumerate(tracks):
        deadline.check()
        gap_s = _STILL_GAP_S if track.still else _MOVING_GAP_S
        later = slice(first + 1, np.searchsorted(low[:, 0], high[first, 0] + gap_s, 'right'))
        near = (low[later, 1:] < high[first, 1:] + _MOST_GATE_M) & (
            high[later, 1:] > low[first, 1:] - _MOST_GATE_M
        )
        for second in (np.flatnonzero(near.all(axis=1)) + first + 1).tolist():
            other = tracks[second]
            if (apart_m := _apart_m(track, other)) <= _gate_m(track, other):
                yield apart_m, first, second


def _apart_m(one: _Track, other: _Track) -> float:
    if one.still and other.still:
        return math.dist(one.points[-1, 1:], other.points[-1, 1:])
    start_s = max(one.points[0, 0], other.points[0, 0])
    end_s = min(one.points[-1, 0], other.points[-1, 0])
    if start_s > end_s + _MOVING_GAP_S:
        return math.inf
    times_s = np.linspace(start_s, end_s, 7)
    return float(np.hypot(*(one.at(times_s) - other.at(times_s))).mean())


def _differ(one: _Track, other: _Track) -> bool:
    a, b = one.last, other.last
    if a.colour and b.colour and not colour_match(a.colour, b.colour):
        return True
    return (
        a.agent == b.agent
        and one.pieces[0].start_ns <= b.end_ns
        and other.pieces[0].start_ns <= a.end_ns
    )
