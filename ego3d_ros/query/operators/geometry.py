"""Plans about distances and directions between single objects."""

import math
from dataclasses import replace

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import ir as plans
from ego3d_ros.query.context import Run
from ego3d_ros.query.directions import (
    COMPASS,
    Way,
    bearing_rad,
    opposite,
    reach_rad,
    side_at,
    towards,
    way_named,
    wrapped,
)
from ego3d_ros.query.phrases import listed, placed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.render.options import choose_bool, strip_letters
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, bearing, distance, spread_along
from ego3d_ros.query.subjects import EGO, Measure
from ego3d_ros.query.tokens import tokenise

MEASURE_UNITS = {'speed': 'm/s', 'size': 'm3'}
_SUPERLATIVES = {
    'distance': ('nearest', 'farthest'), 'speed': ('slowest', 'fastest'),
    'height': ('shortest', 'tallest'), 'length': ('shortest', 'longest'),
    'width': ('narrowest', 'widest'), 'size': ('smallest', 'largest'),
    'leftness': ('rightmost', 'leftmost'),
}  # fmt: skip
_TRENDS = {
    -1: ('closer', 'nearer', 'decrease', 'decreases', 'shrink', 'shrinks'),
    0: ('neither', 'same', 'unchanged'),
    1: ('farther', 'further', 'increase', 'increases', 'grow', 'grows'),
}


def _is(plan: plans.Imagined) -> str:
    return 'would be' if plan.moves else 'is'


def how_far(run: Run, plan: plans.Distance) -> Answer:
    """Measure between centres, along one axis, or between outlines."""
    target, origin = run.two(plan.target, plan.origin)
    if plan.along:
        return _how_far_along(run, plan, target, origin)
    metres, where = distance(target, origin), f'from {origin.name}' if origin.objects else 'away'
    if plan.gap:
        metres, where = Estimate(_gap_m(target, origin), metres.stddev), f'clear of {origin.name}'
    text = f'{target.name} {_is(plan)} {run.say(metres, "m")} {where}.'
    return run.answer(text, metres, 'm', target, origin, at=target)


def _how_far_along(run: Run, plan: plans.Distance, target: Body, origin: Body) -> Answer:
    """The value is negative if the target lies the other way. "To the side" is either way."""
    way: Way = 'left' if plan.along in ('side', None) else plan.along
    axis = run.around.axes(way)[0]
    offset_m = float((target.position - origin.position) @ axis)
    size = Estimate(abs(offset_m), spread_along(axis, target, origin))
    where = f'{towards(way if offset_m >= 0 else opposite(way))} of {origin.name}'
    where = where.replace('behind of', 'behind')
    metres = size if plan.along == 'side' else Estimate(offset_m, size.stddev)
    if metres.value < 0:
        where += f', not {towards(way)}'
    text = f'{target.name} {_is(plan)} {run.say(size, "m")} {where}.'
    return run.answer(text, metres, 'm', target, origin, at=target)


def _gap_m(target: Body, origin: Body) -> float:
    if not origin.objects:
        if target.clearance_m is None or origin.position.any():
            raise Refusal('no_data', "The map has no clearances: they need the robot's footprint.")
        return target.clearance_m
    if not (target.item.size and origin.item.size):
        raise Refusal('no_data', 'The map does not give their sizes.')
    apart_m = math.hypot(*(target.position - origin.position)[:2])
    return max(apart_m - target.radius_m - origin.radius_m, 0.0)


def where(run: Run, plan: plans.Where) -> Answer:
    """Give the range, the direction and the pose."""
    target, robot = run.one(plan.target), run.one(EGO)
    if not target.objects:
        x, y, _ = run.around.fixed_from_asker.apply(target.position).tolist()
        text = f"the robot {_is(plan)} at ({x:.1f}, {y:.1f}) in '{run.around.world.frame_id}'."
        pose = run.around.pose_at(target.position, np.array([1.0, 0.0, 0.0]))
        return replace(run.answer(text, None, ''), pose=pose)
    metres, angle = distance(target, robot), bearing(target, robot)
    x, y, _ = (target.position - robot.position).tolist()
    text = (
        f'{target.name} {_is(plan)} {run.say(metres, "m")} {towards(side_at(angle.value))}: '
        f'{abs(x):.1f} m {"forward" if x >= 0 else "back"}, '
        f'{abs(y):.1f} m {"left" if y >= 0 else "right"}.'
    )
    choice = direction_option(run, angle, 0.0)
    return run.answer(text, metres, 'm', target, at=target, choice=choice)


