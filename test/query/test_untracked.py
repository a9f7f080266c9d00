"""One look for a noun outside the vocabulary shows what is there, but not what is not."""

from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import FreeSpace
from ego3d_ros.core.scene import Hit
from ego3d_ros.pipeline.reasoner import build_reasoner
from test.query.maps import STREET, ask, codes, ids, thing
from test.query.stand_ins import ScriptedScene

WORLD = replace(STREET, vocabulary=('car', 'truck', 'bus', 'person', 'traffic cone', 'bicycle'))
TREES = [Hit(object=thing(f't{n}', 'green tree', 14, 3 * n), score=0.6) for n in (1, 2)]
SCENE = ScriptedScene(WORLD, {'tree': TREES})


@pytest.mark.parametrize(
    'text',
    [
        'How many hydrants are there?',
        'Is there a hydrant?',
        'Is there no hydrant?',
        'Is there a toy bicycle?',
        'Is there a car near a hydrant?',
        'Is the bus near a hydrant?',
        'Will I hit a hydrant?',
        'How many trees are there?',
        'How many cars or trees are there?',
        'How many cars are near a tree?',
        'Are there more than 2 trees?',
        'Are there fewer than 5 trees?',
        'Are there more cars than trees?',
        'Is there a tree behind me?',
    ],
)
def test_there_is_no_total_and_no_absence(text):
    answer = ask(WORLD, text, scene=SCENE)
    assert (answer.status, answer.value) == ('no_data', None), answer.text
    assert 'vocabulary' in answer.text


@pytest.mark.parametrize(
    ('text', 'value'),
    [
        ('Is there a tree?', 1),
        ('Are there at least 2 trees?', 1),
        ('Are there fewer than 2 trees?', 0),
        ('Is there a car near a tree?', 1),
        ('Which trees do you see?', None),
        ('How many bicycles are there?', 0),
    ],
)
def test_what_more_of_them_would_not_change_is_answered(text, value):
    answer = ask(WORLD, text, scene=SCENE)
    assert (answer.status, answer.value) == ('ok', value), answer.text


@pytest.mark.parametrize('text', ['Is anything in my path?', 'Is there an obstacle within 3 m?'])
def test_anything_is_more_than_the_vocabulary(text):
    def measured(range_m, *, blocked):
        return replace(empty, free_space=FreeSpace((range_m,) * 120, (blocked,) * 120))

    empty = replace(WORLD, objects=())
    assert ask(empty, text).status == 'no_data'
    assert ask(measured(2.0, blocked=True), text).value == 1
    assert ask(measured(20.0, blocked=False), text).value == 0


def test_a_refused_count_cites_what_was_found():
    assert ids(ask(WORLD, 'How many trees are there?', scene=SCENE).candidates) == ['t1', 't2']


def test_a_single_miss_says_that_it_may_be_there():
    answer = ask(WORLD, 'Where is the hydrant?', scene=SCENE)
    assert (answer.status, codes(answer)) == ('not_found', {'not_tracked'})
    assert 'there may be one' in answer.text
    assert 'not_tracked' in codes(build_reasoner({}, scene=SCENE).locate('hydrant'))
    assert not ask(WORLD, 'Where is the bicycle?', scene=SCENE).warnings
