"""Uncertainty, poses, reference frames, clearance, free space and what was not in view."""

import math
from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import FreeSpace
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from test.query.maps import (
    STAMP_NS,
    STREET,
    ask,
    camera,
    codes,
    ids,
    moved,
    rig,
    thing,
    world,
)
from test.query.stand_ins import ScriptedScene

LONG_WAYS = (4.0, 0, 0, 0, 0.25, 0, 0, 0, 0.01)
FOOTPRINT = ((2.0, 0.5), (2.0, -0.5), (-1.0, -0.5), (-1.0, 0.5))


@pytest.mark.parametrize(
    ('text', 'metres', 'words'),
    [
        ('How far to the right is the truck?', -7, '7.0 m to the left of the robot, not to'),
        ('How far to the side is the green car?', 8, '8.0 m to the right of the robot.'),
        ('Facing north, how far south is the truck?', -24, 'north of the robot, not to the south'),
    ],
)
def test_an_offset_is_told_by_the_side_that_it_is_on(text, metres, words):
    answer = ask(STREET, text)
    assert answer.value == pytest.approx(metres)
    assert words in answer.text


def test_numbers_carry_the_uncertainty_along_their_own_direction():
    unsure = world(
        thing('a', 'red car', 20, 0, covariance=LONG_WAYS),
        thing('b', 'red bus', 20, 10, covariance=LONG_WAYS),
    )
    assert ask(unsure, 'How far is the car?').stddev == pytest.approx(2)
    assert '20.0 \u00b1 2.0 m' in ask(unsure, 'How far is the car?').text
    assert ask(unsure, 'How far is the car from the bus?').stddev == pytest.approx(math.sqrt(0.5))
    assert ask(unsure, 'Which direction is the car?').stddev == pytest.approx(0.5 / 20)
    assert ask(unsure, 'How long to reach the car at 4 m/s?').stddev == pytest.approx(0.5)
    assert codes(ask(unsure, 'Is the car closer than the bus?')) == {'close_call'}
    assert ask(STREET, 'How far is the bus?').stddev is None


def test_distance_is_to_the_centre_in_three_dimensions_and_si_whatever_is_said():
    answer = ask(world(thing('a', 'red box', 4, 0, 3)), 'How far is the box in feet?', '5', '16')
    assert (answer.value, answer.unit, answer.choice) == (5, 'm', 1)
    assert '16.4 ft' in answer.text


def test_a_place_is_a_level_stamped_pose_in_the_fixed_frame():
    turned = moved(STREET, Pose.from_yaw(math.pi / 2, (100, 200, 0)))
    answer = ask(turned, 'Where is the white car?')
    assert (answer.pose.frame_id, answer.pose.stamp_ns) == ('map', STAMP_NS)
    assert answer.pose.pose.position == pytest.approx((100, 212, 0))
    assert answer.pose.pose.yaw_rad == pytest.approx(math.pi / 2)
    (item,) = answer.evidence
    assert (item.id, item.agent, item.time_ns, item.text) == ('1', 'ego', STAMP_NS, 'white car')


def test_a_goal_stops_short_of_the_object():
    crate = world(thing('a', 'red box', 0, 10, 1, size=(0.6, 0.8, 2)), footprint=FOOTPRINT)
    goal = ask(crate, 'Go to the box').pose.pose
    assert goal.position == pytest.approx((0, 10 - 0.5 - 2 - 1, 0))
    assert goal.yaw_rad == pytest.approx(math.pi / 2)


def test_a_reference_frame_moves_and_turns_the_origin():
    assert ask(STREET, 'How far is the white car?', reference_frame='CAM_FRONT').value == (
        pytest.approx(math.hypot(12, 1.5))
    )
    behind = ask(STREET, 'Which direction is the black car?', reference_frame='CAM_BACK')
    assert behind.value == pytest.approx(0, abs=1e-9)
    arm = Pose.from_yaw(math.pi / 2, (12, -2, 0))
    scene = ScriptedScene(STREET, frames={'arm': arm, 'eye': arm @ BODY_FROM_OPTICAL})
    for frame in ('/arm', 'eye'):
        answer = ask(STREET, 'Where is the white car?', scene=scene, reference_frame=frame)
        assert '2.0 m ahead' in answer.text
    unknown = ask(STREET, 'Where is the bus?', reference_frame='mast')
    assert (unknown.status, 'mast' in unknown.text) == ('invalid', True)


