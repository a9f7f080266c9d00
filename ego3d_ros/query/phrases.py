"""Words for subjects and objects, which both answers and refusals use."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ego3d_ros.core.nouns import ANYTHING, canonical, plural
from ego3d_ros.query import subjects
from ego3d_ros.query.directions import side_at, towards
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import EGO, ME, Events, Link, Relation, Selector, Subject
from ego3d_ros.query.units import spoken

_MOST_LISTED = 5
_QUOTE_CHARS = 240

MEASURE_UNITS = {'speed': 'm/s', 'size': 'm3'}
SUPERLATIVES = {
    'distance': ('nearest', 'farthest'), 'speed': ('slowest', 'fastest'),
    'height': ('shortest', 'tallest'), 'length': ('shortest', 'longest'),
    'width': ('narrowest', 'widest'), 'size': ('smallest', 'largest'),
    'leftness': ('rightmost', 'leftmost'), 'elevation': ('lowest', 'highest'),
    'depth': ('frontmost', 'hindmost'),
}  # fmt: skip
_EDGES = {
    'visit': ('being at', 'reaching', 'leaving', 'coming back to'),
    'presence': ('being there', 'arriving', 'leaving', 'coming back'),
}
_DOINGS = {
    'any': 'doing anything', 'stopped': 'standing still', 'speech': 'speaking', 'turn': 'turning',
    'pass': 'passing', 'displacement': 'moving',
}  # fmt: skip


def listed(items: Sequence[str], conjunction: str = 'and', most: int = _MOST_LISTED) -> str:
    """Return `a, b and c`, cutting a long list short."""
    if len(items) > most + 1:
        items = [*items[:most], f'{len(items) - most} more']
    return f'{", ".join(items[:-1])} {conjunction} {items[-1]}' if items[1:] else ''.join(items)


def capitalised(text: str) -> str:
    """Start with a capital letter."""
    return text[:1].upper() + text[1:]


def quoted(text: str) -> str:
    """Return a record's words on one line, in quotes, cut short if they are long."""
    text = ' '.join(text.split())
    return f'"{text[:_QUOTE_CHARS]}{"..." if text[_QUOTE_CHARS:] else ""}"'


def name_and_range(body: Body) -> str:
    """Return `the white car 12.0 m ahead`."""
    if not body.objects or body.source:
        return body.name
    x, y, z = body.position.tolist()
    return f'{body.name} {spoken(math.hypot(x, y, z), "m")} {towards(side_at(math.atan2(y, x)))}'


def at_place(place: str) -> str:
    """Return "at the dock" or "here", or nothing for no place."""
    return place if place in ('', subjects.HERE) else f'at {place}'


def noun_phrase(thing: Selector) -> str:
    """Return all that a selector says of a thing, with no article: `white car near the bus`."""
    if thing.noun == subjects.ROBOT and thing.agents:
        return listed(['robot' if agent == ME else agent for agent in thing.agents])
    nouns = [plural(noun) if thing.plural else noun for noun in (thing.noun, *thing.or_nouns)]
    rank, colour = thing.rank, f'{thing.shade} {thing.colour}'.strip()
    is_worn = colour and canonical(thing.noun) == 'person'
    words = [
        str(thing.number or ''),
        _ordinal(rank.nth) if rank and (rank.nth > 1 or not rank.measure) else '',
        SUPERLATIVES[rank.measure][rank.more] if rank and rank.measure else '',
        thing.motion,
        '' if is_worn else colour,
        ' or '.join(nouns),
        f'in {colour}' if is_worn else '',
        thing.id * (canonical(thing.noun) == ANYTHING or not thing.colour),
        f'to {name_of(rank.origin)}' if rank and rank.origin else '',
        {'': '', 'any': 'in view'}.get(thing.view, f'in the {thing.view} view'),
        *map(relation_phrase, thing.relations),
        *thing.details,
        at_place(thing.place),
    ]
    return ' '.join(filter(None, words))


def tally(thing: Subject, number: int) -> str:
    """Return `2 white cars within 10.0 m`, or `no cars`."""
    assert isinstance(thing, Selector)
    return f'{number or "no"} {noun_phrase(replace(thing, plural=number != 1, number=0))}'


