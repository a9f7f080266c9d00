"""Pieces of the sentences in answers."""

import math
from collections.abc import Sequence

from ego3d_ros.query.directions import side_at, towards
from ego3d_ros.query.sources.map.surroundings import Body
from ego3d_ros.query.units import spoken

_MOST_LISTED = 5


def listed(items: Sequence[str], conjunction: str) -> str:
    """Return `a, b and c`, cutting a long list short."""
    if len(items) > _MOST_LISTED + 1:
        items = [*items[:_MOST_LISTED], f'{len(items) - _MOST_LISTED} more']
    return f'{", ".join(items[:-1])} {conjunction} {items[-1]}' if len(items) > 1 else items[0]


def placed(body: Body) -> str:
    """Return `the white car 12.0 m ahead`."""
    if not body.objects:
        return body.name
    x, y, z = body.position.tolist()
    return f'{body.name} {spoken(math.hypot(x, y, z), "m")} {towards(side_at(math.atan2(y, x)))}'


def sentence(text: str) -> str:
    """Start with a capital letter."""
    return text[:1].upper() + text[1:]
