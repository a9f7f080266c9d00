"""Finds a first or a last time, or any at all, by reading from one end of the time asked about."""

from collections.abc import Callable

from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.reads import MOST_RECORDS
from ego3d_ros.query.sources.records.stretches import chosen_row
from ego3d_ros.query.sources.rows import Row
from ego3d_ros.query.subjects import Events, Subject

_REACHES_NS = tuple(minutes * 60 * NS_PER_S for minutes in (5, 60, 24 * 60))


def is_long_read(memory: Memory, subject: Subject) -> bool:
    """Whether there is much to read, and a part of the time can be read without the rest."""
    time = subject.time
    if time is None or time.links or subject.joint or subject.pick in ('most', 'least'):
        return False
    if getattr(subject, 'rank', None) or getattr(subject, 'edge', '') == 'again':
        return False
    if getattr(subject, 'event', '') in ('presence', 'displacement'):
        return False
    return memory.recall.count(scope=memory.scope(time.span), most=MOST_RECORDS) == MOST_RECORDS


def nearest_end(
    memory: Memory, subject: Subject, span: Span, read: Callable[[Span], list[Row]]
) -> list[Row]:
    """Return the rows that are nearest to the end, or to the start if the subject picks that.

    An event's row is whole. That of a thing that stays in view is cut after an hour or more.
    """
    is_first = subject.pick == 'first'
    may_be_cut = not isinstance(subject, Events) or subject.event == 'any'
    was_forward, memory.reads_forward = memory.reads_forward, is_first
    try:
        if subject.time and is_long_read(memory, subject):
            whole = span & subject.time.span & memory.bounds & memory.contents.span
            for reach_ns in _REACHES_NS:
                if reach_ns >= whole.end_ns - whole.start_ns:
                    break
                part = span & (
                    Span(ALWAYS.start_ns, whole.start_ns + reach_ns)
                    if is_first
                    else Span(whole.end_ns - reach_ns, ALWAYS.end_ns)
                )
                rows = read(part)
                is_whole = rows and not _is_cut(chosen_row(subject, rows), part)
                if is_whole or (rows and may_be_cut and reach_ns > _REACHES_NS[0]):
                    return rows
        return read(span)
    finally:
        memory.reads_forward = was_forward


def _is_cut(row: Row, part: Span) -> bool:
    return row.start_ns <= part.start_ns or row.end_ns >= part.end_ns
