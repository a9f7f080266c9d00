"""Plans about going somewhere: travel time, time to contact and free space."""

import math
from dataclasses import replace

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.cognitive_map import FreeSpace
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import ir as plans
from ego3d_ros.query.context import Run
from ego3d_ros.query.directions import Way, side_at, towards
from ego3d_ros.query.nouns import canonical
from ego3d_ros.query.phrases import placed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, Surroundings, distance
from ego3d_ros.query.subjects import Thing, Towards

_SLOWEST_MPS = 0.05
_MUST_BE_MEASURED = math.radians(10)
"""To each side of the way. Wider rays leave the corridor so soon that few sensors see them."""


def travel_time(run: Run, plan: plans.TravelTime) -> Answer:
    """Divide the straight line by the given speed, or else by the traveller's own."""
    target, origin = run.two(plan.target, plan.origin)
    metres = distance(target, origin)
    if plan.speed_mps is None:
        if origin.velocity is None or not origin.is_moving:
            text = f"The map does not show {origin.name} moving. Give a speed, as in 'at 1 m/s'."
            raise Refusal('no_data', text)
        speed = run.measure(origin, 'speed')
    else:
        speed = Estimate(plan.speed_mps)
    if speed.value <= 0:
        raise Refusal('invalid', 'The speed must be more than zero.')
    seconds = _divided(metres, speed)
    text = (
        f'it takes {run.say(seconds, "s")} from {origin.name} to {target.name}: '
        f'{run.say(metres, "m")} in a straight line at {run.say(speed, "m/s")}.'
    )
    if plan.within_s is not None:
        return run.verdict(seconds.value <= plan.within_s, text, target, origin, at=target)
    return run.answer(text, seconds, 's', target, origin, at=target)


def _divided(metres: Estimate, speed: Estimate) -> Estimate:
    seconds = metres.value / speed.value
    spread_m = math.hypot(metres.stddev or 0.0, seconds * (speed.stddev or 0.0))
    return Estimate(seconds, spread_m / speed.value or None)


def contact(run: Run, plan: plans.Contact) -> Answer:
    """Extrapolate the relative motion. For "anything", take what would be hit first."""
    is_any = plan.target.is_any
    bodies = run.resolver.every(plan.target) if is_any else [run.one(plan.target)]
    way = _way_of_travel(run.around)
    anything = replace(plan.target, noun=canonical(plan.target.noun), plural=False) == Thing()
    if way and is_any and anything:
        bodies = bodies + _unknown_obstacle(run.around, way)
    unknown = [body for body in bodies if body.velocity is None]
    # Something new in the path of a moving robot cannot wait for its velocity.
    at_rest = [replace(body, velocity=np.zeros(3)) for body in unknown] if way else []
    moving = [body for body in bodies if body.velocity is not None]
    times = {body: time for body in moving + at_rest if (time := _time_to_contact(run, body))}
    if unknown and not moving and not times:
        raise Refusal('no_data', f'The map does not give the velocity of {unknown[0].name}.')
    if unknown:
        taken = '; I took them to stand still' if way else ''
        run.around.warn(
            NoticeCode.UNVERIFIED, f'The velocity of {len(unknown)} is not known{taken}.'
        )
    if times:
        first = min(times, key=lambda body: times[body].value)
        text = f'{placed(first)} would be hit in {run.say(times[first], "s")}, if nothing changes.'
        if plan.whether:
            return run.verdict(True, text, first, at=first)
        return run.answer(text, times[first], 's', first, at=first)
    run.resolver.require_complete([])
    text = 'no known object is' if is_any else f'{placed(bodies[0])} is not'
    text += ' on a collision course.'
    if is_any:
        if way:  # Refuses if the robot is driving blind.
            run.resolver.coverage.caveat(Thing(conditions=(Towards(way),)), found=False)
        text += run.resolver.coverage.caveat(plan.target, found=False)
    if plan.whether:
        return run.verdict(False, text, *moving)
    return run.answer(text, None, '', *moving)


def _way_of_travel(around: Surroundings) -> Way | None:
    velocity = around.robot.velocity
    if velocity is None or math.hypot(*velocity[:2]) < _SLOWEST_MPS:
        return None
    return side_at(math.atan2(velocity[1], velocity[0]))


