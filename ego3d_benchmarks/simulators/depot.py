"""A seeded day at a depot: robots that patrol, charge and stop for people, with the truth."""

import math
import string
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Indices
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.recorder import Recorder

STEP_S = 5
START_NS = 1_772_452_800 * NS_PER_S
"""Noon UTC on 2 March 2026, so that a whole day has both a yesterday and a today."""
PLACES = (
    'charging dock', 'loading bay', 'north gate', 'yard', 'cold store', 'workshop', 'aisle 3',
    'canteen',
)  # fmt: skip
THINGS = (
    ('red', 'truck'), ('white', 'truck'), ('yellow', 'forklift'), ('blue', 'van'),
    ('black', 'car'), ('green', 'bicycle'), ('orange', 'person'), ('blue', 'person'),
    ('green', 'person'),
)  # fmt: skip

_CENTRES = np.array([(40.0 * (n % 4), 40.0 * (n // 4)) for n in range(len(PLACES))])
_HALF_SIDE_M = 9.0
_SIGHT_M = 15.0
_FOV_RAD = math.radians(120)
_SPEED_M_S = 1.0
_SAFE_M = 6.0
_WAIT_STEPS = 4
_HEIGHT_M = 0.8


class FleetDay:
    """Arrays are indexed by robot, then step, then thing.

    Every other robot has a rear camera too, and the last of several is not looking for people.

    Attributes:
        things_xy: By step and thing.
        stopped_for: The thing that a robot is waiting for, or -1.
    """

    def __init__(self, seed: int = 0, robots: int = 6, hours: float = 24.0) -> None:
        """Run the simulation."""
        generator = np.random.default_rng(seed)
        self.steps = max(round(hours * 3600 / STEP_S), 2)
        names = string.ascii_lowercase if robots <= 26 else [f'{n:02d}' for n in range(robots)]
        self.agents = tuple(f'robot_{name}' for name in names[:robots])
        self.places = Places(
            {
                name: [
                    (x + i * _HALF_SIDE_M, y + j * _HALF_SIDE_M)
                    for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))
                ]
                for name, (x, y) in zip(PLACES, _CENTRES.tolist(), strict=True)
            }
        )
        self.things_xy = np.stack([self._wander(generator, label) for _, label in THINGS], axis=1)
        self.looks_for = np.ones((robots, len(THINGS)), dtype=bool)
        if robots > 2:
            self.looks_for[-1] = [label != 'person' for _, label in THINGS]
        self.xy = np.zeros((robots, self.steps, 2))
        self.yaw_rad = np.zeros((robots, self.steps))
        self.charging = np.zeros((robots, self.steps), dtype=bool)
        self.stopped_for = np.full((robots, self.steps), -1)
        for robot in range(robots):
            self._patrol(generator, robot)

    def stamp_ns(self, step: int) -> int:
        """Return the time of a step."""
        return START_NS + int(step) * STEP_S * NS_PER_S

    @cached_property
    def in_view(self) -> Bools:
        """Whether a camera has the thing within its field of view and its range."""
        offset = self.things_xy[None] - self.xy[:, :, None]
        bearing = np.arctan2(offset[..., 1], offset[..., 0]) - self.yaw_rad[..., None]
        ahead, edge = np.cos(bearing), math.cos(_FOV_RAD / 2)
        has_rear = (np.arange(len(self.agents)) % 2 == 1)[:, None, None]
        near = np.hypot(offset[..., 0], offset[..., 1]) <= _SIGHT_M
        return np.asarray(near & ((ahead >= edge) | (has_rear & (-ahead >= edge))))

    @cached_property
    def sees(self) -> Bools:
        """Whether the robot tracks the thing."""
        return np.asarray(self.in_view & self.looks_for[:, None])

    @cached_property
    def robot_place(self) -> Indices:
        """An index into `PLACES`, or -1."""
        return place_of(self.xy)

    def maps(self, agent: str) -> Iterator[CognitiveMap]:
        """Yield an agent's maps. A thing that comes back into view gets a new id, as it would."""
        robot = self.agents.index(agent)
        seen = self.sees[robot]
        track = np.cumsum(np.diff(seen, axis=0, prepend=False) & seen, axis=0)
        moving = np.abs(np.diff(self.things_xy, axis=0, prepend=self.things_xy[:1])).sum(axis=2)
        vocabulary = tuple(
            dict.fromkeys(THINGS[n][1] for n in np.flatnonzero(self.looks_for[robot]))
        )
        world = None
        for step, ((x, y), yaw_rad) in enumerate(
            zip(self.xy[robot].tolist(), self.yaw_rad[robot].tolist(), strict=True)
        ):
            ego, stamp_ns = Pose.from_yaw(yaw_rad, (x, y, 0.0)), self.stamp_ns(step)
            if world is None or world.ego != ego:
                world = CognitiveMap(
                    stamp_ns=stamp_ns,
                    frame_id='map',
                    agent=agent,
                    epoch=f'{agent} run',
                    ego=ego,
                    objects=(),
                    cameras=_cameras(ego, rear=robot % 2 == 1),
                    vocabulary=vocabulary,
                    shared_frame='map',
                    map_id='depot',
                    shared_from_fixed=Pose(),
                )
            objects = tuple(
                MapObject(
                    id=f'{n}.{track[step, n]}',
                    colour=THINGS[n][0],
                    label=THINGS[n][1],
                    score=1.0,
                    position=(
                        float(self.things_xy[step, n, 0]),
                        float(self.things_xy[step, n, 1]),
                        _HEIGHT_M,
                    ),
                    motion='moving' if moving[step, n] else 'still',
                    last_seen_ns=stamp_ns,
                )
                for n in np.flatnonzero(seen[step])
            )
            yield replace(world, stamp_ns=stamp_ns, objects=objects)

    def play(self, agent: str, recorder: Recorder) -> None:
        """Give a recorder an agent's maps and battery states."""
        charging = self.charging[self.agents.index(agent)]
        for step, world in enumerate(self.maps(agent)):
            recorder.add(world)
            if charging[step] != (step > 0 and charging[step - 1]):
                recorder.charging(agent, world.stamp_ns, bool(charging[step]))

    def _wander(self, generator: np.random.Generator, label: str) -> Floats:
        stay_s = (60, 600) if label == 'person' else (600, 3600)
        steps, points = [0], [_spot(generator, int(generator.integers(1, len(PLACES))))]
        while steps[-1] < self.steps:
            goal = _spot(generator, int(generator.integers(1, len(PLACES))))
            leaves = steps[-1] + int(generator.integers(*stay_s)) // STEP_S
            steps += [leaves, leaves + math.ceil(math.dist(points[-1], goal) / _SPEED_M_S / STEP_S)]
            points += [points[-1], goal]
        return np.stack(
            [np.interp(np.arange(self.steps), steps, axis) for axis in np.transpose(points)], axis=1
        )

    def _patrol(self, generator: np.random.Generator, robot: int) -> None:
        here = goal = _spot(generator, int(generator.integers(1, len(PLACES))))
        yaw_rad, rest, to_charge, person, patience = 0.0, 0, False, -1, 0
        for step in range(self.steps):
            self.xy[robot, step], self.yaw_rad[robot, step] = here, yaw_rad
            left_m = math.dist(here, goal)
            if not left_m and not rest:
                to_charge = not to_charge and generator.random() < 0.04
                goal = _spot(generator, 0 if to_charge else int(generator.integers(1, len(PLACES))))
                rest = int(generator.integers(*((600, 1200) if to_charge else (30, 300)))) // STEP_S
                left_m, patience = math.dist(here, goal), 0
            elif left_m and patience <= -_WAIT_STEPS:
                person = self._in_the_way(robot, step)
                patience = _WAIT_STEPS if person >= 0 else patience
            if patience > 0:
                self.stopped_for[robot, step] = person
            elif left_m:
                yaw_rad = math.atan2(goal[1] - here[1], goal[0] - here[0])
                share = _SPEED_M_S * STEP_S / left_m
                here = goal if share >= 0.9 else here + (goal - here) * share
            else:
                self.charging[robot, step] = to_charge
                rest -= 1
            patience -= 1

    def _in_the_way(self, robot: int, step: int) -> int:
        """Return a person who is close ahead, or -1."""
        offset = self.things_xy[step] - self.xy[robot, step]
        cos, sin = math.cos(self.yaw_rad[robot, step]), math.sin(self.yaw_rad[robot, step])
        for n, (x, y) in enumerate(offset.tolist()):
            ahead_m, aside_m = x * cos + y * sin, y * cos - x * sin
            if (
                THINGS[n][1] == 'person'
                and self.looks_for[robot, n]
                and 1 < ahead_m < _SAFE_M
                and abs(aside_m) < 1.2
            ):
                return n
        return -1


def place_of(xy: Floats) -> Indices:
    """Return the index in `PLACES` of each point, or -1."""
    inside = (np.abs(xy[..., None, :] - _CENTRES) <= _HALF_SIDE_M).all(axis=-1)
    return np.asarray(np.where(inside.any(axis=-1), inside.argmax(axis=-1), -1))


def _spot(generator: np.random.Generator, place: int) -> Floats:
    return np.asarray(_CENTRES[place] + generator.uniform(-0.8, 0.8, 2) * _HALF_SIDE_M)


def _cameras(ego: Pose, *, rear: bool) -> tuple[MapCamera, ...]:
    return tuple(
        MapCamera(
            name=name,
            pose=Pose.from_yaw(ego.yaw_rad + yaw_rad, ego.position) @ BODY_FROM_OPTICAL,
            horizontal_fov_rad=_FOV_RAD,
        )
        for name, yaw_rad in (('front', 0.0), ('rear', math.pi))[: 1 + rear]
    )
