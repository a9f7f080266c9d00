"""How likely each object that fits a phrase is to be the one that the asker means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.units import Estimate

LIKELY = 0.15
"""The least chance at which another object than the one taken is worth speaking of."""
_ODDS_OF_BEST = 15.0
_POWER_OF_SCORE = 2.5
_SUREST = 0.99
_REMEMBERED_IN_VIEW = 0.3
_MISSED_IN_A_VIEW = 0.4
"""How many objects of a label that a view holds go undetected."""
_FAR = 0.75
_NEIGHBOURS = 24


@dataclass(frozen=True)
class Rival:
    """Another thing that a phrase may mean. One that was not detected has a guessed place."""

    body: Body
    chance: float
    is_detected: bool = True


class Presence:
    """The chance that an object of one map is really there."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    @cached_property
    def _best(self) -> dict[str, float]:
        by_score = sorted(self._around.world.objects, key=lambda item: item.score)
        return {item.label: item.score for item in by_score}

    @cached_property
    def _usual_m(self) -> float:
        ranges_m = [math.hypot(*body.position) for body in self._around.bodies]
        return float(np.median(ranges_m or [0.0])) or math.inf

    def of(self, body: Body, *, in_view: bool) -> float:
        """Go by its score against the best of its label, since each detector has its own scale.

        What lies beyond most of the map is more often false, and less often noticed by the asker.

        Args:
            body: The object.
            in_view: The asker sees it now, as is unlikely of what the cameras have lost.
        """
        score = body.item.score
        best = max(self._best.get(body.item.label, 0.0), score)
        odds = _ODDS_OF_BEST * (max(score / best, 0.01) if best else 1.0) ** _POWER_OF_SCORE
        odds /= max(float(np.linalg.norm(body.position)) / self._usual_m, 1.0)
        chance = min(max(odds / (1 + odds), score), _SUREST)
        return chance * (_REMEMBERED_IN_VIEW if in_view and not body.item.views else 1.0)


def of_being_alone(presences: Floats) -> Floats:
    """Return the chance of each, given that the asker sees only one."""
    odds = presences / (1 - presences)
    return np.asarray(odds / odds.sum())


def of_place(presences: Floats, values: Sequence[Estimate], place: int) -> Floats:
    """Return the chance that each of a sorted row is there, with just `place` others before it."""
    start = max(place - _NEIGHBOURS, 0)
    near = slice(start, place + _NEIGHBOURS)
    steps = np.array([abs(each.value - values[0].value) for each in values[near]])
    variances = np.array([(each.stddev or 0.0) ** 2 for each in values[near]])
    leads = (steps - steps[:, None]) / np.sqrt(variances + variances[:, None] + 1e-12)
    is_before = presences[near, None] * (1 + np.tanh(0.8 * leads)) / 2  # Nearly the normal CDF.
    np.fill_diagonal(is_before, 0)
    counts = np.zeros((len(steps) + 1, len(steps)))
    counts[0] = 1
    for other in is_before:
        counts = counts * (1 - other) + np.roll(counts, 1, axis=0) * other
    chances = np.zeros(len(values))
    chances[near] = presences[near] * counts[place - start]
    return np.asarray(chances / chances.sum())


def undetected_beside(taken: Body, edge_rad: float, room: float, around: Surroundings) -> Rival:
    """Return what may have been missed between the outermost object and the edge of a view.

    Args:
        taken: The outermost that was detected.
        edge_rad: The angle from it to the edge.
        room: That angle as a share of the view.
        around: The map. What a detector misses lies mostly among the farther things that it finds.
    """
    ranges_m = [np.linalg.norm(each.position) for each in (taken, *around.bodies)]
    range_m = float(np.quantile(ranges_m, _FAR))
    angle = math.atan2(taken.position[1], taken.position[0]) + edge_rad / 2
    position = np.array([range_m * math.cos(angle), range_m * math.sin(angle), taken.position[2]])
    spread = np.eye(3) * (range_m / 4) ** 2
    body = Body('one that I have not detected', position, taken.objects, spread)
    return Rival(body, 1 - math.exp(-_MISSED_IN_A_VIEW * room), is_detected=False)
