"""Flat-coloured meshes of quadrilaterals, and the convex solids that they are built from."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.arrays import Floats, Vector
from ego3d_ros.core.pose import Pose

Paint = tuple[int, int, int]
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Mesh:
    """N x 4 x 3 corners, anticlockwise seen from outside, and the N x 3 RGB of each face."""

    quads: Floats
    paints: Floats

    @property
    def normals(self) -> Floats:
        """The unit normal of each face."""
        across = np.cross(self.quads[:, 2] - self.quads[:, 0], self.quads[:, 3] - self.quads[:, 1])
        return np.asarray(across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-12))

    def placed(self, pose: Pose) -> Mesh:
        """Return it moved."""
        return Mesh(pose.apply(self.quads), self.paints)

    def scaled(self, factors: Vector) -> Mesh:
        """Return it stretched along each axis."""
        return Mesh(self.quads * factors, self.paints)

    def mirrored(self) -> Mesh:
        """Return it together with its reflection from left to right."""
        return join([self, Mesh(self.quads[:, ::-1] * (1, -1, 1), self.paints)])


def join(meshes: Iterable[Mesh]) -> Mesh:
    """Return several meshes as one."""
    parts = [Mesh(np.empty((0, 4, 3)), np.empty((0, 3))), *meshes]
    return Mesh(np.concatenate([p.quads for p in parts]), np.concatenate([p.paints for p in parts]))


def panel(corners: ArrayLike, paint: Paint) -> Mesh:
    """Return one face that shows from both sides."""
    quad = np.asarray(corners, dtype=float)
    return _painted([quad, quad[::-1]], paint)


def loft(rings: ArrayLike, paint: Paint) -> Mesh:
    """Return the convex solid through a stack of rings that have the same number of corners."""
    stack = np.asarray(rings, dtype=float)
    count = stack.shape[1]
    sides = [
        [low[i - 1], low[i], high[i], high[i - 1]]
        for low, high in pairwise(stack)
        for i in range(count)
    ]
    ends = [
        end[[0, i, i + 1, min(i + 2, count - 1)]]
        for end in (stack[0], stack[-1])
        for i in range(1, count - 1, 2)
    ]
    mesh = _painted(np.concatenate([sides, ends]), paint)
    inward = ((mesh.quads.mean(axis=1) - stack.mean(axis=(0, 1))) * mesh.normals).sum(axis=1) < 0
    mesh.quads[inward] = mesh.quads[inward, ::-1]
    return mesh


def rectangle(x: Span, y: Span, z: float = 0.0) -> Floats:
    """Return four level corners."""
    return np.array([(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)], float)


def block(x: Span, y: Span, z: Span, paint: Paint) -> Mesh:
    """Return a cuboid along the axes."""
    return loft([rectangle(x, y, z[0]), rectangle(x, y, z[1])], paint)


def lathe(profile: Sequence[Span], paint: Paint, at: Vector = (0, 0, 0), sides: int = 10) -> Mesh:
    """Return the upright solid that has each radius at each height."""
    circle = _circle(sides)
    return loft([circle * radius + (at[0], at[1], at[2] + z) for radius, z in profile], paint)


def ball(radius: float, paint: Paint, at: Vector, sides: int = 8) -> Mesh:
    """Return a faceted sphere."""
    latitudes = np.linspace(-1.25, 1.25, 5)
    return lathe(
        [(radius * math.cos(a), radius * math.sin(a)) for a in latitudes], paint, at, sides
    )


def limb(start: ArrayLike, end: ArrayLike, radii: Span, paint: Paint) -> Mesh:
    """Return a tapering rod between two points, one well above the other."""
    ring = _circle(6)
    return loft([ring * radii[0] + np.asarray(start), ring * radii[1] + np.asarray(end)], paint)


def _circle(sides: int) -> Floats:
    angles = (np.arange(sides) + 0.5) * math.tau / sides
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])


def _painted(quads: ArrayLike, paint: Paint) -> Mesh:
    corners = np.array(quads, dtype=float)
    return Mesh(corners, np.tile(np.array(paint, dtype=float), (len(corners), 1)))
