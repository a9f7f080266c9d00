"""The rows that every source gives, and what operators may ask of a source."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, Protocol

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Record, Sighting
from ego3d_ros.core.site import SiteObject
from ego3d_ros.memory.keyframes.search import KeyframeHit
from ego3d_ros.query.subjects import Subject

STAND_IN = -1
"""The `seq` of a record that stands in for a run of them, and has only their times and traits."""
_STILL_MPS = 0.3
_MANY_PIECES = 32
_ROBOT = MapObject(id='', label='robot', score=1.0, position=(0.0, 0.0, 0.0))


@dataclass(frozen=True, kw_only=True)
class SiteSighting(Sighting):
    """A site object, in the form of a sighting."""

    item: SiteObject = field(compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class ViewSighting(Sighting):
    """What a search of the stored views found, in the form of a sighting."""

    hit: KeyframeHit = field(compare=False, repr=False)


@dataclass(frozen=True)
class Piece:
    """One record that shows a subject.

    Attributes:
        agent: Who did it, which another agent's record may say.
        quote: The sentence that says so, if the record is only text.
        witness: The agent only tells of it: somebody else did it.
        colour: That of the thing which the sentence names.
        turn_rad: How far the robot turned, anticlockwise.
    """

    record: Record
    agent: str
    place: str
    quote: str = ''
    witness: bool = False
    colour: str = ''
    turn_rad: float = 0.0

    @classmethod
    def of(cls, record: Record) -> Piece:
        """Take a record at its word."""
        return cls(record, record.agent, record.place)

    def trimmed(self, window: Span) -> Piece:
        """Return it, or of a stand-in the part in a window, so that what is cited is of then."""
        record = self.record
        start_ns, end_ns = max(record.start_ns, window.start_ns), min(record.end_ns, window.end_ns)
        if record.seq != STAND_IN or (start_ns, end_ns) == (record.start_ns, record.end_ns):
            return self
        return replace(self, record=replace(record, start_ns=start_ns, end_ns=end_ns))


@dataclass(frozen=True, eq=False)
class Body:
    """An object, a group of objects, or with no `objects` the robot, in the asker's axes.

    Attributes:
        source: For what is only remembered, the record that put it there.
    """

    name: str
    position: Floats
    objects: tuple[MapObject, ...] = ()
    covariance: Floats | None = None
    velocity: Floats | None = None
    clearance_m: float | None = None
    source: Happening | None = None

    @property
    def item(self) -> MapObject:
        """The map's object; for the robot, one of which nothing is known."""
        return self.objects[0] if self.objects else _ROBOT

    @property
    def radius_m(self) -> float:
        """Of a disc that stands for its outline, since its heading is unknown."""
        return sum(self.item.size[:2]) / 4 if self.item.size else 0.0

    @property
    def reach_m(self) -> float:
        """How far its corners are from its centre, on the ground."""
        return math.hypot(*self.item.size[:2]) / 2 if self.item.size else 0.0

    @property
    def half_height_m(self) -> float:
        """Zero if its size is not known."""
        return self.item.size[2] / 2 if self.item.size else 0.0

    @property
    def is_moving(self) -> bool | None:
        """`None` until the tracker has made up its mind."""
        if self.item.motion != 'unknown':
            return self.item.motion == 'moving'
        if self.velocity is None or (self.item.velocity_stddev or 0.0) > _STILL_MPS:
            return None
        return math.hypot(*self.velocity[:2]) > _STILL_MPS

    def moved(self, step: Floats) -> Body:
        """Return it after an imagined move."""
        return replace(self, position=self.position + step, clearance_m=None)