def test_proximity_and_contact_use_the_clearance_but_distance_does_not():
    near = world(
        thing('bus', 'red bus', 10, 0, clearance_m=2.0, velocity=(-1, 0, 0)),
        thing('cone', 'red traffic cone', 0, 5, clearance_m=4.0),
        footprint=FOOTPRINT,
    )
    assert ids(ask(near, 'What is the nearest object?').evidence) == ['bus']
    assert ids(ask(near, 'Is anything within 3 m?').evidence) == ['bus']
    assert ask(near, 'What is the time to contact with the bus?').value == 2
    assert ask(near, 'What is the clearance to the bus?').value == 2
    assert ask(near, 'How far is the bus?').value == 10


def test_contact_counts_the_robots_motion_and_not_what_passes_by():
    driving = replace(STREET, ego_velocity=(3.0, 0.0, 0.0))
    assert ask(driving, 'Time to contact with the white car').value == 2
    passing = ask(driving, 'Time to contact with the truck')
    assert (passing.status, passing.value) == ('ok', None)
    assert ask(driving, 'How long will it take to reach the black car?').value == 5


@pytest.mark.parametrize(
    'text',
    ['How fast is the car?', 'Is the car moving?', 'Is the car approaching?',
     'How tall is the car?',
     'What colour is the car?', 'How far is the red car?', 'How many red cars are there?',
     'How many cars are parked?', 'How far is the moving car?', 'Time to contact with the car',
     'What is the clearance to the car?', 'Which car is fastest?', 'Is the way behind me clear?'],
)  # fmt: skip
def test_a_field_that_the_map_lacks_gives_no_data(text):
    assert ask(world(thing('a', '? car', 9, 0)), text).status == 'no_data'


def scanned(free_m=30.0, **sectors):
    """120 sectors of 3 degrees; `s5=4.0` puts an obstacle at 15 degrees and 4 m."""
    stops = {int(name[1:]): metres for name, metres in sectors.items()}
    space = FreeSpace(
        tuple(stops.get(index, free_m) for index in range(120)),
        tuple(bool(stops.get(index)) for index in range(120)),
    )
    return world(free_space=space)


def test_the_way_is_clear_only_where_it_was_measured():
    assert ask(scanned(), 'Is the way ahead clear?').value == 1
    assert ask(scanned(), 'Is the way ahead blocked?').value == 0
    assert ask(scanned(), 'Is the way ahead clear for 40 m?').status == 'no_data'
    assert ask(scanned(s0=0.0), 'Is the way ahead clear?').status == 'no_data'
    unmeasured = ask(world(), 'Is the way ahead clear?')
    assert (unmeasured.status, unmeasured.value) == ('no_data', None)
    assert 'No known object' in unmeasured.text


def test_a_robot_with_no_footprint_is_narrower_than_the_gap_that_it_stands_in():
    walls = {
        f's{n}': 0.6 / abs(math.sin(math.radians(3 * n))) for n in (*range(2, 59), *range(62, 119))
    }
    answer = ask(scanned(**walls), 'Is the way ahead clear for 3 m?')
    assert answer.value == 1
    assert 'path to be 0.96 m wide' in answer.warnings[0].text
    assert ask(scanned(**walls | {'s4': 1.5}), 'Is the way ahead clear for 3 m?').value == 0


def test_an_obstacle_of_no_known_kind_blocks_the_corridor_only_if_it_is_inside():
    assert ask(scanned(s3=4.0), 'Is the way ahead clear?').value == 0
    assert ask(scanned(s10=4.0), 'Is the way ahead clear?').value == 1
    assert ask(scanned(s30=4.0), 'Is it clear to the left?').value == 0
    assert ask(scanned(s0=6.0), 'How far can I drive?').value == 6
    assert ask(replace(scanned(s0=6.0), footprint=FOOTPRINT), 'How far can I drive?').value == 4


@pytest.mark.parametrize('cameras', [rig(down=['BACK']), (camera('CAM_FRONT', 0),)])
@pytest.mark.parametrize(
    'text',
    ['Is there anything behind me?', 'How many cars are behind us?', 'What is behind me?',
     'Is there a car in the back view?', 'How far is the car behind me?'],
)  # fmt: skip
def test_nothing_behind_is_never_claimed_without_a_rear_camera(cameras, text):
    answer = ask(world(thing('a', 'red car', 9, 0), cameras=cameras), text)
    assert (answer.status, answer.value) == ('no_data', None)
    assert 'not_in_view' in codes(answer)


def test_counts_and_negatives_say_what_was_not_in_view():
    half_blind = world(thing('a', 'red car', 9, 0), cameras=rig(down=['BACK']))
    for text, value in (('How many cars?', 1), ('Is there a bus?', 0), ('Where is the bus?', None)):
        answer = ask(half_blind, text)
        assert answer.value == value
        assert 'I cannot see behind: camera CAM_BACK is down' in answer.text
    assert codes(ask(half_blind, 'Is there a bus ahead?')) == {'camera_missing'}
    assert not ask(STREET, 'Is there a bicycle behind me?').warnings


