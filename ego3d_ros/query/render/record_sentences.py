"""The sentences about records, robots and times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Activity, Note, Place, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.sentences import counted, things
from ego3d_ros.query import facts
from ego3d_ros.query.calendar import Calendar, say_duration
from ego3d_ros.query.context import Context
from ego3d_ros.query.phrases import (
    at_place,
    capitalised,
    event_name,
    gerund,
    link_phrase,
    listed,
    name_of,
    noun_phrase,
    quoted,
    tally,
)
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.poses import NO_FRAME
from ego3d_ros.query.sources.records.stays import departure
from ego3d_ros.query.sources.rows import Absence, Happening, SiteSighting
from ego3d_ros.query.subjects import Selector, Subject, is_robots
from ego3d_ros.query.units import spoken

_LISTED = 8
_LABELS = 200
_TOLD_EDGES = {
    'visit': {'': 'was at', 'start': 'reached', 'end': 'left', 'again': 'came back to'},
    'state': {'': 'was', 'start': 'began', 'end': 'finished', 'again': 'resumed'},
    'thing': {'': 'saw', 'start': 'first saw', 'end': 'last saw', 'again': 'again saw'},
}


def record_sentence(context: Context, result: Result, fact: object) -> str:
    """Return the sentence for a fact that is not about a measurement."""
    match fact:
        case facts.Verbatim(text):
            return text
        case facts.NotInView(subject, has_map):
            said = noun_phrase(replace(subject, rank=None)) if isinstance(subject, Selector) else ''
            return f'I see no {said} now.' if has_map else 'There is no map yet.'
        case facts.Total(ago) if result.value:
            amount = _amount(result.value.value, result.unit, context.query.say_in)
            return f'{amount} ago.' if ago else f'{amount}.'
        case facts.Unsettled(least, unit) if least:
            return (
                f'At least {_amount(least, unit, context.query.say_in)}; I cannot tell the total.'
            )
        case facts.Unsettled():
            return 'I cannot tell.'
        case Absence(agents=None):
            return f'I know of {tally(fact.subject, 0)}.'
    calendar = context.records.memory.calendar if context.used_memory else None
    return _WRITERS[type(fact)](calendar, fact)


def _amount(value: float, unit: str, say_in: str = '') -> str:
    if unit == 's' and not say_in:
        return say_duration(value)
    if unit in ('times', 'records'):
        return f'{value:g} {unit[: -1 if value == 1 else None]}'
    return spoken(value, unit.removesuffix(' away'), say_in=say_in) + ' away' * unit.endswith(
        'away'
    )


def _happening(calendar: Calendar, fact: Happening) -> str:
    subject, row, piece = fact.subject, fact.row, fact.piece
    record = piece.record
    is_brief = fact.stamp_ns is not None or row.end_ns - row.start_ns < 2
    when = (
        f'at {calendar.say(fact.stamp_ns or row.start_ns)}'
        if is_brief
        else calendar.say_span(row.span)
    )
    at = _at(piece.place)
    edge = getattr(subject, 'edge', '')
    if piece.quote:
        about = f', about {piece.agent}' if piece.agent != record.agent else ''
        at = _at(record.place) if isinstance(record, Note) else at
        return f'{record.agent} recorded{at}, {when}{about}: {quoted(piece.quote)}'
    if isinstance(record, Place):
        return f'{capitalised(record.place)} is a named place.'
    if isinstance(record, SiteSighting) and (
        edge or not is_brief or (subject.time and getattr(subject, 'site', False))
    ):
        return _stay(calendar, record, edge)
    if isinstance(record, Sighting):
        verb = 'passed' if getattr(subject, 'event', '') == 'pass' else _TOLD_EDGES['thing'][edge]
        moving = ' moving' * (
            record.motion == 'moving' and getattr(subject, 'event', '') == 'displacement'
        )
        did = f'{verb} {things([record])}{moving}{at}'
    elif piece.turn_rad:
        side = 'left' if piece.turn_rad > 0 else 'right'
        did = f'turned {spoken(abs(piece.turn_rad), "rad")} {side}{at}'
    elif isinstance(record, Activity) and getattr(subject, 'object', None):
        did = f'stopped for {counted(1, record.value)}{at}'
    elif isinstance(record, Activity) and record.label == 'speech':
        did = f'said {quoted(record.text)}{at}'
    elif isinstance(record, Activity):
        did = (
            f'{_TOLD_EDGES["state"][edge]} {record.label.replace("stopped", "standing still")}{at}'
        )
    else:
        did = (
            f'{_TOLD_EDGES["visit"][edge]} {piece.place}' if at else 'was outside the named places'
        )
    gone = ' It was gone at a later look.' * (isinstance(record, Sighting) and edge == 'end')
    return f'{piece.agent} {did}, {when}.{gone}'


def _at(place: str, word: str = 'at') -> str:
    return f' {word} {place}' if place else ''


def _stay(calendar: Calendar, stay: SiteSighting, edge: str) -> str:
    item, what, at = stay.item, capitalised(things([stay])), _at(stay.place)
    first = calendar.say(item.first_seen_ns)
    if edge == 'end' and item.found_gone:
        when = calendar.say_between(item.last_seen_ns, item.gone_ns)
        return f'{what} went{_at(stay.place, "from")} {when}.'
    if edge and item.found_empty:
        when = calendar.say_between(item.found_empty.end_ns, item.first_seen_ns)
        return f'{what} came{_at(stay.place, "to")} {when}.'
    if edge:
        return f'{what} was there{at} when {item.passes[0].agent} first looked, at {first}.'
    last = calendar.say(stay.end_ns)
    gone = f' It was gone by {calendar.say(item.gone_ns)}.' if item.found_gone else ''
    return f'{what} was first seen{at} at {first}, and last at {last}, by {stay.agent}.{gone}'


def _absence(calendar: Calendar, fact: Absence) -> str:
    if fact.gone:
        what = f'{capitalised(things([fact.gone]))} has gone{_at(fact.gone.place, "from")}'
        return f'{what}. {departure(calendar, fact.gone.item)}'
    subject = fact.subject
    who = (
        listed(fact.agents or ())
        if subject.agents
        else 'any other robot'
        if subject.others
        else 'any robot'
    )
    links = subject.time.links if subject.time else ()
    when = ' and '.join(map(link_phrase, links)) or calendar.say_span(fact.span)
    event = getattr(subject, 'event', '')
    if event == 'text':
        text = f'No record{f" of {who}" * bool(subject.agents)} says {gerund(subject)}'
    elif event in ('presence', 'displacement'):
        text = f'There is no record of {gerund(subject)}'
    else:
        robot = name_of(subject) + f' at {subject.place}' * bool(subject.place and subject.agents)
        what = robot if is_robots(subject) else f'{who} {gerund(subject)}'
        text = f'There is no record of {what}'
    text = f'{text} {when if subject.time else "now"}'.strip() + '.'
    if fact.visitors:
        text += f' Of the robots, {listed(fact.visitors)} had been there.'
    if fact.known:
        text += f' The memory has nothing of {who} then; it runs {calendar.say_span(fact.known)}.'
    return text


def _name(calendar: Calendar, name: str | Span | Subject) -> str:
    if isinstance(name, Span):
        return capitalised(calendar.say_span(name))
    return name if isinstance(name, str) else event_name(name)


def _names(calendar: Calendar, fact: facts.Names) -> str:
    return f'{", ".join(_name(calendar, name) for name in fact.names) or "None"}.'


def _table(calendar: Calendar, fact: facts.Table) -> str:
    entries = [
        (n, v) for n, v in fact.entries[:_LISTED] if math.isfinite(v) and (v or isinstance(n, str))
    ]
    shares = ', '.join(f'{_name(calendar, name)} {_amount(v, fact.unit)}' for name, v in entries)
    return f'{capitalised(gerund(fact.subject))}: {shares}.'


def _seen(calendar: Calendar, fact: facts.Sighted) -> str:
    agents = listed([*dict.fromkeys(piece.agent for row in fact.members for piece in row.pieces)])
    latest = [s for row in fact.members if isinstance(s := row.latest.record, Sighting)]
    if not fact.is_of_site:
        return f'{agents} saw {things(latest)}.'
    stamps_ns = [each.end_ns for each in latest]
    first_ns, last_ns = min(stamps_ns), max(stamps_ns)
    is_once = last_ns - first_ns < 60 * NS_PER_S
    when = f'at {calendar.say(last_ns)}' if is_once else calendar.say_between(first_ns, last_ns)
    return f'{capitalised(things(latest))}, last seen by {agents} {when}.'


def _kinds(_: Calendar, fact: facts.Kinds) -> str:
    return f'{listed(fact.agents)} saw {_plurals(fact.labels)}.'


def _plurals(labels: Sequence[str]) -> str:
    return listed([counted(2, label).removeprefix('2 ') for label in labels], most=_LABELS)


def _route(_: Calendar, fact: facts.Route) -> str:
    lead = f'{fact.agent} was at' if fact.agent else 'There are records at'
    return f'{lead} {", then ".join(fact.places)}.'


def _occasions(calendar: Calendar, fact: facts.Occasions) -> str:
    first = calendar.say(fact.rows[0].start_ns)
    total = ' that are added up' * fact.is_total
    return f'That is the latest of {len(fact.rows)} times{total}; the first was at {first}.'


def _missed(calendar: Calendar, fact: facts.Missed) -> str:
    return departure(calendar, fact.item)


def _change_count(calendar: Calendar, fact: facts.ChangeCount) -> str:
    number, told, thing, span = fact
    at = f' {at_place(thing.place)}'.rstrip()
    when = f' {calendar.say_span(span)}'.rstrip()
    lead = counted(number, 'change') if number > 1 else 'One change' if number else 'No such change'
    return f'{lead} found{at}{when}{f"; the latest {told} follow" * (told < number)}.'


def _changed(calendar: Calendar, fact: facts.Changed) -> str:
    change, stay, from_place = fact
    what, place, origin = capitalised(things([stay])), stay.place, change.object.origin
    if not change.earliest_ns:
        return f'{what} was found{_at(place)} at {calendar.say(change.latest_ns)}.'
    did = f'went{_at(place, "from")}' if change.kind == 'gone' else f'appeared{_at(place)}'
    if origin and change.kind == 'moved':
        way = _at(place) if from_place == place else _at(from_place, 'from') + _at(place, 'to')
        did = f'was moved {spoken(math.dist(origin.position, change.object.position), "m")}{way}'
    return f'{what} {did} {calendar.say_between(change.earliest_ns, change.latest_ns)}.'


def _account(calendar: Calendar, fact: facts.Account) -> str:
    rows, places, spent_s, seen, labels, written, more = fact
    states = sorted(spent_s, key=spent_s.__getitem__, reverse=True)
    parts = [
        places and f'was at {listed(places, most=2 * _LISTED)}',
        states
        and f'was {listed([f"{each} for {say_duration(spent_s[each])}" for each in states])}',
        seen and f'saw {things(seen)}',
        labels and f'saw {_plurals(labels)}',
        written
        and f'recorded {", ".join(quoted(each.rstrip(".")) for each in written)}'
        + f' and {more} more' * bool(more),
    ]
    stretches = 1 + sum(later.start_ns > earlier.end_ns for earlier, later in pairwise(rows))
    whole = Span(rows[0].start_ns, max(row.span.end_ns for row in rows))
    when = f'in {stretches} stretches ' * (stretches > 1) + calendar.say_span(whole)
    did = '; '.join(str(part) for part in parts if part)
    return f'{rows[0].agent}, {when}, {did or "recorded nothing of note"}.'


def _in_order(calendar: Calendar, fact: facts.InOrder) -> str:
    events = (f'{event_name(event)} ({calendar.say(stamp_ns)})' for event, stamp_ns in fact.events)
    return f'In order: {"; then ".join(events)}.'


def _sightline(calendar: Calendar, fact: facts.Sightline) -> str:
    agent, why, stamp_ns, range_m, name = fact
    view = f"its camera {name}'s view" if name else "its cameras' view"
    return {
        'saw': f'{agent} did see it, at {calendar.say(stamp_ns)}.',
        'faced': f'It was {range_m:.1f} m from {agent} and within {view} at '
        f'{calendar.say(stamp_ns)}, though {agent} did not record it.',
        'not faced': f'{agent} came within {range_m:.1f} m of it, and no working camera faced it.',
        'too far': f'{agent} stayed {range_m:.1f} m from it, and has seen nothing so far off.',
        'no frame': f'For {agent}, {NO_FRAME}.',
        'no record': f'{agent} has no record of that time.',
        'at': f'{agent} was at {name} then.',
    }[why]


def _robot_state(calendar: Calendar | None, fact: facts.RobotState) -> str:
    agent, stamp_ns, place, doing, battery, down, heard_ns = fact
    parts = [
        place and f'at {place}',
        *doing,
        battery is not None and f'battery {battery:.0%}',
        f'{listed(down)} down' if down else stamp_ns and 'no camera known to be down',
        calendar and (f'as of {calendar.say(stamp_ns)}' if stamp_ns else 'no record yet'),
        calendar and heard_ns and f'last heard at {calendar.say(heard_ns)}',
    ]
    return f'{agent}: {", ".join(str(part) for part in parts if part)}.'


def _matches(_: Calendar, fact: facts.Matches) -> str:
    if not fact.text:
        return f'{fact.number or "No"} note{"s" * (fact.number != 1)} found.'
    return f'A search for {quoted(fact.text)} finds {_amount(fact.number, "records")}.'


def _quote(calendar: Calendar, fact: facts.Quote) -> str:
    record, text = fact
    when = calendar.say(record.start_ns)
    return f"The closest record by a search is {record.agent}'s at {when}: {quoted(text)}"


_WRITERS: dict[type, Callable[[Any, Any], str]] = {
    Happening: _happening,
    Absence: _absence,
    facts.Names: _names,
    facts.Table: _table,
    facts.Sighted: _seen,
    facts.Kinds: _kinds,
    facts.Route: _route,
    facts.Occasions: _occasions,
    facts.Missed: _missed,
    facts.ChangeCount: _change_count,
    facts.Changed: _changed,
    facts.Account: _account,
    facts.InOrder: _in_order,
    facts.Sightline: _sightline,
    facts.RobotState: _robot_state,
    facts.Matches: _matches,
    facts.Quote: _quote,
}
