import time

import pytest

from ego3d_ros.core.errors import StoreError, UnavailableError
from ego3d_ros.core.records import Episode, Event, Note, Summary, Tombstone
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory import maintenance
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from test.memory.samples import DAY_S, at, catch_up, episode, line, note, texts
from test.memory.summaries.test_consolidation import ScriptedVlm


@pytest.fixture
def keep(tmp_path, monkeypatch):
    monkeypatch.setattr(maintenance, '_UPKEEP_S', 0.02)
    monkeypatch.setattr(maintenance, '_RETRY_S', 0.02)
    memories = []

    def keep(vlm=None, clock=later, **limits):
        options = {'embedding_model': 'none', 'settled_ns': later, 'vlm': vlm}
        memories.append(
            MaintainedStore(tmp_path / 'a.db', StoreSettings(**limits), clock, **options)
        )
        return memories[-1]

    yield keep
    for memory in memories:
        memory.close()


def later():
    return at(50 * DAY_S)


def wait(condition):
    end_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end_s
        time.sleep(0.01)


def test_a_file_that_is_moved_aside_lets_memory_begin_again(keep, tmp_path):
    (tmp_path / 'a.db').write_text('rubbish' * 100)
    memory = keep()
    with pytest.raises(StoreError, match='not a database'):
        memory.store.records()
    (tmp_path / 'a.db').rename(tmp_path / 'damaged')
    wait(lambda: not memory.problem)
    assert memory.store.records() == []


def test_limits_apply_from_the_start(keep, tmp_path):
    with MemoryStore(tmp_path / 'a.db') as store:
        store.add(episode(str(day), day * DAY_S) for day in range(0, 50, 3))
    memory = keep()
    wait(lambda: texts(memory.store, Episode)[0] == '18')
    wait(lambda: len(memory.store.records(Summary)) == 17)
    assert len(memory.store.records(Event)) == 11


def test_a_disk_full_of_notes_is_reported_until_there_is_room(keep):
    memory = keep(max_disk_mb=1)
    memory.store.add(note(f'{i} ' + 'word ' * 200, i) for i in range(1000))
    wait(lambda: 'the disk is full' in memory.problem)
    assert len(memory.store.records(Note)) == 1000
    forget(memory.store, [Tombstone('', at(0), at(900))])
    wait(lambda: not memory.problem)


def test_events_are_extractive_until_the_vlm_can_be_reached(keep):
    def unreachable():
        raise UnavailableError('nothing serves it')

    memory = keep(vlm := ScriptedVlm(unreachable))
    memory.store.add(line('Lifted.', 49 * DAY_S, agent, 'dock') for agent in 'ab')
    wait(lambda: memory.model_problems == {'events': 'nothing serves it'})
    assert [event.method for event in memory.store.records(Event)] == ['extractive']
    vlm.meanwhile = lambda: None
    wait(lambda: [event.method for event in memory.store.records(Event)] == ['vlm'])


def test_what_a_killed_replay_left_stays_out_of_the_real_fleet(keep, tmp_path, fleet):
    with MemoryStore(tmp_path / 'a.db', simulated=True) as replay:
        replay.redraft([episode('Replayed.')])
    memory = keep()
    memory.store.keep_drafts()
    memory.store.add([note('real', DAY_S)])
    wait(lambda: len(memory.store.records(Event)) == 2)
    catch_up(fleet, 'a', memory.store)
    assert {each.text for each in fleet.records()} == {'real'}


def test_an_erasure_is_dated_again_when_its_fast_clock_is_put_right(keep):
    readings, now_ns = [], at(DAY_S)
    memory = keep(clock=lambda: readings.append(now_ns) or now_ns)
    forget(memory.store, [Tombstone('', 1, at(9 * DAY_S), now_ns)])
    wait(lambda: readings)
    now_ns = at(0)
    wait(lambda: memory.store.tombstones()[0].made_ns == at(0))
