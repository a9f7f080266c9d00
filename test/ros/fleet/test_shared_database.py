"""Real nodes on a real PostgreSQL server, both of which are killed."""

import os
import signal

from ego3d_benchmarks.postgres_server import running_server
from ego3d_ros import srv
from ego3d_ros.core.errors import StoreError
from ego3d_ros.memory.store.reader import MemoryReader
from test.memory.samples import texts

ROBOTS = 'robot_a', 'robot_b'


def test_the_fleet_outlives_a_node_and_its_database(ros, site, postgres):
    with running_server() as server:
        database, told = server.new_database(), []
        usual = {'memory_file': database.url, 'vlm': 'none', 'embedding_model': 'none'}

        def tell(thing):
            for robot in ROBOTS:
                told.append(f'I saw a {thing}.')
                assert site.remember(robot, told[-1]).status == 'ok'

        def is_copied():
            try:
                with MemoryReader(database) as reader:
                    return sorted(texts(reader)) == sorted(told)
            except StoreError:
                return False

        def ask(thing):
            question = f'Who saw a {thing}?'
            return ros.call(srv.Ask, '/fleet/ego3d/ask', question=question).answer

        for robot in ROBOTS:
            site.start(robot)
        ros.start('reasoner', 'fleet', **usual)
        first = ros.start('fleet', 'fleet', sync_period_s=0.2, **usual)
        tell('forklift')
        ros.wait(is_copied)
        ros.start('fleet', 'second', sync_period_s=0.2, **usual)
        site.await_health('second/fleet: share', 'of 2 robots')
        os.kill(first.pid, signal.SIGKILL)
        tell('ladder')
        ros.wait(is_copied)
        assert all(robot in ask('ladder').text for robot in ROBOTS)

        server.crash()
        tell('bicycle')
        answer = ask('ladder')
        assert (answer.status, 'cannot be used' in answer.text) == ('no_data', True)
        site.await_health('second/fleet: store', 'cannot be used')
        server.start()
        ros.wait(is_copied)
        ros.wait(lambda: ask('bicycle').status == 'ok')
