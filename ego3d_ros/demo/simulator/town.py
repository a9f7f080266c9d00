"""The generated street's world: a main street along x, crossed by a side street at x = 24 m."""

import math
import random
from collections.abc import Iterator
from functools import partial

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.pose import Pose
from ego3d_ros.demo.simulator import figures
from ego3d_ros.demo.simulator.figures import PAINTS
from ego3d_ros.demo.simulator.mesh import (
    Mesh,
    Paint,
    Span,
    ball,
    block,
    join,
    lathe,
    panel,
    rectangle,
)
from ego3d_ros.demo.simulator.raster import shadow_of
from ego3d_ros.demo.simulator.stage import Actor, Path, Stage

CHANGE_S = 2 * 3600.0
"""When the truck leaves the loading bay, and a green car parks at the road works."""

_FAR = (-2000.0, 2000.0)
_ASPHALT = (104, 107, 114)
_PAVING = (198, 194, 186)
_KERB = (226, 223, 216)
_GRASS = (126, 172, 94)
_MARKING = (238, 238, 232)
_WALLS = (
    (238, 220, 188), (214, 160, 132), (226, 226, 220), (188, 204, 214), (232, 198, 150),
    (196, 140, 120), (206, 214, 192),
)  # fmt: skip
_SKINS = ((238, 190, 158), (198, 142, 104), (134, 90, 62))
_TROUSERS = ((44, 58, 96), (48, 48, 54), (92, 80, 66))

_PLOTS: tuple[tuple[Span, Span], ...] = (
    *(((x, x + 14), (10.5, 22)) for x in (-70, -56, -42, -28)),
    ((-14, 0), (10.5, 18)),
    ((0, 5.5), (17.2, 18)),
    ((5.5, 13.5), (10.5, 18)),
    *(((x, x + 14), (10.5, 24)) for x in (34.5, 48.5, 62.5, 76.5)),
    *(((34.5, 46), (y, y + 15)) for y in (24, 39, 54)),
    *(((1, 13.5), (y, y + 15)) for y in (34, 49)),
    *(((x, x + 14), (-22, -10.5)) for x in (-66, -52, -38, -24)),
    *(((x, x + 14), (-24, -10.5)) for x in (36, 50, 64, 78)),
    *(((36, 48), (y, y + 15)) for y in (-39, -54)),
    *(((x, x + 14), (-52, -40)) for x in (-29, -15, -1)),
)
_TREES = (
    (-6, -14), (1, -21), (8, -27), (-8, -28), (13, -33), (-18, 9), (-32, -9), (-44, 9),
    (44, 9), (56, -9), (68, 9), (15.5, 36), (32.5, 30), (32.5, -30), (-8, 28),
)  # fmt: skip


def build_town(seed: int) -> Stage:
    """Build it. The seed varies buildings, trees, clothes and exactly where things stand."""
    rng = random.Random(seed)
    buildings = [_building(x, y, rng) for x, y in _PLOTS]
    crowns = [_crown(x, y, rng) for x, y in _TREES]
    trunks = [lathe([(0.2, 0), (0.14, 3.2)], (112, 84, 60), (x, y, 0), 6) for x, y in _TREES]
    hills = [
        lathe([(130, 0), (80, height * 0.7), (25, height)], (104, 150, 104), (x, y, 0), 7)
        for turn in np.arange(0, 6.2, 0.45)
        for x, y, height in [(420 * np.cos(turn), 420 * np.sin(turn), rng.uniform(18, 42))]
    ]
    return Stage(
        scenery=join([*buildings, *crowns, *trunks, *hills]),
        ground=list(_ground()),
        shadows=[shadow_of(mesh) for mesh in buildings + crowns],
        actors=list(_actors(rng)),
    )


