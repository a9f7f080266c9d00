"""A memory does not deny what no working camera could have seen."""

import math
from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import MapCamera
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.memory.places import Places
from ego3d_ros.pipeline.memory import remembering
from ego3d_ros.query.sources.records import outages
from test.query.history.logs import ask, codes
from test.query.history.test_recorded import PERSON, world

YARD = Places({'yard': [(-5, -5), (25, -5), (25, 5), (-5, 5)]})
BOTH = ('front', 'rear')


def record(path, down, seconds=range(60), agent='robot_a', y=0.0, objects=()):
    """`down` gives the cameras that are missing at each second."""
    with remembering(path, places=YARD) as recorder:
        for t in seconds:
            built = world(agent, t, 0.0, y, objects=objects)
            cameras = tuple(
                MapCamera(
                    name=name,
                    state='missing' if name in down(t) else built.cameras[0].state,
                    pose=built.ego @ Pose.from_yaw(yaw_rad, (0, 0, 0)) @ BODY_FROM_OPTICAL,
                    horizontal_fov_rad=1.2,
                )
                for name, yaw_rad in zip(BOTH, (0.0, math.pi), strict=True)
            )
            recorder.add(replace(built, cameras=cameras))
            recorder.charging(agent, built.stamp_ns, 45 <= t < 55)
    return path


@pytest.mark.parametrize(
    'question',
    [
        'Did you see a person in the last 5 seconds?',
        'How many people did you see in the last 5 seconds?',
        'Did you see a person while you were charging?',
        'What has changed in the last 5 seconds?',
    ],
)
def test_a_time_with_every_camera_down_is_no_data(new_memory, question):
    answer = ask(record(new_memory(), lambda t: BOTH * (t >= 40)), question, 'yes', 'no')
    assert (answer.status, answer.value, answer.choice) == ('no_data', None, None)
    assert 'Cameras front and rear of robot_a were down' in answer.text
    assert 'camera_missing' in codes(answer)


def test_a_direction_takes_a_camera_that_faces_it(new_memory):
    memory = record(new_memory(), lambda t: ['rear'])
    assert ask(memory, 'Did you see a person behind you?').status == 'no_data'
    assert ask(memory, 'Did you see a person in front of you?').value == 0


def test_a_count_names_the_camera_that_was_down_for_part_of_the_time(new_memory):
    people = [('blue', 'person', PERSON)]
    memory = record(new_memory(), lambda t: ['rear'] * (35 <= t < 50), objects=people)
    answer = ask(memory, 'How many people did you see?')
    assert (answer.status, answer.value) == ('ok', 1)
    assert 'Camera rear of robot_a was down for at least 15 s' in answer.text
    for question in ('Did you see a truck in the last 5 seconds?', 'Where was robot_a?'):
        assert 'camera_missing' not in codes(ask(memory, question))


def test_a_blink_is_not_worth_a_warning(new_memory):
    answer = ask(record(new_memory(), lambda t: BOTH * (t == 9)), 'Did you see a person?')
    assert answer.value == 0
    assert 'camera_missing' not in codes(answer)


def test_a_robot_elsewhere_does_not_see_for_a_blind_one(new_memory):
    memory = record(new_memory(), lambda t: BOTH)
    record(memory, lambda t: (), agent='robot_b', y=200.0)
    assert ask(memory, 'Did anyone see a person in the yard?').status == 'no_data'
    answer = ask(memory, 'Did anyone see a person?')
    assert answer.value == 0
    assert 'camera_missing' in codes(answer)


@pytest.mark.parametrize('blind', [range(100, 300), range(100, 1800)])
def test_a_long_time_is_judged_by_more_than_its_end(new_memory, blind):
    memory = record(new_memory(), lambda t: BOTH * (t in blind), range(0, 1800, 10))
    answer = ask(memory, 'Did you see a person?')
    assert answer.value == 0
    assert 'camera_missing' in codes(answer)


def test_a_large_fleet_is_read_in_bulk_and_says_the_same(new_memory, monkeypatch):
    memory = record(new_memory(), lambda t: BOTH * (t >= 10))
    record(memory, lambda t: (), agent='robot_b', y=200.0)
    questions = 'Did anyone see a person?', 'Did anyone see a person in the yard?'
    one_by_one = [ask(memory, each) for each in questions]
    assert all('camera_missing' in codes(each) for each in one_by_one)
    monkeypatch.setattr(outages, '_MANY', 1)
    for question, expected in zip(questions, one_by_one, strict=True):
        answer = ask(memory, question)
        assert (answer.text, answer.warnings) == (expected.text, expected.warnings)
