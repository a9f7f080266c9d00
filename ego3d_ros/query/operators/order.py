"""Which events came first, and which were at once.

That is exact where the records name them. One that is only described has a likelihood over time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Record
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.phrases import gerund, link_phrase
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.retrieval import (
    best_rows,
    by_slot,
    in_turn,
    is_described,
    is_hearsay,
    likelihood,
    match_events,
    rows_within,
)
from ego3d_ros.query.sources.records.stretches import overlaps
from ego3d_ros.query.sources.records.windows import Windows
from ego3d_ros.query.sources.rows import Happening, Row, records_of
from ego3d_ros.query.subjects import Events, Selector, Subject
from ego3d_ros.query.vlm.record_questions import from_records

_DRAWS = 2000
_SAME_TIME_SLOTS = 2


def order(context: Context, query: ir.Order) -> Result:
    """Say which of some events came first or last, or in what order they came."""
    is_last = query.pick == 'last'
    draws, records = zip(*_placed(context, query), strict=True)
    times_ns, indices = np.array(draws), range(len(query.among))
    if any(at not in indices for sequence in query.sequences for at in sequence):
        raise InputError("the query's field 'sequences' has an index that 'among' has not")
    chances = [_chance(times_ns, sequence, is_last) for sequence in query.sequences]
    is_clear = bool(chances) and max(chances) > 0 and chances.count(max(chances)) == 1
    choice = int(np.argmax(chances)) if is_clear else None
    # Events are told in the order of their likeliest records, unless the choice says otherwise.
    stamps_ns = [int(np.median(each)) for each in times_ns]
    sequence = sorted(indices, key=stamps_ns.__getitem__)
    leader = int(np.argmax([_chance(times_ns, (at,), is_last) for at in indices]))
    if choice is not None:
        leader, *rest = query.sequences[choice]
        sequence = [leader, *rest] if rest else sequence
    cited = [record for rank in zip_longest(*records) for record in rank if record]
    if query.pick and not query.whether and _chance(times_ns, (leader,), is_last) == 0:
        evidence = context.records.memory.cite(cited)
        raise Refusal('ambiguous', 'They are level in time.', evidence, evidence)
    events = [(query.among[at], stamps_ns[at]) for at in sequence]
    result = Result(facts=(facts.InOrder(events),), records=cited, choice=choice)
    if query.whether:
        return result.judged(all(a < b for a, b in pairwise(stamps_ns)))
    if not query.pick:
        return result
    return replace(result, time_ns=stamps_ns[leader]).led_by(facts.Names([query.among[leader]]))


def _placed(context: Context, query: ir.Order) -> Iterator[tuple[Integers, Sequence[Record]]]:
    """Yield draws from when each event may have been, and its records with the likeliest first."""
    source, generator = context.records, np.random.default_rng(0)
    memory, is_offered = source.memory, bool(query.options)
    for event in query.among:
        if rows := [] if is_described(event) else _at_end(context, event, query.pick):
            rows = rows[::-1] if (event.pick or query.pick) == 'last' else rows
            yield np.full(_DRAWS, rows[0].start_ns), [row.pieces[0].record for row in rows]
            continue
        if not is_offered and not (isinstance(event, Events) and event.text):
            raise Absent(event)
        (match,) = match_events(memory, [event])
        if not (match.related if is_offered else match.alike).any():
            raise Absent(event)
        likeliest = best_rows(memory.timeline, match.score, memory.limit // len(query.among) + 1)
        records = memory.recall.fetch(memory.timeline, likeliest)
        if records and is_hearsay(records[0], getattr(event, 'text', '') or gerund(event)):
            raise Absent(event)
        text = 'The events were placed in time by matching their words.'
        context.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
        yield generator.choice(memory.timeline.start_ns, _DRAWS, p=likelihood(match)), records


def _at_end(context: Context, event: Subject, pick: str) -> list[Row]:
    if event.time is None:
        return context.records.rows(event)
    time = replace(event.time, pick='last' if (event.pick or pick) == 'last' else 'first')
    is_lasting = time.pick == 'last' and isinstance(event, Selector)  # Its start counts here.
    read = context.records.rows if is_lasting else context.records.from_end
    return read(replace(event, time=time), grain='times')


def _chance(times_ns: Integers, sequence: tuple[int, ...], is_last: bool) -> float:
    """Return how often the draws are in this order, or have this one event first or last."""
    if len(sequence) == 1:
        own, others = times_ns[sequence[0]], np.delete(times_ns, sequence[0], axis=0)
        return float((own > others.max(axis=0) if is_last else own < others.min(axis=0)).mean())
    in_order = np.diff(times_ns[list(sequence)], axis=0) > 0
    # Partial credit tells the options apart when none of them is quite what was found.
    return float(in_order.all(axis=0).mean() + 1e-3 * in_order.mean()) if sequence else 0.0


def coincide(context: Context, query: ir.Coincide) -> Result:
    """Choose the statement whose parts held together, and at the query's time."""
    source = context.records
    anchors = [each for link in query.time.links for each in link.subjects]
    windows = None
    if not any(getattr(each, 'event', '') in ('text', 'any') for each in anchors):
        try:
            windows = source.windows(query.time)
        except Absent:
            if source.memory.contents.labels or source.memory.contents.places:
                raise
    if windows and (result := _recorded(context, query, windows)):
        return result
    text = ' '.join(['What happened', *map(link_phrase, query.time.links)]) + '?'
    return from_records(context, text, *_matched(source.memory, query, windows))


