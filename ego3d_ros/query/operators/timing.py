"""Computes when, where, who and whether, from the occurrences of a plan's clause."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.history.travel import closest, driven_m
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render import choices
from ego3d_ros.query.render.records import gerund, times, told, told_whole
from ego3d_ros.query.sources.records.events import placed_at
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.rows import Occurrence, Piece, pose_at, records_of
from ego3d_ros.query.units import spoken

_K = TypeVar('_K', bound=Hashable)
_LISTED = 8


def when(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Give the first or the last time, or the hour in which it happened most."""
    clause = plan.clause
    if clause.pick in ('most', 'least'):
        return _busiest(inquiry, clause, found)
    lead = ''
    if inquiry.options:
        offered = [each for each in found if _choice_of(inquiry, clause, each) is not None]
        if offered and _selected(clause, offered) != _selected(clause, found):
            found, lead = offered, 'Of the times offered: '
    chosen = _selected(clause, found)
    answer = _about(inquiry, clause, chosen, found)
    text = lead + answer.text
    if not clause.pick and len(found) > 1:
        first = inquiry.calendar.say(found[0].start_ns)
        text += f' That is the latest of {len(found)} times; the first was at {first}.'
    choice = _choice_of(inquiry, clause, chosen) if inquiry.options else None
    return replace(answer, text=text, choice=choice)


