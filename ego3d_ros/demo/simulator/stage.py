"""Actors that follow paths through fixed scenery, and how much of each a camera sees."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Floats, Rgb, Vector, as_vector
from ego3d_ros.core.pose import Pose
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.demo.simulator.mesh import Mesh, Paint, Span, join
from ego3d_ros.demo.simulator.raster import Lens, rasterise, render, shadow_of

_MOSTLY_HIDDEN = 0.4
_VISIBILITY_SCALE = 0.5


@dataclass(frozen=True)
class Path:
    """A straight line at a steady speed, which stops at its end or walks it to and fro."""

    start: Span
    yaw_deg: float
    speed_m_s: float = 0.0
    length_m: float = 0.0
    returns: bool = False
    head_start_m: float = 0.0

    def travelled_m(self, time_s: float) -> float:
        """Return the distance covered so far."""
        distance_m = self.head_start_m + self.speed_m_s * time_s
        return distance_m if self.returns else min(distance_m, self.length_m)

    def pose(self, time_s: float) -> Pose:
        """Return the place on the ground, facing the way of travel."""
        along_m, yaw = self.travelled_m(time_s), math.radians(self.yaw_deg)
        along_m = along_m % (2 * self.length_m) if self.returns else along_m
        back = along_m > self.length_m
        along_m = 2 * self.length_m - along_m if back else along_m
        x, y = self.start[0] + along_m * math.cos(yaw), self.start[1] + along_m * math.sin(yaw)
        return Pose.from_yaw(yaw + math.pi * back, (x, y, 0.0))

    def velocity(self, time_s: float) -> Vector:
        """Return the velocity in the world."""
        moving = self.returns or self.travelled_m(time_s) < self.length_m
        return as_vector(self.pose(time_s).rotation[:, 0] * self.speed_m_s * moving)


@dataclass(frozen=True, kw_only=True, eq=False)
class Actor:
    """An annotated thing.

    Attributes:
        shape: Its mesh, or what makes one from the distance that it has travelled.
        stay_s: When it comes on stage, and when it leaves.
    """

    id: str
    label: str
    colour: str
    shape: Mesh | Callable[[float], Mesh]
    path: Path
    stay_s: Span = (-math.inf, math.inf)

    def mesh(self, time_s: float) -> Mesh:
        """Return its shape in its own frame."""
        shape = self.shape
        return shape if isinstance(shape, Mesh) else shape(self.path.travelled_m(time_s))


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage:
    """A world. `ground` and `shadows` are flat polygons, as `render` takes them."""

    scenery: Mesh
    ground: Sequence[tuple[Floats, Paint]]
    shadows: Sequence[Floats] = ()
    actors: Sequence[Actor]


class Snapshot:
    """A stage at one time. Nothing is built or drawn until it is asked for."""

    def __init__(self, stage: Stage, time_s: float) -> None:
        self._stage = stage
        self._time_s = time_s
        self._actors = [each for each in stage.actors if each.stay_s[0] <= time_s < each.stay_s[1]]

    def image(self, lens: Lens) -> Rgb:
        """Return what a camera sees."""
        standing = (figure for figure in self._figures if figure.quads[..., 2].min() < 0.01)
        shadows = [*self._stage.shadows, *map(shadow_of, standing)]
        return render(self._mesh, lens, self._stage.ground, shadows)

    def depth(self, lens: Lens) -> Floats:
        """Return exact metres along the optical axis, to a mesh or the ground; else infinity."""
        c, pose = lens.camera, lens.world_from_camera
        xs, ys = np.meshgrid(np.arange(c.width) + 0.5 - c.cx, np.arange(c.height) + 0.5 - c.cy)
        rises = pose.rotation[2, 0] * xs / c.fx + pose.rotation[2, 1] * ys / c.fy
        to_ground = -(rises + pose.rotation[2, 2]) / pose.position[2]
        with np.errstate(divide='ignore'):
            return np.asarray(1 / np.maximum(rasterise(self._mesh, lens)[1], to_ground))

    def visible_shares(self, lenses: Sequence[Lens]) -> Floats:
        """Return, of the pixels that each actor would cover, the share that nothing hides."""
        count = len(self._figures)
        sizes = [
            *(len(figure.quads) for figure in self._figures),
            len(self._stage.scenery.quads) + 1,
        ]
        owners = np.repeat(np.arange(count + 1), sizes)
        seen, whole = np.zeros(count), np.zeros(count)
        for lens in (each.scaled(_VISIBILITY_SCALE) for each in lenses):
            faces, _ = rasterise(self._mesh, lens)
            seen += np.bincount(owners[faces].ravel(), minlength=count + 1)[:count]
            whole += [np.count_nonzero(lens.mask(figure.quads)) for figure in self._figures]
        return np.asarray(seen / np.maximum(whole, 1))

    def truth(self, visible_shares: Floats) -> tuple[TrueObject, ...]:
        """Return the tightest box around each actor."""
        found = []
        for actor, share in zip(self._actors, visible_shares, strict=True):
            points = actor.mesh(self._time_s).quads.reshape(-1, 3)
            low, high = points.min(axis=0), points.max(axis=0)
            found.append(
                TrueObject(
                    id=actor.id,
                    label=actor.label,
                    pose=actor.path.pose(self._time_s) @ Pose(as_vector((low + high) / 2)),
                    size=as_vector(high - low),
                    colour=actor.colour,
                    velocity=actor.path.velocity(self._time_s),
                    mostly_hidden=bool(share < _MOSTLY_HIDDEN),
                )
            )
        return tuple(found)

    @cached_property
    def _figures(self) -> list[Mesh]:
        return [a.mesh(self._time_s).placed(a.path.pose(self._time_s)) for a in self._actors]

    @cached_property
    def _mesh(self) -> Mesh:
        return join([*self._figures, self._stage.scenery])
