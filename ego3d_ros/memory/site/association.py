"""Which site object each sighting of an episode is of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from ego3d_ros.core.arrays import Floats, Vector
from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.nouns import LOOK_ALIKES, canonical
from ego3d_ros.core.site import Pass, SiteObject
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.appearance import unlikeness

GATE = 13.8
"""Of the squared Mahalanobis distance. One true pair in a thousand is farther apart."""
_OTHER_COLOUR = 3.0
_OTHER_LABEL = 5.0
_UNCONFIRMED = 2.0
_SAME_TRACK = -6.0
_STOREY_M = 2.0
_OVERLAP_NS = NS_PER_S // 2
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
def kind_cost(label: str, colour: str, other_label: str, other_colour: str) -> float:
    """Return what it adds to a squared distance that two things are described so."""
    cost = 0.0
    if label != other_label:
        is_alike = canonical(other_label) in (canonical(label), *_look_alikes(label))
        cost = _OTHER_LABEL if is_alike else _NEVER
    if colour and other_colour:
        cost += _OTHER_COLOUR * (1 - colour_match(colour, other_colour)) ** 2
    return cost


def _look_alikes(label: str) -> tuple[str, ...]:
    return LOOK_ALIKES.get(canonical(label), ())


def associate(views: Sequence[Pass], known: Sequence[SiteObject]) -> list[Match]:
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
        for row, column in np.argwhere(distances[rows] < 2 * GATE).tolist():
            if column in columns and matches[columns[column]].has_room_for(views[rows[row]]):
                cost = _cost(views[rows[row]], matches[columns[column]])
                if (cost := cost + distances[rows[row], column]) < GATE:
                    costs[row, columns[column]] = cost
        chosen = _assigned(costs, len(rows))
        for row, at in enumerate(rows):
            view = views[at]
            twin = None if row in chosen else _twin(view, distances[at], columns, matches)
            if row not in chosen and twin is None:
                columns[len(known) + at] = len(matches)
                matches.append(Match(None))
            matches[chosen.get(row, -1 if twin is None else twin)].passes.append(view)
    return [match for match in matches if match.passes]


def _twin(
    view: Pass, distances: Floats, columns: dict[int, int], matches: Sequence[Match]
) -> int | None:
    """Return the match that has another track of the very same thing."""
    for column in np.flatnonzero(distances < GATE).tolist():
        for other in matches[columns[column]].passes if column in columns else ():
            is_alike = kind_cost(view.label, '', other.label, '') < _NEVER
            if is_alike and are_in_one_spot(view.spot, other.spot, view.size):
                return columns[column]
    return None


def squared_distances(some: Sequence[Gaussian], others: Sequence[Gaussian]) -> Floats:
    """Return `Gaussian.squared_distance` of each pair."""
    one, other = np.reshape(some, (-1, 1, 5)), np.reshape(others, (1, -1, 5))
    dx, dy = one[..., 0] - other[..., 0], one[..., 1] - other[..., 1]
    xx, xy, yy = (one[..., at] + other[..., at] for at in (2, 3, 4))
    distances: Floats = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)
    return distances


def _cost(view: Pass, match: Match) -> float:
    item = match.object
    other: SiteObject | Pass = item or match.passes[0]
    cost = kind_cost(view.label, view.colour, other.label, other.colour)
    last = item.latest if item else match.passes[0]
    if cost >= _NEVER or abs(view.z - last.z) > _STOREY_M + view.near_m / 20:
        return _NEVER
    if any(view.tracks[0] in e.tracks and e.agent == view.agent for e in (last, *match.passes)):
        cost += _SAME_TRACK
    if item is None:
        return cost + _UNCONFIRMED
    if not item.open_ns < view.start_ns <= view.end_ns < item.closed_ns:
        return _NEVER
    # What was found gone, or not yet there, was only overlooked if this is just like it.
    is_in_doubt = view.start_ns >= item.gone_ns or (
        item.found_empty and view.end_ns <= item.found_empty.end_ns
    )
    if is_in_doubt and cost >= _OTHER_COLOUR:
        return _NEVER
    cost += _UNCONFIRMED * (not item.is_confirmed or bool(is_in_doubt))
    return cost + unlikeness(view.appearance, item.appearance) if view.appearance else cost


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
