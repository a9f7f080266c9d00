"""The names of directions, and their bearings: anticlockwise from straight ahead."""

import math
import re
from typing import Literal, get_args

Side = Literal[
    'front', 'front left', 'left', 'back left', 'back', 'back right', 'right', 'front right'
]
Compass = Literal[
    'north', 'northwest', 'west', 'southwest', 'south', 'southeast', 'east', 'northeast'
]
Way = Side | Compass

SIDES: tuple[Side, ...] = get_args(Side)
COMPASS: tuple[Compass, ...] = get_args(Compass)

SIDE_WORDS = {
    'front': 'front', 'forward': 'front', 'forwards': 'front', 'ahead': 'front',
    'frontal': 'front', 'back': 'back', 'rear': 'back', 'behind': 'back', 'backward': 'back',
    'backwards': 'back', 'left': 'left', 'right': 'right',
}  # fmt: skip


def wrapped(angle_rad: float) -> float:
    """Return the same angle between -pi and pi."""
    return math.remainder(angle_rad, math.tau)


def bearing_rad(way: str, ahead: Compass = 'north') -> float:
    """Return the bearing of a side, or of a compass point for a robot that faces `ahead`."""
    if way in COMPASS:
        return wrapped((COMPASS.index(way) - COMPASS.index(ahead)) * math.pi / 4)
    return wrapped(SIDES.index(way) * math.pi / 4)


def side_at(bearing: float) -> Side:
    """Return the nearest of the eight sides."""
    return SIDES[round(bearing / (math.pi / 4)) % 8]


def is_diagonal(way: str) -> bool:
    """Whether it lies between two of the four main sides, or compass points."""
    return way in (*SIDES[1::2], *COMPASS[1::2])


def reach_rad(way: str) -> float:
    """Return how far to each side of it a bearing still counts as that way."""
    return math.pi / 4 if is_diagonal(way) else math.pi / 2


def opposite(way: str) -> Way:
    """Return the side, or the compass point, that is half a turn away."""
    ring: tuple[Way, ...] = COMPASS if way in COMPASS else SIDES
    return ring[[*map(str, ring)].index(way) - 4]


def way_named(text: str) -> Way | None:
    """Return the direction in an option or a camera's name, such as `CAM_REAR_LEFT`."""
    words = re.findall('[a-z]+', re.sub('(?<=[a-z])(?=[A-Z])', ' ', text).lower())
    sides = {SIDE_WORDS[word] for word in words if word in SIDE_WORDS}
    points = ''.join(word for word in words if word in COMPASS)
    ways: tuple[Way, ...] = (*SIDES, *COMPASS)
    return next((way for way in ways if set(way.split()) == sides or way == points), None)


def towards(way: str) -> str:
    """Return a direction as part of a sentence."""
    return {'front': 'ahead', 'back': 'behind'}.get(way, f'to the {way}')
