"""Where the robots of a site had lately been at some time, and what ground they had in sight."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from ego3d_ros.core.arrays import Box, Floats, as_box
from ego3d_ros.core.records import Episode
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.memory.site.entries import SiteKey, site_key
from ego3d_ros.memory.site.sightlines import Sightlines
from ego3d_ros.memory.store.reader import MemoryReader

_LATELY_NS = 1800 * NS_PER_S
_MOST_EPISODES = 1500
"""A large fleet's "lately" is shorter."""
_BREAK_NS = 5 * NS_PER_S
_NEW_VIEW_M = 4.0
_MASK_PX = 1024
_FINEST_M = 0.1

_Views = list[tuple[int, Floats]]


@dataclass(frozen=True)
class Trail:
    """A robot's path in unbroken stretches of x and y. It ends where the robot was at `end_ns`."""

    robot: str
    stretches: Sequence[Sequence[tuple[float, float]]]
    yaw_rad: float
    end_ns: int


@dataclass(frozen=True)
class Patrols:
    """One site, from `start_ns` to `end_ns`. A robot that was not out then has its last stretch.

    Attributes:
        in_sight: A PNG that is opaque where a camera faced the ground; empty if none did.
        bounds: The least x and y of that picture, and the greatest.
    """

    start_ns: int
    end_ns: int
    trails: Sequence[Trail]
    in_sight: bytes = b''
    bounds: Box = (0.0, 0.0, 0.0, 0.0)


class PatrolReader:
    """Keeps the fields of view of the episodes that it was last asked for."""

    def __init__(self, reader: MemoryReader) -> None:
        self._reader = reader
        self._views: dict[tuple[str, int], _Views] = {}

    def read(self, site: SiteKey, end_ns: int) -> Patrols:
        """Return the half hour before a time."""
        start_ns = max(end_ns - _LATELY_NS, 0)
        recent = self._reader.records(
            Episode, start_ns=start_ns, end_ns=end_ns, newest_first=True, limit=_MOST_EPISODES
        )
        if len(recent) == _MOST_EPISODES:
            start_ns = max(start_ns, recent[-1].start_ns)
        by_robot: dict[str, list[Episode]] = {}
        for episode in reversed(recent):
            by_robot.setdefault(episode.agent, []).append(episode)
        for robot in set(self._reader.agents()) - set(by_robot):
            if last := self._reader.last_episode(robot, end_ns):
                by_robot[robot] = [last]
        here = {
            robot: [each for each in own if each.path and site_key(each.space, robot) == site]
            for robot, own in sorted(by_robot.items())
        }
        known = self._views
        self._views = views = {
            (each.id, each.end_ns): known.get((each.id, each.end_ns)) or _views(each)
            for own in here.values()
            for each in own
        }
        seen = [
            view for own in views.values() for at_ns, view in own if start_ns <= at_ns <= end_ns
        ]
        trails = [_trail(own, end_ns) for own in here.values() if own]
        return Patrols(start_ns, end_ns, trails, *(_mask(np.array(seen)) if seen else ()))


def _views(episode: Episode) -> _Views:
    """Return the fields of view that differ much from the one before, and the last."""
    lines = Sightlines(episode)
    fields, kept = lines.fields_of_view(), [0]
    for index, field in enumerate(fields[1:], 1):
        if index == len(fields) - 1 or np.abs(field - fields[kept[-1]]).max() > _NEW_VIEW_M:
            kept.append(index)
    return [(int(lines.stamps_ns[index]), fields[index].copy()) for index in kept]


def _trail(episodes: Sequence[Episode], end_ns: int) -> Trail:
    stretches: list[list[tuple[float, float]]] = []
    for before, episode in zip((None, *episodes), episodes, strict=False):
        if before is None or episode.start_ns - before.end_ns > _BREAK_NS:
            stretches.append([])
        until_s = to_seconds(end_ns - episode.start_ns)
        reached = [each for each in episode.path if each[0] <= until_s] or [episode.path[0]]
        stretches[-1] += [(round(x, 2), round(y, 2)) for _, x, y, *_ in reached]
    if end_ns < episode.end_ns:
        stretches[-1].append(Sightlines(episode).position_at(end_ns))
    return Trail(episode.agent, stretches, reached[-1][4], min(episode.end_ns, end_ns))


def _mask(polygons: Floats) -> tuple[bytes, Box]:
    least, greatest = polygons.min(axis=(0, 1)), polygons.max(axis=(0, 1))
    pixel_m = max(float((greatest - least).max()) / _MASK_PX, _FINEST_M)
    width, height = (math.ceil(each / pixel_m) + 1 for each in greatest - least)
    mask = Image.new('1', (width, height))
    pen = ImageDraw.Draw(mask)
    for polygon in ((polygons - least) / pixel_m).reshape(len(polygons), -1).tolist():
        pen.polygon(polygon, fill=1)
    encoded = io.BytesIO()
    mask.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(encoded, 'PNG', transparency=0)
    return encoded.getvalue(), as_box(np.r_[least, least + pixel_m * np.array([width, height])])
