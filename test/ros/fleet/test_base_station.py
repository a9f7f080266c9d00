"""What a base station does not need: torch, and a VLM's time."""

import time
from pathlib import Path

import pytest

from ego3d_ros import srv
from ego3d_ros.core.records import Event
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.ros import names
from test.memory.samples import line


def test_a_base_answers_from_memory_without_torch(ros, site):
    site.start('robot_a')
    fleet = site.start('fleet')
    reasoner = ros.start('reasoner', 'fleet', memory_file=site.path('fleet'), vlm='none')
    assert site.remember('robot_a', 'I saw a forklift.').status == 'ok'

    def answer():
        found = ros.call(srv.Ask, '/fleet/ego3d/ask', question='Who saw a forklift?').answer
        return found.status == 'ok' and found

    assert 'robot_a' in ros.wait(answer).text
    for process in (fleet, reasoner):
        libraries = Path(f'/proc/{process.pid}/maps').read_text()
        assert 'numpy' in libraries
        assert 'libtorch' not in libraries


@pytest.mark.parametrize('parameters', [{}, {'vlm_events': True}], ids=['default', 'asked for'])
def test_the_vlm_is_given_shared_events_only_when_asked_for(ros, site, parameters):
    with MemoryStore(site.path('fleet')) as store:
        store.add([line('I moved a pallet.', 0, 'robot_a', 'dock')])
    prompts = []  # A stand-in for the vlm node, which only notes what it is asked.
    ros.node.create_service(
        srv.Generate,
        names.within('fleet', names.GENERATE),
        lambda request, response: prompts.append(request) or response,
    )
    site.start('fleet', vlm='local', keep_detail_days=0, **parameters)
    assert ros.wait(lambda: site.records('fleet', Event))
    if parameters:
        assert ros.wait(lambda: prompts)
    else:
        time.sleep(5)  # Over two rounds of upkeep.
        assert prompts == []
