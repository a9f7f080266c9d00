"""Whether there are any, how many, and which."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.sentences import things
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.timing import occasion, places_without, robots_without, warn_if_text
from ego3d_ros.query.phrases import name_and_range
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result, about, nothing
from ego3d_ros.query.sources.map.surroundings import distance
from ego3d_ros.query.sources.records.members import members_of
from ego3d_ros.query.sources.records.mentions import number_said
from ego3d_ros.query.sources.records.sightings import is_plain
from ego3d_ros.query.sources.records.stretches import chosen_row
from ego3d_ros.query.sources.rows import (
    STAND_IN,
    Absence,
    Body,
    Happening,
    Row,
    SiteSighting,
    bodies_of,
    records_of,
)
from ego3d_ros.query.subjects import (
    EGO,
    Bound,
    Events,
    InPath,
    Near,
    Selector,
    Subject,
    is_robots,
    subjects_in,
)

_QUOTED = 3
_STILL_THERE_NS = 1800 * NS_PER_S


def _things(context: Context, subject: Subject) -> list[Row]:
    """Return enough rows to tell apart the things that fit."""
    source = context.source_of(subject)
    if context.is_on_map(subject) or isinstance(subject, Events):
        return source.rows(subject)
    return context.records.rows(subject, grain='objects')


def _found(context: Context, subject: Subject, rows: list[Row]) -> Result:
    """Return what some rows are: the map's objects, or the occasion that the subject picks."""
    if bodies := bodies_of(rows):
        return about(facts.OnMap(subject, bodies), *bodies)
    return occasion(context, subject, rows)


def _members(context: Context, subject: Subject, rows: list[Row]) -> tuple[float, Result]:
    """Return how many distinct things some rows are of, and the result that names them."""
    if not rows or rows[0].body:
        return len(rows), _found(context, subject, rows) if rows else Result()
    if is_robots(subject):
        names = tuple(dict.fromkeys(row.agent for row in rows))
        return len(names), Result(
            facts=(facts.Names(names),), records=records_of(rows), agents=names
        )
    if isinstance(subject, Events) and not (subject.object or subject.event == 'text'):
        return len(rows), occasion(context, subject, rows)
    members = members_of(context.records.memory, rows)
    if isinstance(members[0].latest.record, Sighting):
        latest = [row.latest.record for row in members]
        is_of_site = subject.time is None or getattr(subject, 'site', False)
        words = (things(each for each in latest if isinstance(each, Sighting)),)
        return len(members), Result(
            facts=(facts.Sighted(members, is_of_site),), records=latest[::-1], words=words
        )
    is_deed = getattr(subject, 'event', '') == 'text'
    told = [Row.of(piece) for row in rows for piece in row.pieces] if is_deed else members
    noun = getattr(getattr(subject, 'object', None) or subject, 'noun', ANYTHING)
    is_counted = not is_deed or getattr(subject, 'object', None)
    numbers = [number_said(r.latest, noun) if r.latest.quote and is_counted else 1.0 for r in told]
    is_apart = is_deed or all(row.latest.record.position for row in rows) or len(rows) == 1
    result = Result(
        facts=tuple(Happening(subject, row, row.latest) for row in told[-_QUOTED:]),
        records=records_of(told[::-1]),
        words=(' '.join(getattr(r.latest.record, 'value', r.latest.quote) for r in rows),),
    )
    is_known = is_apart and None not in numbers
    return sum(filter(None, numbers)) if is_known else math.nan, result


def _number(context: Context, subject: Subject, rows: list[Row]) -> tuple[float, Result]:
    number, result = _members(context, subject, rows)
    if math.isnan(number):
        text = 'Text does not say how many there were, or which mentions are of one object.'
        raise Refusal('no_data', text, evidence=context.records.memory.cite(result.records))
    is_of_things = getattr(subject, 'object', subject) and not is_robots(subject)
    is_mapped = all(isinstance(each, SiteSighting) for each in result.records)
    if rows and not rows[0].body and is_of_things and (subject.time or not is_mapped):
        code = NoticeCode.WEAK_EVIDENCE if rows[0].latest.quote else NoticeCode.TRACKS_COUNTED
        context.notices.warn(code, 'An object that moved while out of view may count again.')
    return number, result


