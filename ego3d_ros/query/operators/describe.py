"""Open questions: what the VLM is given to look at, or to read."""

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, SLOT_NS
from ego3d_ros.core.records import Record
from ego3d_ros.core.stamps import DAY_NS
from ego3d_ros.memory.search.words import words_of
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.options import strip_letters
from ego3d_ros.query.phrases import name_of
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.retrieval import TextMatch, best_rows, rows_within
from ego3d_ros.query.subjects import Events, Selector, Time, is_here_and_now
from ego3d_ros.query.vlm.record_questions import from_records
from ego3d_ros.query.vlm.scene_questions import from_cameras

_SAME_TOPIC_SLOTS = 4
_OTHER_DAYS = 0.9


def describe(context: Context, query: ir.Describe) -> Result:
    """Have the VLM look through the cameras, or read the records that have to do with the text."""
    subject = query.subject
    is_base = context.open_memory and not (context.world or context.scene)
    if (subject is None or is_here_and_now(subject)) and not is_base:
        return from_cameras(context, query)
    text = query.text
    if isinstance(subject, Selector):
        text = f'{text} ({name_of(subject)})'
    return from_records(context, text, *_retrieved(context, query, text))


def _retrieved(context: Context, query: ir.Describe, text: str) -> tuple[list[Record], list[float]]:
    """Return the records that bear on a question, best first, and each option's support."""
    source, subject = context.records, query.subject or Events(event='any')
    memory, options = source.memory, strip_letters(query.options)
    timeline, span = memory.timeline, (subject.time or Time()).span
    counts = rows_within(memory, source.windows(subject.time or Time()))
    if query.daily and 0 < (length_ns := span.end_ns - span.start_ns) < DAY_NS:
        daily = (timeline.end_ns - 1 - span.start_ns) % DAY_NS < length_ns + SLOT_NS
        counts = np.maximum(counts, _OTHER_DAYS * (daily & timeline.within(memory.scope())))
    if not counts.any():
        return [], []
    found = memory.recall.relevance(timeline, [text, *options], 'topic', memory.deadline)
    asked, *offered = (TextMatch.of(each, counts) for each in found)

    def standard(score: Floats) -> Floats:
        return score / (float(score[counts > 0].std()) or 1.0)

    score, support = standard(asked.score), []
    if offered:
        scores = np.array([each.score for each in offered])
        score = score + standard(scores.mean(axis=0)) + standard(scores.max(axis=0))
        support = [_support(memory, asked, *each) for each in zip(options, offered, strict=True)]
    elif subject.agents:
        own = timeline.within(memory.scope(agents=memory.agents_of(subject)))
        score = (score + 1e-6) * np.where(own, 1.0, 0.5)
    if not any(each.related.any() for each in (asked, *offered)):
        # A question about one agent or time is still a question about their records.
        if not (span != ALWAYS or subject.agents or asked.touched):
            return [], []
        support = []
        text = "No record has much in common with the question's words."
        context.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
    best = best_rows(timeline, (score + 1e-9) * (counts > 0), memory.limit, _SAME_TOPIC_SLOTS)
    return memory.recall.fetch(timeline, best), support


def _support(memory: Memory, asked: TextMatch, text: str, option: TextMatch) -> float:
    """Return how well an option fits, at the records where the question does too."""
    named = [agent for agent in memory.contents.agents if words_of(agent) == words_of(text)]
    if named:  # An agent does not name itself.
        own = memory.timeline.within(memory.scope(agents=named))
        return float((asked.score * own * asked.related).max())
    return float((asked.score + option.score).max()) * bool(option.related.any())
