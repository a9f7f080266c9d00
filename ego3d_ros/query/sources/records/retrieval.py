"""Finds what is described rather than named, by the retrieval index's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, SLOT_NS, Relevance, Span, Timeline
from ego3d_ros.core.records import Record
from ego3d_ros.memory.search.passages import sentences
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.query.directions import SIDES
from ego3d_ros.query.phrases import gerund, quoted
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.mentions import denies, telling_words, uncaptioned
from ego3d_ros.query.sources.records.stretches import chained
from ego3d_ros.query.sources.records.windows import Windows
from ego3d_ros.query.sources.rows import Piece, Row
from ego3d_ros.query.subjects import Events, Subject, Time

_HEARSAY = 0.8
"""What another agent's record of an event is worth, beside that of the agent who did it."""
_RELATED_COVERAGE = 0.3
_RELATED_SIMILARITY = 0.4
_SAME_COVERAGE = 0.75
_SAME_SIMILARITY = 0.7
_PARAPHRASE_WORDS = 3
_TEMPERATURE = 0.035
"""A record that scores this much less is e times less likely to be the event."""


@dataclass(frozen=True, eq=False)
class TextMatch:
    """How well each row of the timeline shows an event. Rows that do not count score zero.

    Attributes:
        related: The rows that have enough in common with it to be evidence at all.
        alike: The rows that say much the same.
        touched: Some row has a word in common with it.
    """

    score: Floats
    related: Bools
    alike: Bools
    touched: bool

    @classmethod
    def of(cls, relevance: Relevance, weight: Floats) -> 'TextMatch':
        """Weigh each row's relevance."""
        coverage, similarity, counts = relevance.coverage, relevance.similarity, weight > 0
        return cls(
            relevance.score * weight,
            counts & ((coverage >= _RELATED_COVERAGE) | (similarity >= _RELATED_SIMILARITY)),
            counts & ((coverage >= _SAME_COVERAGE) | (similarity >= _SAME_SIMILARITY)),
            bool(coverage[counts].any()),
        )


def match_events(memory: Memory, events: Sequence[Subject], span: Span = ALWAYS) -> list[TextMatch]:
    """Run one retrieval for each event."""
    memory.deadline.check()
    timeline = memory.timeline
    # An agent writes of itself as "I".
    texts = [f'{"I " * bool(e.agents)}{getattr(e, "text", "") or gerund(e)}' for e in events]
    matches = []
    for each, found in zip(
        events, memory.recall.relevance(timeline, texts, 'event', memory.deadline), strict=True
    ):
        weight = timeline.within(memory.scope(span & (each.time or Time()).span)).astype(float)
        if each.agents:
            weight[~timeline.within(memory.scope(agents=memory.agents_of(each)))] *= _HEARSAY
        matches.append(TextMatch.of(found, weight))
    return matches


def is_described(subject: Subject) -> bool:
    """Whether it is told in so many words that a record may well use others.

    A short one has no word to spare: "dropped the box" is not "picked up the box".
    """
    return len(telling_words(getattr(subject, 'text', ''))) >= _PARAPHRASE_WORDS


def paraphrased(memory: Memory, subject: Subject, span: Span) -> list[Row]:
    """Return the record that tells a described event in other words, if one clearly does."""
    if not isinstance(subject, Events) or not is_described(subject) or subject.pick:
        return []
    (match,) = match_events(memory, [subject], span)
    own = memory.timeline.within(memory.scope(span, memory.agents_of(subject), subject.place))
    rows = best_rows(memory.timeline, match.score * (match.alike & own), 1)
    # Meaning blurs just the words that tell two like things apart.
    exact = {w for w in words_of(subject.text) if w in (*COLOUR_WORDS, *SIDES) or not w.isalpha()}
    pieces = [
        replace(Piece.of(record), quote=excerpt(record, subject.text))
        for record in memory.recall.fetch(memory.timeline, rows)
        if exact <= set(words_of(record.text)) and not is_hearsay(record, subject.text)
    ]
    if pieces := [piece for piece in pieces if not denies(piece.quote)]:
        text = f'No record says {quoted(subject.text)}; this one comes nearest.'
        memory.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
    return chained(pieces)


def rows_within(memory: Memory, windows: Windows) -> Floats:
    """Return 1 for the timeline's rows that touch the windows, else 0."""
    inside = np.zeros(len(memory.timeline), dtype=bool)
    for part in windows.parts:
        inside |= memory.timeline.within(memory.scope(part.span, [part.agent] * bool(part.agent)))
    return inside.astype(float)


def likelihood(match: TextMatch) -> Floats:
    """Return the chance that each row is the event."""
    weights = np.exp((match.score - match.score.max()) / _TEMPERATURE) * (match.score > 0)
    return np.asarray(weights / weights.sum())


def is_hearsay(record: Record, phrase: str) -> bool:
    """Whether a record that was found for a phrase may owe that to its caption."""
    own = uncaptioned(record)
    return own != record.text and not set(terms_of(phrase)) <= set(terms_of(own))


def excerpt(record: Record, text: str, count: int = 1) -> str:
    """Return the sentences of a record that share most words with a text, in their order."""
    wanted, lines = set(terms_of(text)), sentences(record.text)
    best = sorted(range(len(lines)), key=lambda at: -len(wanted.intersection(terms_of(lines[at]))))
    return ' '.join(lines[at] for at in sorted(best[:count]))


def best_rows(timeline: Timeline, score: Floats, count: int, apart_slots: int = 0) -> list[int]:
    """Return the best rows that score at all, one for each moment before a second of any.

    Agents that were together describe the same scene, and would otherwise fill the list.
    """
    candidates = np.flatnonzero(score > 0)
    if len(candidates) > 100 * count:
        candidates = candidates[np.argpartition(-score[candidates], 100 * count)[: 100 * count]]
    candidates = candidates[np.argsort(-score[candidates], kind='stable')]
    chosen, repeats = [], []
    taken: set[int] = set()
    for row, slot in zip(
        candidates.tolist(), (timeline.start_ns[candidates] // SLOT_NS).tolist(), strict=True
    ):
        if slot in taken:
            repeats.append(row)
            continue
        chosen.append(row)
        if len(chosen) == count:
            break
        taken.update(range(slot - apart_slots, slot + apart_slots + 1))
    return [*chosen, *repeats][:count]


def in_turn(lists: Sequence[Sequence[int]]) -> list[int]:
    """Return the first of each list, then the second of each, without repeats."""
    return list(
        dict.fromkeys(row for rank in zip_longest(*lists) for row in rank if row is not None)
    )


def by_slot(timeline: Timeline, score: Floats, reach_slots: int = 0) -> Floats:
    """Return, for each of the timeline's half minutes, the best score within reach of it."""
    numbers, of_row = timeline.slots
    best = np.zeros(len(numbers))
    np.maximum.at(best, of_row, score)
    # A record that lasts longer than a slot holds in all that it covers.
    for row in np.flatnonzero((timeline.end_ns - timeline.start_ns > 2 * SLOT_NS) & (score > 0)):
        covered = slice(of_row[row], np.searchsorted(numbers, timeline.end_ns[row] / SLOT_NS))
        best[covered] = np.maximum(best[covered], score[row])
    spread = best.copy()
    for step in range(1, reach_slots + 1):
        near = numbers[step:] - numbers[:-step] <= reach_slots
        spread[step:] = np.maximum(spread[step:], best[:-step] * near)
        spread[:-step] = np.maximum(spread[:-step], best[step:] * near)
    return spread
