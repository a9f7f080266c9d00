"""From where a robot has keyframes already."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from ego3d_ros.core.arrays import Vector, as_vector
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Keyframe, Space
from ego3d_ros.memory.keyframes.projection import ranges_of
from ego3d_ros.memory.store.reader import MemoryReader

_TURN_RAD = 0.35
_LEAST_REACH_M, _USUAL_REACH_M, _MOST_REACH_M = 0.75, 1.5, 6.0
_PARALLAX = 0.3
"""A view is another one after a step of this share of the range to what it shows."""
NEARBY = 2.0
"""In reaches."""
_CELL_M = NEARBY * _MOST_REACH_M
_MOST_LOADED = 20_000
_STORED = """SELECT id, json_extract(detail, '$.position'), json_extract(detail, '$.orientation'),
    json_extract(detail, '$.reach_m')
    FROM records WHERE agent = ? AND kind = 'keyframe' AND json_valid(detail)
    AND coalesce(json_extract(detail, '$.space.map_id'), '') = ?
    AND json_extract(detail, '$.space.frame_id') = ?
    AND (json_extract(detail, '$.space.map_id') != '' OR json_extract(detail, '$.space.epoch') = ?)
    ORDER BY start_ns DESC LIMIT ?"""


@dataclass(frozen=True)
class Viewpoint:
    """Where a keyframe's camera was, which way it looked, and how far around its view holds."""

    id: str
    position: Vector
    axis: Vector
    reach_m: float

    @classmethod
    def at(cls, key: str, pose: Pose, reach_m: float) -> 'Viewpoint':
        """Return that of an optical frame."""
        return cls(key, pose.position, as_vector(pose.rotation[:, 2]), reach_m)

    def offset(self, other: 'Viewpoint') -> float:
        """Return how different another is; from 1 it is a new view."""
        cosine = sum(a * b for a, b in zip(self.axis, other.axis, strict=True))
        turn_rad = math.acos(min(max(cosine, -1.0), 1.0))
        return max(math.dist(self.position, other.position) / self.reach_m, turn_rad / _TURN_RAD)


def reach_of(frame: Keyframe) -> float:
    """Return how far a camera can go before it sees something else: less in a room than outside."""
    ranges_m = ranges_of(frame)
    known_m = ranges_m[~np.isnan(ranges_m)]
    reach_m = _PARALLAX * float(np.median(known_m)) if len(known_m) else _USUAL_REACH_M
    return _bounded(round(reach_m, 2))


def _bounded(reach_m: float) -> float:
    return min(max(reach_m, _LEAST_REACH_M), _MOST_REACH_M)


class Viewpoints:
    """Those of one agent in one space, each with its newest keyframe."""

    def __init__(self, reader: MemoryReader, agent: str, space: Space) -> None:
        """Begin with the newest that are stored."""
        self._cells: dict[tuple[int, int], list[Viewpoint]] = defaultdict(list)
        values = agent, space.map_id, space.frame_id, space.epoch, _MOST_LOADED
        for key, position, orientation, reach_m in reversed(reader.query(_STORED, values)):
            pose = Pose(tuple(json.loads(position)), tuple(json.loads(orientation)))
            self.add(Viewpoint.at(key, pose, _bounded(float(reach_m or 0.0))))

    def near(self, pose: Pose) -> list[tuple[float, Viewpoint]]:
        """Return those that are `NEARBY`, each after its offset, the nearest first."""
        return self._near(Viewpoint.at('', pose, 0.0), NEARBY)

    def add(self, new: Viewpoint) -> None:
        """Take a keyframe's. One of a view that was known shows a change, and replaces the old."""
        for _, old in self._near(new, 1.0)[:1]:
            self.remove(old)
        self._cells[_cell(new.position)].append(new)

    def remove(self, old: Viewpoint) -> None:
        """Drop one that `near` gave."""
        self._cells[_cell(old.position)].remove(old)

    def _near(self, here: Viewpoint, most: float) -> list[tuple[float, Viewpoint]]:
        column, row = _cell(here.position)
        found = [
            (offset, each)
            for cell in product(range(column - 1, column + 2), range(row - 1, row + 2))
            for each in self._cells.get(cell, ())
            if math.dist(each.position, here.position) < most * each.reach_m
            and (offset := each.offset(here)) < most
        ]
        return sorted(found, key=lambda pair: pair[0])


def _cell(position: Vector) -> tuple[int, int]:
    return math.floor(position[0] / _CELL_M), math.floor(position[1] / _CELL_M)
