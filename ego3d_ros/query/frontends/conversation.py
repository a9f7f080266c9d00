"""Follow-ups: "and the truck?", "how far is it?" and "go there" work on the last query."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, is_a, labels_for
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.clauses import SAME, Parts, dated
from ego3d_ros.query.frontends.grammar.requests import in_time
from ego3d_ros.query.frontends.grammar.things import HIM, IT, ONE
from ego3d_ros.query.subjects import (
    ROBOT,
    Events,
    Selector,
    Subject,
    Time,
    combine,
    is_robots,
    rewritten,
    subjects_in,
)
from ego3d_ros.query.tokens import word_set

_BACK_WORDS = word_set('it its he she him her his they them their that there one ones those')
_EMPTY_IT = word_set(
    'raining snowing foggy sunny cloudy dark day night safe possible true clear wet busy crowded'
)


def refers_back(words: Sequence[str]) -> bool:
    """Whether words may need the question before them."""
    is_fragment = words[:1] == ('and',) or 'about' in words[:3] or len(words) <= 3
    is_empty = 'it' in words and not _EMPTY_IT.isdisjoint(words)
    return (is_fragment or not _BACK_WORDS.isdisjoint(words)) and not is_empty


def last_query(answer: Answer) -> str:
    """Return the query that a follow-up to an answer goes on from, or nothing if there is none.

    A tracked object is followed by its id, so "it" stays the same car when another comes nearer.
    """
    if not answer.plan_json or answer.status in ('invalid', 'unsupported', 'busy', 'timeout'):
        return ''
    query = json.loads(answer.plan_json)
    query = query.get('then') or query
    subject, first = query.get('subject'), next(iter(answer.evidence), None)
    is_tracked = all(notice.code != NoticeCode.NOT_TRACKED for notice in answer.warnings)
    is_set = query['op'] in ('count', 'outnumber') or answer.unit == 'count'
    is_denied = answer.unit == 'bool' and not answer.value and query['op'] != 'check'
    is_one = answer.status == 'ok' and is_tracked and not (is_set or is_denied)
    if first and is_one and first.kind == 'object' and 'then' not in json.loads(answer.plan_json):
        if query['op'] == 'choose':
            query = {'op': 'where', 'subject': {}}
        elif not isinstance(subject, dict) or 'event' in subject or subject.get('noun') == ROBOT:
            return json.dumps(query)
        kept = ('noun', 'relations') if query['op'] in ('exists', 'list') else ('noun',)
        query['subject'] = {k: v for k, v in query['subject'].items() if k in kept} | {
            'id': first.id
        }
    elif first and answer.status == 'ok' and query['op'] == 'who':
        query['subject']['agents'] = [first.agent]
    return json.dumps(query)


def topic_of_query(query: ir.Query | None) -> Subject | None:
    """Return what "it" means after a query."""
    subject = getattr(query, 'subject', None)
    if isinstance(subject, Selector) and subject.id:
        return replace(subject, relations=())
    if isinstance(query, ir.Exists) and isinstance(subject, Selector) and subject.site:
        return subject if subject.is_any else replace(subject, place='')  # It may have moved.
    return (subject.object or subject) if isinstance(subject, Events) else subject


def landmarks_meant(previous: ir.Query | None, words: Sequence[str]) -> list[Selector]:
    """After "is anyone near the door" or "what is on the table", "it" may be that landmark."""
    thing = getattr(previous, 'subject', None)
    is_set = isinstance(previous, ir.Exists | ir.Count | ir.Listing) and 'it' in words
    if not (is_set and isinstance(thing, Selector)):
        return []
    is_other = not thing.id or is_a(thing.noun, 'person') or words[0] == 'and' or 'about' in words
    origins = (getattr(each, 'origin', None) for each in thing.relations if is_other)
    return [each for each in origins if isinstance(each, Selector) and not each.is_any][:1]


def resolved(
    query: ir.Query, previous: ir.Query | None, mentioned: Sequence[Selector] = ()
) -> ir.Query | None:
    """Return a query with "it" and "the red one" filled in, or `None` if they are unknown."""
    topic = topic_of_query(previous)
    people = [each for each in mentioned if labels_for(each.noun, ['person'])[0]]
    earlier = getattr(previous, 'subject', None)

    def filled(part: Any) -> Any:
        if earlier and earlier.agents and SAME in getattr(part, 'agents', ()):
            part = replace(part, agents=earlier.agents)
        is_coming = isinstance(part, Events) and (part.agents, part.event) == ((SAME,), 'visit')
        if is_coming and isinstance(topic, Selector) and not is_robots(topic):
            thing = replace(topic, time=None, place='', site=False)
            return replace(part, agents=(), event='presence', object=thing)
        if not isinstance(part, Selector) or part.noun not in (IT.noun, HIM.noun, ONE):
            return part
        if part.noun == ONE:
            if isinstance(topic, Selector) and part == Selector(noun=ONE, article='that'):
                return topic
            return replace(part, noun=topic.noun if isinstance(topic, Selector) else ANYTHING)
        said = people if part.noun == HIM.noun else mentioned
        meant = replace(said[-1], article='that') if said else topic
        if meant is None and part.noun == HIM.noun and isinstance(query, ir.Goal):
            meant = Selector(noun='person', article='that')
        return _in_place_of(part, meant) if meant else part

    whole = rewritten(query, filled)
    pronouns = (IT.noun, HIM.noun)
    is_open = any(SAME in s.agents or vars(s).get('noun') in pronouns for s in subjects_in(whole))
    return None if is_open else whole


def _in_place_of(pronoun: Selector, meant: Subject) -> Subject:
    """Return what a pronoun means, with what this question says of it."""
    if not isinstance(meant, Selector):
        return meant
    own = replace(pronoun, noun=ANYTHING)
    if own == Selector():
        return meant
    # "When did you see it?" is not limited to the robot and the time of the last question.
    if own.time and (own.agents or own.time != Time() or not meant.time):
        meant = replace(meant, time=None, agents=meant.agents * is_robots(meant))
    return combine(meant, own) or pronoun


def continued(
    previous: ir.Query, change: Parts, mentioned: Sequence[Selector] = ()
) -> ir.Query | None:
    """Return the last query again, for another thing, agent, place, time or request."""
    subject: Subject | None = getattr(previous, 'subject', None)
    if subject is None or isinstance(previous, ir.Describe):
        return None
    previous = replace(previous, options=(), then=None)
    if request := change.get('request'):
        is_past = isinstance(request, ir.When | ir.Duration | ir.Who)
        if isinstance(request, ir.Attribute) or (isinstance(subject, Selector) and subject.id):
            subject = topic_of_query(previous)
        if subject is None or (isinstance(request, ir.Attribute) and isinstance(subject, Events)):
            return None
        asked: ir.Query = replace(request, subject=dated(subject, {}) if is_past else subject)
        return asked
    if 'span' in change:
        time = subject.time and replace(subject.time, start=None, end=None)
        return in_time(replace(previous, subject=replace(subject, time=time)), change, False)  # type: ignore[call-arg]
    new: Selector = change['thing']
    if is_robots(new):
        is_agent = bool(subject.time or isinstance(subject, Events) or is_robots(subject))
        subject = replace(subject, agents=new.agents) if is_agent else new
    elif new == Selector(place=new.place) and new.place:
        subject = replace(subject, place=new.place)
    elif isinstance(subject, Selector):
        subject = _other_thing(
            subject, new, isinstance(previous, ir.Count | ir.Exists | ir.Listing)
        )
    elif subject.object:
        subject = replace(subject, object=_other_thing(subject.object, new, is_set=False))
    else:
        return None
    return resolved(replace(previous, subject=subject), previous, mentioned)  # type: ignore[call-arg]


def _other_thing(old: Selector, new: Selector, is_set: bool) -> Selector:
    """After "how many cars are behind", "and vans?" keeps the where, "and ahead?" the what."""
    if new.noun == ANYTHING:
        given = {k: v for k, v in vars(new).items() if v != getattr(Selector, k)}
        return replace(old, id='', **given)
    kept = ('time', 'agents', 'others', 'place', *('relations', 'view', 'motion') * is_set)
    return replace(new, **{name: getattr(new, name) or getattr(old, name) for name in kept})


def both(first: ir.Query, first_words: Sequence[str], second: ir.Query) -> ir.Query:
    """Join two questions. In "how many cars and how many vans are near", both are near."""
    is_clipped = word_set('is are was were do does did can have').isdisjoint(first_words)
    match first, second:
        case ir.Count(subject=Selector() as one), ir.Count(subject=Selector() as two) if is_clipped:
            first = ir.Count(subject=_other_thing(two, one, is_set=True))
    return replace(first, then=second)  # type: ignore[arg-type]
