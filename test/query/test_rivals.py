"""The likeliest object is taken, and the answer allows for the others."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ego3d_ros.core.cognitive_map import View
from ego3d_ros.query.sources.map.chances import of_place
from ego3d_ros.query.units import Estimate
from test.query.maps import ask, codes, ids, rig, thing, world

SPREAD = (0.25, 0, 0, 0, 0.25, 0, 0, 0, 0.25)
LEFTMOST = 'How far is the leftmost car in the front view?'


def car(name, range_m, degrees, score=0.5, *, seen=True):
    x, y = range_m * math.cos(math.radians(degrees)), range_m * math.sin(math.radians(degrees))
    views = (View('CAM_FRONT', (0, 0, 9, 9)),) * seen
    return replace(thing(name, 'white car', x, y), score=score, views=views, covariance=SPREAD)


def street(*cars):
    return world(*cars, cameras=rig())


def test_a_clear_answer_keeps_the_deviation_of_its_object():
    answer = ask(street(car('a', 10, 28), car('b', 30, 0)), LEFTMOST)
    assert (ids(answer.evidence), codes(answer)) == (['a'], set())
    assert answer.stddev == pytest.approx(0.5)


def test_an_order_that_hangs_by_a_hair_names_the_rival_and_spans_it():
    answer = ask(street(car('a', 10, 28), car('b', 30, 27.5)), LEFTMOST)
    assert (ids(answer.evidence), ids(answer.candidates)) == (['a'], ['b'])
    assert 'other_referent' in codes(answer)
    assert 'could also be the white car 30.0 m' in answer.text
    assert 'which makes it 30.0 m' in answer.text
    assert 10 < answer.stddev < 20


@pytest.mark.parametrize(('limit_m', 'is_said'), [(20, True), (40, False)])
def test_a_rival_is_spoken_of_only_if_it_changes_the_answer(limit_m, is_said):
    built = street(car('a', 10, 28), car('b', 30, 27.5), thing('t', 'red truck', limit_m, 0))
    answer = ask(built, 'Is the leftmost car in the front view closer than the truck?')
    assert (answer.value, 'other_referent' in codes(answer)) == (1, is_said)
    assert ('then the answer is no' in answer.text) == is_said


@pytest.mark.parametrize('scale', [0.3, 1, 1.9])
@pytest.mark.parametrize('text', [LEFTMOST, 'How far is the car?'])
def test_a_faint_far_one_is_passed_over_whatever_the_scale_of_scores(scale, text):
    answer = ask(street(car('a', 10, 25, 0.5 * scale), car('b', 60, 30, 0.12 * scale)), text)
    assert (ids(answer.evidence), 'passed_over' in codes(answer)) == (['a'], True)


def test_the_nearest_is_taken_however_faint_and_the_sure_one_is_named():
    answer = ask(street(car('a', 5, 0, 0.1), car('b', 20, 9)), 'Where is the nearest car?')
    assert (ids(answer.evidence), ids(answer.candidates)) == (['a'], ['b'])


@pytest.mark.parametrize('word', ['', 'nearest', 'leftmost'])
def test_in_a_view_what_is_seen_beats_what_is_remembered(word):
    built = street(car('a', 20, 20), car('b', 10, 28, seen=False))
    assert ids(ask(built, f'How far is the {word} car in the front view?').evidence) == ['a']


def test_a_leftmost_at_the_right_edge_leaves_room_for_one_that_was_missed():
    answer = ask(street(car('a', 10, -28), thing('t', 'red truck', -40, 0)), LEFTMOST)
    assert 'one that I have not detected' in answer.text
    assert (answer.value, answer.candidates) == (pytest.approx(10, abs=0.1), ())
    assert answer.stddev > 5  # The car alone has 0.5.


@pytest.mark.parametrize('place', [0, 1, 2])
def test_the_chances_of_a_place_are_those_of_drawing_lots(place):
    presences = np.array([0.3, 0.9, 0.5, 0.8])
    there = np.random.default_rng(0).random((50_000, 4)) < presences
    drawn = (there & (there.cumsum(axis=1) == place + 1)).sum(axis=0)
    chances = of_place(presences, [Estimate(metres) for metres in (1, 2, 3, 4)], place)
    assert chances == pytest.approx(drawn / drawn.sum(), abs=0.01)
