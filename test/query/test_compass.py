"""North comes from the question, or from a frame that is known to be east-north-up."""

import math
from dataclasses import replace

import pytest

from ego3d_ros.core.pose import Pose
from test.query.maps import STREET, ask, ids, moved
from test.query.stand_ins import ScriptedScene

HOW_FAR = 'How far north is the truck?'  # It is 24 m ahead and 7 m to the left.
FACING_WEST = Pose.from_yaw(math.pi, (5e5, 4e6, 0.0))


@pytest.mark.parametrize('frame', ['map', 'odom', 'base_link'])
@pytest.mark.parametrize(
    'question',
    [
        [HOW_FAR],
        ['How many cars are to the west?'],
        ['If I move 5 m south, do I get closer to the bus?'],
        ['Standing at the truck facing north, where is the bus?'],
        ['Which direction is the bus?', 'north', 'south'],
    ],
)
def test_an_ordinary_frame_has_no_north(question, frame):
    answer = ask(replace(STREET, frame_id=frame), *question)
    assert (answer.status, answer.choice, 'enu_frame' in answer.text) == ('no_data', None, True)


def test_the_question_may_say():
    assert ask(STREET, f'The front is east. {HOW_FAR}').value == pytest.approx(7)
    assert ask(STREET, f'Facing north, {HOW_FAR}').value == pytest.approx(24)


def test_the_frame_may_be_the_maps_own_the_shared_one_or_in_tf():
    turned = moved(STREET, FACING_WEST)
    answers = [
        ask(replace(turned, frame_id='utm'), HOW_FAR),
        ask(turned, HOW_FAR, values={'enu_frame': '/map'}),
        ask(replace(STREET, shared_frame='utm', shared_from_fixed=FACING_WEST), HOW_FAR),
        ask(STREET, HOW_FAR, scene=ScriptedScene(STREET, frames={'utm': FACING_WEST.inverse})),
    ]
    assert [each.value for each in answers] == pytest.approx([-7] * 4)


@pytest.mark.parametrize('yaw', [0.0, 0.7, 1.6, 3.0, -2.0])
def test_a_compass_sector_does_not_turn_with_the_robot(yaw):
    world = replace(STREET, frame_id='utm', ego=Pose.from_yaw(yaw))
    assert ids(ask(world, 'How many objects are to the north?').evidence) == ['3', '8']
    assert ids(ask(world, 'How many objects are to the southeast?').evidence) == ['6', '7']
