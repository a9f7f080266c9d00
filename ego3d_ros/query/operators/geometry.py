"""Distances and directions between single things, and comparing things by a measure."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import reach_rad, side_at, wrapped
from ego3d_ros.query.phrases import MEASURE_UNITS, capitalised
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result, about
from ego3d_ros.query.sources.map.surroundings import (
    bearing,
    distance,
    gap_m,
    is_traffic,
    spread_along,
)
from ego3d_ros.query.sources.rows import Body, bodies_of
from ego3d_ros.query.subjects import Measure, Subject, is_robots
from ego3d_ros.query.units import Estimate


def how_far(context: Context, query: ir.Distance) -> Result:
    """Measure between centres, along one axis, or between outlines."""
    body, origin = _ends(context, query.subject, query.origin)
    metres, along, offset = distance(body, origin), '', body.position - origin.position
    if query.gap:
        metres, along = Estimate(_gap_m(body, origin), metres.stddev), 'gap'
    elif query.along == 'ground':
        metres = Estimate(math.hypot(*offset[:2]), metres.stddev)
    elif query.along:
        along = 'left' if query.along == 'side' else query.along
        axis = np.eye(3)[2] if along == 'vertical' else context.around.axes(along)[0]
        metres = Estimate(float(offset @ axis), spread_along(axis, body, origin))
    fact = facts.Separation(body, origin, along, metres.value < 0)
    if query.along in ('side', 'vertical'):  # These are either way.
        metres = Estimate(abs(metres.value), metres.stddev)
    return about(fact, body, origin).valued(metres, 'm')


def _ends(context: Context, one: Subject, other: Subject) -> tuple[Body, Body]:
    """Between "a person" and "a forklift", it is the closest two that count."""
    if not all(
        context.is_on_map(end) and getattr(end, 'article', '') == 'any' for end in (one, other)
    ):
        return context.two(one, other)
    rows = [context.map.rows(end) for end in (one, other)]
    context.map.require_complete([])
    pairs = [(a, b) for a, b in itertools.product(*map(bodies_of, rows)) if a is not b]
    return min(pairs, key=lambda pair: distance(*pair).value) if pairs else context.two(one, other)


def _gap_m(body: Body, origin: Body) -> float:
    if not origin.objects:
        if body.clearance_m is None or origin.position.any():
            raise Refusal('no_data', "The map has no clearances: they need the robot's footprint.")
        return body.clearance_m
    if not (body.item.size and origin.item.size):
        raise Refusal('no_data', 'The map does not give their sizes.')
    return gap_m(body, origin)


def direction(context: Context, query: ir.Direction) -> Result:
    """Give the bearing from the origin, for someone there who faces as the query says."""
    body, origin = context.two(query.subject, query.origin)
    facing_rad, facing = _facing(context, query, origin)
    absolute = bearing(body, origin)
    angle = Estimate(wrapped(absolute.value - facing_rad), absolute.stddev)
    offs = {way: context.around.off_rad(way, absolute.value, facing_rad) for way in query.among}
    best = min(offs, key=offs.__getitem__, default=None)
    is_named = best is not None and offs[best] < reach_rad(best)
    way = best if best and is_named else side_at(angle.value)
    result = about(facts.Bearing(body, origin, way, angle, facing), body, origin)
    if len(offs) == 1:
        return result.judged(is_named)
    return replace(result, bearing=(absolute, facing_rad)).valued(angle, 'rad')


def _facing(context: Context, query: ir.Direction, origin: Body) -> tuple[float, Body | str]:
    """Return the heading to measure from, and what gave it."""
    if query.looking_at:
        seen = context.one(query.looking_at)
        return bearing(seen, origin).value, seen
    if query.facing == 'own' and origin.objects:
        if origin.is_moving and origin.velocity is not None:
            return math.atan2(origin.velocity[1], origin.velocity[0]), 'own'
        raise Refusal(
            'no_data',
            f'The map does not say which way {origin.name} faces, as it is not seen to move. '
            "Say so, as in 'facing forward', or ask 'relative to' it.",
        )
    if query.facing and query.facing != 'own':
        return context.around.bearing_of(query.facing), query.facing
    return 0.0, ''


def _measured(
    context: Context, bodies: Sequence[Body], name: Measure, origin: Body
) -> list[tuple[Body, Estimate]]:
    if name == 'depth' and all(map(is_traffic, bodies)):  # In traffic, the one in front leads.
        return [(body, Estimate(-float(body.position[0]))) for body in bodies]
    return [(body, context.measure(body, name, origin)) for body in bodies]


def _warn_if_close(context: Context, one: Estimate, other: Estimate) -> None:
    if one.is_close_to(other):
        context.notices.warn(NoticeCode.CLOSE_CALL, 'The difference is within the uncertainty.')


def _origin(context: Context, query: ir.Compare | ir.Choose) -> Body:
    """Sizes and speeds are the same from anywhere, so those need no asker."""
    is_placed = query.measure in ('distance', 'depth', 'leftness')
    return context.one(query.origin) if is_placed else context.around.robot


def compare(context: Context, query: ir.Compare) -> Result:
    """Say whether the subject has more, or less, than the other."""
    bodies, origin = context.two(query.subject, query.other), _origin(context, query)
    entries = _measured(context, bodies, query.measure, origin)
    (_, first), (_, second) = entries
    result = Result(
        facts=(facts.Ranking(query.measure, origin, entries),), bodies=(*bodies, origin)
    )
    excess = (first.value - second.value) * (1 if query.more else -1)
    if query.by_how_much:
        spread = math.hypot(first.stddev or 0.0, second.stddev or 0.0) or None
        unit = MEASURE_UNITS.get(query.measure, 'm')
        return result.valued(Estimate(excess, spread), unit).led_by(facts.Total())
    _warn_if_close(context, first, second)
    return result.judged(excess > 0)


def choose(context: Context, query: ir.Choose) -> Result:
    """Name the one with the most, or the least."""
    bodies, origin = [context.one(each) for each in query.among], _origin(context, query)
    entries = _measured(context, bodies, query.measure, origin)
    if query.gap:  # Of those that touch it, the one whose centre is nearest.
        entries = [(b, Estimate(_gap_m(b, origin) + value.value / 100)) for b, value in entries]
    entries.sort(key=lambda entry: entry[1].value, reverse=query.more)
    (winner, best), (second, next_best) = entries[:2]
    if math.isclose(best.value, next_best.value, abs_tol=1e-3):
        text = f'{winner.name} and {second.name} are level.'
        raise Refusal('ambiguous', capitalised(text), context.around.evidence(winner, second))
    _warn_if_close(context, best, next_best)
    result = about(
        facts.Ranking(query.measure, origin, entries, query.more), winner, *bodies, origin
    )
    called = query.among[bodies.index(winner)]
    result = replace(result, agents=called.agents * is_robots(called))
    return result.valued(best, MEASURE_UNITS.get(query.measure, 'm'))


def gets_closer(context: Context, query: ir.GetsCloser) -> Result:
    """Compare the distance before and after the moves."""
    before = distance(context.now(query.subject), context.now(query.origin))
    body, origin = context.two(query.subject, query.origin)
    after = distance(body, origin)
    change_m = after.value - before.value
    trend = 'farther' if change_m > 1e-9 else 'closer' if change_m < -1e-9 else 'neither'
    told = facts.Change(body, origin, before, after)
    result = Result(facts=(told,), bodies=(body, origin), words=(trend,))
    if query.farther is None:
        return result.led_by(facts.Names([capitalised(trend)])).valued(after, 'm')
    return result.judged(trend == ('farther' if query.farther else 'closer'))
