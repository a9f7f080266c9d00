"""The whole path: a recording, over DDS, through the installed nodes, to answers."""

import math
from itertools import pairwise

import numpy as np
import pytest
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from ego3d_ros import msg, srv
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import time_from_msg
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.subscribers.sensor_input import SensorInput
from test.sensors.ros_messages import (
    T0,
    camera_info,
    cloud,
    header,
    image,
    new,
    picture,
    transform,
    write_bag,
)
from test.smolvlm import smolvlm_gguf

SCENE = 'scene-0916'
EVERY_MAP = QoSProfile(depth=100)


def finished(ros, node='replay'):
    status = ros.diagnostics().get(f'{node}: state')
    return status is not None and status.message == 'finished'


def ask(ros, question, **fields):
    return ros.call(srv.Ask, names.ASK, timeout_s=600, question=question, **fields).answer


@pytest.mark.model
@pytest.mark.llama
def test_a_converted_scene_gives_maps_a_measured_answer_and_a_llama_cpp_answer(
    ros, shared_data, tmp_path
):
    bag = tmp_path / 'bag'
    convert_nuscenes(shared_data / 'nuscenes', bag, scene=SCENE)
    messages = ros.collect(msg.CognitiveMap, names.MAP_TOPIC, EVERY_MAP)
    playing = {'source': bag, 'frames': 2, 'lockstep': True, 'lockstep_timeout_s': 600}
    playing['wait_for_services'] = [names.ASK, names.REMEMBER]
    models = {'profile': 'cpu', 'vlm_backend': 'llama_cpp', 'vlm_model': smolvlm_gguf()}
    for executable in ('perception', 'memory', 'reasoner', 'replay', 'vlm'):
        ros.start(executable, autostart=True, use_sim_time=True, **playing, **models)
    ros.wait(lambda: finished(ros), 800)

    maps = [map_from_msg(message) for message in messages]
    offline = zip(range(2), BagRecording(bag).frame_sets(), strict=False)
    assert [each.stamp_ns for each in maps] == [frame_set.stamp_ns for _, frame_set in offline]
    assert all([camera.state for camera in each.cameras] == ['ok'] * 6 for each in maps)
    assert 'car' in messages[-1].text_map

    measured = ask(ros, 'How far is the nearest car?')
    assert (measured.status, measured.method, measured.unit) == ('ok', 'geometry', 'm')
    scene = NuScenes(shared_data / 'nuscenes').scene(SCENE)
    truth = scene.truth(scene.frame_set(scene.sample_tokens[1]))
    ego = maps[-1].ego.position
    nearest_m = min(math.dist(each.pose.position, ego) for each in truth if each.label == 'car')
    assert measured.value == pytest.approx(nearest_m, rel=0.25)
    assert measured.evidence[0].id in {thing.id for thing in maps[-1].objects}
    assert ask(ros, 'How far is the giraffe?').status == 'not_found'

    ros.wait(lambda: ros.diagnostics()['vlm: model'].message == 'ready')
    assert ros.diagnostics()['vlm: model'].values[0].value.startswith('llama_cpp')
    described = ask(ros, 'What is the weather like?', timeout=500.0)
    assert (described.status, described.method) == ('ok', 'vlm'), described.text
    assert described.text


