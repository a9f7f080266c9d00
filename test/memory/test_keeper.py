import time

import pytest

from ego3d_ros.core.errors import StoreError, UnavailableError
from ego3d_ros.core.records import Episode, Event, Note, Tombstone
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory import keeper as keeper_module
from ego3d_ros.memory.keeper import Keeper
from ego3d_ros.memory.store import MemoryStore
from test.memory.samples import DAY_S, at, episode, line, note, texts
from test.memory.test_consolidation import ScriptedVlm


@pytest.fixture
def keep(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper_module, '_UPKEEP_S', 0.02)
    monkeypatch.setattr(keeper_module, '_RETRY_S', 0.02)
    keepers = []

    def keep(vlm=None, **limits):
        options = {'embedding_model': 'none', 'settled_ns': later, 'vlm': vlm}
        keepers.append(Keeper(tmp_path / 'a.db', StoreSettings(**limits), later, **options))
        return keepers[-1]

    yield keep
    for keeper in keepers:
        keeper.close()


def later():
    return at(50 * DAY_S)


def wait(condition):
    end_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end_s
        time.sleep(0.01)


def test_a_file_that_is_moved_aside_lets_memory_begin_again(keep, tmp_path):
    (tmp_path / 'a.db').write_text('rubbish' * 100)
    keeper = keep()
    with pytest.raises(StoreError, match='not a database'):
        keeper.store.records()
    (tmp_path / 'a.db').rename(tmp_path / 'damaged')
    wait(lambda: not keeper.problem)
    assert keeper.store.records() == []


def test_limits_apply_from_the_start(keep, tmp_path):
    with MemoryStore(tmp_path / 'a.db') as store:
        store.add(episode(str(day), day * DAY_S) for day in range(0, 50, 7))
    keeper = keep()
    wait(lambda: texts(keeper.store, Episode) == ['21', '28', '35', '42', '49'])
    wait(lambda: len(keeper.store.records(Event)) == 8)


def test_a_disk_full_of_notes_is_reported_until_there_is_room(keep):
    keeper = keep(max_disk_mb=1)
    keeper.store.add(note(f'{i} ' + 'word ' * 200, i) for i in range(1000))
    wait(lambda: 'the disk is full' in keeper.problem)
    assert len(keeper.store.records(Note)) == 1000
    keeper.store.forget([Tombstone('', at(0), at(900))])
    wait(lambda: not keeper.problem)


def test_events_are_extractive_until_the_vlm_can_be_reached(keep):
    def unreachable():
        raise UnavailableError('nothing serves it')

    keeper = keep(vlm := ScriptedVlm(unreachable))
    keeper.store.add(line('Lifted.', 49 * DAY_S, agent, 'dock') for agent in 'ab')
    wait(lambda: keeper.model_problems == {'events': 'nothing serves it'})
    assert [event.method for event in keeper.store.records(Event)] == ['extractive']
    vlm.meanwhile = lambda: None
    wait(lambda: [event.method for event in keeper.store.records(Event)] == ['vlm'])
