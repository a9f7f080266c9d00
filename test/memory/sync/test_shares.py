"""Several fleet nodes on one database. `test/ros/fleet` kills real ones."""

from contextlib import ExitStack, closing
from functools import partial

import pytest

from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.settings.memory import FleetSettings, StoreSettings
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import peers, replication
from ego3d_ros.memory.sync.fleet import Fleet
from ego3d_ros.memory.sync.shares import Membership, Reach, share_of
from ego3d_ros.memory.sync.wire import Request
from test.memory.samples import LATER_NS, OPEN, note, texts
from test.memory.test_maintenance import wait

ROBOTS = tuple(f'robot_{number}' for number in range(300))


def shares(reaches):
    return {node: share_of(node, reaches) for node in reaches}


def test_each_robot_has_one_node_and_only_a_dead_nodes_robots_move():
    before = shares(dict.fromkeys('abc', Reach(ROBOTS)))
    assert sorted(agent for each in before.values() for agent in each.agents) == sorted(ROBOTS)
    assert all(70 < len(each.agents) < 130 for each in before.values())
    after = shares(dict.fromkeys('bc', Reach(ROBOTS)))
    assert all(after[node].agents > before[node].agents for node in after)
    for each in (before, after):
        assert sum(share.is_keeper for share in each.values()) == 1


def test_a_robot_goes_to_a_node_that_reaches_it_and_all_try_one_that_none_does():
    found = shares(
        {'a': Reach(('x', 'y', 'z'), ('x',), ('y', 'z')), 'b': Reach(('y', 'z'), (), ('z',))}
    )
    assert (found['a'].agents, found['b'].agents) == ({'x', 'z'}, {'y', 'z'})
    assert found['b'].expected == {'x'}


def test_records_are_kept_as_long_as_any_node_would_though_it_has_left(postgres):
    database = postgres.new_database()
    with closing(Membership(database, StoreSettings(keep_detail_days=365))) as careful:
        assert careful.renew(Reach(())).is_keeper
    with closing(Membership(database, StoreSettings(keep_summary_days=5))) as hasty:
        assert hasty.renew(Reach(())).is_keeper
        assert hasty.limits() == StoreSettings(keep_detail_days=365, keep_summary_days=0)
        postgres.run("UPDATE ego3d.fleet_nodes SET seen = seen - interval '8 days'", database)
        hasty.renew(Reach(()))
        assert hasty.limits() == StoreSettings(keep_summary_days=5)


@pytest.mark.slow
def test_a_node_that_is_cut_off_or_leaves_is_relieved(postgres, tmp_path):
    database, cut_off = postgres.new_database(), set()

    def exchange(node, robot, request, _):
        """Stands in for the network, to cut a node off."""
        if node in cut_off:
            raise UnavailableError('no route')
        return replication.answer(robot, Request.decode(request), LATER_NS, OPEN).encode()

    def start(node):
        options = {'embedding_model': 'none', 'settled_ns': lambda: LATER_NS}
        memory = MaintainedStore(database, StoreSettings(), lambda: LATER_NS, **options)
        stack.enter_context(closing(memory))
        settings = FleetSettings(sync_period_s=0.1)
        fleet = Fleet(memory, settings, OPEN, lambda: LATER_NS, [f'absent_{node}'])
        for name, robot in robots.items():
            fleet.add(name, partial(exchange, node, robot))
        return stack.enter_context(closing(fleet))

    def all_tell(text):
        for name, robot in robots.items():
            robot.add([note(text, 0, name)])
        wait(lambda: texts(base).count(text) == len(robots))

    with ExitStack() as stack:
        robots = {n: stack.enter_context(MemoryStore(tmp_path / f'{n}.db')) for n in ROBOTS[:20]}
        one, two = start('one'), start('two')
        base = stack.enter_context(MemoryReader(database))
        wait(lambda: one.share and two.share and not one.share.agents & two.share.agents)
        all_tell('shared')
        wait(lambda: {'absent_one', 'absent_two'} < {each.agent for each in peers.peers(base)})
        cut_off.add('one')
        all_tell('one is cut off')
        three = start('three')
        two.close()
        all_tell('two has left')
        wait(lambda: three.share.nodes == 2 and three.share.agents == set(robots))
