import subprocess
import time
from dataclasses import replace

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.qos import QoSProfile, qos_profile_action_status_default, qos_profile_sensor_data
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String

from ego3d_ros import msg, srv
from ego3d_ros.core.records import Activity, Episode, Note, Sighting, Summary, Thumbnail
from ego3d_ros.memory.intervals import joined
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.conversions.scene import keyframe_to_msg
from test.memory.samples import drive, keyframe, thing, world


class Perception:
    """Stands in for the perception node: it publishes given maps, and grey views."""

    def __init__(self, ros):
        self._ros, self.views_served = ros, 0
        qos = QoSProfile(depth=200, durability=names.MAP_QOS.durability)
        self._maps = ros.node.create_publisher(msg.CognitiveMap, f'/a/{names.MAP_TOPIC}', qos)
        ros.node.create_service(srv.GetKeyframes, f'/a/{names.GET_KEYFRAMES}', self._views)

    def _views(self, request, response):
        self.views_served += 1
        jpeg = make_picture(np.full((90, 160, 3), 128, np.uint8), '').jpeg
        made = (keyframe(camera=each.camera, jpeg=jpeg) for each in request.wanted)
        response.keyframes = [keyframe_to_msg(each) for each in made]
        return response

    def publish(self, maps):
        self._ros.wait(self._maps.get_subscription_count)
        for each in maps:
            self._maps.publish(map_to_msg(each))
            time.sleep(0.02)


def test_an_episode_in_progress_is_stored_on_ctrl_c(ros, site, tmp_path):
    (places := tmp_path / 'places.yaml').write_text('places: {dock: [[-1, -1], [9, -1], [0, 9]]}')
    perception = Perception(ros)
    node = site.start('a', places_file=places, episode_s=600)
    site.await_health('a/memory: episodes', 'No map yet')
    live = replace(world(0, 1, [thing('7', 'forklift', 4)]), stamp_ns=time.time_ns())
    perception.publish([live])
    ros.wait(lambda: perception.views_served)
    assert site.remember('a', 'Oil on the floor').text == 'Noted at dock.'
    assert site.remember('a', 'x' * 10**6).status == site.remember('a', '').status == 'invalid'
    with MemoryReader(site.path('a')) as reader:
        assert not reader.select("kind = 'episode'")

    assert node.stop() == 0
    assert [r.text for r in site.records('a', Episode, Sighting, Note)] == [
        'forklift at dock',
        'At dock. Saw a forklift at dock.',
        'Oil on the floor',
    ]
    assert len(site.records('a', Thumbnail)) == 1
    assert 'forklift' in site.records('a', Summary)[0].text


def test_a_replay_stays_out_of_the_robots_own_memory(ros, site, tmp_path):
    perception, maps = Perception(ros), list(drive())[::4]
    node = site.start('a', memory_file='')
    perception.publish(maps)
    site.await_health('a/memory: episodes', 'taken for a replay')
    assert node.stop() == 0
    with MemoryReader(tmp_path / 'data/ego3d/a.db') as own:
        assert not own.records()

        site.start('a', memory_file='', use_sim_time=True)
        assert '/clock' in site.remember('a', 'too early').text
        perception.publish([*maps, *(replace(each, epoch='looped') for each in maps)])
        with MemoryReader(tmp_path / 'data/ego3d/replays/a.db') as replayed:
            ros.wait(lambda: replayed.records(Sighting, labels=['truck']))
            ros.wait(lambda: replayed.records(Summary))  # Made once the maps have stopped.
            assert len(joined(replayed.records(Sighting, labels=['truck']))) == 1
        assert not own.records()


def test_battery_actions_and_speech_are_remembered(ros, site):
    battery = ros.node.create_publisher(BatteryState, '/a/battery', qos_profile_sensor_data)
    voice = ros.node.create_publisher(String, '/a/voice', 10)
    goals = ros.node.create_publisher(
        GoalStatusArray, '/a/dock/_action/status', qos_profile_action_status_default
    )
    site.start(
        'a',
        battery_topic='battery',
        speech_topics=['voice', 'unused'],
        action_names=['dock'],
        episode_s=1,
    )
    assert (
        site.await_health('a/memory: activity', 'unused').message == 'Nothing publishes /a/unused'
    )

    def held():
        return {(a.label, a.value) for a in site.records('a', Activity)}

    old = GoalStatus(status=GoalStatus.STATUS_ABORTED)
    old.goal_info.goal_id.uuid = [1] * 16
    voice.publish(String(data='Stand clear'))
    charging = BatteryState.POWER_SUPPLY_STATUS_CHARGING
    battery.publish(BatteryState(power_supply_status=charging, percentage=42.0))
    goals.publish(
        GoalStatusArray(status_list=[old, GoalStatus(status=GoalStatus.STATUS_EXECUTING)])
    )
    expected = {('speech', 'Stand clear'), ('charging', ''), ('action', 'executing')}
    ros.wait(lambda: held() == expected)
    goals.publish(
        GoalStatusArray(status_list=[old, GoalStatus(status=GoalStatus.STATUS_SUCCEEDED)])
    )
    ros.wait(lambda: held() == expected | {('action', 'succeeded')})
    perception = Perception(ros)
    perception.publish([replace(world(0), stamp_ns=time.time_ns())])
    ros.wait(lambda: [each.battery for each in site.records('a', Episode)] == [0.42])


def test_a_damaged_file_is_reported_and_left_alone(ros, site):
    site.path('a').write_bytes(damaged := b'not SQLite' * 500)
    site.start('a')
    response = site.remember('a', 'anything')
    assert (response.status, str(site.path('a')) in response.text) == ('no_data', True)
    site.await_health('a/memory: store', 'not a database')
    assert site.path('a').read_bytes() == damaged


def test_a_second_node_on_one_file_is_refused(ros, site):
    site.start('a')
    site.remember('a', 'mine')
    site.start('b', memory_file=site.path('a'))
    site.await_health('b/memory: store', 'another node is using')
    assert site.remember('b', 'theirs').status == 'no_data'
    assert [each.text for each in site.records('a', Note)] == ['mine']


def test_after_ctrl_c_the_file_alone_holds_everything(ros, site):
    node = site.start('a')
    site.remember('a', 'kept')
    with MemoryReader(site.path('a')):  # As the reasoner, which may stop later, has it open.
        assert node.stop() == 0
        subprocess.run(['cp', site.path('a'), site.path('copy')], check=True)
    assert [each.text for each in site.records('copy', Note)] == ['kept']


def test_each_run_of_a_simulator_is_recorded(ros, site):
    perception = Perception(ros)
    site.start('a', use_sim_time=True)
    site.await_health('a/memory: episodes', 'No map yet')
    for label in ('truck', 'bus'):
        seen = [thing('1', label, 5)]
        perception.publish(replace(world(0, 0, seen), stamp_ns=s * 10**9) for s in range(1, 25))
    ros.wait(lambda: {each.label for each in site.records('a', Sighting)} == {'truck', 'bus'})
