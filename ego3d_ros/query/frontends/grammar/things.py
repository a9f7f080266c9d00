"""What the rules in `things.grammar` make of referring phrases."""

import math
import re
from dataclasses import replace
from typing import Any

from ego3d_ros.core.nouns import (
    ANYTHING,
    DESCRIPTIVE,
    KNOWN_NOUNS,
    SCENERY,
    head_of,
    labels_for,
    singular,
)
from ego3d_ros.core.records import MAX_NAME_CHARS
from ego3d_ros.query.directions import Way, bearing_rad, wrapped
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.subjects import (
    EGO,
    ROBOT,
    Bound,
    Events,
    InSector,
    Measure,
    Near,
    Rank,
    Relation,
    Selector,
    Subject,
    Towards,
    combine,
)

IT = Selector(noun='it')
"""Stands for a pronoun until the question, or the one before it, says what that is."""
HIM = Selector(noun='he')
ONE = 'one'
"""The noun of "the red one"."""
_HOUR_RAD = math.tau / 12

Ordering = tuple[Measure, bool]


def having(*relations: Relation) -> Selector:
    """Return the part of a phrase that sets relations."""
    return Selector(relations=relations)


def anchor(origin: Subject | None) -> Subject | None:
    """Return an origin as relations have it: none for the robot."""
    return None if origin == EGO else origin


def either(first: str, *others: str | None) -> Selector:
    """Return "cars or trucks"."""
    nouns = tuple(singular(noun) for noun in others if noun)
    return Selector(noun=singular(first), or_nouns=nouns, plural=True)


def is_known_plural(word: str) -> bool:
    """Whether it is too plainly a noun of its own to describe the next."""
    return singular(word) != word and singular(word) in KNOWN_NOUNS


def described(
    first: tuple[Selector, ...],
    before: tuple[Selector | str, ...],
    head: Selector,
    after: tuple[Selector, ...],
) -> Selector | None:
    """Return a whole phrase. An unknown word before the noun is a part of it."""
    words = [each for each in before if isinstance(each, str)]
    if words and (head.article == 'any' or head.noun == ROBOT or head.bare.noun == ANYTHING):
        if not DESCRIPTIVE.issuperset(words):
            return None
        after, words = (*after, Selector(details=tuple(words))), []
    adjectives = (each for each in before if not isinstance(each, str))
    head = replace(head, noun=' '.join([*words, head.noun]))
    thing = combine(head, *first[:1], *adjectives, *after)
    if thing and thing.number and not thing.plural and words:  # A two-tier trolley.
        details = (*thing.details, f'{thing.number} {words[0]}')
        thing = replace(thing, number=0, noun=thing.noun.partition(' ')[2], details=details)
    if thing is None or (thing.number and not thing.plural) or len(thing.noun) > MAX_NAME_CHARS:
        return None
    rank = thing.rank
    if rank and rank == Rank(origin=rank.origin) and rank.origin:  # The entrance to the hall.
        return replace(thing, rank=None, relations=(*thing.relations, Near(rank.origin)))
    return None if rank and not rank.measure and (rank.origin or not rank.nth) else thing


def detail(said: str) -> Selector | None:
    """Return words that no map holds, unless they are a verb in the past and its object."""
    first, *rest = said.split()
    is_verb = first.endswith('ed') and rest[:1] in ([], ['the'], ['a'])
    return None if is_verb else Selector(details=(said,))


def like(thing: Any, first: Any) -> Any:
    """Give "the red one" the noun of what came before it."""
    is_elliptic = getattr(thing, 'noun', '') == ONE and isinstance(first, Selector)
    return replace(thing, noun=first.noun) if is_elliptic and first not in (EGO, IT) else thing


def is_label(thing: Subject, known: Lexicon) -> bool:
    """Whether the robots track what it is."""
    return isinstance(thing, Selector) and bool(labels_for(thing.noun, known.labels)[0])


def is_mapped(thing: Subject, known: Lexicon) -> bool:
    """Whether it is the kind of thing that a map holds."""
    noun = head_of(getattr(thing, 'noun', ROBOT))
    return noun in known.labels or (noun in KNOWN_NOUNS and noun not in SCENERY) or thing == IT


def landmark(thing: Subject, known: Lexicon) -> Subject | None:
    """Refuse a landmark that swallows what is said after it, unless a map could hold it."""
    if not isinstance(thing, Selector) or is_mapped(thing, known):
        return thing
    is_trailed = thing.view or thing.relations or thing.details or thing.motion or thing.place
    return None if is_trailed else thing


def direction_from(way: Way, said: str, origin: Subject | None = None) -> Selector:
    """Return a direction. "To the front" is a sector, and "ahead of" goes by the way of travel."""
    origin, half_rad = anchor(origin), None
    is_sector = way in ('front', 'back') and re.match('((to|and) )?the (front|back|rear)', said)
    if is_sector or 'immediate ' in said:
        half_rad = _HOUR_RAD
    elif way == 'front' and origin and 'ahead' in said:
        half_rad = math.pi / 2 - 1e-6
    return having(Towards(way, origin, half_rad))


def sector(way: Way, half_rad: float) -> Selector:
    """Return what is within an angle of a direction."""
    return having(InSector(bearing_rad(way), half_rad))


def clockwise(first: float, last: float) -> Selector:
    """Return what is between two hours of a clock face."""
    half_rad = (last - first) % 12 / 2 * _HOUR_RAD
    return having(InSector(wrapped(-first * _HOUR_RAD - half_rad), half_rad))


def bounded(order: Ordering, limit: Any, origin: Subject | None = None) -> Selector | None:
    """Return what has more, or less, of a measure. Only a distance has an origin."""
    is_usable = (order[0] == 'distance' or origin is None) and not isinstance(limit, Events)
    return having(Bound(*order, limit, anchor(origin))) if is_usable else None


def band(low: float, high: float, origin: Subject | None) -> Selector:
    """Return what is between two distances."""
    limits = zip((True, False), sorted((low, high)), strict=True)
    return having(*(Bound('distance', more, limit, anchor(origin)) for more, limit in limits))


def ranked(order: Ordering, origin: Subject | None) -> Selector:
    """Return the one with the most, or the least."""
    return Selector(rank=Rank(*order, origin=anchor(origin)))


def ranked_from(thing: Selector, origin: Subject) -> Selector | None:
    """Return "nearest to the bus"."""
    if thing.rank is None or thing.rank.measure != 'distance':
        return None
    return replace(thing, rank=replace(thing.rank, origin=anchor(origin)))
