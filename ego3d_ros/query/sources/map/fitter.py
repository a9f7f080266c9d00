"""How well one object fits what a phrase says of it, apart from its noun."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.colours import COLOUR_WORDS, colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.directions import reach_rad, wrapped
from ego3d_ros.query.nouns import is_a
from ego3d_ros.query.sources.map.coverage import Coverage, half_angle_rad
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, Surroundings, bearing, distance
from ego3d_ros.query.subjects import (
    EGO,
    Between,
    Bound,
    Closing,
    Condition,
    Excluding,
    InPath,
    InSector,
    Near,
    Thing,
    Towards,
)

_NEUTRALS = {'black', 'grey', 'white'}
_DARK_WORDS = {'navy', 'maroon', 'burgundy', 'olive'}
_PALE_WORDS = {'tan', 'beige', 'cream'}
_CLOSING_MPS = 0.2
_MARGINAL = 0.35


@dataclass(frozen=True)
class Fit:
    """The outcome of every test on one object.

    Attributes:
        score: 0 if it fails a test; otherwise up to 1, for how typical a case it is.
        absent: What the map would need to hold for the other tests.
        off_colour: It only has a colour that is easily taken for the one asked for.
        marginal: It is more to the side than ahead or behind, though one might still say so.
    """

    score: float
    absent: tuple[str, ...] = ()
    off_colour: bool = False
    marginal: bool = False

    @property
    def holds(self) -> bool:
        """Whether the phrase is true of it."""
        return self.score > 0 and not self.absent and not self.off_colour


def colour_fit(word: str, shade: str, measured: str) -> float:
    """Return 1 for the same colour, 0.5 for one that light could make of it, and otherwise 0."""
    wanted, seen = COLOUR_WORDS.get(word, word), COLOUR_WORDS.get(measured, measured)
    match = colour_match(wanted, seen)
    if match == 1 or (wanted in _NEUTRALS) == (seen in _NEUTRALS):
        return match
    # A hue is lost only when it is very dark or very pale.
    if shade == 'dark' or word in _DARK_WORDS:
        return 0.5 * (seen == 'black' or match > 0)
    return 0.5 * ((shade == 'light' or word in _PALE_WORDS) and seen in ('grey', 'white'))


class Fitter:
    """Tests objects against phrases. `anchors` gives the objects that an inner phrase means."""

    def __init__(
        self, around: Surroundings, coverage: Coverage, anchors: Callable[[Thing], list[Body]]
    ) -> None:
        self._around = around
        self._coverage = coverage
        self._anchors = anchors

    def fit(self, body: Body, thing: Thing) -> Fit:
        """Run every test."""
        verdicts = list(self._verdicts(body, thing))
        return Fit(
            math.prod(verdict for _, verdict in verdicts if verdict is not None),
            tuple(name for name, verdict in verdicts if verdict is None),
            ('colour', 0.5) in verdicts,
            ('place', _MARGINAL) in verdicts,
        )

    def _verdicts(self, body: Body, thing: Thing) -> Iterator[tuple[str, float | None]]:
        if thing.colour:
            measured = body.item.colour
            yield 'colour', colour_fit(thing.colour, thing.shade, measured) if measured else None
        if thing.view:
            yield 'view', self._coverage.in_view(body, thing.view)
        if thing.movement:
            yield 'motion', self._movement(body, thing.movement)
        for condition in thing.conditions:
            yield from self._condition(body, condition)

    def _movement(self, body: Body, movement: str) -> float | None:
        moving = body.is_moving
        if moving is None:
            return None
        self._around.own_motion_is_used()
        if movement in ('moving', 'still'):
            return float(moving == (movement == 'moving'))
        # What stands still does not approach, however fast the robot drives at it.
        return self._closing(body, Closing(EGO, away=movement == 'receding')) if moving else 0.0

    def _condition(self, body: Body, condition: Condition) -> Iterator[tuple[str, float | None]]:
        if isinstance(condition, Excluding):
            yield from self._excluding(body, condition.other)
        elif isinstance(condition, Bound):
            name = (
                'size' if condition.measure in ('height', 'length', 'width') else condition.measure
            )
            yield name, self._bound(body, condition)
        elif isinstance(condition, Closing):
            yield 'motion', self._closing(body, condition)
        elif isinstance(condition, InPath):
            yield 'place', float(self._around.is_in_path(body))
        elif isinstance(condition, InSector):
            off = wrapped(bearing(body, self._around.robot).value - condition.middle_rad)
            yield 'place', float(abs(off) <= condition.half_rad + 1e-9)
        elif isinstance(condition, Between):
            firsts, seconds = (
                self._others(body, condition.first),
                self._others(body, condition.second),
            )
            yield 'place', float(any(_lies_between(body, a, b) for a in firsts for b in seconds))
        elif isinstance(condition, Near):
            gaps = [self.gap_m(body, other) for other in self._others(body, condition.origin)]
            yield 'place', float(min(gaps, default=math.inf) <= condition.within_m)
        else:
            others = self._others(body, condition.origin)
            yield 'place', max((self._towards(body, condition, o) for o in others), default=0.0)

    def _closing(self, body: Body, closing: Closing) -> float | None:
        rates = [self._around.closing_speed(body, o) for o in self._others(body, closing.origin)]
        if None in rates:
            return None
        sign = -1 if closing.away else 1
        return float(any(rate and sign * rate.value > _CLOSING_MPS for rate in rates))

    def gap_m(self, body: Body, other: Body) -> float:
        """Return how near two things are: by clearance for the robot, else outline to outline."""
        if other is self._around.robot:
            return (self._around.measure(body, 'distance') or Estimate(math.inf)).value
        return max(distance(body, other).value - body.radius_m - other.radius_m, 0.0)

    def _others(self, body: Body, thing: Thing | None) -> list[Body]:
        others = [self._around.robot] if thing is None else self._anchors(thing)
        return [other for other in others if other.item.id != body.item.id]

    def _excluding(self, body: Body, other: Thing) -> Iterator[tuple[str, float | None]]:
        if other.said:
            yield 'class', float(all(body.item.id != each.item.id for each in self._anchors(other)))
            return
        fit = self.fit(body, other)
        if fit.absent and fit.score:
            yield from ((name, None) for name in fit.absent)
        else:
            yield 'class', float(not (fit.holds and is_a(body.item.label, other.noun)))

    def _bound(self, body: Body, bound: Bound) -> float | None:
        verdicts = []
        for origin in self._others(body, bound.origin):
            mine = self._around.measure(body, bound.measure, origin)
            limits = (
                [self._around.measure(o, bound.measure, origin) for o in self._anchors(bound.limit)]
                if isinstance(bound.limit, Thing)
                else [Estimate(bound.limit)]
            )
            for limit in limits:
                if mine is None or limit is None:
                    return None
                if mine.is_close_to(limit) and mine != limit:
                    text = f'Some {bound.measure} is too near the limit to be sure of its side.'
                    self._around.warn(NoticeCode.CLOSE_CALL, text)
                is_edge = mine.value == limit.value and not isinstance(bound.limit, Thing)
                passes = mine.value > limit.value if bound.more else mine.value < limit.value
                verdicts.append(passes or (is_edge and not bound.more))
        return float(any(verdicts))

    def _towards(self, body: Body, towards: Towards, origin: Body) -> float:
        way_rad = self._around.bearing_of(towards.way)
        off = abs(wrapped(bearing(body, origin).value - way_rad))
        if origin is not self._around.robot:
            if towards.way in ('front', 'back'):
                text = "'Behind' and 'in front of' an object go by the way that the robot faces."
                self._around.warn(NoticeCode.ASSUMED, text)
            reach = reach_rad(towards.way)
            return 0.0 if off >= reach - 1e-9 else 1.0 if off <= math.pi / 4 else 0.7
        if off > half_angle_rad(towards.way) - 1e-9:
            return 0.0
        if towards.way in ('front', 'back'):
            in_line = self._around.is_in_path(body, towards.way)
            if in_line or off <= math.pi / 8:
                return 1.0 if in_line else 0.7
            return 0.5 if off <= math.pi / 4 + 1e-9 else _MARGINAL
        if towards.way in ('left', 'right') and off > math.pi / 4:
            # What is nearly straight ahead, or behind, is on neither side.
            return 0.7 if abs(body.position[1]) > self._around.half_width_m() else 0.0
        return 1.0 if off <= math.pi / 4 + 1e-9 else _MARGINAL


def _lies_between(body: Body, first: Body, second: Body) -> bool:
    line, offset = (second.position - first.position)[:2], (body.position - first.position)[:2]
    length_m = float(np.linalg.norm(line))
    if length_m == 0:
        return False
    aside_m = abs(float(line[0] * offset[1] - line[1] * offset[0])) / length_m
    return 0 < float(offset @ line) < length_m**2 and aside_m <= length_m / 5 + body.radius_m