def goal(run: Run, plan: plans.Goal) -> Answer:
    """Give a pose on the ground that faces the target and leaves a gap to it."""
    target = run.one(plan.target)
    flat = target.position * (1.0, 1.0, 0.0)
    range_m = float(np.linalg.norm(flat))
    half_diagonal_m = math.hypot(*target.item.size[:2]) / 2 if target.item.size else 0.0
    short_m = half_diagonal_m + run.around.nose_m(np.eye(3)[0]) + run.around.settings.standoff_m
    metres = Estimate(max(range_m - short_m, 0.0), distance(target, run.around.robot).stddev)
    text = f'the goal is {run.say(metres, "m")} towards {placed(target)}. No route was checked.'
    pose = run.around.pose_at(flat * metres.value / (range_m or 1.0), flat)
    return replace(run.answer(text, metres, 'm', target), pose=pose)


def direction(run: Run, plan: plans.Direction) -> Answer:
    """Give the bearing from the origin, for someone there who faces as the question says."""
    target, origin = run.two(plan.target, plan.origin)
    facing_rad, stance = _facing(run, plan, origin)
    absolute = bearing(target, origin)
    angle = Estimate(wrapped(absolute.value - facing_rad), absolute.stddev)
    size = Estimate(abs(angle.value), angle.stddev)
    turn = f'{run.say(size, "rad")} {"left" if angle.value >= 0 else "right"} of straight ahead'
    offs = _offsets(run, dict(enumerate(plan.among)), absolute.value, facing_rad)
    best = min(offs, key=offs.__getitem__, default=0)
    is_named = bool(offs) and offs[best] < reach_rad(plan.among[best])
    way = plan.among[best] if is_named else side_at(angle.value)
    text = f'{stance}{target.name} {_is(plan)} {towards(way)}, {turn}.'
    if len(offs) == 1:
        return run.verdict(is_named, text, target, origin, at=target)
    choice = direction_option(run, absolute, facing_rad)
    return run.answer(text, angle, 'rad', target, origin, at=target, choice=choice)


def _facing(run: Run, plan: plans.Direction, origin: Body) -> tuple[float, str]:
    """Return the heading to measure from, and the words that say so."""
    start = f'from {origin.name}, '
    if plan.looking_at:
        seen = run.one(plan.looking_at)
        return bearing(seen, origin).value, f'{start}facing {seen.name}, '
    if plan.facing == 'own' and origin.objects:
        if origin.is_moving and origin.velocity is not None:
            heading = math.atan2(origin.velocity[1], origin.velocity[0])
            return heading, f'{start}facing the way it moves, '
        raise Refusal(
            'no_data',
            f'The map does not say which way {origin.name} faces, as it is not seen to move. '
            "Say so, as in 'facing forward', or ask 'relative to' it.",
        )
    if plan.facing and plan.facing != 'own':
        return run.around.bearing_of(plan.facing), f'{start}facing {plan.facing}, '
    return 0.0, f'{start}facing as the robot does, ' if origin.objects else ''


def _offsets(run: Run, ways: dict[int, str], absolute: float, facing: float) -> dict[int, float]:
    """Return how far off each direction is. Sides turn with the viewer; the compass does not."""
    offsets = {}
    for index, way in ways.items():
        way_rad = run.around.bearing_of(way) if way in COMPASS else facing + bearing_rad(way)
        offsets[index] = abs(wrapped(absolute - way_rad))
    return offsets


