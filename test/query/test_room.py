"""Indoors, where things stand on each other and a metre is far; and goals beside things."""

import math
import re

import pytest

from ego3d_ros.query.frontends.conversation import last_query
from test.query.maps import STILL, STREET, ask, codes, ids, thing, world

KITCHEN = world(
    thing('table', 'brown table', 2, 0, 0.4, size=(1.2, 0.8, 0.8), **STILL),
    thing('mug', 'red mug', 2.2, 0.1, 0.85, size=(0.1, 0.1, 0.1), **STILL),
    thing('jar', 'green jar', 2.2, 0.3, 0.9, size=(0.1, 0.1, 0.2), **STILL),
    thing('box', 'brown box', 1.8, 0, 0.15, size=(0.4, 0.3, 0.3), **STILL),
    thing('lamp', 'white lamp', 2, 0, 2.2, size=(0.3, 0.3, 0.3), **STILL),
    thing('tv', 'black tv', 0, 3, 1.2, size=(1.0, 0.1, 0.6), **STILL),
    thing('bin', 'grey trash can', -2, 0, 0.3, size=(0.3, 0.3, 0.6), **STILL),
    thing('can', 'red can', -2, -2, 0.1, size=(0.1, 0.1, 0.2), **STILL),
    thing('door', 'white door', 0, -3, 1.0, size=(0.9, 0.1, 2.0), **STILL),
    footprint=((0.3, 0.25), (-0.3, 0.25), (-0.3, -0.25), (0.3, -0.25)),
)


@pytest.mark.parametrize(
    ('text', 'found'),
    [
        ('What is on the table?', {'mug', 'jar'}),
        ('What is under the table?', {'box'}),
        ('Where is the lamp above the table?', {'lamp'}),
        ('Which things have the same colour as the mug?', {'can'}),
        ('Where is the television?', {'tv'}),
        ('Where is the garbage bin?', {'bin'}),
        ('Where is the front door?', {'door'}),
        ('If I turn around, where is the nearest thing ahead?', {'bin'}),
        ('If I turn left, what will be within 20 degrees of straight ahead?', {'tv'}),
    ],
)
def test_a_phrase_finds_its_things(text, found):
    answer = ask(KITCHEN, text)
    assert (answer.status, set(ids(answer.evidence))) == ('ok', found), answer.text


def test_next_to_reaches_farther_for_vehicles_than_for_mugs():
    assert ask(KITCHEN, 'Is the jar next to the mug?').value == 1
    assert ask(KITCHEN, 'Is the can next to the trash can?').value == 0
    cones = world(*STREET.objects, thing('9', 'blue barrel', 24, 1, size=(0.6, 0.6, 1)))
    assert ask(cones, 'Is the barrel next to the truck?').value == 1


@pytest.mark.parametrize(
    ('text', 'fits'),
    [
        ('Can I fit between the trash can and the table?', 1),
        ('Does the table fit between the mug and the lamp?', 0),
        ('Would the jar fit under the lamp?', 1),
    ],
)
def test_whether_something_fits(text, fits):
    assert ask(KITCHEN, text).value == fits


def test_the_room_under_a_table_is_not_guessed():
    assert ask(KITCHEN, 'Does the box fit under the table?').status == 'no_data'


@pytest.mark.parametrize(
    ('text', 'way'),
    [
        ('Stop behind the red truck', (-1, 0)),
        ('follow that truck', (-1, 0)),
        ('Could you pull up in front of the truck, please?', (1, 0)),
        ('park on the left side of the truck', (0, 1)),
        ('That is my lorry. Drop me off next to it.', (0, -1)),
        ('take the free spot beside the red truck so that we can unload', (0, -1)),
    ],
)
def test_a_goal_is_on_the_side_asked_for_and_clear_of_the_object(text, way):
    x, y, z = ask(STREET, text).pose.pose.position
    gap_m = math.hypot(x - 24, y - 7)
    assert ((x - 24) / gap_m, (y - 7) / gap_m, z) == pytest.approx((*way, 0))
    assert 4.2 < gap_m < 7


@pytest.mark.parametrize(
    'text',
    [
        'Do not park next to the red truck',
        'Park next to the red truck unless it is moving',
        'If the gate is shut, stop behind the truck',
        'How many cars are there? Ignore the white one.',
        'Why would you go to the truck?',
        'Go to the truck. Actually no, the bus.',
        'Go to the truck and then to the bus',
        'Wait for the person to cross, then go to the truck',
        'Is the white car closer than the truck and the bus?',
        'Where will the cones be in 5 seconds?',
    ],
)
def test_a_remark_that_could_change_the_question_is_not_passed_over(text):
    assert ask(STREET, text).status == 'unsupported'


def test_a_remark_beside_the_question_is_named():
    answer = ask(STREET, 'We are running late. How far is the white car?')
    assert (answer.value, codes(answer)) == (12, {'words_ignored'})


@pytest.mark.parametrize('noun', ['cart', 'cat', 'bun', 'trunk', 'track', 'parson', 'core'])
def test_a_real_word_is_not_read_as_a_label_that_is_spelt_like_it(noun):
    answer = ask(STREET, f'Where is the {noun}?')
    assert answer.status != 'ok'
    assert 'spelling' not in codes(answer)


def test_of_two_things_ahead_the_one_on_the_left_may_be_only_just_so():
    shelves = world(thing('a', '? shelf', 3, 0.5), thing('b', '? shelf', 3, -0.5))
    assert ids(ask(shelves, 'Where is the shelf on the left?').evidence) == ['a']
    assert ask(world(shelves.objects[0]), 'Where is the shelf on the left?').status == 'not_found'


def test_a_supposition_holds_for_both_parts_of_a_question():
    answer = ask(STREET, 'If I drive 2 m forward, how far is the white car and the black car?')
    assert re.findall(r'[\d.]+ m', answer.text) == ['10.0 m', '17.0 m']


def test_two_questions_of_yes_or_no_give_yes_only_if_both_do():
    assert ask(STREET, 'Is there a bus and a truck?').value == 1
    assert ask(STREET, 'Is there a bus and a bicycle?').value == 0


def test_an_exception_that_cannot_be_checked_gives_no_count():
    assert ask(STREET, 'How many cars are there except the one with a dent?').status == 'ambiguous'


@pytest.mark.parametrize(
    ('first', 'then', 'found'),
    [
        ('Is there a mug on the table?', 'what about under it?', set()),
        ('What is on the table?', 'and under it?', {'box'}),
        ('How many jars are on the table?', 'Go to it', {'table'}),
        ('Is there a mug on the table?', 'How far is it?', {'mug'}),
        ('Where is the lamp?', 'how tall?', {'lamp'}),
    ],
)
def test_it_is_the_landmark_unless_one_thing_was_found(first, then, found):
    answer = ask(KITCHEN, then, query=last_query(ask(KITCHEN, first)))
    assert (answer.status, set(ids(answer.evidence))) == ('ok', found), answer.text


def test_the_nearest_in_a_view_is_nearest_to_the_robot_and_otherwise_to_the_other_thing():
    cars = world(
        thing('a', '? car', 5, 0), thing('b', '? car', 20, 0), thing('t', '? truck', 20, 15)
    )
    assert ask(cars, 'How far is the truck from the nearest car?').value == 15
    in_view = ask(cars, 'How far is the truck from the nearest car in the front view?')
    assert in_view.value == pytest.approx(math.hypot(15, 15))
