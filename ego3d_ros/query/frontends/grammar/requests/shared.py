"""Pieces that several kinds of request use."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query.nouns import ANYTHING
from ego3d_ros.query.subjects import EGO, IT, Measure, Thing

Order = tuple[Measure, bool]
WHAT_IS = '[what (<be> | would be | will be)] [the | my | our | your] [current | approximate]'
WILL = '(will | would | does | do | is going to)'


def like(thing: Thing, first: Thing) -> Thing:
    """Give "the red one" the noun of what came before it."""
    is_elliptic = thing.noun == ANYTHING and 'one' in thing.said.split() and first not in (EGO, IT)
    return replace(thing, noun=first.noun) if is_elliptic else thing


def ends_of(first: Thing, second: Thing = EGO) -> dict[str, Any]:
    """Name the ends of a line so that the robot, if it is one of them, is the origin."""
    second = like(second, first)
    if first == second != EGO:  # "The car and the other car".
        first, second = (replace(first, number=2, member=member) for member in (0, 1))
    target, origin = (second, first) if first == EGO else (first, second)
    return {'target': target, 'origin': origin}