def name_of(subject: Subject | None) -> str:
    """Return a subject with its article. With none, it is the robot."""
    subject = subject or EGO
    if isinstance(subject, Events):
        is_place = subject.event == 'visit' and not (subject.edge or subject.agents)
        return subject.place if is_place else f'the place of {gerund(subject)}'
    phrase = noun_phrase(subject)
    if subject.noun == subjects.ROBOT and set(subject.agents) - {ME}:
        return phrase
    if subject.article != 'any':
        return f'the {phrase}'
    return phrase if subject.plural else f'{"an" if phrase[0] in "aeiou" else "a"} {phrase}'


def gerund(subject: Subject) -> str:
    """Return what happened without who did it, as in `seeing a red truck at gate`."""
    if isinstance(subject, Selector):
        one = replace(subject, article='any', plural=False) if subject.plural else subject
        return re.sub(f'(an|the) {ANYTHING}\\b', 'anything', f'seeing {name_of(one)}', count=1)
    edge = ('', 'start', 'end', 'again').index(subject.edge)
    thing = name_of(subject.object) if subject.object else ''
    at = at_place(subject.place)
    doing = _DOINGS.get(subject.event, subject.event)
    if subject.event == 'text':
        words = [quoted(subject.text), at]
    elif subject.event == 'visit':
        words = [_EDGES['visit'][edge], subject.place or 'a named place']
    elif subject.event in ('presence', 'displacement'):
        words = [thing, _EDGES['presence'][edge] if subject.event == 'presence' else doing, at]
    elif subject.event == 'stopped' and thing:
        words = ['stopping for', thing, at]
    else:
        words = [('', 'starting', 'finishing', 'resuming')[edge], doing, subject.way, thing, at]
    return ' '.join(filter(None, words)) + ' at the same time' * (subject.joint == 'together')


def event_name(subject: Subject) -> str:
    """Return what happened with who did it, as in `robot_a charging`."""
    who = listed(['the robot' if agent == ME else agent for agent in subject.agents])
    return f'{who} {gerund(subject)}'.strip()


def link_phrase(link: Link) -> str:
    """Return `during robot_a charging`."""
    word = 'during' if link.link == 'while' else link.link
    return f'{word} {" and ".join(map(event_name, link.subjects))}'


def _ordinal(nth: int) -> str:
    return {0: 'first', 1: 'first', 2: 'second', 3: 'third'}.get(nth, f'number {nth}')


def relation_phrase(relation: Relation) -> str:
    """Return `near the bus`."""
    origin = name_of(getattr(relation, 'origin', None))
    match relation:
        case subjects.Towards(way=way, origin=None):
            return towards(way)
        case subjects.Towards(way=way):
            return f'to the {way} of {origin}'
        case subjects.InSector(middle_rad=0.0, half_rad=half_rad):
            return f'within {spoken(half_rad, "rad")} of straight ahead'
        case subjects.InSector(middle_rad=middle_rad, half_rad=half_rad):
            return f'within {spoken(half_rad, "rad")} of a bearing of {spoken(middle_rad, "rad")}'
        case subjects.Between(first=first, second=second):
            return f'between {name_of(first)} and {name_of(second)}'
        case subjects.Closing(away=away):
            return f'getting {"farther from" if away else "closer to"} {origin}'
        case subjects.Bound(measure=measure, more=more, limit=limit):
            unit = MEASURE_UNITS.get(measure, 'm')
            than = name_of(limit) if isinstance(limit, Selector) else spoken(limit, unit)
            start = f' from {origin}' if relation.origin else ''
            if measure == 'distance' and not isinstance(limit, Selector):
                return f'over {than}{start or " away"}' if more else f'within {than}{start}'
            if measure == 'distance':
                return f'{"farther" if more else "nearer"}{start} than {than}'
            return f'with a {measure}{start} {"over" if more else "within"} {than}'
        case subjects.Alike(attribute=attribute):
            return f'with the same {attribute} as {origin}'
        case subjects.Excluding(other=other):
            return f'other than {name_of(other)}'
    return 'in the path' if relation.relation == 'in_path' else f'{relation.relation} {origin}'
