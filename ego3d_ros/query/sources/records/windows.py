"""Turns "while robot_a was charging" and the like into stretches of time."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.query.phrases import event_name
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.stretches import chosen_row
from ego3d_ros.query.sources.rows import Row
from ego3d_ros.query.subjects import Link, Subject, Time

Locate = Callable[[Subject, Span], list[Row]]
"""Gives the rows of a subject that is taken for granted, or raises."""


@dataclass(frozen=True)
class Window:
    """A stretch of time that counts for one agent and place or, where none is named, for all."""

    span: Span
    agent: str = ''
    place: str = ''


@dataclass(frozen=True)
class Windows:
    """The time that a subject is about, and the rows that fix it."""

    parts: tuple[Window, ...]
    anchors: tuple[Row, ...] = ()

    @property
    def hull(self) -> Span:
        """The shortest span that holds every part."""
        spans = [part.span for part in self.parts] or [Span(0, 0)]
        return Span(min(span.start_ns for span in spans), max(span.end_ns for span in spans))

    def clip(self, rows: Sequence[Row]) -> list[Row]:
        """Return the parts of rows that lie inside, in order of their start."""
        windows = sorted(self.parts, key=lambda part: part.span.start_ns)
        starts_ns = [part.span.start_ns for part in windows]
        reached_ns = list(accumulate((part.span.end_ns for part in windows), max))
        parts = (
            row.clipped(window.span)
            for row in rows
            for window in windows[
                bisect_right(reached_ns, row.start_ns) : bisect_right(starts_ns, row.end_ns)
            ]
            if window.span.end_ns > row.start_ns
            and window.agent in ('', row.agent)
            and (not window.place or window.place == row.latest.place)
        )
        return sorted(filter(None, parts), key=lambda row: row.start_ns)


def windows_of(memory: Memory, time: Time, span: Span, locate: Locate) -> Windows:
    """Return the part of a span that a time and all of its links allow."""
    span &= time.span & memory.bounds
    parts, anchors = [Window(span)], []
    for link in time.links:
        allowed, rows = _linked(memory, link, span, locate)
        anchors += rows
        parts = [
            Window(both, one.agent or other.agent, one.place or other.place)
            for one in memory.in_time(parts)
            for other in allowed
            if (both := one.span & other.span).start_ns < both.end_ns
            and (one.agent == other.agent or not (one.agent and other.agent))
        ]
    return Windows(tuple(parts), tuple(anchors))


def one_occasion(memory: Memory, subject: Subject, span: Span, locate: Locate) -> Row:
    """Return the one row that a subject refers to: the latest, unless it says "first"."""
    rows = locate(subject, span)
    chosen = chosen_row(subject, rows)
    if len(rows) > 1:
        memory.notices.warn(
            NoticeCode.SEVERAL_TIMES,
            f'{event_name(subject)} fits {len(rows)} occasions; this is about the latest, at '
            f'{memory.calendar.say(chosen.start_ns)}.',
        )
    return chosen


def _linked(
    memory: Memory, link: Link, span: Span, locate: Locate
) -> tuple[list[Window], list[Row]]:
    subject = link.subjects[0]
    if link.link == 'while':
        rows = locate(subject, span)
        windows = [
            Window(row.span, row.agent * link.own, row.latest.place * link.same_place)
            for row in rows
        ]
        return _joined(windows), rows[::-1]
    if link.link == 'between':
        rows = [one_occasion(memory, each, span, locate) for each in link.subjects]
        rows.sort(key=lambda row: row.start_ns)
        return [Window(Span(rows[0].end_ns, rows[-1].start_ns))], rows
    if link.own:
        rows = list({row.agent: row for row in locate(subject, span)}.values())
    else:
        rows = [one_occasion(memory, subject, span, locate)]
    is_before = link.link == 'before'
    sides = [
        Span(ALWAYS.start_ns, row.start_ns) if is_before else Span(row.end_ns, ALWAYS.end_ns)
        for row in rows
    ]
    return [Window(side, r.agent * link.own) for side, r in zip(sides, rows, strict=True)], rows


def _joined(windows: list[Window]) -> list[Window]:
    """Join windows that overlap, so that nothing inside both is counted twice."""
    whole: list[Window] = []
    for window in sorted(windows, key=lambda window: (window.agent, window.span.start_ns)):
        last = whole[-1] if whole else None
        if (
            last
            and (last.agent, last.place) == (window.agent, window.place)
            and window.span.start_ns <= last.span.end_ns
        ):
            end_ns = max(last.span.end_ns, window.span.end_ns)
            whole[-1] = replace(last, span=Span(last.span.start_ns, end_ns))
        else:
            whole.append(window)
    return whole
