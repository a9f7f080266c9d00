"""Locating for programs: all that a phrase fits, checked as the phrases of a question are."""

from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.context import Context
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.limits import MAX_QUESTION_CHARACTERS
from ego3d_ros.query.refusal import NeedsLooking, Refusal
from ego3d_ros.query.subjects import EGO, Selector, is_here_and_now, subjects_in


def read_phrase(phrase: str, world: CognitiveMap, deadline: Deadline) -> Selector:
    """Return what the grammar reads in a phrase, or else all of it as a noun."""
    phrase = ' '.join(phrase.split())
    if not 0 < len(phrase) <= MAX_QUESTION_CHARACTERS:
        raise InputError(f'a phrase needs 1 to {MAX_QUESTION_CHARACTERS} characters')
    thing = Parser(Lexicon.of(world), deadline).phrase(phrase)
    is_usable = thing and thing != EGO and all(map(is_here_and_now, subjects_in(thing)))
    return thing if thing and is_usable else Selector(noun=phrase.lower())


def locate_objects(context: Context, thing: Selector) -> tuple[MapObject, ...]:
    """Return the objects that fit a phrase, nearest first, or none and a warning that says why.

    Raises:
        UnavailableError: The map cannot show whether there are any.
    """
    source, bodies = context.map, []
    try:
        try:
            bodies = source.every(thing) or source.ties(thing)
        except NeedsLooking:
            bodies = source.ties(replace(thing, number=0))
    except Refusal as refusal:
        status, text = refusal.answer.status, refusal.answer.text
        if status == 'no_data':
            raise UnavailableError(text) from None
        context.notices.warn(
            NoticeCode.NO_MATCH if status == 'not_found' else NoticeCode.UNVERIFIED, text
        )
    return tuple(item for body in bodies for item in body.objects)
