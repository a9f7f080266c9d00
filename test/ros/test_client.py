"""The client, `ego3d ask --live`, the action and standing questions, against a real reasoner."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from ego3d_ros import msg, srv
from ego3d_ros.client import Client, Ego3dError
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.conversions.prompts import picture_to_msg
from test.query.maps import STREET, thing
from test.ros.cameras import RED

EXAMPLES = Path(__file__).parents[2] / 'examples'


class Robot:
    """A reasoner and a memory, given the test's objects as a new map five times a second."""

    def __init__(self, ros, **parameters):
        self.objects = STREET.objects
        self._node = ros.node
        topic = names.within('robot_a', names.MAP_TOPIC)
        self._publisher = ros.node.create_publisher(msg.CognitiveMap, topic, names.MAP_QOS)
        ros.node.create_timer(0.2, self._publish)
        parameters = {'vlm': 'none', 'embedding_model': 'none', 'stale_map_s': 30.0} | parameters
        ros.start('reasoner', 'robot_a', **parameters)
        ask = names.within('robot_a', names.ASK)
        ros.wait(lambda: ros.call(srv.Ask, ask, question='Where is the bus?').answer.status == 'ok')

    def _publish(self):
        now_ns = self._node.get_clock().now().nanoseconds
        world = replace(STREET, stamp_ns=now_ns, agent='robot_a', epoch='e', objects=self.objects)
        self._publisher.publish(map_to_msg(world))


@pytest.fixture
def client(ros, monkeypatch):
    monkeypatch.setenv('ROS_DOMAIN_ID', str(ros.node.context.get_domain_id()))
    with Client('robot_a', wait_s=60) as opened:
        yield opened


def output(ros, *command, status=0):
    process = ros.run(*command)
    assert process.wait() == status, process.log
    return process.log


def test_it_asks_remembers_and_forgets(ros, client):
    ros.start('memory', 'robot_a', vlm='none', embedding_model='none', allow_forget=True)
    Robot(ros)
    assert client.ask('How far is the truck?', options=['5 m', '25 m']).choice == 1
    progress = []
    assert client.ask('How far is the truck?', on_progress=progress.append).value == 25
    assert {each.stage for each in progress} <= {'waiting', 'reasoning'}
    assert len(client.latest_map().objects) == len(STREET.objects)

    assert client.remember('I opened the gate.')
    assert client.ask('When did I open the gate?').status == 'ok'
    assert client.forget(1, ros.node.get_clock().now().nanoseconds) >= 1
    assert client.ask('When did I open the gate?').status != 'ok'
    with pytest.raises(
        Ego3dError,
    ) as refusal:
        client.remember('')
    assert refusal.value.status == 'invalid'


def test_it_runs_queries_and_each_client_has_its_own_follow_ups(ros, client):
    Robot(ros)
    assert client.run({'op': 'distance', 'subject': {'noun': 'truck'}}).value == 25
    assert client.run({'op': 'distance', 'subject': object()}).status == 'invalid'
    assert "'subject'" in client.run({'op': 'distance'}).text
    with Client('robot_a', wait_s=60) as other:
        assert other.ask('How far is it?').status != 'ok'
        assert other.ask('Where is the white car?').status == 'ok'
        assert client.ask('And the bus?').value == 30
        assert other.ask('How far is it?').value == 12
    goal = client.ask('Go there')
    assert goal.evidence[0].id == '8'
    assert client.run(json.loads(goal.plan_json)).pose.pose == goal.pose.pose
    assert client.ask('Is there a bus?', agents=['robot_b']).status == 'no_data'
    assert client.ask('Is there a bus?').value == 1


def test_the_command_runs_queries_and_follow_ups_with_no_torch(ros):
    Robot(ros)
    live = 'ask', '--live', '--namespace', 'robot_a'
    query = '--query', '{"op": "distance", "subject": {"noun": "truck"}}'
    options = '--option', '5 m', '--option', '25 m'
    assert 'choice    25 m' in output(ros, 'ego3d', *live, *query, *options)

    typed = 'printf "Where is the bus?\\nHow far is it?\\n" | PYTHONPROFILEIMPORTTIME=1 "$@"'
    log = output(ros, 'sh', '-c', typed, 'sh', 'ego3d', *live)
    assert '30' in log.partition('> How far is it?\n')[2].splitlines()[0]
    assert (' numpy\n' in log, ' torch\n' in log) == (True, False)


def test_a_standing_question_is_published_when_it_changes(ros, client):
    robot, alerts = Robot(ros, watches=['a bus is within 50 m']), []
    client.on_alert(alerts.append)
    assert client.watch('Tell me when a person is within 3 m', watch_id='near').state == 'false'
    assert sorted(each.state for each in client.watches()) == ['false', 'true']

    def states():
        return [each.state for each in alerts if each.id == 'near']

    robot.objects = (*STREET.objects, thing('9', 'red person', 2, 0))
    ros.wait(lambda: len(states()) == 2)
    assert [each.id for each in alerts[-1].answer.evidence] == ['9']
    robot.objects = STREET.objects
    ros.wait(lambda: len(states()) == 3)
    assert states() == ['false', 'true', 'false']

    client.unwatch('near')
    assert len(client.watches()) == 1
    ros.wait(lambda: states()[-1] == 'removed')
    with pytest.raises(Ego3dError, match='needs a condition'):
        client.watch('What is the weather like?')


@pytest.mark.model
def test_the_action_streams_the_vlms_words_and_cancelling_stops_it(ros, client):
    vlm = ros.start('vlm', 'robot_a', profile='cpu')

    def show(request, _):  # Stands in for perception: with no picture, no description is shown.
        pictures = [picture_to_msg(make_picture(RED, view.label)) for view in request.views]
        return srv.GetViews.Response(pictures=pictures)

    ros.node.create_service(srv.GetViews, names.within('robot_a', names.GET_VIEWS), show)
    Robot(ros, vlm='local', question_timeout_s=600.0, max_vlm_views=1)
    ros.wait(lambda: 'is ready' in vlm.log, 300)

    def interrupt(progress):
        if progress.text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.ask('Describe the scene in great detail.', on_progress=interrupt, timeout_s=600)

    def counted(status, key):
        return {each.key: each.value for each in ros.diagnostics()[status].values}.get(key)

    ros.wait(lambda: counted('robot_a/reasoner: questions', 'timeout') == '1')
    ros.wait(lambda: counted('robot_a/vlm: model', 'failed') == '1')


def test_the_command_and_the_examples(ros):
    robot = Robot(ros)
    ask = 'ego3d', 'ask', 'How far is the truck?', '--live'
    assert '25' in output(ros, *ask, '--namespace', 'robot_a')
    assert 'it is served in /robot_a' in output(ros, *ask, status=2)
    assert 'value: 25.0 m' in output(ros, sys.executable, EXAMPLES / 'ask.py', ask[2], 'robot_a')

    watcher = ros.run(sys.executable, EXAMPLES / 'watch.py', 'there is no bus', 'robot_a')
    ros.wait(lambda: 'false: ' in watcher.log)
    robot.objects = ()
    ros.wait(lambda: 'true: ' in watcher.log)
    assert watcher.stop() == 0
    assert not ros.call(srv.Watch, '/robot_a/ego3d/watch').watches
