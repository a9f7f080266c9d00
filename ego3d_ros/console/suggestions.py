"""What to offer: questions made of the names that there are, or a watch in place of an answer."""

import re

from ego3d_ros.backend.memory_browser import Contents
from ego3d_ros.core.answer import Answer
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.nouns import plural
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.ir import Changes
from ego3d_ros.query.subjects import subjects_in
from ego3d_ros.viz.shapes import range_m

_MOST = 4
_TELL_ME_WHEN = re.compile(r'\w+ (me|us) (know )?when(ever)?\b', re.IGNORECASE)


def suggestions(
    world: CognitiveMap | None, contents: Contents | None, last: Answer | None, asked: set[str]
) -> list[str]:
    """Return follow-ups to the last answer, and then new questions, less those `asked`."""
    follow_ups, now, past = [], [], []
    if last and last.status == 'ok' and last.unit != 'count' and len(last.evidence) == 1:
        if last.evidence[0].kind == 'object':
            follow_ups = ['Is it moving?', 'What is next to it?']
        elif last.pose:
            follow_ups = ['When was it first seen?', 'Is it still there?']
    if world:
        nearest = sorted(world.objects, key=lambda each: range_m(world, each))
        labels = dict.fromkeys(each.label for each in nearest)
        now = [f'How far is the nearest {label}?' for label in list(labels)[:2]]
        now[1:1] = ['What is around me?']
        now += ['Is the way ahead clear?', 'What is moving?']
    if contents and contents.span_ns:
        past = ['What has changed?']
        past += [f'Where was the {label} last seen?' for label in contents.labels[-1:]]
        past += [f'How many {plural(label)} are on the site?' for label in contents.labels[:1]]
        past += [f'What was seen at {place}?' for place in contents.places[:1]]
        past += ['Where is each robot?']
    fresh = ([each for each in own if each not in asked] for own in (now, past))
    now, past = fresh
    return [*(e for e in follow_ups if e not in asked), *now[:2], *past, *now[2:]][:_MOST]


def is_standing(words: str, contents: Contents | None) -> bool:
    """Whether some words ask to be told of something, as in "Tell me when a truck comes"."""
    if not _TELL_ME_WHEN.match(words):
        return False
    query = Parser(Lexicon(places=tuple(contents.places if contents else ()))).condition(words)
    return isinstance(query, Changes) or bool(query and not any(e.time for e in subjects_in(query)))
