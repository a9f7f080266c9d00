"""Retrieves the evidence for a question that code cannot compute, and weighs its options by it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, SLOT_NS, Span
from ego3d_ros.core.records import Record
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.history.wording import Wording
from ego3d_ros.query.operators.order import is_exact, likelihood
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.events import find
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.retrieval import (
    Match,
    best_rows,
    by_slot,
    in_turn,
    match_events,
)
from ego3d_ros.query.sources.records.windows import Windows, windows_of
from ego3d_ros.query.sources.rows import overlaps, records_of

_SAME_TIME_SLOTS = 2
_SAME_TOPIC_SLOTS = 4
_LEADS = 3
_DAY_NS = 86_400 * NS_PER_S
_OTHER_DAYS = 0.9


@dataclass(frozen=True)
class Retrieved:
    """Records with the most telling first, and the support that each option has among them.

    Attributes:
        exact: The support was computed from what the robots tracked, not from matching words.
    """

    records: Sequence[Record]
    support: Sequence[float] = ()
    exact: bool = False

    @property
    def choice(self) -> int | None:
        """The one option with most support, or the first of several with the very same words."""
        best = max(self.support, default=0.0)
        return list(self.support).index(best) if best > 0 else None


def retrieve(inquiry: Inquiry, plan: Plan) -> Retrieved:
    """Search in the way that suits the question."""
    is_timed = plan.ask == 'together' or (plan.ask == 'doing' and plan.relations)
    if not (is_timed and inquiry.options):
        return _about_topic(inquiry, plan)
    options = [_statement(inquiry, plan, option) for option in inquiry.options]
    windows = _known_windows(inquiry, plan)
    return (windows and _tracked(inquiry, options, windows)) or _in_time(
        inquiry, plan, options, windows
    )


def _statement(inquiry: Inquiry, plan: Plan, option: str) -> tuple[Clause, ...]:
    """Read an option. "He was charging" is about whoever the question is about."""
    if plan.clause.agents:
        option = re.sub(r'(?i)^(?:he|she|it|they) ', '', option)
    clauses = inquiry.statement(option)
    return tuple(replace(each, agents=each.agents or plan.clause.agents) for each in clauses)


def _known_windows(inquiry: Inquiry, plan: Plan) -> Windows | None:
    """Return the question's time if its clauses name it, rather than describe it."""
    clauses = [clause for relation in plan.relations for clause in relation.clauses]
    if not all(
        is_exact(each) and each.kind not in ('text', 'any') and not each.words for each in clauses
    ):
        return None
    try:
        return windows_of(inquiry, plan)
    except Absent:
        if inquiry.contents.labels or inquiry.contents.places:
            raise
        return None


def _tracked(
    inquiry: Inquiry, options: Sequence[tuple[Clause, ...]], windows: Windows
) -> Retrieved | None:
    """Weigh the options by how long each was true, if they are all things that robots track."""
    if not all(
        is_exact(each) and each.kind not in ('text', 'any') for option in options for each in option
    ):
        return None
    support, cited = [], []
    for option in options:
        found = [windows.clip(find(inquiry, each, windows.hull)) for each in option]
        # Each clause stands in for an agent, as one agent may be doing two things at once.
        parts = sorted(
            (replace(each, agent=str(at)) for at, own in enumerate(found) for each in own),
            key=lambda each: each.start_ns,
        )
        shared = overlaps(parts, len(option), same_place=False)
        support.append(float(sum(each.span.end_ns - each.start_ns for each in shared)))
        cited.append(records_of(shared))
    if not any(support):
        return None
    return Retrieved([*cited[int(np.argmax(support))], *windows.records], support, exact=True)


def _inside(inquiry: Inquiry, windows: Windows) -> Floats:
    """Return 1 for the rows that touch the windows, else 0."""
    timeline = inquiry.timeline
    inside = np.zeros(len(timeline), dtype=bool)
    for part in windows.parts:
        inside |= timeline.within(inquiry.scope(part.span, [part.agent] if part.agent else []))
    return inside.astype(float)


