"""`ego3d doctor` on a running graph."""

import json

import pytest
from tf2_msgs.msg import TFMessage

from ego3d_ros import msg
from ego3d_ros.ros import names
from test.ros.cameras import Cameras


def doctor(ros, tmp_path, *arguments):
    out = tmp_path / 'rig.yaml'
    process = ros.run('ego3d', 'doctor', '--json', '--profile', 'cpu', '--out', out, *arguments)
    status = process.wait(300)
    document = json.loads(process.log[process.log.index('{') :])
    problems = {each['code'] for each in document['findings'] if each['level'] != 'ok'}
    return status, problems, document


def driving(ros):
    cameras = Cameras(ros, '/robot_a')
    cameras.node.create_timer(0.2, cameras.tick)
    return cameras


@pytest.mark.model
def test_perception_maps_with_the_file_that_it_writes(ros, tmp_path):
    driving(ros)
    status, _, document = doctor(ros, tmp_path, '--namespace', 'robot_a')
    assert status == 0
    assert document['parameters']['camera_names'] == ['back', 'front']
    assert document['command'].endswith('rig.yaml namespace:=robot_a')

    maps = ros.collect(msg.CognitiveMap, f'/robot_a/{names.MAP_TOPIC}', names.MAP_QOS)
    file = '--params-file', document['params_file']
    ros.start('perception', 'robot_a', file, autostart=True, tiling=False)
    assert ros.wait(lambda: maps, 300)[-1].header.frame_id == 'odom'


def test_it_finds_qos_that_cannot_match(ros, tmp_path):
    cameras = driving(ros)
    cameras.node.create_publisher(TFMessage, '/tf_static', 1)
    _, _, document = doctor(ros, tmp_path, '-p', 'sensor_reliability:=reliable')
    clashes = {each['topic'] for each in document['findings'] if each['code'] == 'qos_mismatch'}
    assert clashes == {'/tf_static', '/robot_a/front/image_raw'}
    assert document['parameters']['sensor_reliability'] == 'auto'


def test_with_no_camera_it_fails_and_writes_nothing(ros, tmp_path):
    status, problems, document = doctor(ros, tmp_path)
    assert (status, 'no_camera' in problems, document['params_file']) == (1, True, None)
