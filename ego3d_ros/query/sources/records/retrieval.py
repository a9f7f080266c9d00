"""Finds what is described rather than named, by the retrieval index's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, SLOT_NS, Relevance, Span, Timeline
from ego3d_ros.core.records import Episode, Record
from ego3d_ros.memory.search.passages import sentences
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.query.history.plans import Clause
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.rows import Occurrence, Piece, chained

_HEARSAY = 0.8
"""What another agent's record of an event is worth, beside that of the agent who did it."""
_RELATED_COVERAGE = 0.3
_RELATED_SIMILARITY = 0.4
_SAME_COVERAGE = 0.75
_SAME_SIMILARITY = 0.7
_PARAPHRASE_WORDS = 3


@dataclass(frozen=True, eq=False)
class Match:
    """How well each row of the timeline shows a clause. Rows that do not count score zero.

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
    def of(cls, relevance: Relevance, weight: Floats) -> 'Match':
        """Weigh each row's relevance."""
        coverage, similarity, counts = relevance.coverage, relevance.similarity, weight > 0
        return cls(
            relevance.score * weight,
            counts & ((coverage >= _RELATED_COVERAGE) | (similarity >= _RELATED_SIMILARITY)),
            counts & ((coverage >= _SAME_COVERAGE) | (similarity >= _SAME_SIMILARITY)),
            bool(coverage[counts].any()),
        )


def match_events(inquiry: Inquiry, clauses: Sequence[Clause], span: Span = ALWAYS) -> list[Match]:
    """Run one retrieval for each clause."""
    inquiry.deadline.check()
    timeline = inquiry.timeline
    # An agent writes of itself as "I".
    texts = [f'{"I " * bool(clause.agents)}{clause.phrase}' for clause in clauses]
    matches = []
    for clause, found in zip(
        clauses, inquiry.recall.relevance(timeline, texts, 'event'), strict=True
    ):
        weight = timeline.within(inquiry.scope(span & clause.span)).astype(float)
        if clause.agents:
            weight[~timeline.within(inquiry.scope(agents=inquiry.agents_of(clause)))] *= _HEARSAY
        matches.append(Match.of(found, weight))
    return matches


def best_match(inquiry: Inquiry, clause: Clause, span: Span) -> list[Occurrence]:
    """Return the record that says a long clause in other words, if one clearly does.

    A short clause has no word to spare: "dropped the box" is not "picked up the box".
    """
    if clause.kind != 'text' or len(clause.words) < _PARAPHRASE_WORDS or clause.pick:
        return []
    (match,) = match_events(inquiry, [clause], span)
    own = inquiry.timeline.within(inquiry.scope(span, inquiry.agents_of(clause), clause.place))
    rows = best_rows(inquiry.timeline, match.score * (match.alike & own), 1)
    # Meaning blurs just the words that tell two like things apart.
    exact = {word for word in clause.words if word in COLOUR_WORDS or not word.isalpha()}
    records = inquiry.recall.fetch(inquiry.timeline, rows)
    records = [record for record in records if exact <= set(words_of(record.text))]
    records = [record for record in records if not is_hearsay(record, clause.phrase)]
    if records:
        inquiry.warn(
            NoticeCode.WEAK_EVIDENCE, f'No record says "{clause.phrase}"; this one comes nearest.'
        )
    return chained(replace(Piece.of(each), quote=excerpt(each, clause.phrase)) for each in records)


def uncaptioned(record: Record) -> str:
    """Return a record's text without what a VLM wrote, on which nothing computed may rest."""
    return record.text.removesuffix(record.caption if isinstance(record, Episode) else '')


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
