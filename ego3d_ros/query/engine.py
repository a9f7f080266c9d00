"""Runs a query over the map and the memory, and has the result rendered."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context, SameObject
from ego3d_ros.query.operators import (
    attributes,
    changes,
    describe,
    driving,
    geometry,
    order,
    search,
    sets,
    status,
    summary,
    timing,
    visibility,
    whereabouts,
)
from ego3d_ros.query.operators.beyond_view import beyond_view
from ego3d_ros.query.phrases import listed, name_and_range, name_of
from ego3d_ros.query.refusal import NeedsLooking, Refusal
from ego3d_ros.query.render.answer import cited, render, with_caveats
from ego3d_ros.query.result import Result, nothing
from ego3d_ros.query.rivals import with_rivals
from ego3d_ros.query.sense import require_sense
from ego3d_ros.query.sources.records.absence import Absent, warn_if_behind
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import ME, Events, Subject, Time, subjects_in

_MOST_READINGS = 64
_OPERATORS: dict[type[ir.Query], Callable[[Context, Any], Result]] = {
    ir.Exists: beyond_view(sets.exists),
    ir.Count: beyond_view(sets.count),
    ir.Outnumber: sets.outnumber,
    ir.Listing: beyond_view(sets.listing),
    ir.Check: attributes.check,
    ir.Attribute: attributes.attribute,
    ir.Where: whereabouts.where,
    ir.Goal: whereabouts.goal,
    ir.Distance: geometry.how_far,
    ir.Direction: geometry.direction,
    ir.Compare: geometry.compare,
    ir.Choose: geometry.choose,
    ir.GetsCloser: geometry.gets_closer,
    ir.TravelTime: driving.travel_time,
    ir.Contact: driving.contact,
    ir.Clear: driving.clear,
    ir.Fits: driving.fits,
    ir.When: timing.when,
    ir.Who: timing.who,
    ir.Duration: timing.duration,
    ir.Driven: timing.driven,
    ir.Approach: timing.approach,
    ir.Order: order.order,
    ir.Coincide: order.coincide,
    ir.Visible: visibility.could_see,
    ir.Summarise: summary.summarise,
    ir.Changes: changes.changes,
    ir.RobotStatus: status.robot_status,
    ir.Search: search.search,
    ir.Describe: describe.describe,
}


def execute(context: Context, operator: Callable[[Context, Any], Result] | None = None) -> Answer:
    """Return the answer or the refusal, with the warnings that arose on the way."""
    operator = operator or _OPERATORS[type(context.query)]
    try:
        require_sense(context.query, context.world)
        answer = _agreed(context, operator)
    except Absent as absent:
        answer = _absence(context, absent)
    except Refusal as refusal:
        context.needs_looking = isinstance(refusal, NeedsLooking)
        answer = refusal.answer
    return finished(context, answer)


def finished(context: Context, answer: Answer) -> Answer:
    """Return an answer with its method, and with what the sources warn of."""
    is_memory = context.used_memory and not any(each.kind == 'object' for each in answer.evidence)
    is_memory &= bool(answer.evidence) or not context.used_map
    if context.used_memory and is_memory and answer.status in ('ok', 'not_found'):
        _warn_of_outages(context)
    own = list(context.notices)
    if context.used_memory and (is_memory or answer.evidence):
        _warn_of_memory(context, answer)
    warnings = [*context.notices, *answer.warnings]
    if context.used_map and context.world:
        warnings += map_warnings(context.world)
        own += (each for each in context.world.warnings if each.code == NoticeCode.STALE_MAP)
    method = answer.method or ('memory' if is_memory else 'geometry')
    answer = replace(answer, method=method, warnings=tuple(dict.fromkeys(warnings)))
    return with_caveats(answer, own)


def _absence(context: Context, absent: Absent) -> Answer:
    try:
        return render(context, nothing(context.records.absence(absent.subject)))
    except Refusal as refusal:
        return refusal.answer


def _agreed(context: Context, operator: Callable[[Context, Any], Result]) -> Answer:
    """Return the answer, if every reading of the query's subjects gives the same one."""
    try:
        result = operator(context, context.query)
    except Refusal as refusal:
        if not context.ties or refusal.answer.status in ('not_found', 'no_data', 'invalid'):
            raise
    else:
        if not context.ties:
            return with_rivals(context, result, lambda: operator(context, context.query))
    ties = dict(context.ties)
    subject, bodies = next(iter(ties.items()))
    candidates = cited(context, [*itertools.chain(*ties.values())])
    readings = _each_reading(context, operator, ties)
    if not readings or not _agree(context, readings):
        names = listed([*map(name_and_range, bodies)], 'or')
        raise Refusal(
            'ambiguous', f"'{name_of(subject)}' could mean {names}.", cited(context, bodies)
        )
    if len(readings) > 1:
        text = f"'{name_of(subject)}' could mean {len(bodies)} objects, all with this answer."
        context.notices.warn(NoticeCode.SEVERAL_MATCHES, text)
    return replace(readings[0][1], candidates=candidates)


