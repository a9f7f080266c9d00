"""What a result is worth when some of its time was pruned, or was too much to read."""

from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import is_a
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import WINDOW_NS, Summary
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.memory import Gap
from ego3d_ros.query.sources.rows import Absence
from ego3d_ros.query.subjects import Selector, Subject, subjects_in

_TOTALS = ir.Count | ir.Duration | ir.Driven
_OF_EVERYTHING = _TOTALS | ir.Outnumber | ir.Approach | ir.Order | ir.Coincide
_OF_SOME = ir.Summarise | ir.Describe | ir.Baseline | ir.Search | ir.Listing | ir.RobotStatus


def within_bounds(context: Context, result: Result) -> Result:
    """Return the result if what was not read cannot change it; else `no_data`, with any bound."""
    if not context.used_memory or result.status not in ('ok', 'not_found'):
        return result
    subject = getattr(context.query, 'subject', None)
    asked = _time_that_matters(context, subject)
    gaps = [
        Gap(gap.span & asked, gap.code)
        for gap in context.records.memory.gaps
        if asked.touches(gap.span.start_ns, gap.span.end_ns)
    ]
    if not gaps:
        return result
    unread = Span.around([gap.span for gap in gaps])
    is_settled = _is_settled(context.query, subject, result, unread)
    if is_settled and not any(isinstance(each, Summary) for each in result.records[:1]):
        is_whole = not any(isinstance(fact, facts.Route) for fact in result.facts)
        if is_whole:
            return _without_totals(result)
    _warn(context, gaps)
    if is_settled or _is_telling(context.query, subject, result):
        return _without_totals(result)
    is_bound = isinstance(context.query, _TOTALS) and not (
        subject and (subject.negated or subject.pick)
    )
    is_bound &= not any(isinstance(each, Summary) for each in result.records)
    least = result.value.value if is_bound and result.value else 0.0
    return Result(
        status='no_data', facts=(facts.Unsettled(least, result.unit),), records=result.records
    )


def _time_that_matters(context: Context, subject: Subject | None) -> Span:
    if subject is None or len(subjects_in(subject)) > 1:
        return ALWAYS
    if subject.time:
        return subject.time.span
    is_passing = not isinstance(subject, Selector) or is_a(subject.noun, 'person')
    is_tally = isinstance(context.query, ir.Exists | ir.Count | ir.Listing)
    return context.records.memory.lately if is_passing and is_tally else ALWAYS


def _is_absence(result: Result) -> bool:
    return any(isinstance(fact, Absence) for fact in result.facts)


def _is_settled(query: ir.Query, subject: Subject | None, result: Result, unread: Span) -> bool:
    """Whether more records in the unread time would give the same answer."""
    if _is_absence(result) or subject is None or subject.negated:
        return False
    if isinstance(query, ir.Exists | ir.Visible):
        return bool(result.value and result.value.value and getattr(query, 'at_most', None) is None)
    if result.time_ns is None or isinstance(query, _OF_SOME) or subject.pick in ('most', 'least'):
        return False
    if isinstance(query, _OF_EVERYTHING) or (isinstance(query, ir.Who) and not subject.pick):
        return False
    # A summary dates a thing to its window.
    slack_ns = WINDOW_NS * any(isinstance(each, Summary) for each in result.records[:1])
    if subject.pick == 'first':
        return result.time_ns <= unread.start_ns + slack_ns // 2
    ends_ns = [result.time_ns, *(each.end_ns for each in result.records[:1])]
    return max(ends_ns) >= unread.end_ns - slack_ns // 2


def _is_telling(query: ir.Query, subject: Subject | None, result: Result) -> bool:
    """Whether all that it says is true, although there may be more to say."""
    if _is_absence(result):
        return False
    if subject is None or subject.time is None or isinstance(query, _OF_SOME):
        return not isinstance(query, ir.Order | ir.Coincide)
    is_open = not (subject.pick or subject.negated or getattr(query, 'whether', ''))
    return is_open and isinstance(query, ir.Who | ir.Where | ir.When)


def _without_totals(result: Result) -> Result:
    kept = tuple(fact for fact in result.facts if not isinstance(fact, facts.Occasions))
    return replace(result, facts=kept)


def _warn(context: Context, gaps: list[Gap]) -> None:
    calendar = context.records.memory.calendar
    for code in dict.fromkeys(gap.code for gap in gaps):
        when = calendar.say_span(Span.around([gap.span for gap in gaps if gap.code == code]))
        context.notices.warn(
            code,
            f'The detail {when} has been pruned; ask about a time outside that.'
            if code == NoticeCode.DETAIL_PRUNED
            else f'There are too many records to read those {when}; ask about a shorter time, '
            'one robot or one place.',
        )
