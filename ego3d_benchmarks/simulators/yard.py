"""A seeded yard: its lanes, what stands beside them, and what changes between patrols."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.colours import COLOURS

PATROLS = 6
WALL = 'wall'
"""In no vocabulary, so it hides things without being on any map."""
SIZES: dict[str, Vector] = {
    'car': (4.5, 1.8, 1.5), 'truck': (7.0, 2.4, 3.0), 'forklift': (2.8, 1.2, 2.1),
    'bicycle': (1.7, 0.5, 1.1), 'motorcycle': (2.1, 0.8, 1.2), 'traffic cone': (0.4, 0.4, 0.7),
    'pallet': (1.2, 1.0, 0.9), 'trash can': (0.6, 0.6, 1.1), 'ladder': (0.9, 0.5, 1.9),
    'person': (0.5, 0.5, 1.7), WALL: (2.0, 0.3, 3.0),
}  # fmt: skip
JUNCTIONS = {
    'A': (0.0, 0.0), 'B': (40.0, 0.0), 'C': (80.0, 0.0), 'D': (80.0, 44.0), 'E': (40.0, 44.0),
    'F': (0.0, 44.0), 'X': (145.0, 0.0), 'Y': (-65.0, 44.0),
}  # fmt: skip
"""A ring with a lane across it, and two dead ends, `X` and `Y`."""
LANES = ('AB', 'BC', 'CD', 'DE', 'EF', 'FA', 'BE', 'CX', 'FY')

_ROWS = (
    ('car', 5, 2.8), ('car', 4, 2.8), ('car', 4, 2.8), ('bicycle', 6, 1.0), ('bicycle', 5, 1.2),
    ('traffic cone', 5, 2.5), ('pallet', 4, 1.6),
)  # fmt: skip
"""The label, the number and the spacing in metres."""
_SINGLES = ('truck', 'forklift', 'car', 'motorcycle', 'trash can', 'ladder', 'pallet', 'bicycle')
_LANE_HALF_WIDTH_M = 2.0


@dataclass(frozen=True, kw_only=True)
class Stay:
    """One thing at one spot, from just before patrol `first` until just before patrol `end`."""

    label: str
    colour: str
    x: float
    y: float
    yaw_rad: float
    first: int = 0
    end: int = PATROLS

    @property
    def size(self) -> Vector:
        """Length, width and height in metres."""
        return SIZES[self.label]

    def is_there_on(self, patrol: int) -> bool:
        """Whether it stands there during a patrol."""
        return self.first <= patrol < self.end


def lay_out_yard(generator: np.random.Generator) -> list[Stay]:
    """Return every stay, walls included. About a third of the things come, go or move."""
    plot = _Plot(generator)
    stays = []
    for _ in range(2):  # A truck parks in front of something that stays.
        hidden, truck = plot.claim_screened('trash can')
        stays += [hidden, replace(truck, first=int(generator.integers(2, PATROLS)))]
    for _ in range(3):
        stays += plot.claim(WALL, 6, SIZES[WALL][0], lanes=LANES[:7], is_lengthwise=True)
    things = [each for row in _ROWS for each in plot.claim(*row, lanes=LANES[:7])]
    things += [each for label in _SINGLES * 3 for each in plot.claim(label, lanes=LANES[:7])]
    for lane in LANES[7:]:
        labels = generator.choice(_SINGLES, 6, replace=False).tolist()
        things += [each for label in labels for each in plot.claim(label, lanes=(lane,))]
    for thing in things:
        when = int(generator.integers(1, PATROLS))
        fate = generator.choice(
            ['stays', 'goes', 'comes', 'moves', 'returns'], p=[0.66, 0.13, 0.12, 0.06, 0.03]
        )
        if fate == 'stays':
            stays.append(thing)
        else:
            stays.append(
                replace(thing, first=when) if fate == 'comes' else replace(thing, end=when)
            )
        if fate == 'moves':
            (spot,) = plot.claim(thing.label, lanes=LANES)
            stays.append(replace(spot, colour=thing.colour, first=when))
        elif fate == 'returns' and when + 2 < PATROLS:
            stays.append(replace(thing, first=when + 2))
    return stays


class _Plot:
    """Hands out spots beside the lanes, clear of them and of one another."""

    def __init__(self, generator: np.random.Generator) -> None:
        self._generator = generator
        self._taken: list[Stay] = []

    def claim(
        self,
        label: str,
        count: int = 1,
        spacing_m: float = 0.0,
        *,
        lanes: tuple[str, ...],
        is_lengthwise: bool = False,
    ) -> list[Stay]:
        """Return a row along one of the lanes."""
        while True:
            origin, along, outward = self._station(lanes)
            furthest_m = 12.0 if count == 1 or label == WALL else 4.0
            aside_m = 2.5 + SIZES[label][0] / 2 + self._generator.uniform(0, furthest_m)
            first = origin + outward * aside_m
            facing = along if is_lengthwise else outward
            if count == 1:
                facing = complex(*self._generator.normal(size=2))
            row = [self._stay(label, first + along * spacing_m * n, facing) for n in range(count)]
            if self._take(row):
                return row

    def claim_screened(self, label: str) -> list[Stay]:
        """Return a thing, and a truck between it and the lane."""
        while True:
            origin, along, outward = self._station(LANES[:7])
            pair = [
                self._stay(label, origin + outward * 8.5, along),
                self._stay('truck', origin + outward * 6.0, along),
            ]
            if self._take(pair):
                return pair

    def _station(self, lanes: tuple[str, ...]) -> tuple[complex, complex, complex]:
        lane = str(self._generator.choice(lanes))
        start, end = (complex(*JUNCTIONS[name]) for name in lane)
        along = (end - start) / abs(end - start)
        share = self._generator.uniform(0.5 if lane in LANES[7:] else 0.0, 1.0)
        return start + (end - start) * share, along, along * self._generator.choice([1j, -1j])

    def _stay(self, label: str, spot: complex, facing: complex) -> Stay:
        usual = ('white', 'grey', 'black') * 3  # As in any car park, most are alike.
        colour = str(self._generator.choice([*usual, *COLOURS]))
        return Stay(
            label=label,
            colour='orange' if label == 'traffic cone' else colour,
            x=float(spot.real),
            y=float(spot.imag),
            yaw_rad=math.atan2(facing.imag, facing.real),
        )

    def _take(self, group: list[Stay]) -> bool:
        is_free = all(
            _to_nearest_lane_m(new) > _LANE_HALF_WIDTH_M + new.size[0] / 2
            and all(
                math.hypot(new.x - old.x, new.y - old.y) > (new.size[0] + old.size[0]) / 2 + 0.3
                for old in self._taken
            )
            for new in group
        )
        if is_free:
            self._taken += group
        return is_free


def _to_nearest_lane_m(stay: Stay) -> float:
    """Every lane is parallel to an axis."""
    ends = np.sort([[JUNCTIONS[name] for name in lane] for lane in LANES], axis=1)
    spot = np.array([stay.x, stay.y])
    return float(np.hypot(*(spot - spot.clip(ends[:, 0], ends[:, 1])).T).min())