def exists(context: Context, query: ir.Exists) -> Result:
    """Say whether the number lies within the bounds."""
    subject, source = query.subject, context.source_of(query.subject)
    most = math.inf if query.at_most is None else query.at_most
    is_any = query.least <= 1 and most in (0, math.inf)
    if is_any and not context.is_on_map(subject):
        rows = context.records.from_end(subject, grain='times')
    else:
        rows = _things(context, subject)
    if not rows and context.is_on_map(subject) and (walls := _unnamed_obstacles(context, subject)):
        if query.least > 1 or query.at_most:
            raise Refusal(
                'no_data', f'I cannot count what is unnamed, such as {name_and_range(walls[0])}.'
            )
        return Result(facts=(facts.OnMap(subject, walls[:1]),)).judged(query.at_most is None)
    if not rows:
        source.require_complete(rows)
        result = nothing(source.absence(subject), 'bool')
        return (
            replace(result, status='ok').judged(True)
            if result.value and not query.least
            else result
        )
    number, result = (
        (1, _found(context, subject, rows)) if is_any else _number(context, subject, rows)
    )
    if number < query.least or number <= most < math.inf or not rows[0].body:
        source.require_complete(rows)
    if isinstance(subject, Selector) and subject.site and not (subject.time or rows[0].body):
        _require_recent(context, subject, rows)
    if subject.joint:
        return _of_each(context, subject, rows, result)
    return result.judged(query.least <= number <= most)


def _require_recent(context: Context, subject: Selector, rows: list[Row]) -> None:
    """That one particular thing is still there takes a look of late."""
    memory, last = context.records.memory, max(rows, key=lambda row: row.end_ns)
    if subject.is_any or memory.calendar.now_ns - last.end_ns <= _STILL_THERE_NS:
        return
    when = memory.calendar.say(last.end_ns)
    text = f'I cannot tell. It was there at {when}, and nobody has had a good look since.'
    raise Refusal('no_data', text, memory.cite(records_of([last])))


def _of_each(context: Context, subject: Subject, rows: list[Row], result: Result) -> Result:
    latest = {row.agent: row for row in rows}
    missing = tuple(a for a in context.records.memory.agents_of(subject) if a not in latest)
    if subject.joint == 'each' and missing:
        return result.led_by(Absence(replace(subject, agents=missing), agents=missing)).judged(
            False
        )
    told = tuple(Happening(subject, row, row.pieces[0]) for row in latest.values())
    return replace(result, facts=told).judged(True)


def _unnamed_obstacles(context: Context, thing: Subject) -> list[Body]:
    """Return what is in the way or close, nearest first, if any thing will do: a wall, too."""
    assert isinstance(thing, Selector)
    around = context.around
    world, space = around.world, around.world.free_space
    is_close = any(
        isinstance(each, InPath | Near)
        or (isinstance(each, Bound) and each.measure == 'distance' and not each.more)
        for each in thing.relations
    )
    is_anything = replace(thing.bare, relations=()) == Selector()
    if not (is_anything and is_close) or set(subjects_in(thing.relations)) - {EGO}:
        return []
    if space is None or not any(space.free_m):
        if not world.vocabulary:
            return []
        text = 'Nothing of the vocabulary is there, but only a depth camera or LiDAR sees the rest.'
        raise Refusal('no_data', text)
    walls = []
    for sector in sorted(np.flatnonzero(space.blocked), key=space.free_m.__getitem__):
        angle = sector * math.tau / len(space.free_m)
        way = np.array([math.cos(angle), math.sin(angle), 0.0])
        range_m = space.free_m[sector]
        position = as_vector(world.ego.apply(range_m * way))
        gap_m = max(range_m - around.nose_m(way), 0.0)
        item = MapObject(id='?', label='obstacle', score=1, position=position, clearance_m=gap_m)
        walls.append(replace(around.body(item), name='an obstacle that a range sensor finds'))
    return [wall for wall in walls if context.map.fitter.fit(wall, thing).holds]


