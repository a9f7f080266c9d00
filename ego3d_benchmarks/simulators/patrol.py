"""One robot's round of the yard: where it drives, who else is about, and what is truly in view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ego3d_benchmarks.simulators.yard import JUNCTIONS, LANES, SIZES, WALL, Stay
from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.stamps import NS_PER_S, to_ns

STEP_S = 0.5
_START_NS = 1_772_438_400 * NS_PER_S
_PERIOD_NS = 3600 * NS_PER_S
_SPEED_M_S = 1.5
_PAUSE_STEPS = 30
_ROUTES = ('ABCXCDEFA', 'AFEBCXCDE', 'ABEFA', 'AFYFEDCBA', 'ABEDCB', 'EFYFABE')
"""Nobody goes to `X` after the second patrol, or to `Y` before the fourth."""
_CAMERA_DIES_ON = 4
_WALKERS = ('person',) * 8 + ('forklift', 'car')
_OPACITY = {'bicycle': 0.3, 'ladder': 0.2, 'motorcycle': 0.7, 'traffic cone': 0.5}
_ACROSS, _UP = np.linspace(-0.8, 0.8, 5), np.array([0.2, 0.5, 0.8])
_FURTHEST = 1.3
"""Of its reach: past this a thing is never detected."""


@dataclass(frozen=True)
class SimulatedRig:
    """A robot's cameras.

    Attributes:
        cameras: The yaw and the field of view of each, in degrees.
        reach_m: The range at which a thing of a square metre is detected half as often as nearby.
        limit_m: That range for the largest things.
    """

    agent: str
    cameras: dict[str, tuple[float, float]]
    height_m: float
    reach_m: float
    limit_m: float


RIGS = (
    SimulatedRig('robot_a', {'front': (0, 90), 'left': (80, 80), 'right': (-80, 80)}, 1.4, 22, 35),
    SimulatedRig('robot_b', {'front': (0, 110), 'rear': (180, 70)}, 0.8, 17, 28),
)


def change_ns(patrol: int) -> int:
    """Return when the things changed that a patrol is the first to find changed."""
    return _START_NS + patrol * _PERIOD_NS - _PERIOD_NS // 2


class Patrol:
    """Arrays are by step, then by thing: the yard's stays, and after them whatever walks or drives.

    A stay that is absent hides nothing, and its own entries say how it would be seen.

    Attributes:
        xy: The robot's true position, as x + iy, and `things_xy` those of the things.
        camera: The index of a working camera that points at the thing, or -1.
        half_angle_rad: Half the angle that its width takes up.
        visible: The share of it that nothing hides; 0 if it is out of range or in no image.
        remoteness: Its range, over the range at which such a thing is found half as often.
    """

    def __init__(self, number: int, stays: Sequence[Stay], generator: np.random.Generator) -> None:
        """Drive the round."""
        self.number, self.rig = number, RIGS[number % len(RIGS)]
        self.missing = ('left',) if number == _CAMERA_DIES_ON else ()
        self.xy, self.yaw_rad = _drive(_ROUTES[number], generator)
        steps = len(self.xy)
        start_ns = _START_NS + number * _PERIOD_NS + to_ns(generator.uniform(0, 600))
        self.stamps_ns = start_ns + np.arange(steps) * to_ns(STEP_S)
        self.labels = [stay.label for stay in stays] + list(_WALKERS)
        self.colours = [stay.colour for stay in stays] + ['blue'] * len(_WALKERS)
        self.is_there = np.array([s.is_there_on(number) for s in stays] + [True] * len(_WALKERS))
        standing = np.tile([complex(stay.x, stay.y) for stay in stays], (steps, 1))
        walking = [_walk(label, steps, generator) for label in _WALKERS]
        self.things_xy = np.column_stack([standing, *walking])
        self.velocity = np.gradient(self.things_xy, STEP_S, axis=0)
        facing = np.angle(self.velocity)
        facing[:, : len(stays)] = [stay.yaw_rad for stay in stays]
        self._look(facing)

    @property
    def is_glimpsed(self) -> Bools:
        """Whether any of it shows, near enough that it might be detected."""
        return np.asarray(self.visible > 0.1)

    @property
    def is_in_view(self) -> Bools:
        """Whether most of it shows, within the range at which such things are found."""
        return np.asarray((self.visible >= 0.5) & (self.remoteness <= 1))

    def _look(self, facing: Floats) -> None:
        length, width, height = np.transpose([SIZES[label] for label in self.labels])
        offset = self.things_xy - self.xy[:, None]
        self.range_m, bearing = np.maximum(abs(offset), 0.5), np.angle(offset)
        across_m = abs(length * np.sin(facing - bearing)) + abs(width * np.cos(facing - bearing))
        self.half_angle_rad = np.arctan(across_m / 2 / self.range_m)
        reach_m = np.minimum(self.rig.reach_m * np.sqrt(across_m * height), self.rig.limit_m)
        self.remoteness = self.range_m / reach_m
        self.camera = np.full(offset.shape, -1)
        for index, (name, (yaw_deg, fov_deg)) in enumerate(self.rig.cameras.items()):
            aside = _wrapped(bearing - self.yaw_rad[:, None] - math.radians(yaw_deg))
            if name not in self.missing:
                self.camera[abs(aside) <= math.radians(fov_deg) / 2] = index
        is_wall = np.array([label == WALL for label in self.labels])
        is_target = (self.camera >= 0) & (self.remoteness <= _FURTHEST) & ~is_wall
        opacity = np.array([_OPACITY.get(label, 1.0) for label in self.labels])
        self.visible = np.zeros(offset.shape)
        for step, range_m in enumerate(self.range_m):
            targets = np.flatnonzero(is_target[step])
            screens = np.flatnonzero(self.is_there & (range_m < _FURTHEST * self.rig.limit_m))
            half = self.half_angle_rad[step]
            # Rays to a grid on each target. Axes: target, screen, then across or up the target.
            rays = bearing[step, targets, None] + half[targets, None] * _ACROSS
            aside = _wrapped(rays[:, None] - bearing[step, screens, None])
            nearer = range_m[screens] < range_m[targets, None] - 1e-6
            crossed = (abs(aside) <= half[screens, None]) & nearer[..., None]
            slopes = (height[targets, None] * _UP - self.rig.height_m) / range_m[targets, None]
            tops = (height[screens] - self.rig.height_m) / range_m[screens]
            blocked = crossed[..., None] & (slopes[:, None] < tops[:, None])[:, :, None]
            through = 1 - blocked * opacity[screens, None, None]
            self.visible[step, targets] = through.prod(axis=1).mean(axis=(1, 2))


def _wrapped(angle_rad: Floats) -> Floats:
    return np.asarray((angle_rad + math.pi) % math.tau - math.pi)


def _drive(route: str, generator: np.random.Generator) -> tuple[np.ndarray, Floats]:
    """Return positions and headings. The robot keeps to no exact line, and stops once."""
    corners = np.array([complex(*JUNCTIONS[name]) for name in route])
    corners += generator.uniform(-0.8, 0.8, (len(route), 2)) @ [1, 1j]
    at_m = np.concatenate([[0], np.cumsum(abs(np.diff(corners)))])
    driven_m = np.arange(0, at_m[-1], _SPEED_M_S * STEP_S)
    xy = np.interp(driven_m, at_m, corners)
    yaw_rad = gaussian_filter1d(np.unwrap(np.angle(np.gradient(xy))), 2.0)
    repeats = np.ones(len(xy), dtype=int)
    repeats[generator.integers(len(xy))] = _PAUSE_STEPS
    return xy.repeat(repeats), yaw_rad.repeat(repeats)


def _walk(label: str, steps: int, generator: np.random.Generator) -> np.ndarray:
    """Up and down the edge of a lane. Some people only stand there."""
    start, end = (complex(*JUNCTIONS[name]) for name in str(generator.choice(LANES[:7])))
    length_m = abs(end - start)
    speed_m_s = generator.choice([0.0, 1.0, 1.4]) if label == 'person' else 2.5
    gone_m = generator.uniform(0, 2 * length_m) + speed_m_s * STEP_S * np.arange(steps)
    along_m = abs(gone_m % (2 * length_m) - length_m)
    return np.asarray(start + (end - start) / length_m * (along_m + generator.choice([2j, -2j])))
