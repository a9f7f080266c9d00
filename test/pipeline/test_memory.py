from dataclasses import replace

import pytest

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.records import Episode, Event, Summary
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import memory_location, remembering, shared, sync_fleet
from test.memory.samples import YARD, drive


def remember(path, maps):
    with remembering(path, places=YARD) as recorder:
        for world in maps:
            recorder.add(world)
    with MemoryReader(path) as reader:
        return reader.records()


def test_the_same_recording_twice_adds_nothing(tmp_path):
    first = remember(tmp_path / 'a.db', drive())
    (summary,) = (record for record in first if isinstance(record, Summary))
    assert summary.text.startswith('At dock, then gate. Was moving for 60 s and stopped for 10 s.')
    assert remember(tmp_path / 'a.db', drive(epoch='second run')) == first


def test_an_interrupted_recording_keeps_what_it_saw(tmp_path):
    def interrupted():
        yield from list(drive())[:9]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        remember(tmp_path / 'a.db', interrupted())
    with MemoryReader(tmp_path / 'a.db') as reader:
        assert len(reader.records(Episode)) == 1


@pytest.mark.parametrize('site', ['yard', ''])
def test_two_robots_see_one_truck_only_in_a_shared_frame(tmp_path, site):
    files = {agent: tmp_path / f'{agent}.db' for agent in 'ab'}
    for agent, path in files.items():
        remember(path, (shared(replace(world, agent=agent), site) for world in drive()))
    for _ in range(2):
        sync_fleet(tmp_path / 'fleet.db', files)
    with MemoryReader(tmp_path / 'fleet.db') as fleet:
        assert len(fleet.records(Episode)) == 6
        merged = [e for e in fleet.records(Event) if 'same things: a red truck' in e.what]
        assert [(e.who, e.place) for e in merged] == [(('a', 'b'), 'gate')] * bool(site)
        assert all(isinstance(r, Episode) for e in merged for r in fleet.by_id(e.sources))


def test_a_missing_agents_file_is_not_created(tmp_path):
    with pytest.raises(StoreError, match='no memory file'):
        sync_fleet(tmp_path / 'fleet.db', {'a': tmp_path / 'typo.db'})
    assert not list(tmp_path.iterdir())


def test_default_files_differ_by_agent_and_for_replays(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_DATA_HOME', str(tmp_path))
    default = StoreSettings()
    assert memory_location(default, 'site/a') == tmp_path / 'ego3d/site.a.db'
    assert memory_location(default, 'a', sim_time=True) == tmp_path / 'ego3d/replays/a.db'