def _in_time(
    inquiry: Inquiry, plan: Plan, options: Sequence[tuple[Clause, ...]], windows: Windows | None
) -> Retrieved:
    """Look for the moment at which an option and the question's own clauses all fit best."""
    timeline = inquiry.timeline
    numbers, slot_of_row = timeline.slots
    relations = () if windows else plan.relations
    clauses = [each for relation in relations for each in relation.clauses]
    everything = [*clauses, *(each for option in options for each in option)]
    match = dict(zip(everything, match_events(inquiry, everything, plan.clause.span), strict=True))
    for clause in clauses:
        if not match[clause].related.any():
            raise Absent(clause, plan.clause.span)
    inside = _inside(inquiry, windows) if windows else np.ones(len(timeline))

    def fit(group: Sequence[Clause], reach: int) -> Floats:
        curves = [by_slot(timeline, match[each].score * inside, reach) for each in group]
        return np.asarray(np.sum(curves, axis=0)) if curves else np.zeros(len(numbers))

    during = [
        each for relation in relations if relation.kind == 'while' for each in relation.clauses
    ]
    allowed = np.ones(len(numbers))
    for relation in relations:
        passed = [
            np.cumsum(np.bincount(slot_of_row, likelihood(match[each])))
            for each in relation.clauses
        ]
        if relation.kind == 'between':
            allowed *= 0.5 + (passed[0] * (1 - passed[1]) + passed[1] * (1 - passed[0])) / 2
        elif relation.kind != 'while':
            allowed *= 0.5 + (passed[0] if relation.kind == 'after' else 1 - passed[0]) / 2

    def joint(reach: int) -> list[Floats]:
        anchor = fit(during, reach)
        return [(anchor + fit(option, reach) / len(option)) * allowed for option in options]

    support = [float(curve.max(initial=0.0)) for curve in joint(0 if windows else _SAME_TIME_SLOTS)]
    if not any(match[each].related[inside > 0].any() for option in options for each in option):
        support = []
    # Each moment is cited by the record that says most about any of the clauses.
    moments = np.max(joint(0), axis=0)[slot_of_row] * inside
    telling = np.max([each.score for each in match.values()], axis=0)
    lists = [best_rows(timeline, moments * (1 + 1e-6 * telling) * (telling > 0), inquiry.limit)]
    if len(during) < len(clauses):
        likeliest = options[int(np.argmax(support or [0]))]
        scores = [match[each].score * allowed[slot_of_row] for each in likeliest]
        scores += [match[each].score for each in everything if each not in likeliest]
        lists = [best_rows(timeline, score, inquiry.limit) for score in scores]
    records = inquiry.recall.fetch(timeline, in_turn(lists)[: inquiry.limit])
    return Retrieved([*records, *(windows.records if windows else ())], support)


def _standard(score: Floats, counts: Floats) -> Floats:
    """Return scores in units of their spread among the rows that count."""
    return score / (float(score[counts > 0].std()) or 1.0)


def _eligible(inquiry: Inquiry, plan: Plan, wording: Wording) -> tuple[Floats, bool]:
    """Return a weight for each row, and whether the question's own words narrowed them."""
    timeline, span = inquiry.timeline, plan.clause.span
    if plan.relations and (windows := _known_windows(inquiry, plan)):
        return _inside(inquiry, windows), True
    for clause in () if plan.items else plan.clauses:
        span &= clause.span
    weight = timeline.within(inquiry.scope(span)).astype(float)
    length_ns = span.end_ns - span.start_ns
    if not wording.dated and 0 < length_ns < _DAY_NS:
        # "In the morning" is likeliest the latest one, but the story may be of another.
        daily = (timeline.end_ns - 1 - span.start_ns) % _DAY_NS < length_ns + SLOT_NS
        weight = np.maximum(weight, _OTHER_DAYS * (daily & timeline.within(inquiry.scope())))
    return weight, span != ALWAYS


def _about_topic(inquiry: Inquiry, plan: Plan) -> Retrieved:
    timeline = inquiry.timeline
    wording = inquiry.read(inquiry.question.text)
    counts, is_narrowed = _eligible(inquiry, plan, wording)
    if not counts.any():
        return Retrieved([])
    texts = [wording.plain(wording.text), *inquiry.options]
    asked, *options = (
        Match.of(each, counts) for each in inquiry.recall.relevance(timeline, texts, 'topic')
    )
    named = wording.agents_in(wording.text)
    own = timeline.within(inquiry.scope(agents=named)) & (counts > 0) if named else counts < 0
    score = _standard(asked.score, counts)
    support = []
    if options:
        scores = np.array([each.score for each in options])
        score = (
            score + _standard(scores.mean(axis=0), counts) + _standard(scores.max(axis=0), counts)
        )
        support = _support(inquiry, asked, options)
    elif named:
        score = (score + 1e-6) * np.where(own, 1.0, 0.5)
    related = np.any([each.related for each in (asked, *options)], axis=0)
    if not related.any():
        # A question about one agent, place or time is still a question about their records.
        if not (is_narrowed or named or wording.places_in(wording.text) or asked.touched):
            return Retrieved([])
        inquiry.warn(
            NoticeCode.WEAK_EVIDENCE, "No record has much in common with the question's words."
        )
    score = (score + 1e-9) * (counts > 0)
    rows = best_rows(timeline, score, inquiry.limit, _SAME_TOPIC_SLOTS)
    return Retrieved(inquiry.recall.fetch(timeline, rows), support if related.any() else [])


def _support(inquiry: Inquiry, asked: Match, options: Sequence[Match]) -> list[float]:
    """Return how well each option fits, at the records where the question does too."""
    timeline, support = inquiry.timeline, []
    for text, option in zip(inquiry.options, options, strict=True):
        wording = inquiry.read(text)
        if re.fullmatch(r'AGENT\d+', wording.text):  # An agent does not name itself.
            own = timeline.within(inquiry.scope(agents=wording.agents_in(wording.text)))
            support.append(float((asked.score * own * asked.related).max()))
        else:
            support.append(float((asked.score + option.score).max()) * bool(option.related.any()))
    return support


def neighbours(inquiry: Inquiry, records: Sequence[Record]) -> list[Record]:
    """Return what the best few records' agents wrote just before and after them."""
    timeline, rows = inquiry.timeline, []
    for record in records[:_LEADS]:
        span = Span(record.start_ns, record.end_ns).widened(SLOT_NS)
        rows += np.flatnonzero(timeline.within(inquiry.scope(span, [record.agent])))[:4].tolist()
    known = {record.id for record in records}
    return [each for each in inquiry.recall.fetch(timeline, rows) if each.id not in known]