def _each_reading(
    context: Context, operator: Callable[[Context, Any], Result], ties: dict[Subject, list[Body]]
) -> list[tuple[Result, Answer]]:
    if math.prod(map(len, ties.values())) > _MOST_READINGS:
        return []
    readings = []
    for picks in itertools.product(*(range(len(bodies)) for bodies in ties.values())):
        context.deadline.check()
        context.picks = dict(zip(ties, picks, strict=True))
        try:
            result = operator(context, context.query)
        except SameObject:
            continue
        except Refusal:
            return []
        readings.append((result, render(context, result)))
    return readings if context.ties.keys() == ties.keys() else []


def _agree(context: Context, readings: list[tuple[Result, Answer]]) -> bool:
    """A place, or a free number, differs between objects; a choice, a word or a yes need not."""
    result, first = readings[0]
    if len(readings) == 1 or first.choice is not None:
        return all(answer.choice == first.choice for _, answer in readings)
    if isinstance(context.query, ir.Attribute) and result.words:
        return all(each.words == result.words for each, _ in readings)
    # Two cars that are both the nearest are equally far.
    is_rank = all(getattr(subject, 'rank', None) for subject in context.ties)
    return (first.unit == 'bool' or (is_rank and isinstance(context.query, ir.Distance))) and all(
        math.isclose(answer.value or 0.0, first.value or 0.0, abs_tol=0.05)
        for _, answer in readings
    )


def _warn_of_outages(context: Context) -> None:
    asked = subjects_in(replace(context.query, then=None))
    if isinstance(context.query, ir.Changes):
        asked = [replace(asked[0], time=asked[0].time or Time())]
    for subject in dict.fromkeys([each for each in asked if each.time] or asked[:1]):
        context.records.outages.warn(subject)


def _warn_of_memory(context: Context, answer: Answer) -> None:
    memory, query = context.records.memory, context.query
    asked = subjects_in(replace(query, then=None))
    outer = [each for each in asked if isinstance(each, Events) or each.time or each.agents]
    is_named = bool(outer) and all(each.agents for each in outer)
    named = [memory.asker if a == ME else a for each in outer for a in each.agents] * is_named
    agents = tuple(dict.fromkeys(query.agents or named))
    if query.now is not None and outer and not isinstance(query, ir.Baseline):
        span = (outer[0].time or Time()).span
        warn_if_behind(memory, span, agents, answer.status == 'not_found')
    context.notices += memory.recall.agent_notices(memory.calendar.now_ns, agents)


def map_warnings(world: CognitiveMap) -> tuple[Notice, ...]:
    """Return the map's own warnings, and one for each camera that is down and has none."""
    return world.warnings + tuple(
        Notice(NoticeCode.CAMERA_MISSING, f'Camera {camera.name} is down.')
        for camera in world.cameras
        if camera.state == 'missing'
        and not any(camera.name in notice.text for notice in world.warnings)
    )
