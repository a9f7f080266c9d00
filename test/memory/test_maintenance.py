import time

import pytest

from ego3d_ros.core.errors import StoreError, UnavailableError
from ego3d_ros.core.records import Episode, Event, Note, Tombstone
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory import maintenance
from ego3d_ros.memory.maintenance import Keeper
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from test.memory.samples import DAY_S, at, catch_up, episode, line, note, texts
from test.memory.summaries.test_consolidation import ScriptedVlm


@pytest.fixture
def keep(tmp_path, monkeypatch):
    monkeypatch.setattr(maintenance, '_UPKEEP_S', 0.02)
    monkeypatch.setattr(maintenance, '_RETRY_S', 0.02)
    keepers = []

    def keep(vlm=None, clock=later, **limits):
        options = {'embedding_model': 'none', 'settled_ns': later, 'vlm': vlm}
        keepers.append(Keeper(tmp_path / 'a.db', StoreSettings(**limits), clock, **options))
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
        store.add(episode(str(day), day * DAY_S) for day in range(0, 50, 3))
    keeper = keep()
    wait(lambda: texts(keeper.store, Episode)[0] == '18')
    wait(lambda: len(keeper.store.records(Event)) == 17)


def test_a_disk_full_of_notes_is_reported_until_there_is_room(keep):
    keeper = keep(max_disk_mb=1)
    keeper.store.add(note(f'{i} ' + 'word ' * 200, i) for i in range(1000))
    wait(lambda: 'the disk is full' in keeper.problem)
    assert len(keeper.store.records(Note)) == 1000
    forget(keeper.store, [Tombstone('', at(0), at(900))])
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


def test_what_a_killed_replay_left_stays_out_of_the_real_fleet(keep, tmp_path, fleet):
    with MemoryStore(tmp_path / 'a.db', simulated=True) as replay:
        replay.redraft([episode('Replayed.')])
    keeper = keep()
    keeper.store.keep_drafts()
    keeper.store.add([note('real', DAY_S)])
    wait(lambda: len(keeper.store.records(Event)) == 2)
    catch_up(fleet, 'a', keeper.store)
    assert {each.text for each in fleet.records()} == {'real'}


def test_an_erasure_is_dated_again_when_its_fast_clock_is_put_right(keep):
    readings, now_ns = [], at(DAY_S)
    keeper = keep(clock=lambda: readings.append(now_ns) or now_ns)
    forget(keeper.store, [Tombstone('', 1, at(9 * DAY_S), now_ns)])
    wait(lambda: readings)
    now_ns = at(0)
    wait(lambda: keeper.store.tombstones()[0].made_ns == at(0))
