"""The one moment that a row stands for, and where that was."""

from dataclasses import replace

from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Record, Visit
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import pose_at
from ego3d_ros.query.sources.rows import STAND_IN, Happening, Row
from ego3d_ros.query.subjects import Selector, Subject

_ROUGHLY_S = 1800


def moment_of(memory: Memory, subject: Subject, row: Row, *, is_last: bool = False) -> Happening:
    """Date a row: by when a thing was last seen if that is asked, or else by its start."""
    is_first = subject.pick == 'first'
    piece, stamp_ns = row.pieces[0] if is_first else row.latest, row.start_ns
    lasts = isinstance(subject, Selector) or subject.event == 'any'
    if lasts and not is_first and piece.quote:
        stamp_ns = max(piece.record.start_ns, stamp_ns)
    elif lasts and not is_first and (is_last or subject.pick):
        stamp_ns = row.end_ns
    elif not lasts:
        piece = row.pieces[len(row.pieces) // 2 if is_last and not is_first else 0]
        stamp_ns = max(piece.record.start_ns, stamp_ns)
    if piece.record.seq == STAND_IN:
        record = memory.exact(piece.record, stamp_ns)
        piece = replace(piece, record=record, place=piece.place or record.place)
    if isinstance(piece.record, Episode) and piece.record.seq != STAND_IN:
        piece = replace(piece, place=place_during(memory, piece.record, stamp_ns))
    return Happening(subject, row, piece, stamp_ns)


def place_during(memory: Memory, episode: Episode, stamp_ns: int) -> str:
    """Return where a robot was at a moment. The episode itself has only its main place."""
    at_ns = max(min(stamp_ns, episode.end_ns - 1), episode.start_ns)
    if visit := memory.newest(episode.agent, Span(at_ns, at_ns + 1), Visit):
        return visit.place
    # A place that was entered with the last map, or named since, has no such visit.
    pose = pose_at(episode, stamp_ns)
    return memory.places.at(pose.position, episode.space) if pose else ''


def spot_of(memory: Memory, happening: Happening) -> Record:
    """Return a happening's record with the position of its moment."""
    stamp_ns = happening.stamp_ns or happening.row.start_ns
    return memory.located(happening.piece.record, stamp_ns)


def moment_meant(subject: Subject) -> Selector | None:
    """Return a thing at the very moment that "at 10:02" or "around 9" names."""
    time = subject.time
    if not (isinstance(subject, Selector) and time and time.start and time.end) or time.pick:
        return None
    length_s = time.end - time.start
    at = time.start if length_s <= 60 else time.start + length_s / 2
    is_rough = 1 < length_s <= _ROUGHLY_S
    return replace(subject, time=replace(time, start=at, end=at + 1e-3)) if is_rough else None
