"""From where an episode's cameras looked, and whether the way to a spot was open."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Episode
from ego3d_ros.core.stamps import NS_PER_S, to_seconds

SIDES = 16
IN_SIGHT_M = 15.0
"""Ground counts as looked at when a working camera has faced it from this near."""
_BEARINGS = 48
_MOST_SAMPLES = 30
_LONGEST_LOOK_S = 1.0
"""What one frame set counts for at most, however long it is until the next."""
_EDGE_RAD = 0.07
"""What is this near an image's edge is cut off, and easily missed."""
_TOO_NEAR_M = 0.8
_STOREY_M = 2.5


class Rays(NamedTuple):
    """From each moment of an episode, in rows, to each of some spots, in columns.

    Attributes:
        facing: The share of the frame sets in which a working camera had the spot in its image.
        side: The bit of the sector around the spot that the robot was in.
    """

    range_m: Floats
    bearing_rad: Floats
    facing: Floats
    side: Integers


class Sightlines:
    """An episode, as some moments at which it looked.

    Attributes:
        stamps_ns: The moments, and `dwell_s` how much looking each stands for.
    """

    def __init__(self, episode: Episode) -> None:
        """The episode must have a path."""
        self._episode = episode
        self._times_s = [point[0] for point in episode.path]
        lasted_s = to_seconds(episode.end_ns - episode.start_ns)
        if episode.frames_s:
            at_s = np.array(episode.frames_s)
            self.dwell_s = np.diff(at_s, append=lasted_s).clip(0.1, _LONGEST_LOOK_S)
        else:
            count = min(math.ceil(2 * lasted_s) or 1, _MOST_SAMPLES)
            at_s = (np.arange(count) + 0.5) * lasted_s / count
            self.dwell_s = np.full(count, lasted_s / count)
        self._at_s = at_s
        self.stamps_ns = episode.start_ns + (at_s * NS_PER_S).astype(np.int64)
        times_s, *columns = np.array(episode.path).T
        self._x, self._y, self._z, self._yaw = (np.interp(at_s, times_s, c) for c in columns)
        xs, ys = columns[:2]
        self.centre = float(xs.min() + xs.max()) / 2, float(ys.min() + ys.max()) / 2
        self.radius_m = math.hypot(np.ptp(xs), np.ptp(ys)) / 2

    def position_at(self, stamp_ns: int) -> tuple[float, float]:
        """Return where the robot was."""
        path, at_s = self._episode.path, to_seconds(stamp_ns - self._episode.start_ns)
        after = min(bisect_right(self._times_s, at_s), len(path) - 1)
        (t0, x0, y0, *_), (t1, x1, y1, *_) = path[max(after - 1, 0)], path[after]
        share = min(max((at_s - t0) / (t1 - t0), 0.0), 1.0) if t1 > t0 else 0.0
        return x0 + share * (x1 - x0), y0 + share * (y1 - y0)

    def rays(self, points: Floats) -> Rays:
        """Return the rays to some rows of x, y and z."""
        dx, dy = points[:, 0] - self._x[:, None], points[:, 1] - self._y[:, None]
        range_m, bearing_rad = np.hypot(dx, dy), np.arctan2(dy, dx)
        facing = self._facing(bearing_rad, _EDGE_RAD)
        rise_m = np.abs(points[:, 2] - self._z[:, None])
        facing *= (range_m > np.maximum(_TOO_NEAR_M, rise_m)) & (rise_m < _STOREY_M + range_m / 20)
        sector = ((bearing_rad + math.pi) * (SIDES / math.tau)).astype(np.int64) % SIDES
        return Rays(range_m, bearing_rad, facing, 1 << sector)

    def fields_of_view(self) -> Floats:
        """Return the ground in sight at each moment, as polygons: by moment, corner, and x or y."""
        around_rad = np.linspace(0, math.tau, _BEARINGS, endpoint=False)
        bearing_rad = self._yaw[:, None] + around_rad
        reach_m = IN_SIGHT_M * (self._facing(bearing_rad, 0.0) > 0)
        wall_m = self._wall_m(bearing_rad)
        reach_m = np.where(wall_m > 0, np.minimum(reach_m, wall_m), reach_m)
        xs, ys = reach_m * np.cos(bearing_rad), reach_m * np.sin(bearing_rad)
        return np.stack([self._x[:, None] + xs, self._y[:, None] + ys], axis=2)

    def _facing(self, bearing_rad: Floats, edge_rad: float) -> Floats:
        ahead_rad, facing = bearing_rad - self._yaw[:, None], np.zeros_like(bearing_rad)
        for camera in self._episode.coverage:
            half_rad = camera.fov_rad / 2 - edge_rad if camera.fov_rad < 6.2 else math.pi
            works = (camera.start_ns <= self.stamps_ns) & (self.stamps_ns <= camera.end_ns)
            inside = np.cos(ahead_rad - camera.yaw_rad) >= math.cos(max(half_rad, 0.0))
            facing = np.maximum(facing, camera.duty * (inside & works[:, None]))
        return facing

    def hidden_by(self, rays: Rays, points: Floats, radii_m: Floats, blocks: Bools) -> Bools:
        """Return which rays a disc is in the way of.

        Args:
            rays: To the spots.
            points: The discs' centres: by moment, disc, and x or y. NaN while one is not there.
            radii_m: Of each disc.
            blocks: By spot and disc, whether the one can hide the other.
        """
        dx, dy = points[..., 0] - self._x[:, None], points[..., 1] - self._y[:, None]
        cos, sin = np.cos(rays.bearing_rad)[..., None], np.sin(rays.bearing_rad)[..., None]
        along_m = cos * dx[:, None] + sin * dy[:, None]
        across_m = np.abs(cos * dy[:, None] - sin * dx[:, None])
        between = (along_m > 0) & (along_m < rays.range_m[..., None] - 0.2)
        hidden: Bools = (between & (across_m < radii_m) & blocks).any(axis=2)
        return hidden

    def walled_off(self, rays: Rays, radii_m: Floats) -> Bools:
        """Return which rays LiDAR or depth found something in the way of, short of the spot."""
        wall_m = self._wall_m(rays.bearing_rad)
        walled: Bools = (wall_m > 0) & (wall_m < rays.range_m - radii_m - 1.0)
        return walled

    def _wall_m(self, bearing_rad: Floats) -> Floats:
        """Return the range of what was in the way on each bearing; 0 for nothing."""
        walls = self._episode.walls
        if not walls:
            return np.zeros_like(bearing_rad)
        times_s = np.array([time_s for time_s, _ in walls])
        scans = np.abs(self._at_s[:, None] - times_s).argmin(axis=1)
        ranges_m = np.array([each for _, each in walls])
        count = ranges_m.shape[1]
        sectors = np.rint((bearing_rad - self._yaw[:, None]) * count / math.tau).astype(int)
        wall_m: Floats = ranges_m[scans[:, None], sectors % count]
        return wall_m


def with_neighbours(sides: int) -> int:
    """Return some sectors' bits, and those next to them."""
    spread = sides | sides << 1 | sides >> 1 | sides >> (SIDES - 1) | (sides & 1) << (SIDES - 1)
    return spread & (1 << SIDES) - 1
