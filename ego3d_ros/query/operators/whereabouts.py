"""Where something is or was, and where to stand to be at it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ego3d_ros.core.arrays import Floats, as_vector
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.records import Place, Record, Sighting
from ego3d_ros.memory.places import goal_of
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.sets import listing
from ego3d_ros.query.operators.timing import grain_of, grouped, places_without, ranked, warn_if_text
from ego3d_ros.query.phrases import noun_phrase
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result, about
from ego3d_ros.query.sources.map.age import OldMapError
from ego3d_ros.query.sources.map.surroundings import bearing, distance, is_traffic
from ego3d_ros.query.sources.records.members import members_of
from ego3d_ros.query.sources.records.moments import moment_of, spot_of
from ego3d_ros.query.sources.records.poses import NO_FRAME, fixed_from
from ego3d_ros.query.sources.rows import Body, Happening, Row, records_of
from ego3d_ros.query.subjects import EGO, HERE, Events, Selector, Subject, is_from_robot, is_robots
from ego3d_ros.query.units import Estimate

_MOST_TOLD = 5


def where(context: Context, query: ir.Where) -> Result:
    """Give the range, direction and pose of what is on the map, or else the memory's record."""
    subject = query.subject
    if subject.negated:
        return places_without(context, subject)
    is_many = isinstance(subject, Selector) and subject.plural and not subject.number
    if (query.moves or query.after_s) and (is_many or not context.is_on_map(subject)):
        raise Refusal('unsupported', 'I can imagine a move only for one thing on the map.')
    if not context.is_on_map(subject):
        context.source_of(subject)
        return _remembered(context, subject)
    try:
        if isinstance(subject, Selector) and is_many:
            return _all_on_map(context, subject)
        if subject != EGO:
            context.map.ties(subject)
    except (Refusal, OldMapError) as error:
        if query.moves or query.after_s:
            raise
        return _at(context, context.instead(subject, error))
    body, robot = context.one(subject), context.one(EGO)
    if not body.objects:
        pose = context.around.pose_at(body.position, np.array([1.0, 0.0, 0.0]))
        places = (
            context.peek(lambda each: each.memory.places_called(HERE)) if subject == EGO else ()
        )
        told = facts.Coordinates(pose.pose.position, pose.frame_id)
        return Result(
            facts=(facts.Verbatim(f'At {places[0]}.'), told) if places else (told,), pose=pose
        )
    result = replace(about(facts.Position(body, robot), body), bearing=(bearing(body, robot), 0.0))
    return result.valued(distance(body, robot), 'm')


def _all_on_map(context: Context, thing: Selector) -> Result:
    try:
        result = listing(context, ir.Listing(subject=thing))
    except Refusal as refusal:
        if refusal.answer.status != 'no_data' or is_from_robot(thing):
            raise
        context.map.ties(thing)  # It says that none was found, which the memory may put right.
        raise
    if not result.bodies:
        raise Refusal('not_found', f'I see no {noun_phrase(thing)}.')
    return result


def _remembered(context: Context, subject: Subject) -> Result:
    source = context.records
    is_visit = isinstance(subject, Events) and subject.event == 'visit'
    if subject.pick in ('most', 'least'):
        rows = source.located(subject, grain=grain_of(subject, 'places'))
        return ranked(context, subject, grouped(rows, lambda row: row.latest.place))
    if is_visit and not (subject.pick or subject.place or getattr(subject, 'edge', '')):
        rows = source.located(subject)
        by_agent = grouped(rows, lambda row: row.agent)
        routes = [facts.Route(own[0].agent, _places(own)) for own in by_agent.values()]
        words = rows[0].latest.place, ' '.join(_places(rows))
        return Result(facts=tuple(routes), records=records_of(rows), words=words)
    result = _at(context, source.happenings(subject))
    if subject.time and not subject.pick and not is_robots(subject):
        rows = source.overview(subject, 'places')
        if len(places := _places(rows)) > 1:
            result = replace(result, facts=(*result.facts, facts.Route('', places)))
        result = replace(result, records=[*result.records, *records_of(rows[::-1])])
    return result


def _places(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(piece.place for row in rows for piece in row.pieces if piece.place))