def _recorded(context: Context, query: ir.Coincide, windows: Windows) -> Result | None:
    """Weigh the statements by how long each was true, if they are all things that robots track."""
    if any(getattr(part, 'event', '') in ('text', 'any') for each in query.among for part in each):
        return None
    shared = []
    for statement in query.among:
        found = [
            windows.clip(context.records.rows(part, windows.hull, 'times')) for part in statement
        ]
        # Each part stands in for an agent, as one agent may be doing two things at once.
        rows = [replace(row, agent=str(at)) for at, own in enumerate(found) for row in own]
        rows.sort(key=lambda row: row.start_ns)
        shared.append(overlaps(rows, len(statement), same_place=False))
    lasted_ns = [sum(row.span.end_ns - row.start_ns for row in rows) for rows in shared]
    if not any(lasted_ns):
        return None
    choice = int(np.argmax(lasted_ns))
    statement, rows = query.among[choice], shared[choice]
    told = (Happening(statement[int(r.agent)], r, r.pieces[0]) for r in rows[: len(statement)])
    return Result(facts=tuple(told), records=records_of(rows), choice=choice)


def _matched(
    memory: Memory, query: ir.Coincide, windows: Windows | None
) -> tuple[list[Record], list[float]]:
    """Look for the moment at which a statement and the query's own links all fit best."""
    timeline, links = memory.timeline, () if windows else query.time.links
    numbers, slot_of_row = timeline.slots
    anchors = [each for link in links for each in link.subjects]
    everything = [*anchors, *(part for statement in query.among for part in statement)]
    match = dict(zip(everything, match_events(memory, everything, query.time.span), strict=True))
    for anchor in anchors:
        if not match[anchor].related.any():
            raise Absent(anchor)
    inside = rows_within(memory, windows) if windows else np.ones(len(timeline))
    during = [each for link in links if link.link == 'while' for each in link.subjects]
    allowed = np.ones(len(numbers))
    for link in (each for each in links if each.link != 'while'):
        ends = [np.cumsum(np.bincount(slot_of_row, likelihood(match[e]))) for e in link.subjects]
        between = ends[0] * (1 - ends[-1]) + ends[-1] * (1 - ends[0])
        allowed *= (1 + {'after': ends[0], 'before': 1 - ends[0]}.get(link.link, between)) / 2

    def joint(reach: int) -> list[Floats]:
        def fit(group: Sequence[Subject]) -> Any:
            return sum(by_slot(timeline, match[each].score * inside, reach) for each in group)

        return [(fit(during) + fit(parts) / len(parts)) * allowed for parts in query.among]

    support = [float(curve.max(initial=0.0)) for curve in joint(0 if windows else _SAME_TIME_SLOTS)]
    if not any(match[part].related[inside > 0].any() for each in query.among for part in each):
        support = []
    # Each moment is cited by the record that says most about any of the events.
    telling = np.max([each.score for each in match.values()], axis=0)
    scores = [np.max(joint(0), axis=0)[slot_of_row] * inside * (1 + 1e-6 * telling) * (telling > 0)]
    if len(during) < len(anchors):
        likeliest = query.among[int(np.argmax(support or [0]))]
        scores = [match[each].score * allowed[slot_of_row] for each in likeliest]
        scores += [match[each].score for each in everything if each not in likeliest]
    best = in_turn([best_rows(timeline, score, memory.limit) for score in scores])
    return memory.recall.fetch(timeline, best[: memory.limit]), support