def test_what_stands_still_gets_closer_but_does_not_approach():
    driving = replace(STREET, ego_velocity=(3.0, 0.0, 0.0))
    assert ask(driving, 'Is the truck getting closer?').value == 1
    assert ask(driving, 'Is the truck approaching?').value == 0
    assert ids(ask(driving, 'Which vehicles are approaching?').evidence) == ['1']


def test_a_count_names_what_it_could_not_test():
    mixed = replace(STREET, objects=(*STREET.objects, thing('9', 'red car', 40, 0)))
    answer = ask(mixed, 'How many cars are not moving?')
    assert (answer.value, 'motion of 1 more is not known' in answer.text) == (2, True)


def test_a_remembered_object_says_when_it_was_seen():
    gone = thing('a', 'red car', -9, 0, views=(), last_seen_ns=STAMP_NS - 4_000_000_000)
    assert 'last seen 4.0 s ago' in ask(world(gone), 'How far is the car?').text


@pytest.mark.parametrize(
    ('text', 'options', 'choice'),
    [
        ('Where is the bus?', ['front', 'left', 'back left', 'right'], 2),
        ('Which is closer?', ['A. the truck', 'B. the pedestrian'], 1),
        ('What is the nearest object?', ['a car', 'a person', 'a cone'], 1),
        ('What colour is the truck?', ['Blue', 'Maroon'], 1),
        ('Is the white car coming towards us or moving away?', ['away', 'towards us'], 1),
        (
            'If I reverse 5 m, do I get closer to or farther from the truck?',
            ['closer', 'farther'],
            1,
        ),
        ('The front is east. Which direction is the green car?', ['north', 'south', 'east'], 1),
        ('How many cars?', ['two', 'four'], None),
    ],
)
def test_options_are_matched_by_meaning(text, options, choice):
    answer = ask(STREET, text, *options)
    assert (answer.status, answer.choice) == ('ok', choice)
    assert ('no_option' in codes(answer)) == (choice is None)


def test_a_moving_robot_expects_to_hit_what_has_no_label_or_no_velocity_yet():
    wall = replace(scanned(s0=6.0), ego_velocity=(2.0, 0.0, 0.0), objects=(), footprint=())
    assert ask(wall, 'Will I hit anything?').value == 1
    assert ask(wall, 'What is the time to collision?').value == 3
    assert ask(wall, 'Will I hit a person?').value == 0
    newcomer = world(thing('a', '? person', 8, 0), ego_velocity=(2.0, 0.0, 0.0))
    answer = ask(newcomer, 'What is the time to collision?')
    assert (answer.value, codes(answer)) == (4, {'unverified'})


def test_a_robot_that_drives_blind_does_not_promise_to_hit_nothing():
    blind = world(cameras=rig(down=['FRONT']), ego_velocity=(2.0, 0.0, 0.0))
    assert ask(blind, 'Will I hit anything?').status == 'no_data'
    reversing = ask(replace(blind, ego_velocity=(-2.0, 0.0, 0.0)), 'Will I hit anything?')
    assert (reversing.value, 'CAM_FRONT is down' in reversing.text) == (0, True)


@pytest.mark.parametrize('text', ['Is the white car moving?', 'How fast is the white car?'])
def test_without_odometry_motion_is_said_to_be_relative(text):
    assert 'assumed' not in codes(ask(STREET, text))
    assert 'assumed' in codes(ask(replace(STREET, frame_id=STREET.base_frame), text))


def test_nothing_in_the_way_takes_a_range_sensor_to_say():
    beside = world(thing('1', 'red car', 0, 8))
    assert ask(beside, 'Is anything in my way?').status == 'no_data'
    assert ask(STREET, 'Is anything blocking my path?').value == 1


def test_words_that_change_what_is_measured():
    assert ask(STREET, 'How far ahead is the truck?').value == 24
    assert ask(STREET, 'Is there no one on my right?').value == 1
    assert ask(STREET, 'Is there a bicycle or a truck?').value == 1
    assert ask(STREET, 'Can I reverse 20 m?').value == 0
    assert 'left' in ask(STREET, 'Which way should I turn to face the truck?').text
    assert '1a2b3c4d-7' in ask(STREET, 'How far is object 1a2b3c4d-7?').text
    assert ask(STREET, 'How far is the truck from the nearest car?').evidence[1].id == '1'
    assert 'assumed' in codes(ask(STREET, 'Is anyone behind the truck?'))


def test_with_every_camera_down_nothing_is_seen():
    cameras = [replace(each, state='missing') for each in rig()[:2]]
    first, second = (each.name for each in cameras)
    answer = ask(world(cameras=cameras), 'Is there a car?')
    assert answer.text == f'I cannot see anything: cameras {first} and {second} are down.'