def _at(context: Context, happenings: list[Happening]) -> Result:
    """Return where the first of some happenings was, and tell of all."""
    source, first = context.records, happenings[0]
    subject = first.subject
    warn_if_text(context, subject, [first.row])
    if isinstance(subject, Selector) and subject.plural and subject.time is None:
        rows = members_of(source.memory, source.rows(subject)) if not is_robots(subject) else []
        happenings = [
            moment_of(source.memory, subject, r, is_last=True) for r in rows[::-1]
        ] or happenings
        first = happenings[0]
    spot = spot_of(source.memory, first)
    pose = source.memory.pose_of(spot)
    told: list[object] = [*happenings[: None if is_robots(subject) else _MOST_TOLD]]
    if gone := source.departures.gone(first):
        told, pose = [*told, facts.Missed(gone)], None
    elif spot.position and spot.space.frame_id and not pose:
        text = f'The position is from another run or site, so it is no goal: {NO_FRAME}.'
        context.notices.warn(NoticeCode.FRAME_DIFFERS, text)
    elif spot.position and len(happenings) == 1:
        told.append(facts.Coordinates(spot.position, spot.space.frame_id))
    elif not (spot.position or first.piece.place):
        context.notices.warn(NoticeCode.NO_PLACE, 'The record has neither a place nor a position.')
    return Result(
        facts=tuple(told),
        records=[each.piece.record for each in happenings],
        pose=pose,
        time_ns=first.stamp_ns,
        words=(first.piece.place, first.piece.quote),
    )


def goal(context: Context, query: ir.Goal) -> Result:
    """Give a pose on the ground that leaves a gap to the subject: short of it, or to one side."""
    body, robot, around = context.one(query.subject), context.one(EGO), context.around
    if body is robot:
        raise Refusal('unsupported', 'That is where the robot is.')
    flat = body.position * (1.0, 1.0, 0.0)
    range_m = float(np.linalg.norm(flat))
    sight = flat / range_m if range_m else np.eye(3)[0]
    gap_m = body.reach_m + around.settings.standoff_m
    if body.source and not (
        is_robots(query.subject) or isinstance(body.source.piece.record, Sighting)
    ):
        position, facing = flat, _facing(context, body.source.piece.record, sight)
    elif query.side:
        outward, facing = _side(body, query.side, sight)
        is_lateral = abs(outward @ facing) < 0.5
        position = flat + outward * (
            gap_m
            + (
                around.half_width_m()
                if is_lateral
                else around.nose_m(np.eye(3)[0] * -np.sign(outward @ facing))
            )
        )
    else:
        position, facing = sight * max(range_m - gap_m - around.nose_m(np.eye(3)[0]), 0.0), sight
    if body.source and isinstance(body.source.piece.record, Sighting) and not body.item.size:
        context.notices.warn(
            NoticeCode.ASSUMED, "Its size is not known, so the gap is to the object's centre."
        )
    way = Estimate(float(np.linalg.norm(position)), distance(body, robot).stddev)
    result = about(facts.Destination(body, query.side), body).valued(way, 'm')
    return replace(result, pose=around.pose_at(position, facing))


def _facing(context: Context, record: Record, sight: Floats) -> Floats:
    """Return the way that a robot faced when it named a spot, or else the way there."""
    around = context.around
    fixed_from_space = fixed_from(record, around.world)
    if not isinstance(record, Place) or record.yaw_rad is None or fixed_from_space is None:
        return sight
    ahead = fixed_from_space.apply(goal_of(record).apply((1.0, 0.0, 0.0)))
    spot = fixed_from_space.apply(goal_of(record).position)
    at = (
        around.body(MapObject(id='', label='', score=1, position=as_vector(e)))
        for e in (ahead, spot)
    )
    return np.subtract(*(each.position for each in at))


def _side(body: Body, side: str, sight: Floats) -> tuple[Floats, Floats]:
    """Return the way from an object to one of its sides, and the way to face there."""
    axis = np.eye(3)[0] if is_traffic(body) else sight
    if (
        is_traffic(body)
        and body.is_moving
        and body.velocity is not None
        and body.velocity[:2].any()
    ):
        axis = body.velocity * (1.0, 1.0, 0.0) / math.hypot(*body.velocity[:2])
    if side in ('front', 'back'):
        # A vehicle's back is its own. That of anything else is its far side.
        outward = axis * (1 if (side == 'front') == is_traffic(body) else -1)
        return outward, axis if is_traffic(body) else -outward
    left = np.array([-axis[1], axis[0], 0.0])
    is_left = side == 'left' if side != 'beside' else body.position[1] * left[1] < 0
    return left if is_left else -left, axis
