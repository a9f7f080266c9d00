"""When, who, for how long and how far: what is worked out from the times of rows."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Imported, Note, Sighting, Summary, Visit
from ego3d_ros.core.stamps import DAY_NS, NS_PER_S, to_seconds
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result, nothing
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.members import members_of
from ego3d_ros.query.sources.records.moments import moment_of, spot_of
from ego3d_ros.query.sources.records.reads import Grain, note_lost
from ego3d_ros.query.sources.records.retrieval import paraphrased
from ego3d_ros.query.sources.records.stays import between_looks
from ego3d_ros.query.sources.records.stretches import chosen_row
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import Happening, Piece, Row, records_of
from ego3d_ros.query.subjects import Events, Selector, Subject, Time
from ego3d_ros.query.units import Estimate

_MOST_NAMED = 8
_PAUSE_NS = 120 * NS_PER_S
"""A stop that is shorter than this is part of a drive."""


def rows_or_nearest(
    context: Context, subject: Subject, grain: Grain, *, is_whole: bool = False
) -> list[Row]:
    """Return a subject's rows, or else the record that says it in other words, or raise.

    Unless they must be whole, they may be only the few at the end that is asked about.
    """
    source = context.records
    if is_whole or subject.pick in ('most', 'least'):
        rows = source.rows(subject, grain=grain)
    else:
        rows = (source.from_end if subject.pick else source.overview)(subject, grain=grain)
    if not rows and not context.query.options:
        rows = paraphrased(source.memory, subject, source.windows(subject.time or Time()).hull)
    if not rows:
        raise Absent(subject)
    source.require_checked(strictly=getattr(subject, 'article', '') == 'any', rows=rows)
    return rows


def grain_of(subject: Subject, least: Grain) -> Grain:
    """Return what the rows of a subject must have, for whatever its `most` compares."""
    by = subject.time.by if subject.time and subject.pick in ('most', 'least') else 'times'
    is_counted = isinstance(subject, Selector) and (by == 'objects' or (subject.plural and not by))
    return 'records' if by == 'closeness' else 'objects' if is_counted else least


def warn_if_text(context: Context, subject: Subject, rows: Sequence[Row]) -> None:
    """Warn that an event was found by its words."""
    if rows and getattr(subject, 'event', '') == 'text':
        context.notices.warn(NoticeCode.WEAK_EVIDENCE, 'This goes by the records that mention it.')


def occasion(context: Context, subject: Subject, rows: Sequence[Row]) -> Result:
    """Return the result of the row that a subject picks, which is cited before the others."""
    source, row = context.records, chosen_row(subject, rows)
    warn_if_text(context, subject, rows)
    moment = moment_of(source.memory, subject, row)
    is_moment = isinstance(subject, Selector) and subject.pick in ('first', 'last')
    others = rows if subject.pick == 'first' else rows[::-1]
    has_left = isinstance(moment.piece.record, Sighting) and getattr(subject, 'edge', '') == 'end'
    return Result(
        facts=(moment if is_moment else replace(moment, stamp_ns=None),),
        time_ns=moment.stamp_ns,
        pose=None if has_left else source.memory.pose_of(spot_of(source.memory, moment)),
        records=[moment.piece.record, *records_of(others)],
    )


def grouped(rows: Iterable[Row], key: Callable[[Row], str]) -> dict[str | Span, list[Row]]:
    """Return rows by a name, less those that have none."""
    groups: dict[str | Span, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    groups.pop('', None)
    return dict(groups)


def when(context: Context, query: ir.When) -> Result:
    """Give the first or the last time, how long ago that was, or the busiest hour."""
    subject, calendar = query.subject, context.records.memory.calendar
    if query.ago and not subject.pick:
        subject = replace(subject, time=replace(subject.time or Time(), pick='last'))
    rows = rows_or_nearest(context, subject, grain_of(subject, 'times'), is_whole=bool(query.among))
    spans = [each.span for each in query.among]
    if subject.pick in ('most', 'least'):
        days = dict.fromkeys(calendar.day_of(row.start_ns) for row in rows)
        hours = [calendar.hours(day, hour, hour + 1) for day in days for hour in range(24)]
        return ranked(context, subject, _by_span(context, rows, spans or hours))
    offered = [row for row in rows if any(s.touches(row.start_ns, row.end_ns) for s in spans)]
    if offered and chosen_row(subject, offered) != chosen_row(subject, rows):
        context.notices.warn(NoticeCode.ASSUMED, 'This is of the times offered; there were others.')
    result = occasion(context, subject, offered or rows)
    if query.ago:
        is_spell = getattr(subject, 'event', '') in ('charging', 'visit') and subject.pick == 'last'
        row = chosen_row(subject, rows)
        then_ns = row.end_ns if is_spell and not row.latest.quote else result.time_ns or 0
        looks = between_looks(row.latest.record, subject) or Span(then_ns, then_ns)
        age_s = max(to_seconds(calendar.now_ns - (looks.start_ns + looks.end_ns) // 2), 0.0)
        stddev_s = to_seconds(looks.end_ns - looks.start_ns) / math.sqrt(12) or None
        return result.valued(Estimate(age_s, stddev_s), 's').led_by(facts.Total(ago=True))
    if len(rows) > 1 and not subject.pick and not offered:
        return replace(result, facts=(*result.facts, facts.Occasions(rows)))
    return result


def _by_span(context: Context, rows: list[Row], spans: list[Span]) -> dict[str | Span, list[Row]]:
    starts_ns = [row.start_ns for row in rows]
    reached_ns = list(accumulate((row.end_ns for row in rows), max))
    return {
        span: Windows((Window(span),)).clip(
            rows[bisect_left(reached_ns, span.start_ns) : bisect_left(starts_ns, span.end_ns)]
        )
        for span in context.records.memory.in_time(spans)
    }


def who(context: Context, query: ir.Who) -> Result:
    """Name the agents in the order in which they first did it, or the first, last or keenest."""
    subject, memory = query.subject, context.records.memory
    if subject.negated:
        result = robots_without(context, subject)
        return result.judged(query.whether in result.agents) if query.whether else result
    is_whole = bool(query.among) or getattr(subject, 'event', '') == 'text'
    rows = [] if subject.pick or is_whole else context.records.first_of_each(subject)
    if rows:
        context.records.require_checked(
            strictly=getattr(subject, 'article', '') == 'any', rows=rows
        )
    rows = rows or rows_or_nearest(context, subject, grain_of(subject, 'times'), is_whole=is_whole)
    own = [row for row in rows if not row.latest.witness]
    if not own:
        return occasion(context, subject, rows).led_by(facts.Names(['None of the agents']))
    offered = _offered(context, own, query.among)
    if not subject.pick:
        warn_if_text(context, subject, rows)
        firsts = [group[0] for group in grouped(offered, lambda row: row.agent).values()]
        agents = tuple(row.agent for row in firsts)
        told = [Happening(subject, row, row.pieces[0]) for row in firsts[:8]]
        result = Result(facts=(facts.Names(agents), *told), agents=agents, time_ns=own[0].start_ns)
        result = replace(result, records=records_of([*firsts, *own]))
    elif subject.pick in ('most', 'least'):
        groups = grouped(offered, lambda row: row.agent)
        if subject.pick == 'least':
            groups = {a: groups.get(a, []) for a in query.among or memory.agents_of(subject)}
        result = ranked(context, subject, groups)
        result = replace(result, agents=result.words)
    else:
        result = _first_or_last(context, subject, offered)
    if query.whether and result.status == 'ok':
        return result.judged(memory.resolved([query.whether])[0] in result.agents)
    return result


def _offered(context: Context, rows: list[Row], among: Sequence[str]) -> list[Row]:
    offered = [row for row in rows if row.agent in among] or rows
    if len(offered) < len(rows):
        context.notices.warn(NoticeCode.ASSUMED, 'This is of those offered; there were others.')
    return offered


def _first_or_last(context: Context, subject: Subject, rows: list[Row]) -> Result:
    edge = attrgetter('start_ns' if subject.pick == 'first' else 'end_ns')
    chosen = chosen_row(subject, rows)
    tied = {row.agent: row for row in rows if edge(row) == edge(chosen)}
    if len(tied) > 1:
        raise _tie(context, sorted(tied), list(tied.values()))
    result = occasion(context, subject, rows).led_by(facts.Names([chosen.agent]))
    return replace(result, agents=(chosen.agent,))


def _tie(context: Context, names: Sequence[str], leaders: Sequence[Row]) -> Refusal:
    cited = context.records.memory.cite(row.latest.record for row in leaders)
    return Refusal('ambiguous', f'{listed(names, most=_MOST_NAMED)} are level.', cited, cited)


def ranked(context: Context, subject: Subject, groups: dict[str | Span, list[Row]]) -> Result:
    """Return the robot, place or hour that had the most of a subject, or the least."""
    if not any(groups.values()):
        raise Absent(subject)
    warn_if_text(context, subject, [row for rows in groups.values() for row in rows])
    amounts = {name: _amount(context, subject, rows) for name, rows in groups.items()}
    unit = next(amounts[name][1] for name, rows in groups.items() if rows)
    is_descending = (subject.pick == 'most') != (unit == 'm away')
    order = sorted(groups, key=lambda name: amounts[name][0], reverse=is_descending)
    say = context.records.memory.calendar.say_span
    best = [name for name in order if amounts[name][0] == amounts[order[0]][0]]
    if len(best) > 1:
        names = [name if isinstance(name, str) else say(name) for name in best]
        raise _tie(context, names, [groups[name][0] for name in best if groups[name]])
    winner, table = order[0], [(name, amounts[name][0]) for name in order]
    return Result(
        facts=(facts.Names([winner]), facts.Table(subject, table, unit)),
        records=records_of(row for name in order for row in groups[name]),
        words=(winner,) if isinstance(winner, str) else (),
        time_ns=None
        if isinstance(winner, str)
        else (groups[winner][0].start_ns if groups[winner] else winner.start_ns),
    )


def _amount(context: Context, subject: Subject, rows: list[Row]) -> tuple[float, str]:
    """Return what "most" compares, and its unit."""
    is_state = getattr(subject, 'event', '') in ('moving', 'stopped', 'charging')
    by = (subject.time or Time()).by or ('duration' if is_state else '')
    if by == 'metres':
        return round(_driven_m(context, rows), 1), 'm'
    if by == 'closeness':
        return _closest(context, rows).range_m if rows else math.inf, 'm away'
    if by == 'duration':
        return to_seconds(sum(row.end_ns - row.start_ns for row in rows)), 's'
    if any(row.latest.quote for row in rows):
        return sum(len(row.pieces) for row in rows), 'records'
    if isinstance(subject, Selector) and (by == 'objects' or (subject.plural and not by)):
        return len(members_of(context.records.memory, rows)), 'count'
    return len(rows), 'times'


def robots_without(context: Context, subject: Subject) -> Result:
    """Name the robots that have no record of a subject."""
    rows = context.records.located(subject := replace(subject, negated=False), grain='times')
    did = {row.agent: row for row in rows}
    idle = tuple(a for a in context.records.memory.agents_of(subject) if a not in did)
    table = facts.Table(subject, Counter(row.agent for row in rows).most_common(), 'times')
    return Result(facts=(facts.Names(idle), table), records=records_of(did.values()), agents=idle)


def places_without(context: Context, subject: Subject) -> Result:
    """Name the site's places that have no record of a subject, there or in a place inside."""
    memory = context.records.memory
    rows = context.records.rows(subject := replace(subject, negated=False), grain='places')
    if not (rows or memory.recall.records(Visit, Imported, scope=memory.scope(), limit=1)):
        raise Refusal('no_data', 'No robot has recorded being at a named place.')
    been = {piece.place: row for row in rows for piece in row.pieces}
    idle = tuple(p for p in memory.contents.places if been.keys().isdisjoint(memory.places_in(p)))
    told = facts.Names(idle), facts.Route('', [place for place in been if place])
    return Result(facts=told[: 1 + bool(rows)], records=records_of(been.values()), words=idle)


