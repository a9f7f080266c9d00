"""Pieces that several kinds of request use."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query.frontends.grammar.phrases import IT, ONE
from ego3d_ros.query.subjects import EGO, Measure, Selector, Subject

Order = tuple[Measure, bool]
WHAT_IS = '[what (<be> | would be | will be)] [the | an | my | our | your] [current]'
WILL = '(will | would | does | do | is going to)'


def like(thing: Any, first: Any) -> Any:
    """Give "the red one" the noun of what came before it."""
    is_elliptic = getattr(thing, 'noun', '') == ONE and isinstance(first, Selector)
    return replace(thing, noun=first.noun) if is_elliptic and first not in (EGO, IT) else thing


def ends_of(first: Subject, second: Subject = EGO) -> dict[str, Any]:
    """Name the ends of a line so that the robot, if it is one of them, is the origin."""
    second = like(second, first)
    if first == second != EGO and isinstance(first, Selector):  # "The car and the other car".
        first, second = (replace(first, number=2, member=member) for member in (0, 1))
    subject, origin = (second, first) if first == EGO else (first, second)
    return {'subject': subject, 'origin': origin}
