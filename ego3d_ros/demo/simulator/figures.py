"""Low-polygon vehicles, people and cones at their real sizes. Each stands on z = 0, facing +x."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.pose import Pose
from ego3d_ros.demo.simulator.mesh import (
    Mesh,
    Paint,
    Span,
    ball,
    block,
    join,
    lathe,
    limb,
    loft,
    panel,
    rectangle,
)

PAINTS: dict[str, Paint] = {
    'black': (36, 37, 42),
    'grey': (146, 150, 156),
    'white': (246, 246, 246),
    'red': (208, 38, 36),
    'orange': (255, 112, 20),
    'yellow': (250, 206, 36),
    'green': (44, 158, 78),
    'blue': (36, 96, 212),
    'purple': (134, 66, 182),
}

_GLASS = (52, 72, 92)
_RUBBER = (26, 26, 28)
_TRIM = (52, 54, 58)
_METAL = (196, 200, 206)
_HEADLAMP = (255, 250, 220)
_TAIL_LAMP = (220, 30, 30)
_AXLE = Pose(orientation=(math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)))


def car(paint: Paint) -> Mesh:
    """Return a saloon, 4.5 x 1.8 x 1.5 m."""
    side = [
        (-2.1, 0.24), (2.1, 0.24), (2.22, 0.42), (2.22, 0.68), (2.02, 0.82), (1.05, 0.96),
        (-1.6, 0.99), (-2.14, 0.95), (-2.22, 0.78), (-2.22, 0.42),
    ]  # fmt: skip
    sill, roof = (
        rectangle((-1.65, 1.1), (-0.85, 0.85), 0.94),
        rectangle((-1, 0.3), (-0.64, 0.64), 1.46),
    )
    walls = [(sill[i - 1], sill[i], roof[i], roof[i - 1]) for i in range(4)]
    half = [
        _pane(walls[3], (0.08, 0.47), (0.12, 0.9)),
        _pane(walls[3], (0.51, 0.92), (0.12, 0.9)),
        _wheel(1.38, 0.9, 0.33),
        _wheel(-1.32, 0.9, 0.33),
        block((2.1, 2.24), (0.46, 0.84), (0.58, 0.72), _HEADLAMP),
        block((-2.24, -2.1), (0.44, 0.86), (0.68, 0.82), _TAIL_LAMP),
        block((0.72, 0.84), (0.8, 0.94), (1.0, 1.1), paint),
        *(block((x, x + 0.18), (0.87, 0.89), (0.8, 0.84), _TRIM) for x in (-0.95, -0.1)),
        block((-0.24, -0.225), (0.87, 0.885), (0.32, 0.95), _TRIM),
    ]
    return join(
        [
            _extruded(side, 0.87, paint),
            loft([sill, roof, rectangle((-0.85, 0.15), (-0.52, 0.52), 1.5)], paint),
            _pane(walls[0], (0.07, 0.93), (0.16, 0.92)),
            _pane(walls[2], (0.05, 0.95), (0.1, 0.94)),
            block((2.2, 2.24), (-0.38, 0.38), (0.54, 0.68), _RUBBER),
            block((2.05, 2.25), (-0.8, 0.8), (0.26, 0.42), _TRIM),
            block((-2.25, -2.05), (-0.8, 0.8), (0.26, 0.42), _TRIM),
            block((-2.24, -2.2), (-0.26, 0.26), (0.54, 0.66), PAINTS['white']),
            join(half).mirrored(),
        ]
    )


def truck(paint: Paint) -> Mesh:
    """Return a box truck, 7.2 x 2.4 x 3.2 m."""
    cab = [(1.55, 0.6), (3.5, 0.6), (3.5, 1.55), (3.15, 2.5), (2.9, 2.6), (1.55, 2.6)]
    screen = [(3.5, -1.1, 1.55), (3.5, 1.1, 1.55), (3.15, 1.1, 2.5), (3.15, -1.1, 2.5)]
    door = [(2.1, 1.1, 1.6), (3.35, 1.1, 1.6), (3.06, 1.1, 2.38), (2.1, 1.1, 2.38)]
    half = [
        _pane(door, (0, 1), (0, 1)),
        *(_wheel(x, 1.16, 0.5) for x in (2.5, -1.35, -2.45)),
        block((3.45, 3.54), (0.68, 1.04), (0.88, 1.12), _HEADLAMP),
        block((-3.6, -3.5), (0.7, 1.1), (0.8, 1.0), _TAIL_LAMP),
        block((3.15, 3.23), (1.1, 1.22), (1.75, 2.2), _RUBBER),
        block((-3.45, 1.25), (1.2, 1.215), (1.5, 1.72), PAINTS['white']),
        block((-0.3, 1.0), (0.6, 1.08), (0.45, 0.95), _METAL),
    ]
    return join(
        [
            _extruded(cab, 1.1, paint),
            _pane(screen, (0.06, 0.94), (0.08, 0.9)),
            block((-3.55, 1.35), (-1.2, 1.2), (1.08, 3.2), paint),
            block((-3.5, 3.3), (-0.8, 0.8), (0.55, 1.08), _TRIM),
            block((3.35, 3.6), (-1.12, 1.12), (0.42, 0.76), _METAL),
            *(
                block((3.5, 3.53), (-0.58, 0.58), (z, z + 0.12), _RUBBER)
                for z in (0.88, 1.06, 1.24)
            ),
            block((-3.57, -3.55), (-0.02, 0.02), (1.15, 3.1), _TRIM),
            join(half).mirrored(),
        ]
    )


def bus(paint: Paint) -> Mesh:
    """Return a city bus, 11 x 2.5 x 3.1 m."""
    side = [(-5.45, 0.35), (5.45, 0.35), (5.45, 2.9), (5.2, 3.1), (-5.3, 3.1), (-5.45, 2.95)]
    half = [
        *(
            block((x, x + 1.3), (1.22, 1.245), (1.45, 2.6), _GLASS)
            for x in np.arange(-5.1, 3, 1.45)
        ),
        block((3.9, 5.1), (1.22, 1.245), (0.6, 2.6), _GLASS),
        block((-5.4, 3.7), (1.22, 1.24), (1.1, 1.3), PAINTS['white']),
        *(_wheel(x, 1.26, 0.5) for x in (2.9, -3.0)),
        block((5.4, 5.49), (0.7, 1.1), (0.75, 0.98), _HEADLAMP),
        block((-5.49, -5.4), (0.85, 1.1), (0.9, 1.4), _TAIL_LAMP),
    ]
    return join(
        [
            _extruded(side, 1.22, paint),
            block((5.4, 5.48), (-1.1, 1.1), (1.25, 2.5), _GLASS),
            block((5.4, 5.48), (-0.8, 0.8), (2.58, 2.82), (240, 170, 40)),
            block((-5.48, -5.4), (-1.0, 1.0), (1.8, 2.6), _GLASS),
            block((5.3, 5.5), (-1.2, 1.2), (0.35, 0.6), _TRIM),
            join(half).mirrored(),
        ]
    )


def person(shirt: Paint, trousers: Paint, skin: Paint, walked_m: float) -> Mesh:
    """Return someone 1.72 m tall, at the point of their stride that a distance leads to."""
    hair = (54, 38, 30)
    trunk = [(0.15, 0.88), (0.185, 1.2), (0.21, 1.4), (0.1, 1.48)]
    parts = [
        lathe(trunk, shirt, sides=8).scaled((0.68, 1, 1)),
        lathe([(0.17, 0.8), (0.165, 0.92)], trousers, sides=8).scaled((0.7, 1, 1)),
        lathe([(0.05, 1.46), (0.05, 1.54)], skin, sides=6),
        ball(0.105, skin, (0.012, 0, 1.6)),
        ball(0.106, hair, (-0.018, 0, 1.62)),
    ]
    for side in (-1, 1):
        swing = side * math.sin(walked_m * math.tau / 1.5)
        knee, ankle = (
            (0.15 * swing + 0.04, 0.1 * side, 0.48),
            (0.28 * swing - 0.03, 0.1 * side, 0.07),
        )
        elbow, wrist = (-0.12 * swing, 0.26 * side, 1.13), (0.06 - 0.2 * swing, 0.27 * side, 0.89)
        x, y, _ = ankle
        parts += [
            limb((0, 0.088 * side, 0.86), knee, (0.095, 0.072), trousers),
            limb(knee, ankle, (0.072, 0.052), trousers),
            block((x - 0.07, x + 0.17), (y - 0.05, y + 0.05), (0, 0.08), _RUBBER),
            limb((0, 0.215 * side, 1.43), elbow, (0.06, 0.05), shirt),
            limb(elbow, wrist, (0.045, 0.036), skin),
            ball(0.048, skin, (wrist[0], wrist[1], 0.85), sides=5),
        ]
    return join(parts)


def traffic_cone() -> Mesh:
    """Return a cone 0.72 m tall, with two reflective bands."""
    heights = (0.04, 0.24, 0.35, 0.45, 0.55, 0.72)
    rings = [(0.16 - 0.19 * z, z) for z in heights]
    bands = [
        lathe(rings[i : i + 2], PAINTS['white' if i % 2 else 'orange'], sides=12) for i in range(5)
    ]
    return join([block((-0.2, 0.2), (-0.2, 0.2), (0, 0.04), PAINTS['orange']), *bands])


def _extruded(side: Sequence[Span], half_width: float, paint: Paint) -> Mesh:
    return loft([[(x, y, z) for x, z in side] for y in (-half_width, half_width)], paint)


def _wheel(x: float, y: float, radius: float) -> Mesh:
    """Return a left wheel whose outer face is at `y`."""
    arch = lathe([(radius * 1.17, 0.02), (radius * 1.17, 0.2)], _RUBBER, sides=14)
    tyre = lathe([(radius, 0), (radius, 0.26)], (40, 40, 42), sides=14)
    hub = lathe([(radius * 0.5, -0.015), (radius * 0.6, 0)], _METAL)
    wheel = join([arch, tyre, hub]).placed(Pose((x, y, radius)) @ _AXLE)
    return Mesh(np.maximum(wheel.quads, (-np.inf, -np.inf, 0)), wheel.paints)


def _pane(wall: ArrayLike, across: Span, up: Span) -> Mesh:
    """Return a window over part of a wall, whose corners start with its two lower ones."""
    a, b, c, d = np.asarray(wall, dtype=float)
    spots = [(across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1])]
    glass = panel([(a + u * (b - a)) * (1 - v) + (d + u * (c - d)) * v for u, v in spots], _GLASS)
    return Mesh(glass.quads + 0.015 * glass.normals[:, None], glass.paints)