def _actors(rng: random.Random) -> Iterator[Actor]:
    def parked(x: float, y: float, yaw_deg: float) -> Path:
        spot = (x + rng.uniform(-0.3, 0.3), y + rng.uniform(-0.15, 0.15))
        return Path(spot, yaw_deg + rng.uniform(-2, 2))

    vehicles = (
        ('truck', figures.truck, 'red', parked(28.4, -11.5, 90)),
        ('bus', figures.bus, 'green', parked(6.5, 24.5, 25)),
        ('car', figures.car, 'white', parked(8, 5.1, 180)),
        ('car', figures.car, 'black', parked(-8, -5.1, 0)),
        ('car', figures.car, 'yellow', parked(2.6, 13.6, -90)),
        ('car', figures.car, 'grey', parked(28.7, 15, 90)),
        ('car', figures.car, 'blue', Path((27, 1.75), 180, speed_m_s=4, length_m=200)),
    )
    for label, shape, colour, path in vehicles:
        mesh = shape(PAINTS[colour])
        stay_s = -math.inf, CHANGE_S if label == 'truck' or path.speed_m_s else math.inf
        yield Actor(
            id=f'{colour}-{label}', label=label, colour=colour, shape=mesh, path=path, stay_s=stay_s
        )
    walks = (
        ('red', Path((15.5, -8), 90, 1.3, 19.5, returns=True, head_start_m=11.5)),
        ('purple', Path((-10, -7.8), 0, 1.2, 24, returns=True, head_start_m=12)),
        ('yellow', Path((-13, 7.8), 0, 1.3, 19.5, returns=True, head_start_m=28)),
    )
    for colour, path in walks:
        walker = partial(figures.person, PAINTS[colour], rng.choice(_TROUSERS), rng.choice(_SKINS))
        yield Actor(id=f'{colour}-person', label='person', colour=colour, shape=walker, path=path)
    cone = figures.traffic_cone()
    for number, (x, y) in enumerate(((6.5, -5.4), (9, -4.2), (12.5, -4.2)), start=1):
        path = parked(x, y, 0)
        yield Actor(
            id=f'cone-{number}', label='traffic cone', colour='orange', shape=cone, path=path
        )
    yield Actor(
        id='green-car',
        label='car',
        colour='green',
        shape=figures.car(PAINTS['green']),
        path=parked(3.6, -5.1, 0),
        stay_s=(CHANGE_S, math.inf),
    )


def _ground() -> Iterator[tuple[Floats, Paint]]:
    yield rectangle(_FAR, _FAR), _GRASS
    for margin, paint in ((4.5, _PAVING), (0.25, _KERB), (0, _ASPHALT)):
        yield rectangle(_FAR, (-6.2 - margin, 6.2 + margin)), paint
        yield rectangle((18 - margin, 30 + margin), _FAR), paint
    yield rectangle((-4, 18), (19, 31)), _ASPHALT
    yield rectangle((0, 5.5), (10.5, 18)), _ASPHALT
    yield rectangle((30.25, 36), (-24, -10)), _PAVING
    for at in range(-120, 120, 6):
        if not 8 < at < 34:
            yield rectangle((at, at + 3), (-0.08, 0.08)), _MARKING
        if not -12 < at < 8:
            yield rectangle((23.92, 24.08), (at, at + 3)), _MARKING
    for stripe in range(-5, 6):
        for x in (14.0, 31.0):
            yield rectangle((x, x + 3), (stripe * 1.1 - 0.28, stripe * 1.1 + 0.28)), _MARKING


def _building(x: Span, y: Span, rng: random.Random) -> Mesh:
    floors, wall = rng.randint(2, 4), rng.choice(_WALLS)
    top = 3.1 * floors + 0.6
    half_x, half_y = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    parts = [
        block((-half_x, half_x), (-half_y, half_y), (0, top), wall),
        block(
            (-half_x - 0.2, half_x + 0.2), (-half_y - 0.2, half_y + 0.2), (top, top + 0.4), _KERB
        ),
    ]
    for quarter in range(4):
        out, half = (half_y, half_x) if quarter % 2 else (half_x, half_y)
        parts.append(_facade(out, half, floors).placed(Pose.from_yaw(quarter * np.pi / 2)))
    return join(parts).placed(Pose((x[0] + half_x, y[0] + half_y, 0.0)))


def _facade(out: float, half_width: float, floors: int) -> Mesh:
    """Return the windows, and a door, of the wall that faces +x at `out`."""

    def upright(proud: float, y: float, half: float, z: Span, paint: Paint) -> Mesh:
        corners = [(y - half, z[0]), (y + half, z[0]), (y + half, z[1]), (y - half, z[1])]
        return panel([(out + proud, *corner) for corner in corners], paint)

    columns = int(2 * half_width / 2.7)
    parts = []
    for column in range(columns):
        y = (column + 0.5 - columns / 2) * 2.7
        for floor in range(floors):
            door = floor == 0 and column == columns // 2
            low, high = (0.0, 2.4) if door else (3.1 * floor + 1.1, 3.1 * floor + 2.7)
            parts += [
                upright(0.04, y, 0.7, (max(low - 0.1, 0), high + 0.1), (248, 246, 240)),
                upright(0.09, y, 0.6, (low, high), (118, 84, 62) if door else (104, 140, 172)),
            ]
    return join(parts)


def _crown(x: float, y: float, rng: random.Random) -> Mesh:
    green = (rng.randint(70, 100), rng.randint(140, 165), rng.randint(62, 82))
    return join(
        ball(radius, green, (x + rng.uniform(-0.8, 0.8), y + rng.uniform(-0.8, 0.8), z), 7)
        for radius, z in ((1.6, 4.2), (1.3, 3.9), (1.2, 5.2))
    )
