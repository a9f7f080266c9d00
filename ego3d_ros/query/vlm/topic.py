"""What an open question is about, and whether a picture could show it."""

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ego3d_ros.core.nouns import is_a, singular
from ego3d_ros.memory.search.words import STOP_WORDS
from ego3d_ros.query.directions import SIDE_WORDS
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.intents import SCENE_WORDS
from ego3d_ros.query.refusal import NeedsLooking, Refusal
from ego3d_ros.query.sources.map.source import MapSource
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import EGO, is_here_and_now

_OWNERS = ('my', 'your', 'our')
_LONGEST_NOUN = 3
_MOST_SEARCHES = 3
_ONLY_A_PLACE = frozenset((*SIDE_WORDS, 'side', 'current'))
_ENDS_A_PHRASE = STOP_WORDS | {"'s", 'like', 'say', 'look', 'near', 'behind', 'ahead'}
# No camera shows the robot's own state, nor what will or should be.
_BEYOND_SIGHT = re.compile(
    r'\b(am i|(are|do|have|did|can) (i|you|we)(?! (see|tell))|will|should|would it)\b'
    r'|\b(is|does|has) the robot\b|\brobot (is|has)\b'
)


@dataclass
class Topic:
    """The things that a question takes to be there.

    Attributes:
        words: Its words for those that were found.
        unseen: Its words for the first that was not.
    """

    bodies: list[Body] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    unseen: str = ''


def topic_of(text: str, parser: Parser, source: MapSource) -> Topic:
    """Find whatever follows "the" or "my", or raise `Refusal` if a known kind is not there."""
    topic = Topic()
    for said, thing in parser.mentions(text, definite=True):
        try:
            topic.bodies += source.ties(thing)
            topic.words.update(said.split())
        except NeedsLooking:
            continue
        except Refusal as refusal:
            if refusal.answer.status != 'no_data':
                raise
    words, searches = parser.words(text), itertools.count()
    for at, word in enumerate(words):
        if word != 'the' and word not in _OWNERS:
            continue
        phrase = list(itertools.takewhile(lambda w: w not in _ENDS_A_PHRASE, words[at + 1 :]))
        named = [each for each in phrase if each not in _ONLY_A_PLACE]
        if not named or named[0] in SCENE_WORDS or named[0].startswith('cam_'):
            continue
        if word == 'the' and (
            not topic.words.isdisjoint(named)
            or (next(searches) < _MOST_SEARCHES and _find(topic, named, parser, source))
        ):
            continue
        topic.unseen = ' '.join((word, *phrase))
        break
    return topic


def _find(topic: Topic, words: list[str], parser: Parser, source: MapSource) -> bool:
    """Try each start of the words as a noun, since what is asked of it may follow."""
    for length in range(min(len(words), _LONGEST_NOUN), 0, -1):
        thing = parser.phrase(' '.join(('the', *words[:length])))
        if thing is not None and is_here_and_now(thing) and thing != EGO:
            with suppress(Refusal):
                topic.bodies += source.ties(thing)
                topic.words.update(words[:length])
                return True
    return False


def can_be_seen(words: tuple[str, ...], in_view: Sequence[Body]) -> bool:
    """Whether a yes or no would be about the scene, or about one of the things in view."""
    if _BEYOND_SIGHT.search(' '.join(words)):
        return False
    return not {*SCENE_WORDS, *SIDE_WORDS, 'it', 'see'}.isdisjoint(words) or any(
        is_a(body.item.label, singular(word)) for word in words for body in in_view
    )