@dataclass(frozen=True)
class Row:
    """An unbroken stretch in which one agent had a subject: on its map, or in its records."""

    agent: str
    start_ns: int
    end_ns: int
    pieces: tuple[Piece, ...] = ()
    body: Body | None = None

    @classmethod
    def of(cls, piece: Piece) -> Row:
        """Return the stretch of one record."""
        return cls(piece.agent, piece.record.start_ns, piece.record.end_ns, (piece,))

    @property
    def span(self) -> Span:
        """Its time, which is at least a nanosecond."""
        return Span(self.start_ns, max(self.end_ns, self.start_ns + 1))

    @property
    def latest(self) -> Piece:
        """The piece that ends last."""
        if len(self.pieces) == 1:
            return self.pieces[0]
        return max(reversed(self.pieces), key=lambda piece: piece.record.end_ns)

    def clipped(self, window: Span) -> Row | None:
        """Return the part inside a window."""
        if window.start_ns <= self.start_ns < window.end_ns and self.end_ns <= window.end_ns:
            return self
        # A sighting ends with a map that still had the object; a state, when the next begins.
        closed = isinstance(self.pieces[0].record, Sighting)
        if not window.touches(self.start_ns, self.end_ns + closed):
            return None
        pieces = tuple(
            piece.trimmed(window)
            for piece in self._pieces_near(window)
            if window.touches(piece.record.start_ns, piece.record.end_ns + closed)
        )
        part = Span(self.start_ns, self.end_ns) & window
        return Row(self.agent, part.start_ns, part.end_ns, pieces or self.pieces[:1])

    def _pieces_near(self, window: Span) -> tuple[Piece, ...]:
        """Spare a long row, which many windows may cut, going through its pieces for each."""
        if len(self.pieces) < _MANY_PIECES:
            return self.pieces
        ends_ns, starts_ns = self._reach_ns
        first = bisect_left(ends_ns, window.start_ns)
        return self.pieces[first : bisect_left(starts_ns, window.end_ns)]

    @cached_property
    def _reach_ns(self) -> tuple[list[int], list[int]]:
        """For each piece, the latest end up to it, and the earliest start from it on."""
        ends_ns = accumulate((piece.record.end_ns for piece in self.pieces), max)
        starts_ns = accumulate((piece.record.start_ns for piece in reversed(self.pieces)), min)
        return [*ends_ns], [*starts_ns][::-1]

    def at_edge(self, *, start: bool) -> Row:
        """Return the moment at which it began, or ended. A line of text has no such edges."""
        piece = self.pieces[0] if start else self.latest
        if piece.quote:
            return Row.of(piece)
        stamp_ns = self.start_ns if start else self.end_ns - 1
        return Row(piece.agent, stamp_ns, stamp_ns, (piece,))


@dataclass(frozen=True)
class Happening:
    """One row of a subject, told by one of its pieces: at a moment, or else from start to end."""

    subject: Subject
    row: Row
    piece: Piece
    stamp_ns: int | None = None


@dataclass(frozen=True)
class Absence:
    """That a source has none of a subject.

    Attributes:
        is_certain: It would have been there to find.
        agents: Whose records were read; `None` for the map.
        known: The time that the memory covers, if it has nothing of the time asked about.
        gone: The last of it that the site had, which is known to be gone.
        visitors: The robots that were at a place where no person was seen.
    """

    subject: Subject
    is_certain: bool = True
    agents: tuple[str, ...] | None = None
    span: Span = ALWAYS
    known: Span | None = None
    visitors: tuple[str, ...] = ()
    gone: SiteSighting | None = None

    @property
    def status(self) -> Literal['ok', 'not_found']:
        """A map's zero is an answer. A memory's is the lack of a record."""
        return 'ok' if self.agents is None else 'not_found'


class Source(Protocol):
    """Looks subjects up for one question. What it cannot test, it refuses."""

    def rows(self, subject: Subject) -> list[Row]:
        """Return all that fits: the nearest first on a map, and the earliest first in a memory."""

    def ties(self, subject: Subject) -> list[Body]:
        """Return the one thing that a subject means, or all that it could mean equally well."""

    def require_complete(self, rows: list[Row]) -> None:
        """Refuse a total or an absence, if there may be more than these."""

    def absence(self, subject: Subject) -> Absence:
        """Say what it is worth that there are no rows."""


def bodies_of(rows: Iterable[Row]) -> list[Body]:
    """Return the map's objects among some rows."""
    return [row.body for row in rows if row.body]


def records_of(rows: Iterable[Row]) -> list[Record]:
    """Return one record of each row, and then the rest of theirs."""
    rows = [row for row in rows if row.pieces]
    rest = (piece.record for row in rows for piece in row.pieces)
    return [*(row.pieces[0].record for row in rows), *rest]
