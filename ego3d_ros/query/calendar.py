"""Stamps as the people at a site speak of them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import NS_PER_S


@dataclass(frozen=True)
class Calendar:
    """A time zone, with the moments that "now" and "day 1" refer to."""

    zone: tzinfo
    now_ns: int
    first_ns: int

    @property
    def today(self) -> date:
        """The day of `now_ns`."""
        return self.day_of(self.now_ns)

    @property
    def first_day(self) -> date:
        """The first calendar day in the memory."""
        return self.day_of(self.first_ns)

    def day_of(self, stamp_ns: int) -> date:
        """Return the local day of a stamp."""
        return self._local(stamp_ns).date()

    def hours(self, day: date, first: float, last: float) -> Span:
        """Return the span between two hours on the wall clock, which may run past 24."""
        if not 1900 < day.year < 2090:
            raise InputError(f'the date {day} is out of range')
        start, end = (
            datetime.combine(day, time(), self.zone) + timedelta(seconds=round(hour * 3600))
            for hour in (first, last)
        )
        return Span(round(start.timestamp()) * NS_PER_S, round(end.timestamp()) * NS_PER_S)

    def say(self, stamp_ns: int) -> str:
        """Return a stamp as "2026-03-02 14:05:30 UTC"."""
        return f'{self._local(stamp_ns):%Y-%m-%d %H:%M:%S %Z}'

    def say_span(self, span: Span) -> str:
        """Return "from ... to ...", "since ..." or "before ...", or nothing for all time."""
        if span.start_ns == ALWAYS.start_ns:
            return '' if span.end_ns == ALWAYS.end_ns else f'before {self.say(span.end_ns)}'
        if span.end_ns == ALWAYS.end_ns:
            return f'since {self.say(span.start_ns)}'
        start, end = self._local(span.start_ns), self._local(span.end_ns)
        if start.date() == end.date():
            return f'from {start:%Y-%m-%d %H:%M:%S} to {end:%H:%M:%S %Z}'
        return f'from {start:%Y-%m-%d %H:%M:%S} to {self.say(span.end_ns)}'

    def say_between(self, start_ns: int, end_ns: int) -> str:
        """Return "between ... and ...", for what happened between two looks."""
        said = self.say_span(Span(start_ns, end_ns))
        return said.replace('from', 'between').replace(' to ', ' and ')

    def _local(self, stamp_ns: int) -> datetime:
        return datetime.fromtimestamp(stamp_ns // NS_PER_S, self.zone)


def say_duration(seconds: float) -> str:
    """Return "45 s", "3 min 20 s" or "2 h 5 min"."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f'{minutes // 60} h {minutes % 60} min'
    return f'{minutes} min {rest} s' if minutes else f'{rest} s'
