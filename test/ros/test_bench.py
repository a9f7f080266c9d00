"""`ego3d bench` through real nodes. Its figures are measured by running it, and never asserted."""

import json
import os

import pytest

from ego3d_benchmarks.ros.isolation import isolate
from test.cli.test_ask import ego3d


def test_the_benchmark_leaves_the_domain_and_the_peers_of_a_robot(tmp_path, monkeypatch):
    monkeypatch.setattr(os, 'environ', dict(os.environ))
    isolate(tmp_path)
    taken = os.environ['ROS_DOMAIN_ID']
    os.environ |= {'ROS_STATIC_PEERS': 'localhost', 'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET'}
    isolate(tmp_path)
    assert os.environ['ROS_DOMAIN_ID'] not in (taken, '0')
    assert os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] == 'LOCALHOST'
    assert 'ROS_STATIC_PEERS' not in os.environ


@pytest.mark.model
def test_answers_images_and_messages_go_through_ros():
    done = ego3d(
        'bench', '--profile', 'cpu', '--frames', '2', '--repeats', '1', '--no-vlm', '--json',
        '--only', 'live', '--only', 'transport', '--only', 'mapping',
        '--window-seconds', '1', '--transport-seconds', '2',
    )  # fmt: skip
    figures = json.loads(done.stdout)
    assert figures['not_measured'] == {}
    assert figures['live']['measured_through'] == 'the ROS service'
    assert figures['live']['answer']['n'] > 0
    assert figures['peak_memory_mb']['perception_node'] > 500  # It holds the real detector.
    assert figures['mapping']['100_objects']['message']['n'] == 10
    assert all(0 < each['share_received'] <= 1 for each in figures['transport'].values())
