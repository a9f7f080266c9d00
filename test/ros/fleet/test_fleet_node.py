import re
import threading
import time
from collections import Counter

import pytest
from builtin_interfaces.msg import Time

from ego3d_ros import srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.records import Event, Imported, Note
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.ros.conversions.basic import time_from_msg, time_to_msg
from ego3d_ros.ros.services import Caller
from test.memory.samples import line, raw_bytes

AGENTS = ('robot_a', 'robot_b', 'robot_c')


class Talker(threading.Thread):
    """Sends one robot notes without a pause, and keeps those that it acknowledged."""

    def __init__(self, ros, agent):
        super().__init__(daemon=True)
        self.agent, self.acknowledged, self.stopping = agent, [], threading.Event()
        self._caller = Caller(ros.node, srv.Remember, f'/{agent}/ego3d/remember')
        self.start()

    def run(self):
        number = 0
        while not self.stopping.wait(0.02):
            number += 1
            request = srv.Remember.Request(text=f'{self.agent} note {number}')
            try:
                if self._caller.call(request, Deadline(2)).status == 'ok':
                    self.acknowledged.append(request.text)
            except Ego3dError:
                continue


def test_killing_each_side_mid_stream_leaves_every_acknowledged_record_once(ros, site):
    for agent in AGENTS:  # A backlog, so that the first kill lands in the middle of a copy.
        with MemoryStore(site.path(agent)) as store:
            store.add(line(f'{agent} old {i}', 30 * i, agent, 'dock') for i in range(600))
    options = {'keep_detail_days': 0, 'sync_timeout_s': 2, 'sync_bytes_per_s': 20_000}
    nodes = {name: site.start(name, **options) for name in (*AGENTS, 'fleet')}
    talkers = {agent: Talker(ros, agent) for agent in AGENTS}

    def copied(agent):
        return sum(record.agent == agent for record in site.records('fleet', Note, Imported))

    def await_progress(agent):
        acknowledged, before = len(talkers[agent].acknowledged), copied(agent)
        ros.wait(lambda: len(talkers[agent].acknowledged) > acknowledged + 5)
        ros.wait(lambda: time.sleep(0.2) or copied(agent) > before)

    await_progress('robot_a')
    for victims in (['fleet'], ['robot_a'], ['robot_b', 'fleet'], ['robot_c']):
        for name in victims:
            nodes[name].kill()
        nodes |= {name: site.start(name, **options) for name in victims}
        for agent in AGENTS:
            await_progress(agent)
    for talker in talkers.values():
        talker.stopping.set()
        talker.join()

    def held(*names):
        return Counter(r.text for name in names for r in site.records(name, Note, Imported))

    ros.wait(lambda: time.sleep(0.2) or held('fleet') == held(*AGENTS))
    final = held('fleet')
    assert set(final.values()) == {1}
    assert {text for talker in talkers.values() for text in talker.acknowledged} <= set(final)
    assert sum(' old ' in text for text in final) == 1800
    ros.wait(lambda: any(event.who == AGENTS for event in site.records('fleet', Event)))
    for agent in AGENTS:
        site.await_health(f'fleet/fleet: agent {agent}', 'Up to date')


def test_forget_crosses_a_partition_in_both_directions(ros, site):
    def forget(name, noted):
        end = time_to_msg(time_from_msg(noted.time) + 1)
        response = ros.call(srv.Forget, f'/{name}/ego3d/forget', start=noted.time, end=end)
        assert (response.status, bool(response.erased)) == ('ok', True)

    def start(name):
        return site.start(name, allow_forget=True)

    robot, base = start('robot_a'), start('fleet')
    first, _, last = (site.remember('robot_a', text) for text in ('xylophone', 'keep', 'marzipan'))
    ros.wait(lambda: len(site.records('fleet', Note)) == 3)
    assert robot.stop() == 0
    forget('fleet', first)
    assert base.stop() == 0
    start('robot_a')
    forget('robot_a', last)
    start('fleet')

    def left(name):
        return [note.text for note in site.records(name, Note)]

    ros.wait(lambda: left('fleet') == left('robot_a') == ['keep'])
    for name in ('fleet', 'robot_a'):  # Each rewrites its file just after the records have gone.
        ros.wait(lambda name=name: not re.search(b'lophon|rzipan', raw_bytes(site.path(name))))
    for wrong in ({}, {'start': Time(sec=-600)}):
        assert ros.call(srv.Forget, '/fleet/ego3d/forget', **wrong).status == 'invalid'
    assert left('fleet') == ['keep']


