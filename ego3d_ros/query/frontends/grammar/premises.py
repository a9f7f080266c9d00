"""Applies what a question supposes to its query."""

import math
from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.directions import COMPASS, Way, bearing_rad, side_at
from ego3d_ros.query.frontends.grammar.clauses import Parts
from ego3d_ros.query.frontends.grammar.things import HIM, IT, having
from ego3d_ros.query.subjects import EGO, InSector, Selector, Towards, rewritten, subjects_in


def supposing(query: ir.Query, *premises: Parts) -> ir.Query | None:
    """Return the query under the premises, or `None` if it has no use for one of them."""
    if not premises:
        return None if isinstance(query, ir.GetsCloser) and not query.moves else query
    given = _merged(premises)
    if given is None:
        return None
    topic, is_imagined = given.pop('topic', None), given.pop('imagined', False)
    facing = given.get('facing')
    if 'origin' not in given and 'ahead' not in given and facing in COMPASS:
        given['turn' if is_imagined else 'ahead'] = given.pop('facing')
    if given.keys() & {'origin', 'facing', 'looking_at'}:
        query = _seen_from(query, given)
    if 'facing' in given and 'origin' not in given and facing not in COMPASS:
        given['turn'] = bearing_rad(given.pop('facing'))
    if not given.keys() & {'facing', 'looking_at'} and given.pop('viewpoint', False):
        given.update({'facing': 'own'} if isinstance(query, ir.Direction) else {})
    given.pop('viewpoint', None)
    if 'facing' in given and 'origin' not in given and not isinstance(query, ir.Direction):
        given['turn'] = given.pop('facing')
    if 'turn' in given:
        query = _facing_it(query)
    if given.pop('gap', False) and 'gap' in vars(query):
        given['gap'] = True
    if not given.keys() <= vars(query).keys():
        return None
    if 'origin' in given and getattr(query, 'origin', EGO) not in (EGO, IT, given['origin']):
        return None
    return _without_pronouns(replace(query, **given), topic)


def _facing_it(query: ir.Query) -> ir.Query:
    """Whoever has to turn to see a thing sees what is then in front."""
    subject = getattr(query, 'subject', None)
    is_set = isinstance(query, ir.Exists | ir.Count | ir.Listing)
    if is_set and isinstance(subject, Selector) and not subject.relations:
        ahead = replace(subject, relations=(InSector(0.0, math.pi / 2),), view='')
        return replace(query, subject=ahead)  # type: ignore[call-arg]
    return query


def _merged(premises: tuple[Parts, ...]) -> Parts | None:
    given: Parts = {}
    for premise in premises:
        for key, value in premise.items():
            if key == 'moves':
                given[key] = given.get(key, ()) + value
            elif given.get(key, IT) == IT:
                given[key] = value
            elif value != IT and not _same(given[key], value):
                return None
    return given


def _same(first: object, again: object) -> bool:
    """Whether a second mention repeats the first, perhaps by its noun alone."""
    return first == again or (isinstance(first, Selector) and again == Selector(noun=first.noun))


def _seen_from(query: ir.Query, given: Parts) -> ir.Query:
    """With a point of view, "where is" and "is it on the left" ask for a direction."""
    origins = (None, given.get('origin'), given.get('looking_at'))
    if isinstance(query, ir.Where):
        return ir.Direction(subject=query.subject, moves=query.moves)
    if isinstance(query, ir.Direction) and query.origin in origins:
        return replace(query, origin=EGO)
    if isinstance(query, ir.Check):
        ways = tuple(
            side.way
            for fit in query.fits
            for side in fit.relations
            if isinstance(side, Towards) and fit == having(side) and side.origin in origins
        )
        if len(ways) == len(query.fits):
            return ir.Direction(subject=query.subject, among=ways)
    return query


def _without_pronouns(query: ir.Query, topic: Selector | None) -> ir.Query | None:
    moves: tuple[ir.Move, ...] = getattr(query, 'moves', ())
    named = [thing for move in moves for thing in (move.mover, move.goal) if thing]
    named = [thing for thing in (topic, *named) if thing and thing not in (EGO, IT, HIM)]
    meant = named[0] if named else EGO if moves else None
    if isinstance(query, ir.GetsCloser):
        if not moves:
            return None
        if query.origin in (IT, HIM) and moves[0].mover != IT:
            query = replace(query, origin=moves[0].mover)
            meant = next((thing for thing in named if thing != moves[0].mover), None)

    def filled(part: Any) -> Any:
        if part in (IT, HIM):
            return meant or part
        return next((each for each in named if _same(each, part)), part)

    whole = rewritten(query, filled)
    return None if topic and topic not in subjects_in(whole) else whole


def viewpoint(origin: Selector) -> Parts:
    """Return the premise of seeing things as another does."""
    return {} if origin == EGO else {'origin': origin, 'viewpoint': True}


def turned(side: Way, angle_rad: float) -> Parts:
    """Return the premise of a turn on the spot."""
    turn_rad = math.copysign(angle_rad, bearing_rad(side))
    is_a_side = abs(math.remainder(turn_rad, math.pi / 4)) < 1e-3
    return {'facing': side_at(turn_rad)} if is_a_side else {'turn': turn_rad}


def moves_of(mover: Selector, *steps: ir.Move) -> tuple[ir.Move, ...]:
    """Return some steps as one thing's."""
    return tuple(replace(step, mover=mover) for step in steps)
