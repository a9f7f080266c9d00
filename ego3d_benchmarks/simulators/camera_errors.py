"""The maps that a robot with cameras alone makes of a patrol, with the errors that such maps have.

Most errors last for a whole pass, or for ever, so watching for longer does not average them away.
"""

import cmath
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ego3d_benchmarks.simulators.patrol import STEP_S, Patrol
from ego3d_benchmarks.simulators.yard import SIZES, WALL
from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject, Motion, View
from ego3d_ros.core.colours import COLOURS
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose

VOCABULARY = tuple(label for label in SIZES if label != WALL)

# Standard deviations of the logarithm of a range.
_BIAS_OF_A_PATROL, _BIAS_OF_A_PASS, _BIAS_OF_A_THING, _RANGE_NOISE = 0.04, 0.05, 0.04, 0.04
_CLAIMED_RANGE_ERROR = 0.07
_BEARING_NOISE_RAD = 0.01
_CENTRE_ERROR = 0.06
"""Of its length, on each axis: only one side of a thing shows."""
_LOCALISATION_M, _LOCALISATION_RAD, _LOCALISATION_LASTS_S = 0.2, 0.005, 30.0
_BURST_SHARE, _BURST_S = 0.12, 2.0
_PASSES_MISSED = 0.03
_WRONG_COLOURS, _WRONG_LABELS, _WRONGLY_MOVING = 0.25, 0.05, 0.03
_TAKEN_FOR = {'car': 'truck', 'truck': 'car', 'bicycle': 'motorcycle', 'motorcycle': 'bicycle'}
_BREAKS, _SWAPS, _SWAPS_WITHIN_M = 0.02, 0.02, 2.0
"""Chances for each detection."""
_TRACK_LASTS_S = 2.0
_GHOST_EVERY_S, _GHOST_STEPS = 10.0, 2.0
_WIDTH_PX, _HEIGHT_PX = 1280, 960


@dataclass(frozen=True)
class Quirks:
    """What is wrong about each thing on every patrol: its odd size, and how hard it is to find."""

    range_bias: Floats
    findability: Floats

    @classmethod
    def drawn(cls, count: int, generator: np.random.Generator) -> 'Quirks':
        """Return those of so many things."""
        return cls(generator.normal(0, _BIAS_OF_A_THING, count), generator.uniform(0.6, 1, count))


@dataclass
class _SimulatedTrack:
    id: str
    label: str
    colour: str
    first_step: int
    last_step: int = 0
    is_moving: bool = False
    detections: int = 0
    xy: complex = 0j
    weight: float = 0.0


