"""Locating for programs: all that a phrase fits, checked as the phrases of a question are."""

from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import Hit, Located, Scene
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.limits import MAX_QUESTION_CHARACTERS
from ego3d_ros.query.refusal import NeedsLooking, Refusal
from ego3d_ros.query.sources.map.images import Looker
from ego3d_ros.query.sources.map.resolver import Resolver
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.subjects import EGO, Thing


def read_phrase(phrase: str, world: CognitiveMap, deadline: Deadline) -> Thing:
    """Return what the grammar reads in a phrase, or else all of it as a noun."""
    phrase = ' '.join(phrase.split())
    if not 0 < len(phrase) <= MAX_QUESTION_CHARACTERS:
        raise InputError(f'a phrase needs 1 to {MAX_QUESTION_CHARACTERS} characters')
    thing = Parser(world, deadline).phrase(phrase)
    return Thing(noun=phrase.lower(), said=phrase) if thing is None or thing == EGO else thing


def locate_thing(thing: Thing, around: Surroundings, scene: Scene, deadline: Deadline) -> Located:
    """Return the objects that fit a phrase, nearest first, or none and a warning that says why.

    Raises:
        UnavailableError: The map cannot show whether there are any.
    """
    resolver = Resolver(around, Looker(around, scene, None, deadline))
    bodies = []
    try:
        try:
            bodies = resolver.every(thing) or resolver.ties(thing)
        except NeedsLooking:
            bodies = resolver.ties(replace(thing, number=0))
    except Refusal as refusal:
        status, text = refusal.answer.status, refusal.answer.text
        if status == 'no_data':
            raise UnavailableError(text) from None
        around.warn(NoticeCode.NO_MATCH if status == 'not_found' else NoticeCode.UNVERIFIED, text)
    hits = (Hit(object=item, score=item.score) for body in bodies for item in body.objects)
    return Located(tuple(hits), tuple(around.warnings))
