"""The rules for "yesterday afternoon", "in the last 10 minutes" and "between 2 and 3 pm on day 3".

A moment is any run of a day, a part of a day and a time of day. A `period` is a moment after a
preposition, two moments in a range, or a length of time counted back from now.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta, timezone
from functools import reduce
from operator import or_

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.frontends.grammar.chart import Grammar, Text
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon

_WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday'.split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    'january february march april may june july august september october november december'
).split()
_PARTS = {
    (0, 12): 'morning', (12, 18): 'afternoon', (18, 24): 'evening', (18, 30): 'night',
    (11.5, 14): 'lunchtime | lunch time',
}  # fmt: skip
_LATELY_S = 600
_MOST_DAYS = 36_500


@dataclass(frozen=True)
class _Moment:
    """`length_s` is how exactly the clock was given: an hour for "6 pm", a minute for "6:05"."""

    day: date | None = None
    hours: tuple[float, float] | None = None
    clock_s: int | None = None
    length_s: int = 0
    half: str = ''
    is_utc: bool = False

    def __or__(self, other: '_Moment') -> '_Moment':
        given = {
            key: value for key, value in vars(other).items() if value or value == 0 == other.clock_s
        }
        return replace(self, **given)

    @property
    def seconds(self) -> int:
        """The time of day, in the half that was said or that its part of the day implies."""
        assert self.clock_s is not None
        half = self.half or (self.hours and ('am' if self.hours[0] < 11 else 'pm'))
        if not half or self.clock_s >= 13 * 3600:
            return self.clock_s % 86400
        return self.clock_s % 43200 + 43200 * (half == 'pm')

    def extent(self, calendar: Calendar, day: date | None) -> Span:
        """Return all that it covers. With no day, it is the latest such that has begun."""
        day = self.day or day
        if day is None:
            span = self.extent(calendar, calendar.today)
            if span.start_ns <= calendar.now_ns:
                return span
            day = calendar.today - timedelta(days=1)
        if self.clock_s is None:
            return calendar.hours(day, *(self.hours or (0, 24)))
        calendar = replace(calendar, zone=timezone.utc) if self.is_utc else calendar
        start_ns = calendar.hours(day, self.seconds / 3600, 24).start_ns
        return Span(start_ns, start_ns + to_ns(self.length_s))


def _clock(text: Text, start: int) -> Iterator[tuple[int, _Moment]]:
    word, after = text.words[start], text.words[start + 1 : start + 2]
    if re.fullmatch(r'\d\d?(:\d\d)+', word) or (
        re.fullmatch(r'\d\d?\.\d\d', word) and after in (('am',), ('pm',))
    ):
        fields = [int(digits) for digits in re.split('[:.]', word)]
        hour, minute, second = (*fields, 0)[:3]
        if hour > 24 or minute > 59 or second > 59:
            raise InputError(f'there is no such time as "{word}"')
        yield (
            start + 1,
            _Moment(clock_s=hour * 3600 + minute * 60 + second, length_s=60 ** (3 - len(fields))),
        )


def _iso_date(text: Text, start: int) -> Iterator[tuple[int, date]]:
    if (
        text.words[start].startswith('date_')
        and (numbers := re.findall(r'\d+', text.words[start]))[2:]
    ):
        yield start + 1, _date(*map(int, numbers[:3]))


def _date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise InputError(f'there is no such date as {year}-{month:02}-{day:02}') from None


def _days(grammar: Grammar) -> None:
    def back(known: Lexicon, days: float) -> date:
        return known.calendar.today - timedelta(days=min(round(days), _MOST_DAYS))

    def weekday(known: Lexicon, said: str) -> date:
        days = (known.calendar.today.weekday() - _WEEKDAYS.index(said.split()[-1])) % 7
        return back(known, days or 7 * said.startswith('last'))

    def of_month(known: Lexicon, month: int, nth: float, year: float = 0) -> date | None:
        today = known.calendar.today
        if nth % 1 or not 1 <= nth <= 31 or 0 < year < 1000:
            return None
        return _date(
            int(year) or today.year - ((month, nth) > (today.month, today.day)), month, int(nth)
        )

    for days, words in enumerate(('today', 'yesterday', '[the] day before yesterday')):
        grammar.add('day', words, lambda known, days=days: back(known, days))
    grammar.add('day', 'the (last | final) day', lambda known: back(known, 0), cost=0.1)
    grammar.add(
        'day', '(<days:number> days | a day | one day) ago', lambda known, days=1: back(known, days)
    )
    grammar.add('day', f'[last | this] ({" | ".join(_WEEKDAYS)})', weekday)
    grammar.add(
        'day',
        'day <nth:number> | the <nth:ordinal> day',
        lambda known, nth: known.calendar.first_day + timedelta(days=min(nth, _MOST_DAYS) - 1),
    )
    grammar.add_terminal('day', _iso_date)
    grammar.add_each('month', {n: f'{name} | {name[:3]}' for n, name in enumerate(_MONTHS, 1)})
    nth = '(<nth:ordinal> | <nth:number>)'
    grammar.add(
        'day', f'([the] {nth} [of] <month:month> | <month:month> {nth}) [<year:number>]', of_month
    )


def _moments(grammar: Grammar) -> None:
    def hour(n: float) -> _Moment | None:
        return _Moment(clock_s=int(n) * 3600, length_s=3600) if n % 1 == 0 and n <= 24 else None

    def offset(minutes: float, sign: int, hour: _Moment) -> _Moment | None:
        clock_s = ((hour.clock_s or 0) + sign * round(minutes * 60)) % 86400
        return _Moment(clock_s=clock_s, length_s=60) if 0 < minutes < 60 else None

    def part(known: Lexicon, said: str, hours: tuple[float, float] = (18, 30)) -> _Moment:
        days = {'this': 0, 'tonight': 0, 'last': 1}.get(said.split()[0])
        return _Moment(None if days is None else known.calendar.today - timedelta(days), hours)

    grammar.add('bare_hour', '<n:number>', hour)
    grammar.add_terminal('digits', _clock)
    grammar.add_each('minutes', {15: '[a] quarter', 30: 'half'})
    grammar.add('minutes', '<n:number> [minutes]')
    grammar.add_each('past', {1: 'past | after', -1: 'to'})
    grammar.add('digits', '<minutes:minutes> <sign:past> <hour:bare_hour>', offset, cost=0.2)
    grammar.add('digits', '<hour:bare_hour> (thirty | 30)', lambda hour: offset(30, 1, hour))
    grammar.add('clock', '<it:digits> | <it:bare_hour> oclock')
    grammar.add('half', 'am | pm')
    grammar.add(
        'clock',
        '(<it:digits> | <it:bare_hour> [oclock]) <half:half>',
        lambda it, half: replace(it, half=half),
    )
    grammar.add_each('clock', {
        _Moment(clock_s=43200, length_s=3600, half='pm'): 'noon | midday',
        _Moment(clock_s=0, length_s=3600, half='am'): 'midnight',
    })  # fmt: skip
    grammar.add_each('part', _PARTS)
    grammar.add('atom', '<it:clock>')
    grammar.add('atom', '<it:clock> (utc | gmt | z)', lambda it: replace(it, is_utc=True))
    grammar.add('atom', '<day:day> [<hours:part>]', lambda day, hours=None: _Moment(day, hours))
    grammar.add('atom', '[this | last | the] <hours:part> | tonight', part)
    grammar.add('more_moment', '[on | at | in | of] <it:atom>', cost=-0.05)
    grammar.add(
        'moment', '<first:atom> <rest:more_moment>*', lambda first, rest: reduce(or_, rest, first)
    )
    grammar.add('rough_moment', '<it:moment>')
    grammar.add(
        'rough_moment',
        '<first:bare_hour> <rest:more_moment>*',
        lambda first, rest: reduce(or_, rest, first),
        cost=0.3,
    )


def _between(known: Lexicon, start: _Moment, end: _Moment) -> Span:
    calendar = known.calendar
    if start.clock_s is not None and end.clock_s is not None and not start.half:
        if (end.half or end.hours) and start.clock_s + 43200 < end.seconds:
            start = replace(start, half='pm')  # "between 2 and 3 pm"
    start = replace(start, is_utc=end.is_utc)
    start_ns = start.extent(calendar, end.day or known.day).start_ns
    start_day = calendar.day_of(start_ns)
    until = end.extent(calendar, start_day)
    if end.clock_s is None:
        return Span(start_ns, until.end_ns)
    if until.start_ns <= start_ns:  # Over midnight.
        until = replace(end, day=None).extent(calendar, start_day + timedelta(days=1))
    return Span(start_ns, until.start_ns)


def _around(known: Lexicon, moment: _Moment, how: str = 'at') -> Span:
    calendar, is_until = known.calendar, how in ('before', 'until')
    span = moment.extent(calendar, known.day or (calendar.today if is_until else None))
    if how == 'since':
        return Span(span.start_ns, ALWAYS.end_ns)
    if moment.clock_s is None:
        return {
            'after': Span(span.end_ns, ALWAYS.end_ns),
            'before': Span(ALWAYS.start_ns, span.start_ns),
            'until': Span(ALWAYS.start_ns, span.end_ns),
        }.get(how, span)
    day = calendar.hours(calendar.day_of(span.start_ns), 0, 24)
    if how == 'after':
        return Span(span.start_ns, day.end_ns)
    if is_until:
        return day if span.start_ns == day.start_ns else Span(day.start_ns, span.start_ns)
    is_hour = moment.length_s == 3600
    slack_s = (900 if is_hour else 300) if how == 'around' else 300 * is_hour
    return Span(span.start_ns, span.start_ns).widened(to_ns(slack_s)) if slack_s else span


def _ago(known: Lexicon, seconds: float, how: str = 'around') -> Span:
    length_ns = to_ns(min(seconds, _MOST_DAYS * 86400))
    then_ns = known.calendar.now_ns - length_ns
    if how in ('before', 'until'):
        return Span(ALWAYS.start_ns, then_ns)
    if how in ('since', 'after'):
        return Span(then_ns, ALWAYS.end_ns)
    return Span(then_ns, then_ns).widened(length_ns // 10)


def _week(known: Lexicon, said: str) -> Span:
    today = known.calendar.today
    return known.calendar.hours(today - timedelta(today.weekday() + 7 * ('last' in said)), 0, 168)


def add_times(grammar: Grammar) -> None:
    """Add the rules `period`, and `option_time` for an option that is only a time."""
    _days(grammar)
    _moments(grammar)
    grammar.add_each('how', {
        'before': 'before | prior to | earlier than', 'until': 'until | till | up to | by',
        'after': 'after | later than', 'since': 'since', 'around': '[at] (around | about)',
        'at': 'at',
    })  # fmt: skip
    grammar.add_each('how_long_ago', {'before': 'more than | over', 'since': 'less than'})
    grammar.add('lapse', '<it:duration> | <it:duration_unit>')
    grammar.add('lapse', '(<n:number> | a) (week | weeks) | week', lambda n=1: n * 604_800)
    grammar.add('lapse', '[a] few <unit:duration_unit>', lambda unit: 5 * unit)
    grammar.add_each('lapse', {1800: 'half hour', 900: '[a] quarter of an hour'})
    grammar.add('period', '<how:how> <moment:rough_moment>', _around)
    grammar.add(
        'period',
        '[on | in | during | throughout | earlier | so far | for] <moment:moment>',
        _around,
    )
    grammar.add(
        'time_range',
        '(between | from) <start:rough_moment> (and | to | until | till | through) <end:rough_moment>'
        '| <start:rough_moment> (to | until | till | through) <end:moment>',
        _between,
    )
    grammar.add('period', '<it:time_range>', cost=-0.1)
    grammar.add(
        'period',
        '[in | within | during | over | for] [the] (last | past | previous) <seconds:lapse>',
        lambda known, seconds: _ago(known, seconds, 'since'),
        cost=0.05,
    )
    grammar.add('period', '[<how:how> | <how:how_long_ago>] <seconds:lapse> ago', _ago, cost=0.05)
    grammar.add('period', '[in | during] (this | last) week', _week)
    grammar.add(
        'period', 'recently | lately | a moment ago', lambda known: _ago(known, _LATELY_S, 'since')
    )
    grammar.add(
        'period',
        'earlier | previously | before | so far | in the past | (at | on) any (time | point)',
        ALWAYS,
        0.2,
    )
    grammar.add(
        'option_time',
        '[at | on | in] <it:moment>',
        lambda known, it: it.extent(known.calendar, known.day),
    )
    grammar.add('option_time', '<it:period>', cost=0.5)
