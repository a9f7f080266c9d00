"""Counts, adds up and lists the occurrences of a plan's clause."""

from collections import Counter
from dataclasses import replace

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.sentences import things
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.history.plans import Plan
from ego3d_ros.query.operators.timing import distinct_objects
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render import choices
from ego3d_ros.query.render.records import gerund, times, told_whole
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.rows import Occurrence, chained, records_of

_LISTED = 8
_QUOTED = 3


def count(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Count agents, places or times."""
    if plan.ask == 'times':
        each_agent = Counter(each.agent for each in found).most_common(_LISTED)
        number = len(found)
        shares = ', '.join(f'{agent} {times(share)}' for agent, share in each_agent)
        text = f'{times(number).capitalize()}. For {gerund(plan.clause)}: {shares}.'
    else:
        own = [each for each in found if not each.latest.witness or plan.ask == 'places']
        names = {(each.agent if plan.ask == 'agents' else each.latest.place): each for each in own}
        names.pop('', None)
        number, found = len(names), [*names.values(), *found]
        text = f'{number}: {", ".join(names)}.' if names else 'None.'
    evidence = inquiry.cite(records_of(found))
    return Answer(status='ok', text=text, value=float(number), unit='count', evidence=evidence)


def duration(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Add up the time that it lasted, or give that of the one occurrence that is asked about."""
    clause = plan.clause
    if clause.pick:
        by_length = sorted(found, key=lambda each: each.end_ns - each.start_ns)
        ends = {'first': found[0], 'last': found[-1], 'least': by_length[0], 'most': by_length[-1]}
        found = [ends[clause.pick]]
    total_ns = reached_ns = 0
    for each in found:  # Time in which several were at it counts once.
        total_ns += max(each.end_ns - max(each.start_ns, reached_ns), 0)
        reached_ns = max(reached_ns, each.end_ns)
    if any(each.latest.quote for each in found):
        inquiry.warn(NoticeCode.WEAK_EVIDENCE, 'This is the length of the records that mention it.')
    text = told_whole(inquiry.calendar, clause, found[-1])
    if len(found) > 1:
        text = f'That is over {len(found)} times, of which the last: {text}'
    return Answer(
        status='ok',
        text=f'{say_duration(to_seconds(total_ns))}. {text}',
        value=to_seconds(total_ns),
        unit='s',
        evidence=inquiry.cite(records_of(found[::-1])),
    )


def objects(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Count or list the things that were seen or stopped for."""
    clause = plan.clause
    if clause.pick in ('first', 'last'):
        pieces = [
            found[0].pieces[0]
            if clause.pick == 'first'
            else max(found, key=lambda o: o.end_ns).latest
        ]
        found = chained(pieces)
    groups = distinct_objects(found)
    if not groups:
        shown = found[-_QUOTED:]
        text = ' '.join(told_whole(inquiry.calendar, clause, each) for each in shown)
        evidence = inquiry.cite(records_of([*shown, *found]))
        if plan.ask == 'things':
            said = ' '.join(
                getattr(each.latest.record, 'value', each.latest.quote) for each in found
            )
            return Answer(
                status='ok',
                text=text,
                choice=choices.choose_words(inquiry, said),
                evidence=evidence,
            )
        if clause.kind == 'stop_for' and not found[-1].latest.quote:
            stops = [each.latest.record for each in found]
            number = len({(stop.agent, getattr(stop, 'object_id', '')) for stop in stops})
            return Answer(
                status='ok', text=f'{number}. {text}', value=number, unit='count', evidence=evidence
            )
        text = f'Text does not say which mentions are of one object, so I cannot count them. {text}'
        return Answer(status='no_data', text=text, evidence=evidence)
    latest = [group[-1] for group in groups]
    if len({each.space.map_id or (each.agent, each.space.epoch) for each in latest}) > 1:
        inquiry.warn(
            NoticeCode.NO_SHARED_FRAME, 'Without one shared frame, an object may count twice.'
        )
    seen = things(latest)
    answer = Answer(
        status='ok',
        text=f'{listed(list(dict.fromkeys(each.agent for each in found)), "and")} saw {seen}.',
        evidence=inquiry.cite(latest[::-1]),
    )
    if plan.ask == 'things':
        return replace(answer, choice=choices.choose_words(inquiry, seen))
    inquiry.warn(NoticeCode.TRACKS_COUNTED, 'An object that moved while out of view counts again.')
    return replace(answer, text=f'{len(groups)}: {answer.text}', value=len(groups), unit='count')