def count(context: Context, query: ir.Count) -> Result:
    """Count objects, occasions, robots or places."""
    subject = query.subject
    if subject.negated:
        result = (
            places_without(context, subject)
            if query.what == 'places'
            else robots_without(context, subject)
        )
        return result.valued(len(result.agents or result.words), 'count').led_by(facts.Total())
    source = context.source_of(subject) if query.what == 'objects' else context.records
    if query.what == 'objects':
        rows = _things(context, subject)
    else:
        rows = context.records.rows(subject, grain='places' if query.what == 'places' else 'times')
    source.require_complete(rows)
    if not rows:
        return nothing(source.absence(subject), 'count')
    if query.what == 'objects':
        number, result = _number(context, subject, rows)
        result = result if rows[0].body else result.led_by(facts.Total())
        return replace(result, at=None).valued(number, 'count')
    warn_if_text(context, subject, rows)
    if query.what == 'times':
        shares = Counter(row.agent for row in rows).most_common()
        told: object = facts.Table(subject, shares, 'times')
        number = len(rows)
    else:
        is_agents = query.what == 'agents'
        own = (row for row in rows if not (is_agents and row.latest.witness))
        firsts = {row.agent if is_agents else row.latest.place: row for row in own}
        firsts.pop('', None)
        told, number, rows = facts.Names([*firsts]), len(firsts), [*firsts.values(), *rows]
    return Result(facts=(facts.Total(), told), records=records_of(rows)).valued(number, 'count')


def outnumber(context: Context, query: ir.Outnumber) -> Result:
    """Compare two counts."""
    results = [count(context, ir.Count(subject=each)) for each in (query.subject, query.other)]
    first, second = (result.value for result in results)
    if first is None or second is None:
        return results[first is not None]
    return Result(
        facts=tuple(fact for r in results for fact in r.facts if not isinstance(fact, facts.Total)),
        bodies=[body for result in results for body in result.bodies],
        records=[record for result in results for record in result.records],
    ).judged(first.value > second.value)


def listing(context: Context, query: ir.Listing) -> Result:
    """Name what fits."""
    subject, source = query.subject, context.source_of(query.subject)
    is_placed = context.is_on_map(subject) or is_robots(subject)
    if isinstance(subject, Selector) and is_placed and subject.is_singled_out:
        return _the_one(context, subject)
    if not is_placed and (kinds := _kinds_if_uncountable(context, subject)):
        return kinds
    rows = context.records.from_end(subject) if subject.pick else _things(context, subject)
    if not rows:
        return nothing(source.absence(subject))
    if not rows[0].body:
        context.records.require_checked(strictly=False)
        if isinstance(subject, Events) and not subject.object and subject.event != 'text':
            return occasion(context, subject, rows)
        if subject.pick:
            row = chosen_row(subject, rows)
            rows = [Row.of(row.pieces[0] if subject.pick == 'first' else row.latest)]
    result = _members(context, subject, rows)[1]
    if len(result.bodies) == 1:
        return result.valued(distance(result.bodies[0], context.around.robot), 'm')
    is_total = result.bodies and context.map.is_complete()
    return replace(result.valued(len(rows), 'count') if is_total else result, at=None)


def _kinds_if_uncountable(context: Context, subject: Subject) -> Result | None:
    """Name the kinds of things that were seen, if their records are too many or were pruned."""
    if not isinstance(subject, Selector) or not subject.time or subject.pick:
        return None
    rows = context.records.rows(subject, grain='times') if is_plain(subject) else []
    pieces = [piece for row in rows for piece in row.pieces]
    if not any(piece.record.seq == STAND_IN for piece in pieces):
        return None
    memory = context.records.memory
    with memory.aside():
        before = len(memory.gaps)
        context.records.rows(subject, grain='objects')
        if len(memory.gaps) == before:
            return None
    context.records.require_checked(strictly=False)
    labels = sorted({piece.record.label for piece in pieces} - {''})
    agents = tuple(dict.fromkeys(row.agent for row in rows))
    told = facts.Kinds(agents, labels)
    return Result(facts=(told,), records=records_of(rows[::-1]), words=(' '.join(labels),))


def _the_one(context: Context, thing: Selector) -> Result:
    body, origin = context.one(thing), thing.rank and thing.rank.origin
    agents = (body.name,) * is_robots(thing)
    if origin and not getattr(origin, 'is_any', False):
        other = context.one(origin)
        result = about(facts.Separation(body, other), body, other)
    else:
        other = context.one(EGO)
        result = about(facts.Position(body, other), body)
    return replace(result, agents=agents).valued(distance(body, other), 'm')
