"""What the rules in `clauses.grammar` make of what happened: parts, and then a subject."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query.frontends.grammar.things import IT, having
from ego3d_ros.query.sources.records.mentions import PAST_FORMS, telling_words
from ego3d_ros.query.subjects import (
    ME,
    Events,
    Link,
    Near,
    Selector,
    Subject,
    Time,
    combine,
    parts_of,
)

Parts = dict[str, Any]
"""What some words of a clause, or a premise, say: mostly fields of `Events`, `Time` or a query."""
SAME = 'it'
"""Stands for "it" among agents, until the clause or the question before it says which."""

_PRESENT = frozenset(('is', 'are', 'am', 'do', 'does', 'can', 'will', 'would', 'sees'))
_PAST = PAST_FORMS | {'did', 'was', 'were', 'had', 'been', 'saw', 'seen', 'spent', 'put'}
_BEFORE_AN_ADJECTIVE = frozenset(('the', 'a', 'an', 'any', 'of', 'many', 'no', 'that', 'this'))
_SHORT_DEED = 3
_SHARED = ('agents', 'others', 'joint', 'negated', 'place')


def parts(**given: Any) -> Parts:
    """Return those of some fields that are given."""
    return {key: value for key, value in given.items() if value is not None}


def told(text: str) -> Parts | None:
    """Return an event that only text could tell of."""
    return {'event': 'text', 'text': text} if telling_words(text) else {'event': 'nothing'}


def is_past(words: Sequence[str]) -> bool:
    """Whether the first word that has a tense is in the past."""
    for before, word in pairwise(('', *words)):
        if word in _PRESENT:
            return not {'remember', 'recall'}.isdisjoint(words[:3]) and 'seeing' in words
        is_regular = re.fullmatch(r'\w+[^e]ed', word) and word not in ('shed', 'sled')
        is_left = word == 'left' and not {'has', 'have', 'who', 'what'}.isdisjoint(words)
        is_perfect = word in ('come', 'run') and not {'has', 'have'}.isdisjoint(words)
        if (
            word in _PAST or is_regular or is_left or is_perfect
        ) and before not in _BEFORE_AN_ADJECTIVE:
            return True
    return False


def merged(*all_parts: Parts | None) -> Parts | None:
    """Return the fields of several parts, or `None` if two give one field differently."""
    whole: Parts = {}
    for key, value in (item for each in all_parts for item in (each or {}).items()):
        if key == 'span':
            whole[key] = whole.get(key, ALWAYS) & value
        elif key == 'links':
            whole[key] = whole.get(key, ()) + value
        elif key == 'joint':
            whole[key] = max(whole.get(key, ''), value)  # "Together" says more than "each".
        elif whole.setdefault(key, value) != value:
            return None
    return whole


def linked(kind: str, anchors: Sequence[Parts], said: str) -> Parts | None:
    """Return a time that clauses fix. "When did" starts a question, and no such time."""
    is_question = re.match('when (do|does|did|is|are|was|were|has|have|will) ', said)
    return None if is_question else {'links': tuple((kind, (each,)) for each in anchors)}


def of_thing(thing: Selector, *all_parts: Parts) -> Parts | None:
    """Return a clause whose subject is a thing."""
    whole = merged(*all_parts)
    described = whole and combine(thing, whole.pop('fits', Selector()))
    return {**whole, 'object': described, 'is_own': True} if whole and described else None


def subject_of(clause: Parts | None, *more: Parts | None, past: bool = True) -> Any:
    """Return what a clause is about, or `None` if its parts make no sense together."""
    whole = clause and merged(clause, *more)
    if not whole or whole.get('event') == 'nothing':
        return None
    event = whole.get('event') or ('visit' if whole.keys() & {'place', 'there'} else 'any')
    thing, shared = whole.get('object'), {key: whole[key] for key in _SHARED if key in whole}
    subject: Subject | None
    if near := whole.get('near'):
        # A robot that was near a thing saw it. What else it did there is a matter of time.
        if event == 'see' or (event == 'any' and not thing):
            thing = combine(thing or Selector(), having(Near(near))) if event == 'see' else near
            event = 'see'
        else:
            seeing = {'event': 'see', 'object': near, 'agents': whole.get('agents', (SAME,))}
            whole = {**whole, 'links': (*whole.get('links', ()), ('while', (seeing,)))}
    if event == 'see':
        subject = None if 'edge' in whole else combine(thing or Selector(), Selector(**shared))
    else:
        if thing and thing.place and event != 'text':
            shared, thing = {'place': thing.place, **shared}, replace(thing, place='')
        event = 'visit' if event == 'any' and whole.get('joint') == 'together' else event
        own = {key: whole[key] for key in ('edge', 'way', 'text') if key in whole}
        subject = Events(event=event, object=thing, **shared, **own)  # type: ignore[arg-type]
    if subject and (past or whole.keys() & {'span', 'links', 'pick'}):
        return dated(subject, whole)
    return None if event == 'text' else subject


def dated(subject: Subject, given: Parts) -> Any:
    """Return a subject in the past, with the time, the links and the pick of some parts."""
    time = (subject.time or Time()).within(given.get('span', ALWAYS))
    if pick := given.get('pick'):
        is_driving = pick in ('most', 'least') and getattr(subject, 'event', '') == 'moving'
        time = replace(time, pick=pick, by=given.get('by', 'metres' if is_driving else ''))
    for kind, anchors in given.get('links', ()):
        link = link_to(kind, anchors, subject)
        if link is None:
            return None
        time = replace(time, links=(*time.links, link))
        if 'event' not in anchors[0] and 'agents' in anchors[0] and not subject.agents:
            subject = replace(subject, others=True)
        if given.get('there') and not subject.place:
            subject = replace(subject, place=link.subjects[0].place)
    return replace(subject, time=time)


def link_to(kind: Any, anchors: Sequence[Parts], main: Subject) -> Link | None:
    """Fill in what a clause leaves to the main one: "before robot_b", "while charging"."""
    subjects, is_own = [], False
    thing = main if isinstance(main, Selector) else main.object
    for each in anchors:
        each = {**each, 'place': main.place} if each.get('there') and main.place else each
        if each.get('object') == IT and thing:
            each = {**each, 'object': Selector(noun=thing.noun, colour=thing.colour)}
        if thing and each.get('agents') == (SAME,) and getattr(main, 'event', '') == 'presence':
            each = {**each, 'agents': (), 'event': 'presence', 'object': thing}
        is_bare = 'event' not in each and ('agents' in each) != bool(
            each.keys() & {'place', 'echo'}
        )
        if is_bare and kind != 'with' and SAME not in each.get('agents', ()):
            subjects.append(echo_of(main, each, 'first' * (kind != 'while')))
            continue
        if SAME in each.get('agents', ()) or not each.keys() & {
            'agents',
            'object',
            'text',
            'anyone',
        }:
            is_own, each = len(main.agents) != 1, {**each, 'agents': main.agents}
        subjects.append(subject_of({'event': 'visit', **each} if kind == 'with' else each))
    if None in subjects:
        return None
    return Link('while' if kind == 'with' else kind, tuple(subjects), is_own, kind == 'with')


def echo_of(main: Subject, other: Parts, pick: str) -> Any:
    """Return the main clause again, for another agent, place or thing."""
    changed = {key: other[key] for key in ('agents', 'place') if key in other}
    echo = replace(main, negated=False, joint='', others=False, time=None, **changed)
    if 'place' in other and isinstance(echo, Events) and echo.edge == 'start':
        echo = replace(echo, edge='')
    if 'echo' in other and isinstance(main, Events):
        echo = main.object and replace(echo, object=other['echo'])  # type: ignore[assignment]
    elif 'echo' in other:
        echo = replace(other['echo'], agents=main.agents)
    span = (main.time or Time()).span & other.get('span', ALWAYS)
    return echo and dated(echo, {'span': span, 'pick': other.get('pick', pick)})


def is_loosely_told(event: Subject) -> bool:
    """Whether it is better found by all of its words: text tells of it, and says when or where."""
    texts = [each.text for each in parts_of(event, Events) if each.event == 'text']
    is_long = sum(len(text.split()) for text in texts) > _SHORT_DEED
    time = event.time or Time()
    return bool(texts and (time.links or (is_long and (event.place or time.span != ALWAYS))))


def event_of(item: Parts) -> Any:
    """Return the event that an item of a list, or an option, names."""
    return subject_of({'event': 'see', 'object': item['echo']} if 'echo' in item else item)


def in_its_tense(clause: Parts | None, said: str) -> Any:
    """Return a clause's subject, unless it is about the map, of which other rules know more."""
    subject = subject_of(clause, past=is_past(said.split()))
    if subject is None or subject.time or subject.place:
        return subject
    if isinstance(subject, Selector) or subject.event == 'displacement':
        return None
    is_own_motion = subject.agents == (ME,) and subject.event not in ('charging', 'visit')
    return None if is_own_motion else subject