def direction_option(run: Run, absolute: Estimate, facing_rad: float) -> int | None:
    """Return the option that names the nearest direction, if the options are directions."""
    ways = {
        index: way
        for index, option in enumerate(strip_letters(run.options))
        if not any(letter.isdigit() for letter in option) and (way := way_named(option))
    }
    offs = sorted(_offsets(run, dict(ways), absolute.value, facing_rad).items(), key=lambda o: o[1])
    if not offs or offs[0][1] > math.pi / 2:
        return None
    if len(offs) > 1 and offs[1][1] - offs[0][1] < 2 * (absolute.stddev or 0.0):
        run.around.warn(NoticeCode.CLOSE_CALL, f'It could also be {towards(ways[offs[1][0]])}.')
    return offs[0][0]


def _measured(
    run: Run, bodies: list[Body], name: Measure, origin: Body
) -> tuple[list[Estimate], str]:
    values = [run.measure(body, name, origin) for body in bodies]
    unit = MEASURE_UNITS.get(name, 'm')
    parts = [
        f'{b.name} is at {run.say(value, unit)}' for b, value in zip(bodies, values, strict=True)
    ]
    label = {'distance': f'distance from {origin.name}', 'leftness': 'offset to the left'}
    return values, f'by {label.get(name, name)}, {listed(parts, "and")}.'


def compare(run: Run, plan: plans.Compare) -> Answer:
    """Say whether the first has more, or less, than the second."""
    bodies, origin = list(run.two(plan.first, plan.second)), run.one(plan.origin)
    (first, second), text = _measured(run, bodies, plan.measure, origin)
    if plan.by_how_much:
        excess = (first.value - second.value) * (1 if plan.more else -1)
        spread = math.hypot(first.stddev or 0.0, second.stddev or 0.0) or None
        unit = MEASURE_UNITS.get(plan.measure, 'm')
        text = f'by {run.say(Estimate(abs(excess), spread), unit)}: {text}'
        text = text if excess >= 0 else f'it is the other way round, {text}'
        return run.answer(text, Estimate(excess, spread), unit, *bodies, origin)
    if first.is_close_to(second):
        run.around.warn(NoticeCode.CLOSE_CALL, 'The difference is within the uncertainty.')
    truth = first.value > second.value if plan.more else first.value < second.value
    return run.verdict(truth, text, *bodies, origin)


def choose(run: Run, plan: plans.Choose) -> Answer:
    """Name the one with the most, or the least."""
    bodies, origin = [run.one(thing) for thing in plan.among], run.one(plan.origin)
    values, text = _measured(run, bodies, plan.measure, origin)
    best, second = sorted(range(len(bodies)), key=lambda i: values[i].value, reverse=plan.more)[:2]
    if math.isclose(values[best].value, values[second].value, abs_tol=1e-3):
        tied = run.around.evidence(bodies[best], bodies[second])
        raise Refusal('ambiguous', f'They are level: {text}', tied)
    if values[best].is_close_to(values[second]):
        run.around.warn(NoticeCode.CLOSE_CALL, 'The difference is within the uncertainty.')
    winner = bodies[best]
    return run.answer(
        f'{winner.name} {_is(plan)} the {_SUPERLATIVES[plan.measure][plan.more]}: {text}',
        values[best],
        MEASURE_UNITS.get(plan.measure, 'm'),
        winner,
        *bodies,
        origin,
        at=winner,
        choice=run.option_meaning(winner, plan.among[best]),
    )


def gets_closer(run: Run, plan: plans.GetsCloser) -> Answer:
    """Compare the distance before and after the moves."""
    before = distance(run.now(plan.target), run.now(plan.origin))
    target, origin = run.two(plan.target, plan.origin)
    after = distance(target, origin)
    change_m = after.value - before.value
    text = (
        f'the distance from {origin.name} to {target.name} would go from '
        f'{run.say(before, "m")} to {run.say(after, "m")}.'
    )
    trend = _TRENDS[(change_m > 1e-9) - (change_m < -1e-9)]
    fitting = [i for i, option in enumerate(run.options) if set(trend) & set(tokenise(option))]
    choice = fitting[0] if len(fitting) == 1 else None
    if plan.farther is None:
        return run.answer(f'{trend[0]}: {text}', after, 'm', target, origin, choice=choice)
    answer = run.verdict(
        trend[0] == ('farther' if plan.farther else 'closer'), text, target, origin
    )
    return replace(answer, choice=choice if choose_bool(run.options, True) is None else None)
