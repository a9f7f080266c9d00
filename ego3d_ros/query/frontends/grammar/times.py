"""What the rules in `times.grammar` make of days, times of day and lengths of time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta, timezone

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.frontends.grammar.chart import Grammar, Terminal, Text
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon

_WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday'.split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    'january february march april may june july august september october november december'
).split()
_MOST_DAYS = 36_500
_LAST_SMALL_HOUR_S = 5 * 3600


@dataclass(frozen=True)
class ClockTime:
    """`length_s` is how exactly the clock was given: an hour for "6 pm", a minute for "6:05"."""

    day: date | None = None
    hours: tuple[float, float] | None = None
    clock_s: int | None = None
    length_s: int = 0
    half: str = ''
    is_utc: bool = False

    def with_(self, *others: 'ClockTime') -> 'ClockTime':
        """Return it with what others say."""
        given = {
            k: v for each in others for k, v in vars(each).items() if v != getattr(ClockTime, k)
        }
        return replace(self, **given)

    def plus(self, minutes: float) -> 'ClockTime | None':
        """Return "ten past" or "ten to" an hour."""
        clock_s = ((self.clock_s or 0) + round(minutes * 60)) % 86400
        return ClockTime(clock_s=clock_s, length_s=60) if 0 < abs(minutes) < 60 else None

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


def _clock(text: Text, start: int) -> Iterator[tuple[int, ClockTime]]:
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
            ClockTime(clock_s=hour * 3600 + minute * 60 + second, length_s=60 ** (3 - len(fields))),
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


def days_ago(known: Lexicon, days: float) -> date:
    """Return a day before today."""
    return known.calendar.today - timedelta(days=min(round(days), _MOST_DAYS))


def last_weekday(known: Lexicon, weekday: int, is_earlier: bool) -> date:
    """Return the latest such day, which is today unless it has to be earlier."""
    return days_ago(known, (known.calendar.today.weekday() - weekday) % 7 or 7 * is_earlier)


def nth_day(known: Lexicon, nth: float) -> date:
    """Return a day of the memory, counted from 1."""
    return known.calendar.first_day + timedelta(days=min(nth, _MOST_DAYS) - 1)


def day_of_month(known: Lexicon, month: int, nth: float, year: float | None) -> date | None:
    """Return a date. With no year, it is the latest such."""
    today = known.calendar.today
    if nth not in range(1, 32) or (year is not None and year < 1000):
        return None
    return _date(
        int(year or today.year - ((month, nth) > (today.month, today.day))), month, int(nth)
    )


def span_between(known: Lexicon, start: ClockTime, end: ClockTime) -> Span:
    """Return the time from one moment to another."""
    calendar = known.calendar
    is_half_shared = end.clock_s is not None and (end.half or end.hours) and not start.half
    if start.clock_s is not None and is_half_shared and start.clock_s + 43200 < end.seconds:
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


def span_around(known: Lexicon, moment: ClockTime, how: str) -> Span:
    """Return the time at, around, before, until, after or since a moment."""
    calendar, is_until = known.calendar, how in ('before', 'until')
    named_day = known.day or (calendar.today if is_until else None)
    span = moment.extent(calendar, named_day)
    is_bare = moment.length_s == 3600 and not (moment.half or moment.hours or moment.is_utc)
    if is_bare and 0 < (moment.clock_s or 0) <= _LAST_SMALL_HOUR_S:  # "At 3" is seldom at night.
        later = replace(moment, half='pm').extent(calendar, calendar.day_of(span.start_ns))
        span = later if later.start_ns <= calendar.now_ns else span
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


def span_ago(known: Lexicon, seconds: float, how: str | None) -> Span:
    """Return the time around, before or since some seconds ago."""
    length_ns = to_ns(min(seconds, _MOST_DAYS * 86400))
    then_ns = known.calendar.now_ns - length_ns
    if how in ('before', 'until'):
        return Span(ALWAYS.start_ns, then_ns)
    if how in ('since', 'after'):
        return Span(then_ns, ALWAYS.end_ns)
    return Span(then_ns, then_ns).widened(length_ns // 10)


def week(known: Lexicon, is_last: bool) -> Span:
    """Return this week or the last, from its Monday."""
    return known.calendar.hours(
        days_ago(known, known.calendar.today.weekday() + 7 * is_last), 0, 168
    )


def _name_in(names: Sequence[str], first: int) -> Terminal:
    numbers = {
        form: n
        for n, name in enumerate(names, first)
        for form in (name, name[: 3 if first else None])
    }
    return lambda text, at: [(at + 1, numbers[w]) for w in text.words[at : at + 1] if w in numbers]


def add_terminals(grammar: Grammar) -> None:
    """Add the rules for dates, clock times, months and weekdays."""
    grammar.add_terminal('day', _iso_date)
    grammar.add_terminal('digits', _clock)
    grammar.add_terminal('month', _name_in(_MONTHS, 1))
    grammar.add_terminal('weekday', _name_in(_WEEKDAYS, 0))
    grammar.words.update(_MONTHS, _WEEKDAYS)
