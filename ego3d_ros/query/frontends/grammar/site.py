"""What the rules in `site.grammar` make of questions about the site and its changes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ego3d_ros.core.nouns import ANYTHING, wanders
from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.clauses import Parts, dated, merged, subject_of
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.subjects import Selector, is_from_robot, is_robots

LEFT = ('appeared', 'moved', 'found')
"""Whatever was put down somewhere, whether or not anyone had seen the spot empty."""
_SEEING = frozenset((
    'see', 'sees', 'saw', 'seen', 'spotted', 'detected', 'noticed', 'observed', 'sighted', 'found',
    'visible', 'view', 'sight', 'passed', 'encountered',
))  # fmt: skip


def changes(
    thing: Selector | None, kinds: Any, scopes: Sequence[Parts], said: str, *, whether: bool = False
) -> ir.Query | None:
    """Return the query of what has changed. That a named thing moved is left to other rules."""
    thing, scope = thing or Selector(plural=True), merged(*scopes or ())
    if scope is None or wanders(thing.noun) or is_robots(thing) or is_from_robot(thing):
        return None
    if kinds == ('moved',) and thing.bare.noun != ANYTHING and 'is' not in said.split():
        return None
    subject = dated(replace(thing, place=scope.get('place', thing.place), site=False), scope)
    lately = bool(scope.get('lately'))
    standing = bool(kinds) and not {'is', 'are'}.isdisjoint(said.split()) and 'span' not in scope
    return subject and ir.Changes(
        subject=subject, kinds=kinds, lately=lately, standing=standing, whether=whether
    )


def watched(thing: Selector, kinds: Any, scopes: Sequence[Parts]) -> ir.Query | None:
    """Return a change as a condition. A thing that appears, with no more said, comes into view."""
    is_placed = bool(thing.place or any(scopes))
    if kinds == ('appeared',) and not (is_placed or thing.site):
        return None
    kinds = ('appeared', 'found') if kinds == ('appeared',) and is_placed else kinds
    return changes(thing, kinds, scopes, 'is', whether=True)


def came_or_went(thing: Selector, edge: Any, scopes: Sequence[Parts] | None = None) -> Any:
    """Return the arrival or the departure of a thing."""
    event = {'event': 'presence', 'edge': edge, 'object': thing}
    return None if is_robots(thing) else subject_of(event, *scopes or ())


def site_wide(query: ir.Query, said: str, known: Lexicon) -> ir.Query:
    """What "we have", or is "anywhere", need not be in view."""
    if not isinstance(query, ir.Exists | ir.Count | ir.Listing):
        return query
    thing = query.subject
    if (
        not isinstance(thing, Selector)
        or thing.bare.noun not in known.labels
        or wanders(thing.noun)
    ):
        return query
    is_wide = re.search(r'\banywhere\b|\bwe (have|got)\b', said) and _SEEING.isdisjoint(
        said.split()
    )
    is_plain = not (thing.time or thing.relations or thing.view or thing.motion or thing.rank)
    return replace(query, subject=replace(thing, site=True)) if is_wide and is_plain else query


def as_it_stood(query: ir.Query, said: str) -> ir.Query:
    """What "was there" at some time counts whether or not a robot was watching just then."""
    if not isinstance(query, ir.Exists | ir.Count | ir.Listing | ir.Where | ir.Outnumber):
        return query
    words = set(said.split())
    is_state = isinstance(query, ir.Outnumber) or not words.isdisjoint(('was', 'were', 'stood'))
    if not (is_state and _SEEING.isdisjoint(words)):
        return query
    things = {
        name: replace(thing, site=True)
        for name in ('subject', 'other')
        if isinstance(thing := getattr(query, name, None), Selector)
        and thing.time
        and thing.time.span != ALWAYS
        and not (thing.agents or thing.pick or is_robots(thing) or is_from_robot(thing))
    }
    return replace(query, **things)  # type: ignore[arg-type]
