from contextlib import closing

import pytest

from ego3d_ros.backend.local import LocalBackend
from ego3d_ros.console.suggestions import is_standing, suggestions
from ego3d_ros.core.answer import Question
from ego3d_ros.pipeline.conversation import Conversation
from test.query.maps import STREET


@pytest.mark.parametrize('world', [None, STREET], ids=['memory', 'map too'])
def test_every_suggestion_is_understood(yard, world):
    with closing(LocalBackend({'embedding_model': 'none'}, world, yard)) as backend:
        contents, conversation = backend.memory.contents(), Conversation()
        last, statuses = None, {}
        while offered := suggestions(world, contents, last, set(statuses)):
            last = conversation.note(
                backend.ask(conversation.in_context(Question(text=offered[0])))
            )
            statuses[offered[0]] = last.status
    assert {text: e for text, e in statuses.items() if e in ('unsupported', 'invalid')} == {}
    assert ('Is it moving?' if world else 'Is it still there?') in statuses


@pytest.mark.parametrize(
    ('words', 'is_watch'),
    [
        ('Tell me when a truck appears', True),
        ('warn me when a person is within 3 m', True),
        ('Tell me when you last saw the truck', False),
        ('Tell me when the truck left', False),
        ('Tell me when the truck appeared', False),
        ('Is a person within 3 m?', False),
    ],
)
def test_only_what_has_yet_to_happen_is_offered_as_a_watch(words, is_watch):
    assert is_standing(words, None) == is_watch
