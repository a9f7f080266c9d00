"""`ego3d mcp --live` against the real nodes of a robot, and of a base."""

from functools import partial

import pytest
from vision_msgs.msg import Detection2DArray

from ego3d_ros import srv
from ego3d_ros.ros import names
from test.cli.test_own_detector import PARAMETERS
from test.mcp.clients import over_stdio, pictures_of
from test.ros.cameras import Cameras
from test.ros.fleet.conftest import Site
from test.ros.test_detection_input import boxes_message


def test_it_reads_a_robot_and_writes_only_when_told(ros, tmp_path):
    cameras = Cameras(ros)
    detector = cameras.node.create_publisher(Detection2DArray, 'detections_output', 10)
    values = PARAMETERS | {'detection_size': [640, 480], 'memory_file': tmp_path / 'm.db'}
    for node in ('perception', 'memory', 'reasoner'):
        ros.start(node, autostart=True, **values)
    person = (295, 170, 345, 340)  # 1.7 m tall, 5 m from a camera that is 1 m up.
    timer = cameras.node.create_timer(
        0.2, lambda: detector.publish(boxes_message(cameras.tick(), person, frame='front'))
    )

    def places():
        return [each.name for each in ros.call(srv.Place, names.PLACE, command='list').places]

    domain = {'ROS_DOMAIN_ID': str(ros.node.context.get_domain_id())}
    with over_stdio('--live', '--allow-write', env=domain) as agent:
        ros.wait(lambda: agent.fields('ask', question='Where is the person?')['status'] == 'ok')
        assert agent.fields('ask', question='How far is it?')['value'] == pytest.approx(5, rel=0.1)
        assert agent.fields('find_nearby', phrase='person')['total'] == 1
        assert len(pictures_of(agent.call('show_cameras'))) >= 2
        ros.wait(
            lambda: [e['is_live'] for e in agent.every('get_robot_status', 'robots')] == [True]
        )
        assert agent.every('get_robot_status', 'robots')[0]['name'] == 'ego'

        for text in ('This is the kitchen', 'Call this place dock' + ' ' * 500):
            agent.call('ask', question=text)
            agent.call('query', query={'op': 'describe', 'text': text})
            agent.error('add_note', text=text)
        assert places() == []
        agent.fields('name_place', name='kitchen')
        assert 'already' in agent.error('name_place', name='the Kitchen')
        assert places() == ['kitchen']
        assert 'kitchen' in agent.fields('get_inventory')['text']
        assert agent.fields('get_changes')['total'] == 0

        agent.fields('add_note', text='I opened the gate.')
        assert agent.fields('ask', question='When did I open the gate?')['status'] == 'ok'
        watch = agent.fields('add_watch', question='Is there a person?')
        alerts = partial(agent.every, 'get_watches', 'alerts', alerts=True)
        ros.wait(lambda: watch['id'] in [each['id'] for each in alerts()])
        agent.fields('remove_watch', id=watch['id'])
        assert agent.every('get_watches', 'watches') == []
    timer.cancel()


def test_it_waits_for_a_base_and_reaches_its_robots(ros, tmp_path):
    site, domain = Site(ros, tmp_path), {'ROS_DOMAIN_ID': str(ros.node.context.get_domain_id())}
    with over_stdio('--live', '--namespace', 'fleet', '--allow-write', env=domain) as agent:
        assert 'ROS_DOMAIN_ID' in agent.fields('ask', question='Who saw a forklift?')['text']
        for name in ('robot_a', 'robot_b', 'fleet'):
            site.start(name)
        values = {'memory_file': site.path('fleet'), 'vlm': 'none', 'embedding_model': 'none'}
        ros.start('reasoner', 'fleet', **values)
        roles = [True, False, False]
        ros.wait(lambda: [e['is_base'] for e in agent.every('get_robot_status', 'robots')] == roles)
        assert 'robot_a, robot_b' in agent.error('add_note', text='I saw a forklift.')
        agent.fields('add_note', text='I saw a forklift.', robot='robot_b')
        ros.wait(lambda: 'robot_b' in agent.fields('ask', question='Who saw a forklift?')['text'])