def _unknown_obstacle(around: Surroundings, way: Way) -> list[Body]:
    """Return what a range sensor finds in the corridor, unless it is an object of the map."""
    space, along = around.world.free_space, around.axes(way)[0]
    blocked_m = _swept(around, space, way)[0] if space else math.inf
    in_path = (body for body in around.bodies if around.is_in_path(body, way))
    if math.isinf(blocked_m) or any(
        abs(body.position @ along - blocked_m) <= 2 * body.radius_m + 0.5 for body in in_path
    ):
        return []
    gap_m = max(blocked_m - around.nose_m(along), 0.0)
    return [Body('an unknown obstacle', blocked_m * along, velocity=np.zeros(3), clearance_m=gap_m)]


def _time_to_contact(run: Run, body: Body) -> Estimate | None:
    closing, velocity = run.around.closing_speed(body), run.around.relative_velocity(body)
    if closing is None or velocity is None or closing.value < _SLOWEST_MPS:
        return None
    (x, y, _), (along_x, along_y, _) = body.position.tolist(), velocity.tolist()
    miss_m = abs(x * along_y - y * along_x) / math.hypot(along_x, along_y)
    if miss_m > run.around.half_width_m() + max(body.radius_m, 0.5):
        return None
    return _divided(run.measure(body, 'distance'), closing)


def clear(run: Run, plan: plans.Clear) -> Answer:
    """Say how far a corridor as wide as the robot is free. Only a range sensor can show that."""
    around, way = run.around, towards(plan.way)
    along = around.axes(plan.way)[0]
    nose_m = around.nose_m(along)
    gaps = {
        body: max(float(body.position @ along) - body.radius_m - nose_m, 0.0)
        for body in around.bodies
        if around.is_in_path(body, plan.way)
    }
    nearest = sorted(gaps, key=gaps.__getitem__)[:1]
    object_m = gaps[nearest[0]] if nearest else math.inf
    space = around.world.free_space
    blocked_m, seen_m = _swept(around, space, plan.way) if space else (math.inf, 0.0)
    stop_m, seen_m = min(object_m, max(blocked_m - nose_m, 0.0)), max(seen_m - nose_m, 0.0)
    culprit = nearest if nearest and object_m <= stop_m + 2 * nearest[0].radius_m + 0.5 else []
    what = f'{culprit[0].name if culprit else "something"} is in the way {way}'
    wanted_m = plan.distance_m or around.settings.look_ahead_m

    if plan.asks == 'how far' and seen_m > 0:
        free = Estimate(min(stop_m, seen_m))
        end = f'then {what}' if stop_m <= seen_m else 'and nothing is measured beyond'
        return run.answer(f'{run.say(free, "m")} is free, {end}.', free, 'm', *culprit)
    is_all_we_know = bool(nearest) and not space and plan.distance_m is None
    if plan.asks != 'how far' and (stop_m <= wanted_m or is_all_we_know):
        text = f'{what}, after {run.say(Estimate(stop_m), "m")}.'
        return run.verdict(plan.asks == 'blocked', text, *culprit, at=next(iter(culprit), None))
    wanted = run.say(Estimate(wanted_m), 'm')
    if plan.asks != 'how far' and seen_m >= wanted_m:
        return run.verdict(plan.asks == 'clear', f'the next {wanted} {way} measure as free.')
    if not nearest:
        run.resolver.coverage.caveat(Thing(conditions=(Towards(plan.way),)), found=False)
    known = f'No known object is in the way {way}'
    known += f' before {placed(nearest[0])}' if nearest else ''
    why = (
        f'free space is measured for only {run.say(Estimate(seen_m), "m")} of {wanted}'
        if space
        else 'with no depth camera or LiDAR I cannot say that it is clear'
    )
    raise Refusal('no_data', f'{known}, but {why}.')


def _swept(around: Surroundings, space: FreeSpace, way: str) -> tuple[float, float]:
    """Return how far along the corridor the first obstacle is, and how far it was measured."""
    free_m, blocked = np.array(space.free_m), np.array(space.blocked)
    sector_rad = math.tau / len(free_m)
    turn = around.fixed_from_asker.yaw_rad - around.world.ego.yaw_rad
    angles = np.arange(len(free_m)) * sector_rad - around.bearing_of(way) - turn
    off = np.arccos(np.cos(angles))
    nearest_edge = np.maximum(off - sector_rad / 2, 0.0)
    ends_inside = (off < math.pi / 2) & (free_m * np.sin(nearest_edge) <= around.half_width_m(way))
    along_m = free_m * np.cos(off)
    unseen = ends_inside & ~blocked & (nearest_edge <= _MUST_BE_MEASURED)
    blocked_m = float(along_m[ends_inside & blocked].min(initial=math.inf))
    return blocked_m, min(float(along_m[unseen].min(initial=math.inf)), blocked_m)
