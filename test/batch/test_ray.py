"""`ego3d map --ray`, on two real nodes that cannot see the driver's memory."""

import json
import os
import signal
from pathlib import Path

import pytest

from test.batch.bags import contents, episodes, eventually, start_mapping
from test.batch.processes import descendants, reader_of
from test.batch.ray_cluster import ADDRESS, ray_cluster

pytestmark = pytest.mark.slow


@pytest.fixture(scope='module')
def desk(tmp_path_factory):
    return tmp_path_factory.mktemp('driver')


@pytest.fixture(scope='module')
def cluster(desk):
    """The second node declares a GPU, which Ray hands out without looking for it."""
    with ray_cluster() as cluster:
        cluster.add_node('--num-gpus=0', hidden=desk)
        cluster.add_node('--num-gpus=1', hidden=desk)
        yield cluster


def on_ray(cluster, memory, *arguments, **variables):
    env = cluster.env | variables
    return start_mapping(memory, *arguments, '--ray', ADDRESS, before=cluster.inside, env=env)


def has_actor(node):
    titles = (Path(f'/proc/{pid}/cmdline') for pid in descendants(node.pid))
    try:
        return any(b'ray::_Actor' in title.read_bytes() for title in titles)
    except OSError:
        return False


def test_two_nodes_give_what_local_processes_do(cluster, desk, patrols, remembered):
    with on_ray(cluster, desk / 'all.db', patrols, '-pdevice:=cpu') as driver:
        eventually(lambda: all(map(has_actor, cluster.nodes)) or driver.poll() is not None)
        assert driver.poll() is None, driver.stderr.read()
        printed, errors = driver.communicate()
    assert driver.returncode == 0, errors
    assert json.loads(printed)['mapped'] == remembered[1]['mapped']
    assert contents(desk / 'all.db') == contents(remembered[0])


def test_a_worker_has_a_gpu_and_its_death_costs_one_bag(cluster, desk, patrols, long_bag):
    with on_ray(cluster, desk / 'killed.db', long_bag, patrols / 'carrier') as driver:
        worker = eventually(lambda: reader_of(long_bag, *(node.pid for node in cluster.nodes)))
        assert worker in descendants(cluster.nodes[1].pid)
        assert not has_actor(cluster.nodes[0])
        os.kill(worker, signal.SIGKILL)
        printed, errors = driver.communicate()
    assert driver.returncode == 1, errors
    assert [each['bag'] for each in json.loads(printed)['failed']] == [str(long_bag)]
    assert errors.splitlines()[-1].startswith(f'failed: {long_bag}: its worker died')
    assert len(episodes(desk / 'killed.db')) == 2
