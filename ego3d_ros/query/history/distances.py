"""Measures how far it is to, or between, remembered spots."""

import math
from dataclasses import dataclass, replace

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Record
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.directions import side_at, towards
from ego3d_ros.query.history.plans import ME, Clause, Plan
from ego3d_ros.query.render.records import told
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.events import find, find_latest, placed_at
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.windows import Windows
from ego3d_ros.query.sources.rows import (
    NO_FRAME,
    comparable,
    pose_at,
)
from ego3d_ros.query.units import spoken

_OLD_MAP_S = 5.0


@dataclass(frozen=True)
class _Spot:
    """Where something was at a moment. `record.position` is that point."""

    record: Record
    stamp_ns: int
    sentence: str


def distance(inquiry: Inquiry, plan: Plan, windows: Windows) -> Answer:
    """Measure between two remembered spots, or from where the asker is now."""
    origin, target = plan.items
    spot = _spot(inquiry, target, windows)
    evidence = inquiry.cite([spot.record])
    is_past = plan.clause.pick or plan.relations or origin.kind != 'any'
    current = inquiry.current
    if current and not is_past and inquiry.agents_of(origin) == (current.agent,):
        return _from_here(inquiry, spot)
    if current is None and origin.agents == (ME,) and not inquiry.asker:
        text = f'{spot.sentence} I have no map, so I do not know where I am.'
        return Answer(status='no_data', text=text, evidence=evidence)
    if is_past and origin.kind == 'any':
        origin = replace(origin, span=Span(spot.stamp_ns - 1, spot.stamp_ns + 1))
        start = _spot(inquiry, origin, windows)
    else:
        start = _spot(inquiry, origin, None)
    evidence = inquiry.cite([spot.record, start.record])
    one, other = start.record, spot.record
    text = f'{spot.sentence} {start.sentence}'
    if one.position is None or other.position is None or not comparable(one, other):
        return Answer(
            status='no_data', text=f'{text} I cannot measure it: {NO_FRAME}.', evidence=evidence
        )
    range_m = math.dist(one.position, other.position)
    stddev_m = (
        math.hypot(*(getattr(each, 'stddev_m', None) or 0.0 for each in (one, other))) or None
    )
    return Answer(
        status='ok',
        text=f'{spoken(range_m, "m", stddev_m)}. {text}',
        value=range_m,
        stddev=stddev_m,
        unit='m',
        pose=inquiry.pose_of(other),
        time_ns=spot.stamp_ns,
        evidence=evidence,
    )


def _spot(inquiry: Inquiry, clause: Clause, windows: Windows | None) -> _Spot:
    if windows is None or (len(windows.parts) == 1 and clause.pick != 'first'):
        chosen = find_latest(inquiry, clause, *([windows.hull] if windows else []))
    else:
        found = windows.clip(find(inquiry, clause, windows.hull))
        chosen = (
            found[0]
            if found and clause.pick == 'first'
            else max(found, key=lambda o: o.end_ns, default=None)
        )
    if chosen is None:
        raise Absent(clause)
    piece, stamp_ns = (
        (chosen.pieces[0], chosen.start_ns)
        if clause.pick == 'first'
        else (chosen.latest, chosen.end_ns)
    )
    located = pose_at(piece.record, stamp_ns)
    piece = placed_at(inquiry, piece, stamp_ns)
    record = replace(piece.record, position=located[0] if located else None)
    return _Spot(
        record, stamp_ns, told(clause, chosen, piece, f'at {inquiry.calendar.say(stamp_ns)}')
    )


def _from_here(inquiry: Inquiry, spot: _Spot) -> Answer:
    current, record = inquiry.current, spot.record
    fixed_from_space = inquiry.fixed_from(record)
    evidence = inquiry.cite([record])
    if current is None or record.position is None or fixed_from_space is None:
        why = 'the record has no position' if record.position is None else NO_FRAME
        return Answer(
            status='no_data', text=f'{spot.sentence} I cannot measure it: {why}.', evidence=evidence
        )
    if (age_s := to_seconds(inquiry.calendar.now_ns - current.stamp_ns)) > _OLD_MAP_S:
        inquiry.warn(NoticeCode.STALE_MAP, f'My own position is from {say_duration(age_s)} ago.')
    if inquiry.question.reference_frame not in ('', current.base_frame):
        inquiry.warn(
            NoticeCode.REFERENCE_FRAME, f'A remembered spot is measured from {current.base_frame}.'
        )
    x, y, z = as_vector((current.ego.inverse @ fixed_from_space).apply(record.position))
    range_m, stddev_m = math.hypot(x, y, z), getattr(record, 'stddev_m', None)
    way = towards(side_at(math.atan2(y, x)))
    return Answer(
        status='ok',
        text=f'{spoken(range_m, "m", stddev_m)}, {way}. {spot.sentence}',
        value=range_m,
        stddev=stddev_m,
        unit='m',
        pose=inquiry.pose_of(record),
        time_ns=spot.stamp_ns,
        evidence=evidence,
    )
