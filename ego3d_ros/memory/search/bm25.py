"""BM25 over each record, and over the records around it in time."""

from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Floats, Indices
from ego3d_ros.core.recall import Integers, Timeline
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.engine import OFFSET_BITS

_LENGTH_WEIGHT = 0.75
_RECORD_SATURATION = 1.2
_NEAR_WORDS = 3

Term = tuple[Indices, Floats]
"""The rows that hold one term, and how often each does."""


def _rarity(holding: int, total: int) -> float:
    return float(np.log1p((total - holding + 0.5) / (holding + 0.5)))


def _relative(lengths: Floats) -> Floats:
    return np.asarray(1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / max(lengths.mean(), 1.0))


def _saturated(counts: Floats, lengths: Floats, saturation: float) -> Floats:
    return counts * (saturation + 1) / (counts + saturation * lengths)


@dataclass(frozen=True)
class Stretch:
    """A record's surroundings: so many steps of time either way, of its own agent or of all.

    Attributes:
        saturation: BM25's k1. The higher, the more a word counts for coming up again.
    """

    step_s: int
    steps: int
    own: bool
    saturation: float = _RECORD_SATURATION


class _Stretches:
    """The rows in bins of one step, and the bins that lie around each bin."""

    def __init__(self, timeline: Timeline, stretch: Stretch) -> None:
        keys = (
            timeline.start_ns // (stretch.step_s * NS_PER_S) + (timeline.agent << 40) * stretch.own
        )
        bins, self._of_row = np.unique(keys, return_inverse=True)
        self._first = np.searchsorted(bins, bins - stretch.steps)
        self._last = np.searchsorted(bins, bins + stretch.steps, 'right')
        lengths = self._around(self._of_row, (timeline.length * ~timeline.spare).astype(float))
        self._lengths = _relative(lengths)
        self._saturation = stretch.saturation

    def _around(self, bins: Indices, amounts: Floats) -> Floats:
        running = np.cumsum(np.bincount(bins + 1, amounts, len(self._first) + 1), dtype=float)
        return np.asarray(running[self._last] - running[self._first])

    def score(self, terms: list[Term]) -> Floats:
        score = np.zeros(len(self._first))
        for rows, counts in terms:
            around = self._around(self._of_row[rows], counts)
            rarity = _rarity(int(np.count_nonzero(around)), len(around))
            score += rarity * _saturated(around, self._lengths, self._saturation)
        return np.take(score, self._of_row)


class Scorer:
    """Scores one timeline. A score is divided by the terms' total rarity, so texts compare."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._total = int((~timeline.spare).sum())
        self._lengths = _relative(timeline.length.astype(float))
        self._stretches: dict[Stretch, _Stretches] = {}

    def term(self, uses: Integers) -> Term:
        """Turn a term's postings into rows and counts."""
        seqs = uses >> OFFSET_BITS
        firsts = np.flatnonzero(np.diff(seqs, prepend=-1))
        rows, here = self.timeline.rows_of(seqs[firsts])
        counts, kept = np.diff(firsts, append=len(seqs))[here], ~self.timeline.spare[rows]
        return rows[kept], counts[kept].astype(float)

    def pairs(self, pairs: list[tuple[Integers, Integers]], terms: list[Term]) -> Floats:
        """Score the rows that have two of the text's neighbouring terms close together too."""
        score = np.zeros(len(self.timeline))
        for pair in pairs:
            fewer, more = sorted(pair, key=len)
            after = np.searchsorted(more, fewer - _NEAR_WORDS).clip(max=len(more) - 1)
            rows, _ = self.term(fewer[np.abs(more[after] - fewer) <= _NEAR_WORDS])
            score[rows] += _rarity(len(rows), self._total)
        return score / self._weight(terms)

    def records(self, terms: list[Term]) -> tuple[Floats, Floats]:
        """Return each row's BM25, and the share of the terms that it holds."""
        score, coverage = np.zeros((2, len(self.timeline)))
        weight = self._weight(terms)
        for rows, counts in terms:
            rarity = _rarity(len(rows), self._total) / weight
            score[rows] += rarity * _saturated(counts, self._lengths[rows], _RECORD_SATURATION)
            coverage[rows] += rarity
        return score, coverage

    def surroundings(self, terms: list[Term], stretch: Stretch) -> Floats:
        """Return the BM25 of all the text around each row."""
        if stretch not in self._stretches:
            self._stretches[stretch] = _Stretches(self.timeline, stretch)
        return self._stretches[stretch].score(terms) / self._weight(terms)

    def _weight(self, terms: list[Term]) -> float:
        return sum(_rarity(len(rows), self._total) for rows, _ in terms) or 1.0