def duration(context: Context, query: ir.Duration) -> Result:
    """Add up the time that it lasted, or give that of the one occasion that is asked about."""
    subject, source = query.subject, context.records
    rows = source.rows(subject, grain='times')
    source.require_complete(rows)
    if not rows:
        return nothing(source.absence(subject), 's')
    if isinstance(subject, Events) and subject.edge:
        if (subject.event, subject.edge) != ('visit', 'start'):
            raise Refusal('unsupported', 'That is a moment, which has no length.')
        subject, rows = _drive_to(context, chosen_row(subject, rows))
    elif subject.pick:
        by_length = sorted(rows, key=lambda row: row.end_ns - row.start_ns)
        ends = {'first': rows[0], 'last': rows[-1], 'least': by_length[0], 'most': by_length[-1]}
        rows = [ends[subject.pick]]
    total_ns = reached_ns = 0
    for row in rows:  # Time in which several were at it counts once.
        total_ns += max(row.end_ns - max(row.start_ns, reached_ns), 0)
        reached_ns = max(reached_ns, row.end_ns)
    if any(row.latest.quote for row in rows):
        text = 'This goes by the times of the records that mention it.'
        context.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
    told = (
        facts.Total(),
        Happening(subject, rows[-1], rows[-1].pieces[0]),
        facts.Occasions(rows, is_total=True),
    )
    result = Result(facts=told[: 2 + (len(rows) > 1)], records=records_of(rows[::-1]))
    return result.valued(to_seconds(total_ns), 's')


