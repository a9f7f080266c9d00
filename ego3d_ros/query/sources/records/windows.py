"""Turns "while robot_a was charging" and the like into stretches of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Record
from ego3d_ros.query.history.plans import Clause, Plan, Relation
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.events import find, singled_out
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.retrieval import best_match
from ego3d_ros.query.sources.rows import Occurrence, records_of


@dataclass(frozen=True)
class Window:
    """A stretch of time that counts for one agent and place or, where none is named, for all."""

    span: Span
    agent: str = ''
    place: str = ''


@dataclass(frozen=True)
class Windows:
    """The time that a question is about, and the records that fix it."""

    parts: tuple[Window, ...]
    records: tuple[Record, ...] = ()

    @property
    def hull(self) -> Span:
        """The shortest span that holds every part."""
        spans = [part.span for part in self.parts] or [Span(0, 0)]
        return Span(min(span.start_ns for span in spans), max(span.end_ns for span in spans))

    def clip(self, found: Sequence[Occurrence]) -> list[Occurrence]:
        """Return the parts of occurrences that lie inside, in order of their start."""
        starts_ns, ends_ns = (
            np.array([(part.span.start_ns, part.span.end_ns) for part in self.parts])
            .reshape(-1, 2)
            .T
        )
        parts = (
            each.clipped(window.span)
            for each in found
            for at in np.flatnonzero((starts_ns <= each.end_ns) & (ends_ns > each.start_ns))
            if (window := self.parts[at]).agent in ('', each.agent)
            and (not window.place or window.place == each.latest.place)
        )
        return sorted(filter(None, parts), key=lambda each: each.start_ns)


def windows_of(inquiry: Inquiry, plan: Plan) -> Windows:
    """Return the time that all of a plan's relations allow.

    Raises:
        Absent: The memory has no record of something that one of them names.
    """
    span = plan.clause.span & inquiry.bounds
    parts, records = [Window(span)], []
    for relation in plan.relations:
        allowed, anchors = _related(inquiry, relation, span)
        records += records_of(anchors)
        parts = [
            Window(both, one.agent or other.agent, one.place or other.place)
            for one in parts
            for other in allowed
            if (both := one.span & other.span).start_ns < both.end_ns
            and (one.agent == other.agent or not (one.agent and other.agent))
        ]
    return Windows(tuple(parts), tuple(records))


def locate(inquiry: Inquiry, clause: Clause, span: Span = ALWAYS) -> list[Occurrence]:
    """Return a clause's occurrences, or the one that it picks. A long one may be a paraphrase.

    Raises:
        Absent: There is none.
    """
    found = find(inquiry, clause, span) or best_match(inquiry, clause, span)
    if not found:
        raise Absent(clause, span)
    if clause.pick == 'last':
        return [max(found, key=lambda each: each.end_ns)]
    return found[:1] if clause.pick == 'first' else found


def _one(inquiry: Inquiry, clause: Clause, span: Span) -> Occurrence:
    clause = replace(clause, span=clause.span & span)
    return singled_out(inquiry, clause) or locate(inquiry, clause)[0]


def _related(
    inquiry: Inquiry, relation: Relation, span: Span
) -> tuple[list[Window], list[Occurrence]]:
    clause = relation.clauses[0]
    if relation.kind == 'while':
        found = locate(inquiry, clause, span)
        windows = [
            Window(each.span, each.agent * relation.own, each.latest.place * relation.same_place)
            for each in found
        ]
        return _joined(windows), found[::-1]
    if relation.kind == 'between':
        found = [_one(inquiry, clause, span) for clause in relation.clauses]
        found.sort(key=lambda each: each.start_ns)
        return [Window(Span(found[0].end_ns, found[1].start_ns))], found
    if relation.own:
        found = list({each.agent: each for each in locate(inquiry, clause, span)}.values())
    elif relation.parallel:  # "before robot_b" means before robot_b ever had.
        found = [_one(inquiry, replace(clause, pick=clause.pick or 'first'), span)]
    else:
        found = [_one(inquiry, clause, span)]
    windows = []
    for each in found:
        after_ns = each.start_ns + 1 if relation.parallel else each.end_ns
        side = (
            Span(ALWAYS.start_ns, each.start_ns)
            if relation.kind == 'before'
            else Span(after_ns, ALWAYS.end_ns)
        )
        windows.append(Window(side, each.agent * relation.own))
    return windows, found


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
