"""A robot's nodes on the boxes of the user's detector alone, through to questions and memory."""

import time
from pathlib import Path

import pytest
from vision_msgs.msg import Detection2DArray

from ego3d_ros import srv
from ego3d_ros.ros import names
from test.cli.test_own_detector import PARAMETERS, RANGE_M, yolo_bag
from test.ros.cameras import Cameras
from test.ros.test_detection_input import boxes_message
from test.ros.test_replay import finished

NODES = ('perception', 'memory', 'reasoner')


def ask(ros, question):
    return ros.call(srv.Ask, names.ASK, question=question).answer


def test_live_boxes_are_asked_about_and_remembered_without_torch(ros, tmp_path):
    cameras = Cameras(ros)
    detector = cameras.node.create_publisher(Detection2DArray, 'detections_output', 10)
    values = PARAMETERS | {'detection_size': [640, 480], 'memory_file': tmp_path / 'm.db'}
    processes = [ros.start(node, autostart=True, **values) for node in NODES]
    person = (295, 170, 345, 340)  # 1.7 m tall, 5 m from a camera that is 1 m up.

    def answer_when(question, is_wanted, *, detecting=True):
        def attempt():
            for _ in range(5):
                stamp_ns = cameras.tick()
                time.sleep(0.05)
                if detecting:
                    detector.publish(boxes_message(stamp_ns, person, frame='front'))
            return is_wanted(answer := ask(ros, question)) and answer

        return ros.wait(attempt)

    near = answer_when('How far is the person?', lambda each: each.status == 'ok')
    assert near.value == pytest.approx(5, rel=0.1)
    answer_when('When did you first see a person?', lambda each: each.status == 'ok')

    blind = answer_when(
        'Is there a car?', lambda each: 'has been silent' in str(each), detecting=False
    )
    assert blind.status == 'no_data'
    assert (
        '/detections_output'
        in ros.wait(lambda: ros.diagnostics().get('perception: boxes_missing')).message
    )
    for process in processes:
        libraries = Path(f'/proc/{process.pid}/maps').read_text()
        assert 'numpy' in libraries
        assert 'libtorch' not in libraries


def test_a_replay_of_a_slower_detector_keeps_step(ros, tmp_path):
    values = PARAMETERS | {'memory_file': tmp_path / 'm.db', 'use_sim_time': True}
    for node in NODES:
        ros.start(node, autostart=True, **values)
    replay = ros.start('replay', source=yolo_bag(tmp_path / 'bag'), lockstep=True, **values)
    ros.wait(lambda: finished(ros), 300)
    assert 'No map came' not in replay.log
    assert ask(ros, 'How far is the person?').value == pytest.approx(RANGE_M, rel=0.1)
