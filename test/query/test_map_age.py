"""Clearance, contact and proximity need a map that is as fresh as the machine makes them."""

from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import FreeSpace
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.pace import Pace
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from test.query.history import logs
from test.query.maps import STAMP_NS, STREET, ask, codes

MEASURED = replace(
    STREET,
    objects=tuple(replace(each, clearance_m=4.0) for each in STREET.objects),
    free_space=FreeSpace((30.0,) * 120, (False,) * 120),
)
CLEAR = 'Is the way ahead clear for 5 m?'
URGENT = [
    CLEAR,
    'How far can I drive?',
    'Can I reverse 2 m?',
    'Will anything hit me?',
    'What is the time to contact with the white car?',
    'Is anyone within 3 m?',
    'Is there a car near me?',
    'Is the person next to me?',
    'How many people are closer than 10 feet?',
    'Is anyone near the truck?',
    'Is anything in my path?',
    'Is there a car behind me?',
    'Is anything approaching?',
    'How close is the nearest person?',
    'What is the clearance to the bus?',
]


def at(seconds):
    return STAMP_NS + to_ns(seconds)


@pytest.mark.parametrize('text', URGENT)
def test_an_old_map_gives_no_data_and_its_age(text):
    assert ask(MEASURED, text, now_ns=at(1)).status == 'ok'
    old = ask(MEASURED, text, now_ns=at(20))
    assert (old.status, old.value, codes(old)) == ('no_data', None, {'stale_map'})
    assert '20.0 s old' in old.text


@pytest.mark.parametrize(
    'text',
    ['Where is the bus?', 'How many cars are there?', 'How tall is the car next to the cone?'],
)
def test_other_questions_only_say_how_old_it_is(text):
    old = ask(MEASURED, text, now_ns=at(20))
    assert old.status in ('ok', 'ambiguous')
    assert 'stale_map' in codes(old)


def test_a_map_from_the_future_is_of_unknown_age():
    answer = ask(MEASURED, CLEAR, now_ns=at(-60))
    assert (answer.status, codes(answer)) == ('no_data', {'clock_skew'})


def test_locating_by_proximity_needs_a_fresh_map_too():
    reasoner = build_reasoner({}, scene=MapScene(MEASURED))
    assert reasoner.locate('bus', now_ns=at(20)).objects
    with pytest.raises(UnavailableError, match='old'):
        reasoner.locate('people within 5 m', now_ns=at(20))


@pytest.mark.parametrize(
    ('arrivals', 'asked_s', 'status'),
    [
        pytest.param([(1, 11)], 20, 'ok', id='the first map of a slow machine'),
        pytest.param([(1, 11), (11, 21)], 31, 'ok', id='a slow machine'),
        pytest.param([(1, 11), (11, 21)], 45, 'no_data', id='a slow machine that stopped'),
        pytest.param([(-30, 1)], 1, 'no_data', id='latched'),
        pytest.param([(-30, 1), (-30, 2)], 2, 'no_data', id='latched, and sent again'),
        pytest.param([(-500, 1), (2, 2.1)], 8, 'no_data', id='latched, then fast'),
        pytest.param([(1, 1), (2, 2), (90, 90)], 99, 'no_data', id='one map after an outage'),
        pytest.param([(1, 1), (6, 6), (11, 11)], 16, 'ok', id='slow cameras'),
        pytest.param([(1, 541), (2, 542)], 542, 'no_data', id='a backlog of minutes'),
    ],
)
def test_the_pace_comes_from_the_maps_that_were_seen_to_be_made(arrivals, asked_s, status):
    pace = Pace(at(0))
    for observed_s, arrived_s in arrivals:
        latest = pace.measure(replace(MEASURED, stamp_ns=at(observed_s)), at(arrived_s))
    assert ask(latest, CLEAR, now_ns=at(asked_s)).status == status


def test_a_memory_does_not_stand_in_for_a_map(tmp_path):
    memory = logs.write_memory(tmp_path / 'memory.db')
    assert {logs.ask(memory, text).status for text in URGENT} == {'no_data'}