@pytest.mark.model
def test_a_loop_in_a_namespace_starts_a_new_epoch(ros, shared_data):
    messages = ros.collect(msg.CognitiveMap, f'/robot_a/{names.MAP_TOPIC}', EVERY_MAP)
    clock = ros.collect(Clock, '/clock', qos_profile_sensor_data)
    common = {'use_sim_time': True, 'cameras': ['CAM_FRONT/image_raw/compressed']}
    source = {'source': shared_data / 'nuscenes', 'scene': 'scene-0103'}
    replay = ros.start('replay', 'robot_a', loop=True, lockstep=True, **source, **common)
    ros.wait(lambda: 'Waiting for perception' in replay.log)
    ros.start('perception', 'robot_a', autostart=True, profile='cpu', tiling=False, **common)
    ros.wait(lambda: len(messages) >= 4, 600)

    first, second, third, fourth = map(map_from_msg, messages[:4])
    assert first.agent == 'robot_a'
    assert (first.stamp_ns, second.stamp_ns) == (third.stamp_ns, fourth.stamp_ns)
    assert first.epoch == second.epoch != third.epoch == fourth.epoch
    places = [[thing.position for thing in each.objects] for each in (second, fourth)]
    assert places[0]
    np.testing.assert_allclose(*places, rtol=0, atol=1e-3)
    assert not {thing.id for thing in second.objects} & {thing.id for thing in fourth.objects}
    steps_ns = [b - a for a, b in pairwise(time_from_msg(tick.clock) for tick in list(clock))]
    assert 1 <= sum(step < 0 for step in steps_ns) <= len(messages) // 2


def test_without_lockstep_it_plays_on_and_gives_the_sets_of_the_data_set(ros, shared_data):
    sets = []
    patient = InputSettings(set_deadline_s=60, tf_wait_s=60)
    ros.on_executor(lambda: SensorInput(ros.node, patient, 'auto', sets.append))
    ros.start('replay', source=shared_data / 'nuscenes', scene='scene-0103', rate=2)
    ros.wait(lambda: finished(ros) and len(sets) == 2)

    offline = NuScenes(shared_data / 'nuscenes').scene('scene-0103').frame_sets()
    for live, expected in zip(sets, offline, strict=True):
        frames = {frame.camera: frame for frame in live.frames}
        for frame in expected.frames:
            got = frames[frame.camera]
            assert got.stamp_ns == frame.stamp_ns
            assert got.fixed_from_camera.position == pytest.approx(frame.fixed_from_camera.position)
            assert np.array_equal(got.decode(), frame.decode())


def test_an_unknown_scene_stops_the_replay_with_the_known_ones(ros, shared_data):
    replay = ros.start('replay', source=shared_data / 'nuscenes', scene='scene-9999')
    assert replay.wait() == 2
    assert SCENE in replay.log


def test_only_sensors_tf_and_what_memory_records_are_played(ros, tmp_path):
    def text(data):
        return new('std_msgs/String', data=data)

    zero = new('geometry_msgs/Vector3', x=0, y=0, z=0)
    sticks = {'axes': np.ones(2, np.float32), 'buttons': np.ones(1, np.int32)}
    idle = new('action_msgs/GoalStatusArray', status_list=[])
    played = {
        '/tf': transform('odom', 'base_link'),
        '/tf_static': transform('base_link', 'lens'),
        '/speech': text('Hello'),
        '/navigate/_action/status': idle,
        '/lidar/points': cloud(np.ones((3, 3))),
        '/front/camera_info': camera_info(frame='lens'),
        '/front/image_raw': image(picture(), frame='lens'),
    }
    withheld = {
        '/cmd_vel': new('geometry_msgs/Twist', linear=zero, angular=zero),
        '/joy': new('sensor_msgs/Joy', header=header(), **sticks),
        '/arm/script': text('movej'),
        '/dock/_action/status': idle,
        '/ego3d/birds_eye/image': image(picture()),
    }
    bag = write_bag(tmp_path / 'bag', [(t, T0, each) for t, each in (withheld | played).items()])
    heard = ros.collect(String, '/speech')
    remembered = {'speech_topics': ['speech', 'cmd_vel'], 'action_names': ['navigate']}
    ros.on_executor(lambda: SensorInput(ros.node, InputSettings(), 'auto', lambda _: None))
    ros.start('replay', source=bag, **remembered)
    ros.wait(lambda: finished(ros) and heard)
    published = dict(ros.node.get_publisher_names_and_types_by_node('replay', '/'))
    own = {
        '/clock',
        '/diagnostics',
        '/rosout',
        '/parameter_events',
        '/ego3d/internal/health/replay',
    }
    assert published.keys() - own == played.keys()