def test_by_default_a_robot_shares_nothing_and_nobody_can_erase_it(ros, site):
    robot = site.start('robot_a', joined=False)
    site.start('fleet', allow_forget=True)
    site.remember('robot_a', 'xylophone')
    refusal = ros.call(srv.Forget, '/robot_a/ego3d/forget', start=Time(sec=1))
    assert (refusal.status, 'allow_forget:=true' in refusal.text) == ('invalid', True)
    assert not [name for name, _ in ros.node.get_service_names_and_types() if 'sync' in name]
    site.await_health('fleet/fleet: agents', 'join_fleet:=true')

    assert robot.stop() == 0
    site.start('robot_a')
    ros.wait(lambda: site.records('fleet', Note))
    assert ros.call(srv.Forget, '/fleet/ego3d/forget', start=Time(sec=1)).erased
    site.await_health('fleet/fleet: agent robot_a', 'allow_forget:=true')
    site.await_health('robot_a/memory: erasure', 'allow_forget:=true')
    site.remember('robot_a', 'later')
    ros.wait(lambda: [each.text for each in site.records('fleet', Note)] == ['later'])
    assert [each.text for each in site.records('robot_a', Note)] == ['xylophone', 'later']


def test_a_replay_is_not_copied_and_does_not_hold_up_the_real_robot(ros, site):
    with MemoryStore(site.path('replay')) as store:
        store.add([line('Replayed.')])
    site.start('a', memory_file=site.path('replay'), use_sim_time=True)
    site.start('fleet')
    site.await_health('fleet/fleet: agent a', 'only the robot has use_sim_time')
    with MemoryStore(site.path('a')) as store:
        store.add([line('Real.', 60)])
    site.start('a')
    assert [each.text for each in ros.wait(lambda: site.records('fleet', Imported))] == ['Real.']


def test_a_fixed_list_names_who_is_missing_and_namesakes_are_kept_apart(ros, site):
    for name in ('one', 'two', 'unlisted'):
        with MemoryStore(site.path(name)) as store:
            store.add(line(f'{name} {i}', i + 500 * (name == 'two'), 'twin') for i in range(50))
        site.start('unlisted' if name == 'unlisted' else 'twin', memory_file=site.path(name))
    site.start('fleet', fleet_agents=['twin', '/absent'])
    site.await_health('fleet/fleet: agent absent', 'never been reached')
    site.await_health('fleet/fleet: agent twin', 'Two robots are named twin')
    ros.wait(lambda: len(site.records('fleet', Imported)) == 100)
    agents, files = zip(
        *{(r.agent, r.text[:3]) for r in site.records('fleet', Imported)}, strict=True
    )
    assert (sorted(agents), sorted(files)) == (['twin', 'twin-2'], ['one', 'two'])


@pytest.mark.parametrize(
    ('name', 'parameters', 'reason'),
    [
        ('fleet', {'fleet_agents': ['robot a']}, "'robot a' is not a namespace"),
        ('robot_a', {'speech_topics': ['my voice']}, "'my voice' is not a valid topic"),
        ('fleet', {'memory_file': 'postgresql://me:hunter2@/fleet'}, '.pgpass'),
        ('robot_a', {'memory_file': 'postgresql:///fleet'}, 'a robot keeps a file'),
        ('robot_a', {'places_file': 'absent.yaml'}, 'absent.yaml'),
    ],
)
def test_a_wrong_parameter_is_named(site, name, parameters, reason):
    node = site.start(name, **parameters)
    assert node.wait() == 2
    assert reason in node.log
    assert 'hunter2' not in node.log
    assert not site.path(name).exists()
