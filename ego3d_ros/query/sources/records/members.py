"""Tells which rows are of the same object."""

import math
from collections.abc import Hashable

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import comparable
from ego3d_ros.query.sources.records.stays import Stay, journeys, stays_of
from ego3d_ros.query.sources.rows import Row

_APART_M = 10.0
"""Text gives only where its writer was. Mentions this far apart are of two things."""
_MOST_FOLLOWED = 50


def members_of(memory: Memory, rows: list[Row]) -> list[Row]:
    """Return one row for each distinct object among some."""
    pieces = [piece for row in rows for piece in row.pieces]
    stays = stays_of(memory, pieces)
    if 1 < len(stays) <= _MOST_FOLLOWED:
        chains = journeys(stays, is_one=False)
        stays = [Stay([seen for stay in chain for seen in stay.pieces]) for chain in chains]
    if len({s.last.space.map_id or (s.last.agent, s.last.space.epoch) for s in stays}) > 1:
        text = 'Without one shared frame, an object may count twice.'
        memory.notices.warn(NoticeCode.NO_SHARED_FRAME, text)
    if stays:
        return [stay.row for stay in stays]
    distinct: dict[Hashable, Row] = {}
    for row in rows:
        distinct[_identity(row, distinct)] = row
    return list(distinct.values())


def _identity(row: Row, known: dict[Hashable, Row]) -> Hashable:
    record = row.latest.record
    if not row.latest.quote:
        return row.agent, getattr(record, 'object_id', '')
    for key, other in known.items():
        there = other.latest.record
        if not (record.position and there.position and comparable(record, there)):
            return key
        if math.dist(record.position, there.position) < _APART_M:
            return key
    return record.id
