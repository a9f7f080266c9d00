"""The console in Chromium, against real nodes."""

import os
import signal
import threading
import time

import pytest
from vision_msgs.msg import Detection2DArray

from ego3d_benchmarks.browser import address_in, until
from ego3d_ros import srv
from ego3d_ros.doctor.fixes import FIXES
from ego3d_ros.ros import names
from test.browser import Operator, open_chromium
from test.cli.test_own_detector import PARAMETERS
from test.console.test_memory_file import draw
from test.ros.cameras import Cameras
from test.ros.test_detection_input import boxes_message

PERSON = (295, 170, 345, 340)
"""1.7 m tall, 5 m from a camera that is 1 m up."""


class Robot:
    """Real nodes, on made-up cameras and the boxes of a detector that the test controls."""

    def __init__(self, ros, folder, **parameters):
        self.box, self.cameras = PERSON, ('front', 'back')
        self._drivers = Cameras(ros, 'robot_a')
        self._detector = self._drivers.node.create_publisher(
            Detection2DArray, 'detections_output', 10
        )
        self._ros, self._stopping = ros, threading.Event()
        self._values = PARAMETERS | parameters | {'memory_file': folder / 'robot_a.db'}
        self._values |= {'detection_size': [640, 480], 'shared_frame': 'odom', 'map_id': 'yard'}
        self.nodes = {each: self.start(each) for each in ('perception', 'memory', 'reasoner')}
        self._thread = threading.Thread(target=self._drive)
        self._thread.start()

    def start(self, node):
        return self._ros.start(node, 'robot_a', autostart=True, episode_s=3.0, **self._values)

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def _drive(self):
        while not self._stopping.wait(0.2):
            stamp_ns = self._drivers.tick(self.cameras)
            time.sleep(0.02)
            self._detector.publish(boxes_message(stamp_ns, self.box, frame='front'))


@pytest.fixture
def robot(ros, tmp_path):
    running = Robot(ros, tmp_path, join_fleet=True, fleet_namespace='fleet')
    yield running
    running.stop()


@pytest.fixture
def browser():
    with open_chromium() as opened:
        yield opened


def console(ros, namespace):
    process = ros.run('ego3d', 'console', '--live', '--namespace', namespace)
    return address_in(lambda: process.log)


def listeners(ros):
    topics = ('/diagnostics', *(f'/robot_a/{e}' for e in (names.MAP_TOPIC, names.ALERTS_TOPIC)))
    found = (each for topic in topics for each in ros.node.get_subscriptions_info_by_topic(topic))
    return [each for each in found if each.node_name.startswith('ego3d_console')]


def test_an_operator_watches_asks_is_alerted_and_is_told_of_faults(ros, robot, browser):
    address = console(ros, 'robot_a')
    ros.wait(
        lambda: ros.call(srv.Ask, '/robot_a/ego3d/ask', question='Is there a person?').answer.value
    )
    assert not listeners(ros)
    page = Operator(browser, address)
    page.find('.screen .badge', 'Live')
    page.find('.large-view img[alt=front]')
    assert 'Measured' in page.ask('How far is the person?')
    page.find('.large-view .lit')
    page.find('.above .ring')
    assert 'the person' in page.ask('Where is it?')
    page.shot('live')
    os.kill(robot.nodes['reasoner'].pid, signal.SIGSTOP)
    page.type('.ask-form', 'Is there a car?')
    page.find('.pending', 's so far')
    page.press('Stop')
    page.find('.answer', 'Stopped')
    os.kill(robot.nodes['reasoner'].pid, signal.SIGCONT)

    page.open('Alerts')
    page.type('.watch-form', 'Tell me when a person is within 3 m')
    page.type('.note-form', 'The gate is open')
    page.find('.notes', 'The gate is open')
    page.open('Site')
    draw(page, 'fire lane')
    page.press('Rename fire lane')
    page.find('.dialog', 'Rename fire lane')
    page.type('.dialog', 'exit')
    page.find('.places', 'exit')
    assert [each.name for each in ros.call(srv.Place, '/robot_a/ego3d/place').places] == ['exit']
    robot.box = (245, 65, 395, 480)
    page.find('.toast.error', 'Tell me when a person')

    page.open('Robots')
    robot.cameras = ('back',)
    page.find('.fault', FIXES['topic_silent'])
    robot.cameras = ('front', 'back')
    assert robot.nodes['reasoner'].stop() == 0
    page.find('header .badge', 'Waiting for the robot')
    page.find('.fault.error', 'reasoner')
    page.shot('faults')
    assert 'Cannot tell' in page.ask('Is there a person?')
    robot.start('reasoner')
    page.find('header .badge', 'Live')
    page.find('.q-tab', 'Alerts\n1')

    assert page.errors() == []
    assert listeners(ros)
    browser.get('about:blank')
    ros.wait(lambda: not listeners(ros))


def test_at_the_base_a_question_goes_to_the_robot_being_watched(ros, robot, browser, tmp_path):
    page = Operator(browser, console(ros, '/fleet'))
    page.find('.banner', 'it is served in /robot_a')
    page.shot('waiting')
    for node in ('fleet', 'reasoner'):
        ros.start(
            node, 'fleet', memory_file=tmp_path / 'fleet.db', vlm='none', embedding_model='none'
        )
    page.find('.large-view img[alt=front]')
    page.find('.ask .q-select', 'Ask only robot_a')
    # The base's reasoner has only just started, and may have yet to discover the robot's.
    ros.wait(lambda: 'Measured' in page.ask('How far is the person?'))
    page.find('.large-view .lit')

    page.open('Site')
    page.canvas_has(robots=1)
    page.find('.ask .q-select', 'all robots')
    draw(page, 'fire lane')
    until(lambda: ros.call(srv.Place, '/robot_a/ego3d/place').places)
    page.open('Alerts')
    page.type('.note-form', 'The gate is open')
    page.find('.notes .card', 'robot_a')
    page.open('Robots')
    page.find('.robot', 'fleet (the base)')
    page.shot('base')
    assert page.errors() == []
