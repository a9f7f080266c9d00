"""The terms in which a memory is read: spans, scopes, names and timelines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Bools, Floats, Indices
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.stamps import NS_PER_S

Integers = NDArray[np.int64]
SLOT_NS = 30 * NS_PER_S
Focus = Literal['topic', 'event']
"""A topic may be spread over minutes and agents; an event is one agent's, at one moment."""


@dataclass(frozen=True)
class Span:
    """A stretch of time that includes its start and not its end."""

    start_ns: int
    end_ns: int

    def __and__(self, other: Span) -> Span:
        """Return the part in common, which ends before it starts if there is none."""
        return Span(max(self.start_ns, other.start_ns), min(self.end_ns, other.end_ns))

    @classmethod
    def around(cls, spans: Sequence[Span]) -> Span:
        """Return the shortest span that holds some others."""
        return cls(min(span.start_ns for span in spans), max(span.end_ns for span in spans))

    def widened(self, margin_ns: int) -> Span:
        """Return the span with a margin at each end, unless that end is open."""
        return Span(
            self.start_ns - margin_ns * (self.start_ns != ALWAYS.start_ns),
            self.end_ns + margin_ns * (self.end_ns != ALWAYS.end_ns),
        )

    def touches(self, start_ns: int, end_ns: int) -> bool:
        """Whether a stretch overlaps this one. One without duration lasts a nanosecond."""
        return max(start_ns, self.start_ns) < min(max(end_ns, start_ns + 1), self.end_ns)


ALWAYS = Span(-(2**62), 2**62)


@dataclass(frozen=True)
class Scope:
    """Which records count. An empty field lets all through.

    Attributes:
        places: Compared with a record's own `place`. Add `Contents.inner` for what lies inside.
        deadline: Once it has passed, reading records raises `DeadlineError`.
    """

    agents: tuple[str, ...] = ()
    span: Span = ALWAYS
    places: tuple[str, ...] = ()
    deadline: Deadline | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The names in a memory, and the time that it covers.

    Attributes:
        places: Those of the records, those around them, and the site's that no record has.
        inner: For each place that holds others, all of them, however deep.
        labels: The object classes that were seen.
        believable_span: Without the stray records of a clock that was far out.
        has_rollups: Without them, reading runs goes through every record.
    """

    agents: tuple[str, ...]
    places: tuple[str, ...]
    inner: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    labels: tuple[str, ...]
    span: Span
    believable_span: Span
    has_rollups: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """The searchable records at one moment, a row each, in the order in which they were stored.

    Attributes:
        agent: An index into `names`, as is `place`.
        length: Of the text, in characters.
        spare: The row is a summary of records that are still there, and so adds nothing.
    """

    names: tuple[str, ...]
    seq: Integers
    agent: Integers
    place: Integers
    start_ns: Integers
    end_ns: Integers
    length: Integers
    spare: Bools

    def __len__(self) -> int:
        return len(self.seq)

    @cached_property
    def slots(self) -> tuple[Integers, Indices]:
        """The numbers of the half minutes in which rows start, in order, and each row's index."""
        numbers, of_row = np.unique(self.start_ns // SLOT_NS, return_inverse=True)
        return numbers, of_row

    def within(self, scope: Scope) -> Bools:
        """Return which rows count."""
        keep = ~self.spare & (self.start_ns < scope.span.end_ns)
        keep &= np.maximum(self.end_ns, self.start_ns + 1) > scope.span.start_ns
        for column, wanted in ((self.agent, scope.agents), (self.place, scope.places)):
            if wanted:
                keep &= np.isin(self.names, wanted)[column]
        return keep

    def rows_of(self, seqs: Integers) -> tuple[Indices, Bools]:
        """Return the rows of those `seqs` that are here, and which those are."""
        rows = np.searchsorted(self.seq, seqs)
        here = rows < len(self)
        here[here] = self.seq[rows[here]] == seqs[here]
        return rows[here], here


@dataclass(frozen=True, kw_only=True, eq=False)
class Relevance:
    """How well each row of a timeline matches a text.

    Attributes:
        score: For ranking rows, and for comparing one text with another. Zero is no match.
        coverage: The share of the text's words that the row holds, the rarer counting for more.
        similarity: Of the row's nearest passage in meaning, as a cosine; 0 if not embedded.
    """

    score: Floats
    coverage: Floats
    similarity: Floats
