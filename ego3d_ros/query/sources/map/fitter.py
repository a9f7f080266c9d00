"""How well one object fits what a phrase says of it, apart from its noun."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.colours import COLOUR_WORDS, colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import canonical, is_a
from ego3d_ros.query.directions import SIDES, is_diagonal, reach_rad, wrapped
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.coverage import CameraCoverage, half_angle_rad
from ego3d_ros.query.sources.map.surroundings import (
    Surroundings,
    bearing,
    distance,
    gap_m,
    is_traffic,
)
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import (
    EGO,
    Alike,
    Between,
    Bound,
    Closing,
    Excluding,
    InSector,
    Near,
    Relation,
    Selector,
    Stacked,
    Subject,
    Towards,
)
from ego3d_ros.query.units import Estimate

_NEUTRALS = {'black', 'grey', 'white'}
_DARK_WORDS = {'navy', 'maroon', 'burgundy', 'olive'}
_PALE_WORDS = {'tan', 'beige', 'cream'}
_CLOSING_MPS = 0.2
_MARGINAL = 0.35
_EDGE_RAD = math.radians(30)
_NEAR_M = 10.0
_BESIDE_M = 5.0
_SLACK_M = 0.3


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
        self,
        around: Surroundings,
        coverage: CameraCoverage,
        anchors: Callable[[Subject], list[Body]],
    ) -> None:
        self._around = around
        self._coverage = coverage
        self._anchors = anchors

    def fit(self, body: Body, thing: Selector) -> Fit:
        """Run every test."""
        verdicts = list(self._verdicts(body, thing))
        return Fit(
            math.prod(verdict for _, verdict in verdicts if verdict is not None),
            tuple(name for name, verdict in verdicts if verdict is None),
            ('colour', 0.5) in verdicts,
            ('place', _MARGINAL) in verdicts,
        )

    def _verdicts(self, body: Body, thing: Selector) -> Iterator[tuple[str, float | None]]:
        if thing.colour:
            measured = body.item.colour
            yield 'colour', colour_fit(thing.colour, thing.shade, measured) if measured else None
        if thing.view:
            yield 'view', self._coverage.in_view(body, thing.view)
        if thing.motion:
            yield 'motion', self._movement(body, thing.motion)
        for relation in thing.relations:
            if isinstance(relation, Excluding):
                yield from self._excluding(body, relation.other)
            else:
                yield self._relation(body, relation)

    def _movement(self, body: Body, movement: str) -> float | None:
        moving = body.is_moving
        if moving is None:
            return None
        self._around.own_motion_is_used()
        if movement in ('moving', 'still'):
            return float(moving == (movement == 'moving'))
        # What stands still does not approach, however fast the robot drives at it.
        return self._closing(body, Closing(EGO, away=movement == 'receding')) if moving else 0.0

    def _relation(self, body: Body, relation: Relation) -> tuple[str, float | None]:
        """Return what the test needs of the map, and its outcome."""
        others = self._others(body, getattr(relation, 'origin', None))
        match relation:
            case Bound(measure=measure):
                name = 'size' if measure in ('height', 'length', 'width') else measure
                return name, self._bound(body, relation)
            case Closing():
                return 'motion', self._closing(body, relation)
            case Alike(attribute=attribute):
                values = [_attribute(each, attribute) for each in (body, *others)]
                return attribute, None if None in values else float(values[0] in values[1:])
            case Towards():
                return 'place', max((self._towards(body, relation, o) for o in others), default=0.0)
            case InSector(middle_rad=middle_rad, half_rad=half_rad):
                off = wrapped(bearing(body, self._around.robot).value - middle_rad)
                holds = abs(off) <= half_rad + 1e-9
            case Between(first=first, second=second):
                ends = itertools.product(self._others(body, first), self._others(body, second))
                holds = any(_lies_between(body, *each) for each in ends)
            case Near():
                holds = any(
                    self.gap_m(body, o) <= relation.scale * self.reach_m(relation, body, o)
                    for o in others
                )
            case Stacked():
                holds = any(_is_stacked(body, relation, other) for other in others)
            case _:
                holds = self._around.is_in_path(body)
        return 'place', float(holds)

    def reach_m(self, near: Near, body: Body, other: Body) -> float:
        """Return how close is close: about the length of the longer thing, or three times that."""
        sizes = [each.item.size for each in (body, other) if each.objects]
        if None in sizes or other is self._around.robot:
            return _NEAR_M if near.relation == 'near' else _BESIDE_M
        beside_m = 0.5 + max(max(size[:2]) for size in sizes if size)
        return min(3 * beside_m, _NEAR_M) if near.relation == 'near' else min(beside_m, _BESIDE_M)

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
        return gap_m(body, other)

    def _others(self, body: Body, thing: Subject | None) -> list[Body]:
        others = [self._around.robot] if thing is None else self._anchors(thing)
        return [other for other in others if other.item.id != body.item.id]

    def _excluding(self, body: Body, other: Selector) -> Iterator[tuple[str, float | None]]:
        if other.details:
            raise Refusal('ambiguous', f"I cannot check '{other.details[0]}'.")
        if other.rank or other.id:
            yield 'class', float(all(body.item.id != each.item.id for each in self._anchors(other)))
            return
        fit, nouns = self.fit(body, other), (other.noun, *other.or_nouns)
        if fit.absent and fit.score:
            yield from ((name, None) for name in fit.absent)
        else:
            yield 'class', float(not (fit.holds and any(is_a(body.item.label, n) for n in nouns)))

    def _bound(self, body: Body, bound: Bound) -> float | None:
        verdicts = []
        for origin in self._others(body, bound.origin):
            mine = self._around.measure(body, bound.measure, origin)
            limits = (
                [self._around.measure(o, bound.measure, origin) for o in self._anchors(bound.limit)]
                if isinstance(bound.limit, Selector)
                else [Estimate(bound.limit)]
            )
            for limit in limits:
                if mine is None or limit is None:
                    return None
                if mine.is_close_to(limit) and mine != limit:
                    text = f'Some {bound.measure} is too near the limit to be sure of its side.'
                    self._around.warn(NoticeCode.CLOSE_CALL, text)
                is_edge = mine.value == limit.value and not isinstance(bound.limit, Selector)
                passes = mine.value > limit.value if bound.more else mine.value < limit.value
                verdicts.append(passes or (is_edge and not bound.more))
        return float(any(verdicts))

    def _towards(self, body: Body, towards: Towards, origin: Body) -> float:
        way, half_rad = towards.way, towards.half_rad
        way_rad, seen_at = self._around.bearing_of(way), bearing(body, origin).value
        if half_rad is None and way in SIDES and is_diagonal(way):
            # Its quadrant, less what is nearly straight ahead or behind.
            half_rad = _EDGE_RAD
            way_rad = math.copysign(math.radians(60 if 'front' in way else 120), way_rad)
        off = abs(wrapped(seen_at - way_rad))
        if half_rad is not None:
            is_close = off < min(half_rad + _EDGE_RAD, math.pi / 2) - 1e-9
            return 1.0 if off <= half_rad + 1e-9 else _MARGINAL * is_close
        if origin is self._around.robot:
            return self._from_robot(body, way, off)
        if way in ('front', 'back') and not is_traffic(origin):
            return self._in_line_of_sight(body, origin, is_behind=way == 'back')
        if way in ('front', 'back'):
            text = "'Behind' and 'in front of' a vehicle go by the way that the robot faces."
            self._around.warn(NoticeCode.ASSUMED, text)
        return 0.0 if off >= reach_rad(way) - 1e-9 else 1.0 if off <= math.pi / 4 else 0.7

    def _from_robot(self, body: Body, way: str, off: float) -> float:
        if off > half_angle_rad(way) - 1e-9:
            return 0.0
        if way in ('front', 'back'):
            in_line = self._around.is_in_path(body, way)
            if in_line or off <= math.pi / 8:
                return 1.0 if in_line else 0.7
            return 0.5 if off <= math.pi / 4 + 1e-9 else _MARGINAL
        if way in ('left', 'right') and off > math.pi / 4:
            # What is nearly straight ahead, or behind, is on neither side.
            return 0.7 if abs(body.position[1]) > self._around.half_width_m() else 0.0
        return 1.0

    def _in_line_of_sight(self, body: Body, origin: Body, *, is_behind: bool) -> float:
        """What has no front of its own turns it to the viewer, so behind it is farther away."""
        robot = self._around.robot
        self._around.warn(NoticeCode.ASSUMED, f"'Behind' {origin.name} is farther from the robot.")
        if (distance(body, robot).value > distance(origin, robot).value) != is_behind:
            return 0.0
        off = bearing(body, origin).value - bearing(origin, robot).value
        return 1.0 if abs(math.cos(off)) >= math.cos(math.pi / 4) else _MARGINAL


def _attribute(body: Body, name: str) -> object:
    colour = COLOUR_WORDS.get(body.item.colour, body.item.colour or None)
    return {'colour': colour, 'motion': body.is_moving, 'label': canonical(body.item.label)}[name]


def _is_stacked(body: Body, stacked: Stacked, other: Body) -> bool:
    lower, upper = (body, other) if stacked.relation == 'under' else (other, body)
    x, y, rise_m = (upper.position - lower.position).tolist()
    if rise_m <= 0 or math.hypot(x, y) > max(other.reach_m, _SLACK_M):
        return False
    is_sized = lower.item.size and upper.item.size
    clear_m = rise_m - upper.half_height_m - lower.half_height_m if is_sized else 0.0
    return stacked.relation != 'on' or clear_m <= _SLACK_M


def _lies_between(body: Body, first: Body, second: Body) -> bool:
    line, offset = (second.position - first.position)[:2], (body.position - first.position)[:2]
    length_m = float(np.linalg.norm(line))
    if length_m == 0:
        return False
    aside_m = abs(float(line[0] * offset[1] - line[1] * offset[0])) / length_m
    return 0 < float(offset @ line) < length_m**2 and aside_m <= length_m / 5 + body.radius_m
