"""Which site object each sighting of an episode is of."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

import numpy as np
from scipy.optimize import linear_sum_assignment

from ego3d_ros.core.arrays import Floats, Vector
from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.nouns import LOOK_ALIKES, canonical, is_a
from ego3d_ros.core.site import Pass, SiteObject
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.appearance import unlikeness

GATE = 13.8
"""Of the squared Mahalanobis distance. One true pair in a thousand is farther apart."""
TRUSTED_COLOUR = 8.0
"""A `colour_cost` from which one pass tells two things apart."""
_MOST_FOR_COLOUR = 9.0
_OTHER_LABEL = 5.0
_UNCONFIRMED = 4.0
_IN_DOUBT = 2.0
_SAME_TRACK = -3.0
_KIN = 3.0
_ONE_PASS_NS = 60 * NS_PER_S
_STOREY_M = 2.0
_OVERLAP_NS = NS_PER_S // 2
_VAGUE_M = 1.0
_GLIMPSE_NS = 2 * NS_PER_S
_FARTHEST = 2 * GATE
_NEVER = 1e6


@dataclass(eq=False)
class Match:
    """Sightings of one object, which is `None` if it is new."""

    object: SiteObject | None
    passes: list[Pass] = field(default_factory=list)

    def has_room_for(self, view: Pass) -> bool:
        """Two tracks at one time are two things, unless there is no room for two."""
        return not any(
            are_simultaneous(each, view) and not are_in_one_spot(each.spot, view.spot, view.size)
            for each in self.passes
        )


def are_simultaneous(one: Pass, other: Pass) -> bool:
    """Whether one robot had the two as different tracks at once."""
    overlap_ns = min(one.end_ns, other.end_ns) - max(one.start_ns, other.start_ns)
    shortest_ns = min(one.end_ns - one.start_ns, other.end_ns - other.start_ns)
    is_other = one.agent == other.agent and set(one.tracks).isdisjoint(other.tracks)
    return is_other and overlap_ns >= min(_OVERLAP_NS, shortest_ns)


def are_in_one_spot(one: Gaussian, other: Gaussian, size: Vector | None) -> bool:
    """Whether two things of a size would stand inside each other."""
    return bool(size and math.dist(one[:2], other[:2]) < 0.6 * min(size[:2]))


@lru_cache(maxsize=4096)
def kind_cost(label: str, other: str) -> float:
    """Return what it adds to a squared distance that two things have these labels."""
    if canonical(label) == canonical(other):
        return 0.0
    is_alike = canonical(other) in LOOK_ALIKES.get(canonical(label), ()) or all(
        is_a(each, 'two wheeler') for each in (label, other)
    )
    return _OTHER_LABEL if is_alike else _NEVER


@lru_cache(maxsize=1024)
def colour_gap(one: str, other: str) -> float:
    """Return 1 for colours that are seldom taken for each other, down to 0 if they may be one."""
    return (1 - colour_match(one, other)) ** 2 if one and other else 0.0


def colour_cost(objects: Iterable[SiteObject]) -> float:
    """Return what another colour adds to a squared distance: more, the seldomer it has erred."""
    tests = errors = 0
    for item in objects:
        tests += len(item.passes) - 1
        errors += sum(colour_gap(item.colour, each.colour) == 1 for each in item.passes)
    return min(-2 * math.log((errors + 0.3) / (tests + 2)), _MOST_FOR_COLOUR)


def associate(
    views: Sequence[Pass], known: Sequence[SiteObject], other_colour: float
) -> list[Match]:
    """Return the matches of an episode's standing sightings, given most precise first.

    Those that were in view together are assigned together, one to an object, so that a row of like
    things keeps its order under a shared error. A broken track's parts come in different rounds.
    """
    matches = [Match(each) for each in known]
    if not views:
        return []
    spots = [*(each.spot for each in known), *(each.spot for each in views)]
    distances = squared_distances([each.spot for each in views], spots)
    columns = {at: at for at in range(len(known))}  # The match of each column that has one.
    waiting = list(range(len(views)))
    while waiting:
        middle_ns = (views[waiting[0]].start_ns + views[waiting[0]].end_ns) // 2
        rows = [at for at in waiting if views[at].start_ns <= middle_ns <= views[at].end_ns]
        waiting = [at for at in waiting if at not in rows]
        costs: dict[tuple[int, int], float] = {}
        for row, column in np.argwhere(distances[rows] < _FARTHEST).tolist():
            if column in columns and matches[columns[column]].has_room_for(views[rows[row]]):
                cost = _cost(views[rows[row]], matches[columns[column]], other_colour)
                if (cost := cost + distances[rows[row], column]) < GATE:
                    costs[row, columns[column]] = cost
        chosen = _assigned(costs, len(rows))
        for row, at in enumerate(rows):
            view = views[at]
            if row in chosen and _is_vague(
                view, matches[chosen[row]], [r for r, _ in costs].count(row)
            ):
                continue
            twin = None if row in chosen else _twin(view, distances[at], columns, matches)
            if row not in chosen and twin is None:
                columns[len(known) + at] = len(matches)
                matches.append(Match(None))
            matches[chosen.get(row, -1 if twin is None else twin)].passes.append(view)
    return [match for match in matches if match.passes]


def _is_vague(view: Pass, match: Match, candidates: int) -> bool:
    """Whether a view from afar could as well be of a neighbour, and so is no sign of either."""
    item = match.object
    if item is None or not is_vaguer(view, item.spot):
        return False
    is_followed = view.tracks[0] in item.latest.tracks
    return not is_followed and (candidates > 1 or is_glimpse(view))


def is_vaguer(view: Pass, spot: Gaussian) -> bool:
    """Whether a view is from too far to say that it is of what stands at a spot."""
    return view.spot.stddev_m >= max(_VAGUE_M, 2 * spot.stddev_m)


def is_glimpse(view: Pass) -> bool:
    """Whether it was over in a moment."""
    return view.end_ns - view.start_ns < _GLIMPSE_NS


def _twin(
    view: Pass, distances: Floats, columns: dict[int, int], matches: Sequence[Match]
) -> int | None:
    """Return the match that has another track of the very same thing."""
    for column in np.flatnonzero(distances < GATE).tolist():
        for other in matches[columns[column]].passes if column in columns else ():
            is_alike = kind_cost(view.label, other.label) < _NEVER
            if is_alike and are_in_one_spot(view.spot, other.spot, view.size):
                return columns[column]
    return None


def squared_distances(some: Sequence[Gaussian], others: Sequence[Gaussian]) -> Floats:
    """Return `Gaussian.squared_distance` of each pair, or infinity if it is out of question."""
    one, other = (
        np.fromiter(chain.from_iterable(each), float).reshape(-1, 5) for each in (some, others)
    )
    distances = np.full((len(one), len(other)), np.inf)
    # Most pairs are far apart, which their x alone is enough to show.
    dx, reach = one[:, :1] - other[:, 0], (one[:, 2:3] + other[:, 2]) * _FARTHEST
    rows, columns = np.nonzero(dx * dx < reach)
    dx, dy = (one[rows, :2] - other[columns, :2]).T
    xx, xy, yy = (one[rows, 2:] + other[columns, 2:]).T
    distances[rows, columns] = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy**2)
    return distances


def _cost(view: Pass, match: Match, other_colour: float) -> float:
    item = match.object
    other: SiteObject | Pass = item or match.passes[0]
    cost = kind_cost(view.label, other.label) + other_colour * colour_gap(view.colour, other.colour)
    last = item.latest if item else match.passes[0]
    if cost >= _NEVER or abs(view.z - last.z) > _STOREY_M + view.near_m / 20:
        return _NEVER
    parts = [e for e in (last, *match.passes) if e.agent == view.agent and _is_one_pass(e, view)]
    cost += min((_kinship(view, each) for each in parts), default=0.0)
    if item is None:
        return cost + _UNCONFIRMED
    if not item.open_ns < view.start_ns <= view.end_ns < item.closed_ns:
        return _NEVER
    # What was found gone, or not yet there, was only overlooked if this is just like it.
    is_in_doubt = view.start_ns >= item.gone_ns or (
        item.found_empty and view.end_ns <= item.found_empty.end_ns
    )
    if is_in_doubt and cost >= TRUSTED_COLOUR:
        return _NEVER
    cost += _IN_DOUBT if is_in_doubt else _UNCONFIRMED * (not item.is_confirmed)
    return cost + unlikeness(view.appearance, item.appearance) if view.appearance else cost


def _is_one_pass(one: Pass, other: Pass) -> bool:
    return max(one.start_ns - other.end_ns, other.start_ns - one.end_ns) < _ONE_PASS_NS


def _kinship(view: Pass, part: Pass) -> float:
    """The parts of a broken track share their errors, so they agree better than two passes do."""
    unlike = kind_cost(view.label, part.label) / _OTHER_LABEL + colour_gap(view.colour, part.colour)
    cost = _KIN * (min(view.spot.squared_distance(part.spot) / 2, 1.5) + unlike - 1)
    return cost + _SAME_TRACK * (view.tracks[0] in part.tracks)


def _assigned(costs: dict[tuple[int, int], float], rows: int) -> dict[int, int]:
    """Return the cheapest one-to-one choice of columns. A row may have none, at `GATE`."""
    columns = sorted({column for _, column in costs})
    if len(columns) == len(costs) == len({row for row, _ in costs}):
        return dict(costs.keys())
    places = {column: at for at, column in enumerate(columns)}
    table = np.full((rows, len(columns)), GATE)
    for (row, column), cost in costs.items():
        table[row, places[column]] = cost
    pairs = zip(*(each.tolist() for each in linear_sum_assignment(table)), strict=True)
    return {row: columns[at] for row, at in pairs if (row, columns[at]) in costs}