class ErringPerception:
    """One run of perception, with an epoch and an odometry frame of its own."""

    def __init__(self, patrol: Patrol, quirks: Quirks, generator: np.random.Generator) -> None:
        """Draw the errors that last for the patrol."""
        self._patrol, self._generator = patrol, generator
        count = len(patrol.labels)
        self._bias = quirks.range_bias + generator.normal(0, _BIAS_OF_A_PASS, count)
        self._bias += generator.normal(0, _BIAS_OF_A_PATROL)
        lengths_m = np.array([SIZES[label][0] for label in patrol.labels])
        self._off_centre = lengths_m * (generator.normal(0, _CENTRE_ERROR, (count, 2)) @ [1, 1j])
        self._labels = [
            _TAKEN_FOR.get(label, label) if generator.random() < _WRONG_LABELS else label
            for label in patrol.labels
        ]
        self._colours = [
            self._any_colour() if generator.random() < _WRONG_COLOURS else colour
            for colour in patrol.colours
        ]
        self._chance = (
            quirks.findability
            * expit((1 - patrol.remoteness) / 0.1)
            * np.clip((patrol.visible - 0.1) / 0.7, 0, 1)
        )
        self._is_detected = (
            (generator.random(self._chance.shape) < self._chance)
            & patrol.is_there
            & (generator.random(count) >= _PASSES_MISSED)
            & ~self._bursts()
        )
        self._ids = (f'p{patrol.number}-{number}' for number in itertools.count(1))
        self._tracks: dict[int, _SimulatedTrack] = {}
        self._ghosts: list[tuple[_SimulatedTrack, int]] = []
        self._origin, self._turn = complex(patrol.xy[0]), cmath.rect(1, -patrol.yaw_rad[0])

    def maps(self) -> Iterator[CognitiveMap]:
        """Yield the patrol's maps, once."""
        patrol = self._patrol
        drift = self._drift() * [_LOCALISATION_M, _LOCALISATION_M, _LOCALISATION_RAD]
        for step, (dx, dy, dyaw) in enumerate(drift.tolist()):
            xy, yaw_rad = complex(patrol.xy[step]), float(patrol.yaw_rad[step])
            own = self._in_odometry(xy)
            ego = Pose.from_yaw(yaw_rad - float(patrol.yaw_rad[0]), (own.real, own.imag, 0.0))
            believed = Pose.from_yaw(yaw_rad + dyaw, (xy.real + dx, xy.imag + dy, 0.0))
            detected = np.flatnonzero(self._is_detected[step]).tolist()
            self._swap_ids(detected, step)
            yield CognitiveMap(
                stamp_ns=int(patrol.stamps_ns[step]),
                frame_id='odom',
                agent=patrol.rig.agent,
                epoch=f'patrol {patrol.number}',
                ego=ego,
                objects=(*(self._detect(n, step) for n in detected), *self._haunt(step)),
                cameras=self._cameras(ego),
                vocabulary=VOCABULARY,
                shared_frame='map',
                map_id='yard',
                shared_from_fixed=believed @ ego.inverse,
            )

    def _bursts(self) -> Bools:
        """Glare, blur or an awkward angle hides a thing for seconds at a time."""
        ends = STEP_S / _BURST_S
        starts = ends * _BURST_SHARE / (1 - _BURST_SHARE)
        draws = self._generator.random(self._chance.shape)
        bursts = np.zeros(draws.shape, dtype=bool)
        for step in range(1, len(draws)):
            bursts[step] = np.where(bursts[step - 1], draws[step] >= ends, draws[step] < starts)
        return bursts

    def _drift(self) -> Floats:
        """Return three slowly wandering errors, each with a standard deviation of 1."""
        kept = math.exp(-STEP_S / _LOCALISATION_LASTS_S)
        drift = self._generator.normal(size=(len(self._patrol.xy), 3))
        for step in range(1, len(drift)):
            drift[step] = kept * drift[step - 1] + math.sqrt(1 - kept**2) * drift[step]
        return drift

    def _swap_ids(self, detected: list[int], step: int) -> None:
        """A track slips to a like neighbour."""
        spots, labels = self._patrol.things_xy[step], self._labels
        for a, b in itertools.pairwise(n for n in detected if n in self._tracks):
            is_alike = labels[a] == labels[b] and abs(spots[a] - spots[b]) < _SWAPS_WITHIN_M
            if is_alike and self._generator.random() < _SWAPS:
                self._tracks[a].id, self._tracks[b].id = self._tracks[b].id, self._tracks[a].id

    def _detect(self, thing: int, step: int) -> MapObject:
        patrol, generator = self._patrol, self._generator
        velocity = complex(patrol.velocity[step, thing])
        track = self._tracks.get(thing)
        is_lost = track is not None and (step - track.last_step) * STEP_S > _TRACK_LASTS_S
        if track is None or is_lost or generator.random() < _BREAKS:
            track = _SimulatedTrack(
                next(self._ids), self._labels[thing], self._colours[thing], step
            )
            track.is_moving = bool(velocity) or generator.random() < _WRONGLY_MOVING
            self._tracks[thing] = track
        here = complex(patrol.xy[step])
        error = complex(
            self._bias[thing] + generator.normal(0, _RANGE_NOISE),
            generator.normal(0, _BEARING_NOISE_RAD),
        )
        offset = complex(patrol.things_xy[step, thing] + self._off_centre[thing]) - here
        # As a tracker's filter does, trust near views most and let old ones fade.
        weight = 1 / float(patrol.range_m[step, thing]) ** 2
        track.xy += velocity * (step - track.last_step) * STEP_S
        track.weight = 0.7 * track.weight + weight
        track.xy += (here + offset * cmath.exp(error) - track.xy) * weight / track.weight
        if track.is_moving and not velocity:
            velocity = 0.6 * offset / abs(offset)
        score = 0.15 + 0.3 * float(self._chance[step, thing]) + generator.normal(0, 0.05)
        return self._describe(track, step, int(patrol.camera[step, thing]), score, velocity)

    def _haunt(self, step: int) -> list[MapObject]:
        """Return the false objects. Most last for a map or two, and a few for seconds."""
        patrol, generator = self._patrol, self._generator
        self._ghosts = [
            (ghost, camera)
            for ghost, camera in self._ghosts
            if generator.random() > 1 / _GHOST_STEPS
        ]
        if generator.random() < STEP_S / _GHOST_EVERY_S:
            camera = int(generator.integers(len(patrol.rig.cameras)))
            name, (yaw_deg, fov_deg) = list(patrol.rig.cameras.items())[camera]
            aside_rad = math.radians(yaw_deg + fov_deg * generator.uniform(-0.4, 0.4))
            offset = cmath.rect(generator.uniform(5, 25), patrol.yaw_rad[step] + aside_rad)
            label = str(generator.choice(VOCABULARY))
            ghost = _SimulatedTrack(next(self._ids), label, self._any_colour(), step)
            ghost.xy = complex(patrol.xy[step]) + offset
            if name not in patrol.missing:
                self._ghosts.append((ghost, camera))
        return [
            self._describe(ghost, step, camera, generator.normal(0.22, 0.05), 0j)
            for ghost, camera in self._ghosts
        ]

    def _describe(
        self, track: _SimulatedTrack, step: int, camera: int, score: float, velocity: complex
    ) -> MapObject:
        patrol = self._patrol
        track.last_step, track.detections = step, track.detections + 1
        size = SIZES[track.label]
        spot = self._in_odometry(track.xy)
        ray = spot - self._in_odometry(complex(patrol.xy[step]))
        along = _CLAIMED_RANGE_ERROR**2 - _BEARING_NOISE_RAD**2
        around = (_BEARING_NOISE_RAD * abs(ray)) ** 2 + (0.12 * max(size[0], 0.7 * size[2])) ** 2
        xx, xy, yy = along * ray.real**2, along * ray.real * ray.imag, along * ray.imag**2
        motion: Motion = 'moving' if track.is_moving else 'still'
        velocity *= self._turn
        thing = MapObject(
            id=track.id,
            label=track.label,
            score=min(max(score, 0.05), 1.0),
            position=(spot.real, spot.imag, size[2] / 2),
            views=(self._view(track, step, camera),),
            colour=track.colour,
            covariance=(xx + around, xy, 0.0, xy, yy + around, 0.0, 0.0, 0.0, 0.01 * size[2] ** 2),
            size=size,
            motion=motion if track.detections >= 3 else 'unknown',
            first_seen_ns=int(patrol.stamps_ns[track.first_step]),
            last_seen_ns=int(patrol.stamps_ns[step]),
            cues=('size', 'ground'),
        )
        if track.detections == 1:
            return thing
        return replace(thing, velocity=(velocity.real, velocity.imag, 0.0), velocity_stddev=0.3)

    def _view(self, track: _SimulatedTrack, step: int, camera: int) -> View:
        patrol = self._patrol
        name, (yaw_deg, fov_deg) = list(patrol.rig.cameras.items())[camera]
        axis = cmath.rect(1, patrol.yaw_rad[step] + math.radians(yaw_deg))
        seen = (track.xy - complex(patrol.xy[step])) / axis
        length, width, height = SIZES[track.label]
        px_per_m = _focal_px(fov_deg) / max(seen.real, 0.5)
        u, half = _WIDTH_PX / 2 - seen.imag * px_per_m, (length + width) / 4 * px_per_m
        bottom = _HEIGHT_PX / 2 + patrol.rig.height_m * px_per_m
        top = max(bottom - height * px_per_m, 0)
        left, right = (min(max(edge, 0), _WIDTH_PX) for edge in (u - half, u + half))
        return View(name, (left, min(top, _HEIGHT_PX), right, min(bottom, _HEIGHT_PX)))

    def _cameras(self, ego: Pose) -> tuple[MapCamera, ...]:
        mast = (*ego.position[:2], self._patrol.rig.height_m)
        return tuple(
            MapCamera(
                name=name,
                state='missing' if name in self._patrol.missing else 'ok',
                pose=Pose.from_yaw(ego.yaw_rad + math.radians(yaw_deg), mast) @ BODY_FROM_OPTICAL,
                horizontal_fov_rad=math.radians(fov_deg),
                vertical_fov_rad=2 * math.atan(_HEIGHT_PX / 2 / _focal_px(fov_deg)),
                width=_WIDTH_PX,
                height=_HEIGHT_PX,
            )
            for name, (yaw_deg, fov_deg) in self._patrol.rig.cameras.items()
        )

    def _in_odometry(self, xy: complex) -> complex:
        return (xy - self._origin) * self._turn

    def _any_colour(self) -> str:
        return str(self._generator.choice(COLOURS))


def _focal_px(fov_deg: float) -> float:
    return _WIDTH_PX / 2 / math.tan(math.radians(fov_deg) / 2)
