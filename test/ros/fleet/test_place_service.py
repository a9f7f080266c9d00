import time
import zlib
from array import array
from dataclasses import replace

import pytest
from geometry_msgs.msg import Point

from ego3d_ros import msg, srv
from ego3d_ros.client import Client, Ego3dError
from ego3d_ros.core.records import Note, Place
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.sync.peers import sync_notices
from ego3d_ros.pipeline.memory import shared
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.maps import map_to_msg
from test.memory.samples import world

LANE = [(20, 0), (30, 0), (30, 2), (20, 2)]


def stand_at(ros, agent, x):
    """Stand in for a robot's perception node, with a map four times a second."""
    maps = ros.node.create_publisher(msg.CognitiveMap, f'/{agent}/{names.MAP_TOPIC}', names.MAP_QOS)
    here = shared(world(0, x), 'north')
    ros.node.create_timer(
        0.25, lambda: maps.publish(map_to_msg(replace(here, stamp_ns=time.time_ns())))
    )


def test_two_robots_and_a_base_share_places(ros, site, tmp_path, monkeypatch):
    monkeypatch.setenv('ROS_DOMAIN_ID', str(ros.node.context.get_domain_id()))
    (drawn := tmp_path / 'places.yaml').write_text('places: {yard: [[50, 0], [60, 0], [60, 9]]}')
    site.start('a', places_file=drawn, allow_forget=True)
    site.start('b')
    site.start('fleet', allow_forget=True)

    def place(node, **fields):
        return ros.call(srv.Place, f'/{node}/{names.PLACE}', **fields)

    def await_names(name, *wanted):
        ros.wait(lambda: time.sleep(0.1) or {p.name for p in place(name).places} == set(wanted))

    early = site.remember('a', 'This is the kitchen')
    assert (early.status, 'No map has come' in early.text) == ('ok', True)
    assert place('a', name='kitchen').status == 'no_data'
    assert place('fleet', name='kitchen').status == place('a', command='drop').status == 'invalid'

    stand_at(ros, 'a', 5)
    stand_at(ros, 'b', 6)
    for name in 'ab':
        site.await_health(f'{name}/memory: episodes', 'Recording')
    start_ns = time.time_ns()
    assert "Named this place 'kitchen'" in site.remember('a', 'This is the kitchen.').text
    end_ns = time.time_ns()
    await_names('fleet', 'kitchen', 'yard')
    await_names('b', 'kitchen')
    ros.wait(lambda: site.remember('b', 'This is broken').text == 'Noted at kitchen.')

    corners = [Point(x=float(x), y=float(y)) for x, y in LANE]
    assert place('fleet', name='lane', outline=corners).status == 'ok'
    await_names('a', 'kitchen', 'lane', 'yard')
    await_names('b', 'kitchen', 'lane')
    with Client('/b', wait_s=60) as robot, Client('/fleet', wait_s=60) as base:
        kitchen, lane = robot.places()
        assert (kitchen.agent, kitchen.map_id, kitchen.goal.position) == ('a', 'north', (5, 0, 0))
        assert (lane.agent, lane.outline, lane.goal.position) == ('', tuple(LANE), (25, 1, 0))
        assert robot.name_place('Bay 2', radius_m=1).goal.position == (6, 0, 0)
        base.remove_place('The Lane')
        with pytest.raises(Ego3dError, match='places_file'):
            base.remove_place('yard')
        base.forget(start_ns, end_ns)
    await_names('a', 'Bay 2', 'yard')
    await_names('b', 'Bay 2')
    for name in ('a', 'b', 'fleet'):
        assert 'kitchen' not in {record.place for record in site.records(name, Place)}
    assert [note.text for note in site.records('a', Note)] == ['This is the kitchen']


def test_a_robot_says_that_its_base_is_to_be_upgraded(ros, site):
    site.start('a')
    released = array('B', zlib.compress(b'{"format":1,"max_bytes":131072}'))
    refusal = ros.call(srv.Sync, f'/a/{names.SYNC}', 120, payload=released).error
    assert refusal.text.endswith('upgrade ego3d_ros on the base')
    site.await_health('a/memory: fleet', 'upgrade ego3d_ros on the base')
    with MemoryReader(site.path('a')) as reader:
        assert 'on the base' in sync_notices(reader, time.time_ns(), ['a'])[0].text


def test_a_place_named_through_ask_is_a_goal_and_is_watched_at_the_base(ros, site):
    for name in ('a', 'fleet'):
        site.start(name)
        ros.start('reasoner', name, memory_file=site.path(name), vlm='none', embedding_model='none')
    stand_at(ros, 'a', 5)
    site.await_health('a/memory: episodes', 'Recording')

    def ask(text):
        return ros.call(srv.Ask, f'/a/{names.ASK}', question=text).answer

    assert ask('This is the kitchen?').status != 'ok'
    named = ros.wait(lambda: (answer := ask('This is the kitchen')).status == 'ok' and answer)
    assert "Named this place 'kitchen'" in named.text
    goal = ros.wait(lambda: (answer := ask('Go to the kitchen')).status == 'ok' and answer)
    assert goal.pose.pose.position.x == pytest.approx(5, abs=0.1)

    def watch(text):
        return ros.call(srv.Watch, f'/fleet/{names.WATCH}', question=text)

    ros.wait(lambda: site.records('fleet', Place))
    assert watch('Tell me when anything is left in the kitchen').status == 'ok'
    assert watch('Tell me when a person is within 3 m').status == 'unsupported'