def ago(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Give the time since it last happened."""
    clause = replace(plan.clause, pick=plan.clause.pick or 'last')
    answer = _about(inquiry, clause, _selected(clause, found), found)
    age_s = max(to_seconds(inquiry.calendar.now_ns - (answer.time_ns or 0)), 0.0)
    return replace(answer, text=f'{say_duration(age_s)} ago: {answer.text}', value=age_s, unit='s')


def where(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Give the place of the first or last time, the usual place, or a route."""
    clause = plan.clause
    if clause.kind == 'visit' and not clause.pick:
        return _route(inquiry, found)
    if clause.pick in ('most', 'least'):
        by_place = _grouped([each for each in found if each.latest.place], lambda o: o.latest.place)
        if by_place:
            return _ranked(inquiry, clause, by_place, choices.choose_words)
    chosen = _selected(clause, found)
    answer = _about(inquiry, replace(clause, pick=clause.pick or 'last'), chosen, found)
    piece = placed_at(inquiry, _piece(clause, chosen), answer.time_ns or 0)
    text = answer.text
    if answer.pose:
        x, y, _ = answer.pose.pose.position
        text += f' The position is ({x:.1f}, {y:.1f}) in {answer.pose.frame_id}.'
    elif piece.record.position and piece.record.space.frame_id:
        inquiry.warn(
            NoticeCode.FRAME_DIFFERS, 'The position is from another run or site, so it is no goal.'
        )
    elif piece.record.position:
        text += ' The record gives the position ({:.1f}, {:.1f}).'.format(*piece.record.position)
    elif not piece.place:
        inquiry.warn(NoticeCode.NO_PLACE, 'The record has neither a named place nor a position.')
    others = dict.fromkeys(each.latest.place for each in reversed(found))
    others = {place: None for place in others if place not in ('', piece.place)}
    if others and not clause.pick and clause.kind != 'any':
        text += f' Earlier: {listed(list(others), "and")}.'
    return replace(
        answer, text=text, choice=choices.choose_words(inquiry, piece.place, piece.quote)
    )


def who(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Name the agents in the order in which they first did it, or the first, last or keenest."""
    clause = plan.clause
    if all(each.latest.witness for each in found):
        answer = _about(inquiry, clause, _selected(clause, found), found)
        return replace(answer, text=f'None of the agents themselves. {answer.text}')
    found = [each for each in found if not each.latest.witness]
    if not clause.pick:
        by_agent = _grouped(found, lambda each: each.agent)
        firsts = [group[0] for group in by_agent.values()]
        lines = [told_whole(inquiry.calendar, clause, each) for each in firsts[:_LISTED]]
        return Answer(
            status='ok',
            text=f'{", ".join(by_agent)}. {" ".join(lines)}',
            choice=choices.choose_agents(inquiry, list(by_agent)),
            time_ns=found[0].start_ns,
            evidence=inquiry.cite(records_of([*firsts, *found])),
        )
    named = {agent for agents in choices.offered_agents(inquiry) for agent in agents}
    offered = [each for each in found if each.agent in named] or found
    lead = '' if len(offered) == len(found) else 'Of those offered: '
    if clause.pick in ('most', 'least'):
        by_agent = _grouped(offered, lambda each: each.agent)
        if clause.pick == 'least':
            idle = (agent for agent in inquiry.agents_of(clause) if agent in (named or [agent]))
            by_agent = {agent: by_agent.get(agent, []) for agent in idle}
        answer = _ranked(
            inquiry, clause, by_agent, lambda i, name: choices.choose_agents(i, [name])
        )
    else:
        answer = _first_or_last(inquiry, clause, offered)
    return replace(answer, text=lead + answer.text)


def whether(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Say yes, unless the question asks it of each of several agents and one did not."""
    clause = plan.clause
    answer = _about(inquiry, clause, _selected(clause, found), found)
    did = {each.agent for each in found}
    missing = [agent for agent in inquiry.agents_of(clause) if agent not in did]
    if clause.joint == 'each' and missing:
        text = f'No: there is no record of {listed(missing, "and")} {gerund(clause)}. {answer.text}'
        return replace(answer, text=text, value=0.0, unit='bool')
    if clause.joint:
        latest = {each.agent: each for each in found}.values()
        text = ' '.join(
            told_whole(inquiry.calendar, clause, each) for each in list(latest)[:_LISTED]
        )
        answer = replace(answer, text=text)
    return replace(answer, text=f'Yes. {answer.text}', value=1.0, unit='bool')


def distinct_objects(found: Sequence[Occurrence]) -> list[list[Sighting]]:
    """Return the sightings among the occurrences, by physical object."""
    records = {piece.record.id: piece.record for each in found for piece in each.pieces}
    return same_objects(record for record in records.values() if isinstance(record, Sighting))


def _grouped(
    found: Sequence[Occurrence], key: Callable[[Occurrence], _K]
) -> dict[_K, list[Occurrence]]:
    groups = defaultdict(list)
    for each in found:
        groups[key(each)].append(each)
    return dict(groups)


def _moment_ns(clause: Clause, occurrence: Occurrence) -> int:
    """A thing was last seen when it left the view; all else is dated by its start."""
    lasts = clause.kind in ('see', 'any') and clause.pick != 'first'
    if lasts and occurrence.latest.quote:
        return max(occurrence.latest.record.start_ns, occurrence.start_ns)
    return occurrence.end_ns if lasts and clause.pick else occurrence.start_ns


def _selected(clause: Clause, found: Sequence[Occurrence]) -> Occurrence:
    return found[0] if clause.pick == 'first' else max(reversed(found), key=lambda o: o.end_ns)


def _piece(clause: Clause, occurrence: Occurrence) -> Piece:
    return occurrence.pieces[0] if clause.pick == 'first' else occurrence.latest


def _choice_of(inquiry: Inquiry, clause: Clause, occurrence: Occurrence) -> int | None:
    return choices.choose_time(inquiry, _moment_ns(clause, occurrence))


def _about(
    inquiry: Inquiry, clause: Clause, chosen: Occurrence, found: Sequence[Occurrence]
) -> Answer:
    """Answer with one occurrence, citing it before the others."""
    stamp_ns = _moment_ns(clause, chosen)
    piece = placed_at(inquiry, _piece(clause, chosen), stamp_ns)
    text = told_whole(inquiry.calendar, clause, replace(chosen, pieces=(piece,)))
    if clause.kind in ('see', 'any') and clause.pick in ('first', 'last'):
        text = told(clause, chosen, piece, f'at {inquiry.calendar.say(stamp_ns)}')
    record = piece.record
    if located := pose_at(record, stamp_ns):
        record = replace(record, position=located[0])
    others = found if clause.pick == 'first' else found[::-1]
    return Answer(
        status='ok',
        text=text,
        time_ns=stamp_ns,
        pose=inquiry.pose_of(record),
        evidence=inquiry.cite([piece.record, *records_of(others)]),
    )


def _first_or_last(inquiry: Inquiry, clause: Clause, found: list[Occurrence]) -> Answer:
    chosen = _selected(clause, found)
    answer = _about(inquiry, clause, chosen, found)
    tied = {
        each.agent: each
        for each in found
        if (
            each.start_ns == chosen.start_ns
            if clause.pick == 'first'
            else each.end_ns == chosen.end_ns
        )
    }
    if len(tied) > 1:
        return _tie(
            inquiry, f'{listed(sorted(tied), "and")} are level in time.', list(tied.values())
        )
    text = f'{chosen.agent} was the {clause.pick}. {answer.text}'
    return replace(answer, text=text, choice=choices.choose_agents(inquiry, [chosen.agent]))


def _amount(inquiry: Inquiry, clause: Clause, found: Sequence[Occurrence]) -> tuple[float, str]:
    """Return what "most" compares, and how to say it."""
    measure = clause.measure or ('duration' if clause.kind == 'activity' else '')
    if measure == 'metres':
        metres = round(driven_m(inquiry, found), 1)
        return metres, spoken(metres, 'm')
    if measure == 'closeness':
        range_m = closest(inquiry, found).range_m
        return -range_m, f'at {spoken(range_m, "m")}'
    if measure == 'duration':
        total_s = to_seconds(sum(each.end_ns - each.start_ns for each in found))
        return total_s, say_duration(total_s)
    if any(each.latest.quote for each in found):
        count = sum(len(each.pieces) for each in found)
        return count, f'in {count} record{"s" * (count != 1)}'
    if clause.kind == 'see' and measure == 'objects':
        count = len(distinct_objects(found))
        return count, str(count)
    return len(found), times(len(found))


def _ranked(
    inquiry: Inquiry,
    clause: Clause,
    groups: dict[str, list[Occurrence]],
    choose: Callable[[Inquiry, str], int | None],
) -> Answer:
    amounts = {name: _amount(inquiry, clause, group) for name, group in groups.items()}
    order = sorted(groups, key=lambda name: amounts[name][0], reverse=clause.pick == 'most')
    table = ', '.join(f'{name} {amounts[name][1]}' for name in order[:_LISTED])
    best = [name for name in order if amounts[name][0] == amounts[order[0]][0]]
    if len(best) > 1:
        leaders = [groups[name][0] for name in best if groups[name]]
        return _tie(inquiry, f'{listed(best, "and")} are level: {table}.', leaders)
    return Answer(
        status='ok',
        text=f'{order[0]}. For {gerund(clause)}: {table}.',
        choice=choose(inquiry, order[0]),
        evidence=inquiry.cite(records_of(each for name in order for each in groups[name])),
    )


def _tie(inquiry: Inquiry, text: str, leaders: Sequence[Occurrence]) -> Answer:
    cited = inquiry.cite(each.latest.record for each in leaders)
    return Answer(status='ambiguous', text=text, evidence=cited, candidates=cited)


def _busiest(inquiry: Inquiry, clause: Clause, found: list[Occurrence]) -> Answer:
    calendar = inquiry.calendar
    days = dict.fromkeys(calendar.day_of(each.start_ns) for each in found)
    slots: dict[Span, int | None] = {}
    for day in days:
        if inquiry.options:
            offered = enumerate(choices.offered_spans(inquiry, day))
            slots |= {span: index for index, span in offered if span}
        else:
            slots |= {calendar.hours(day, hour, hour + 1): None for hour in range(24)}
    groups = {
        calendar.say_span(span): [part for each in found if (part := each.clipped(span))]
        for span in slots
    }
    if clause.pick == 'most' and any(groups.values()):
        groups = {name: group for name, group in groups.items() if group}
    indices = {calendar.say_span(span): index for span, index in slots.items()}
    answer = _ranked(inquiry, clause, groups, lambda _, name: indices[name])
    stamp_ns = answer.evidence[0].time_ns if answer.evidence else None
    return replace(answer, text=answer.text[:1].upper() + answer.text[1:], time_ns=stamp_ns)


def _route(inquiry: Inquiry, found: list[Occurrence]) -> Answer:
    routes = [
        f'{agent}: {", ".join(dict.fromkeys(each.latest.place for each in visits))}.'
        for agent, visits in _grouped(found, lambda each: each.agent).items()
    ]
    places = ' '.join(dict.fromkeys(each.latest.place for each in found))
    return Answer(
        status='ok',
        text=f'In order of first visit, {" ".join(routes)}',
        choice=choices.choose_words(inquiry, found[0].latest.place, places),
        evidence=inquiry.cite(records_of(found)),
    )