def _drive_to(context: Context, arrival: Row) -> tuple[Events, list[Row]]:
    """Return the drive that ended in an arrival."""
    moving = Events(event='moving', agents=(arrival.agent,), time=Time())
    span = Span(arrival.start_ns - DAY_NS, arrival.start_ns + 1)
    drive: list[Row] = []
    for row in reversed(context.records.rows(moving, span)):
        if row.end_ns < (drive[0] if drive else arrival).start_ns - _PAUSE_NS:
            break
        drive.insert(0, row)
    if not drive:
        raise Refusal('no_data', f'There is no record of how {arrival.agent} got there.')
    return moving, [replace(drive[0], end_ns=arrival.start_ns)]


def driven(context: Context, query: ir.Driven) -> Result:
    """Add up the paths of the stretches in which robots moved."""
    rows = context.records.rows(query.subject, grain='times')
    if not rows:
        _driven_m(
            context,
            context.records.rows(replace(query.subject, event='any', edge=''), grain='times'),
        )
        return nothing(context.records.absence(query.subject), 'm')
    groups = grouped(rows, lambda row: row.agent)
    shares = [(agent, _driven_m(context, own)) for agent, own in groups.items()]
    told = facts.Total(), facts.Table(query.subject, shares, 'm')
    result = Result(facts=told, records=records_of(rows[::-1]))
    return result.valued(sum(metres for _, metres in shares), 'm')


