"""What reasoning may ask of a memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Bools, Floats, Indices
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.records import Record
from ego3d_ros.core.runs import RunKind, Runs
from ego3d_ros.core.site import Site
from ego3d_ros.core.stamps import NS_PER_S

_R = TypeVar('_R', bound=Record)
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
        has_rollups: Without them, `Recall.runs` goes through every record.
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


class Recall(Protocol):
    """A memory, read-only and safe from any thread. Failures are `StoreError`."""

    def contents(self) -> Contents | None:
        """Return what the memory holds, or `None` if it is empty."""

    def records(
        self,
        *types: type[_R],
        scope: Scope,
        labels: Sequence[str] = (),
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[_R]:
        """Return the records of these types, in order of their start."""

    def count(
        self, *types: type[Record], scope: Scope, labels: Sequence[str] = (), most: int
    ) -> int:
        """Return about how many records `records` would, but no more than `most`."""

    def runs(
        self, kind: RunKind, scope: Scope, labels: Sequence[str] = (), *, with_looks: bool = False
    ) -> Runs:
        """Return when such records held, pruned or not. Colour and motion need `with_looks`."""

    def rolled_up_only(
        self, kind: RunKind, scope: Scope, labels: Sequence[str] = ()
    ) -> Span | None:
        """Return the time in which `runs` has what `records` has lost."""

    def lost(self, kind: RunKind, scope: Scope, words: Sequence[str] = ()) -> Span | None:
        """Return the time of which `runs` too has nothing, although there may have been some.

        If `words` are given, a summary with none of them shows that there were none.
        """

    def containing(
        self,
        words: Sequence[Sequence[str]],
        scope: Scope,
        types: Sequence[type[Record]],
        *,
        beside_runs: bool = False,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[Record]:
        """Return the records that hold one word of every group, in any inflection.

        A summary is among them only once the records behind it are gone, and `beside_runs` only
        if `runs` has nothing of them either.
        """

    def has_word(self, word: str) -> bool:
        """Whether any record uses a word."""

    def timeline(self, deadline: Deadline | None = None) -> Timeline:
        """Return the searchable records as they are now."""

    def relevance(
        self,
        timeline: Timeline,
        texts: Sequence[str],
        focus: Focus,
        deadline: Deadline | None = None,
    ) -> list[Relevance]:
        """Match each text, by its words and by its meaning."""

    def fetch(self, timeline: Timeline, rows: Sequence[int]) -> list[Record]:
        """Return those of the rows' records that still exist, in the order asked for."""

    def site(self, deadline: Deadline) -> Site:
        """Return the site map, with the episode in progress."""

    def thumbnail(self, record: Record) -> bytes:
        """Return a JPEG that goes with a record, or nothing."""

    def last_heard(self, agent: str) -> int | None:
        """Return when a robot last answered the base, on the base's clock; `None` elsewhere."""

    def expected(self) -> tuple[str, ...]:
        """Return the robots that the base knows of or expects, and has no record of."""

    def agent_notices(self, now_ns: int, agents: Sequence[str]) -> tuple[Notice, ...]:
        """Name those of the agents (empty: of all) whose copy is out of date or in doubt."""

    def index_notices(self, timeline: Timeline) -> tuple[Notice, ...]:
        """Say so if `relevance` has to go by words alone for some of the records."""

    def close(self) -> None:
        """Release the memory."""
