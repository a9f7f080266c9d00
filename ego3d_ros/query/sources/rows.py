"""The times at which a clause was true."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Record, Sighting
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.memory.intervals import track_of

NO_FRAME = 'positions can be compared only within one run of one robot, or in a shared frame'


@dataclass(frozen=True)
class Piece:
    """One record that shows a clause to be true.

    Attributes:
        agent: Who did it, which another agent's record may say.
        quote: The sentence that says so, if the record is only text.
        witness: The agent only tells of it: somebody else did it.
    """

    record: Record
    agent: str
    place: str
    quote: str = ''
    witness: bool = False

    @classmethod
    def of(cls, record: Record) -> Piece:
        """Take a record at its word."""
        return cls(record, record.agent, record.place)


@dataclass(frozen=True)
class Occurrence:
    """An unbroken stretch in which a clause was true of one agent."""

    agent: str
    start_ns: int
    end_ns: int
    pieces: tuple[Piece, ...]

    @property
    def span(self) -> Span:
        """Its time, which is at least a nanosecond."""
        return Span(self.start_ns, max(self.end_ns, self.start_ns + 1))

    @property
    def latest(self) -> Piece:
        """The piece that ends last."""
        return max(reversed(self.pieces), key=lambda piece: piece.record.end_ns)

    def clipped(self, window: Span) -> Occurrence | None:
        """Return the part inside a window."""
        if window.start_ns <= self.start_ns and self.span.end_ns <= window.end_ns:
            return self
        # A sighting ends with a map that still had the object; a state, when the next begins.
        closed = isinstance(self.pieces[0].record, Sighting)
        pieces = tuple(
            piece
            for piece in self.pieces
            if window.touches(piece.record.start_ns, piece.record.end_ns + closed)
        )
        if not pieces or not window.touches(self.start_ns, self.end_ns + closed):
            return None
        part = Span(self.start_ns, self.end_ns) & window
        return Occurrence(self.agent, part.start_ns, part.end_ns, pieces)

    def at_edge(self, *, start: bool) -> Occurrence:
        """Return the moment at which it began, or ended. A line of text has no such edges."""
        piece = self.pieces[0] if start else self.latest
        if piece.quote:
            return Occurrence(self.agent, piece.record.start_ns, piece.record.end_ns, (piece,))
        stamp_ns = self.start_ns if start else self.end_ns - 1
        return replace(self, start_ns=stamp_ns, end_ns=stamp_ns, pieces=(piece,))


def chained(pieces: Iterable[Piece], *, by_place: bool = False) -> list[Occurrence]:
    """Join each agent's pieces that follow one another. The result is in order of start."""
    chains: list[list[Piece]] = []
    latest: dict[Hashable, tuple[list[Piece], int]] = {}
    for piece in sorted(pieces, key=lambda piece: piece.record.start_ns):
        record = piece.record
        key = piece.agent, piece.witness, piece.place if by_place else ''
        # A track blinks; the pieces of a robot's own state meet exactly.
        gap_ns = 5 * NS_PER_S if isinstance(record, Sighting) else 0
        chain, end_ns = latest.get(key, ([], 0))
        if not chain or record.start_ns > end_ns + gap_ns:
            chain = []
            chains.append(chain)
        chain.append(piece)
        latest[key] = chain, max(end_ns, record.end_ns)
    return [
        Occurrence(
            chain[0].agent,
            chain[0].record.start_ns,
            max(piece.record.end_ns for piece in chain),
            tuple(chain),
        )
        for chain in chains
    ]


def overlaps(found: Sequence[Occurrence], agents: int, *, same_place: bool) -> list[Occurrence]:
    """Return the parts in which at least so many agents were at it at once."""
    parts: list[Occurrence] = []
    for index, one in enumerate(found):
        # Whoever starts last opens the overlap, so each is found once, from that start.
        group = {
            other.agent: other
            for other in found[: index + 1]
            if other.span.end_ns > one.start_ns
            and (not same_place or other.latest.place == one.latest.place)
        }
        if len(group) >= agents:
            end_ns = sorted(other.span.end_ns for other in group.values())[-agents]
            shared = Span(one.start_ns, end_ns)
            parts += filter(None, (other.clipped(shared) for other in group.values()))
    return parts


def records_of(found: Iterable[Occurrence]) -> list[Record]:
    """Return one record of each occurrence, and then the rest of theirs."""
    found = list(found)
    rest = (piece.record for each in found for piece in each.pieces)
    return [*(each.pieces[0].record for each in found), *rest]


def pose_at(record: Record, stamp_ns: int) -> tuple[Vector, float] | None:
    """Return the position and yaw of an episode's robot, or a sighting's object, at a moment."""
    path = track_of(record) if isinstance(record, Sighting) else ()
    path = record.path if isinstance(record, Episode) else path
    if not path:
        return None if record.position is None else (record.position, 0.0)
    times_s, *columns, yaws = np.array(path).T
    at_s = to_seconds(stamp_ns - record.start_ns)
    x, y, z, yaw = (float(np.interp(at_s, times_s, each)) for each in (*columns, np.unwrap(yaws)))
    return (x, y, z), yaw


def comparable(one: Record, other: Record) -> bool:
    """Whether two records' positions are in one frame. `NO_FRAME` says why not."""
    return one.space.matches(other.space) and bool(one.space.map_id or one.agent == other.agent)