def lasting(clause: Parts, said: str) -> Any:
    """Return what a length of time is of. A thing stays whether or not a robot is watching."""
    subject = subject_of(clause)
    is_seen = {'seen', 'spotted', 'visible', 'view', 'detected'} & set(said.split())
    if isinstance(subject, Selector) and clause.get('is_own') and not (subject.agents or is_seen):
        thing = replace(subject, time=None, place='')
        subject = Events(event='presence', object=thing, place=subject.place, time=subject.time)
    is_running = re.match('how long (has|have) .*been', said) and subject and subject.time == Time()
    return dated(subject, {'pick': 'last'}) if is_running else subject


def relative_clause(clause: Parts, said: str) -> Selector | None:
    """Read "that robot_a saw" or "that it stopped for", which lack their object."""
    event, is_gapped = clause.get('event'), clause.get('object', Selector()) == Selector()
    subject = subject_of(clause) if is_gapped and is_past(said.split()) else None
    if subject is None or event == 'see':
        return subject
    is_transitive = event == 'pass' or (event == 'stopped' and 'object' in clause)
    return Selector(of=subject, time=Time()) if is_transitive else None


def fronted(front: Selector, clause: Parts) -> Parts | None:
    """Put "what" or "how many trucks" back as the object that its clause lacks."""
    event = clause.get('event')
    if event == 'text' and clause.keys() & {'agents', 'anyone'}:
        return {**clause, 'text': f'{clause["text"]} {front.noun}', 'object': front}
    is_transitive = event in ('see', 'pass') or (event == 'stopped' and 'object' in clause)
    is_gapped = clause.get('object', Selector()) == Selector()
    return {**clause, 'object': front} if is_transitive and is_gapped else None