def _driven_m(context: Context, rows: list[Row]) -> float:
    """Return the length of the robots' own paths during some rows, or of the positions in a log."""
    memory, total_m = context.records.memory, 0.0
    for own in grouped(rows, lambda row: row.agent).values():
        scope = memory.scope(Span.around([row.span for row in own]), [own[0].agent])
        spans_ns = [(row.start_ns, row.end_ns) for row in own]
        note_lost(memory, 'leg', scope, ['moving for'])
        total_m += float(memory.recall.runs('leg', scope).amount_in(spans_ns).sum())
        for row in memory.in_time(own):
            is_text = row.latest.quote or isinstance(row.latest.record, Imported | Note)
            if (
                not is_text
                or isinstance(row.latest.record, Summary)
                or memory.newest(row.agent, row.span, Episode)
            ):
                continue
            points: list[Any] = [piece.record.position for piece in row.pieces]
            if None in points:
                text = 'Only text tells of that, and it gives no positions.'
                raise Refusal('no_data', text, evidence=memory.cite(records_of(rows)))
            total_m += sum(math.dist(*step) for step in pairwise(points))
    return round(total_m, 3)


def approach(context: Context, query: ir.Approach) -> Result:
    """Give the least range at which a thing was seen."""
    rows = rows_or_nearest(context, query.subject, 'records', is_whole=True)
    piece = Piece.of(seen := _closest(context, rows))
    told = facts.Total(), Happening(query.subject, Row.of(piece), piece)
    result = Result(facts=told, time_ns=seen.start_ns, records=[seen, *records_of(rows)])
    return result.valued(seen.range_m, 'm')


def _closest(context: Context, rows: list[Row]) -> Sighting:
    seen = [each for each in records_of(rows) if isinstance(each, Sighting)]
    if not seen:
        text = 'Only text tells of that, and it gives no range.'
        raise Refusal('no_data', text, evidence=context.records.memory.cite(records_of(rows)))
    context.notices.warn(NoticeCode.ASSUMED, 'This counts only the time for which it was in view.')
    return min(seen, key=lambda each: each.range_m)
