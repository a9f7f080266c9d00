"""An erasure takes the past, wherever it is allowed to, and never anyone's future."""

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Episode, Note, Summary
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.erasure import ErasureCounter, forget_range
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.sync import peers
from ego3d_ros.memory.sync.replication import Terms
from test.memory.recording.test_recorder import spans
from test.memory.samples import (
    START_S,
    YARD,
    YEAR_S,
    at,
    catch_up,
    note,
    raw_bytes,
    texts,
    thing,
    world,
)

CLOSED = Terms()


def forget_all(store, now_s):
    return forget_range(store, start_ns=1, end_ns=None, now_ns=at(now_s))


def live(store):
    recorder = Recorder(store, MemorySettings(), YARD)
    recorder.replaying = False
    return recorder


def run(recorder, seconds, label='car'):
    for each in seconds:
        recorder.advance('a', at(each))
        recorder.add(world(each, 0, [thing('1', label, 5)]))
        recorder.draft()


@pytest.mark.parametrize(
    ('wrong', 'reason'),
    [
        ({'start_ns': None}, 'give a start'),
        ({'start_ns': -600 * 10**9}, 'negative'),
        ({'start_ns': None, 'end_ns': -1}, 'negative'),
        ({'start_ns': 600 * 10**9}, 'seconds since 1970'),
        ({'end_ns': at(-1)}, 'must end after'),
        ({'start_ns': at(1000)}, 'future'),
        ({'agents': ['']}, 'empty'),
        ({'agents': ['a', 'b']}, 'only its own'),
    ],
)
def test_a_wrong_request_erases_nothing(store, wrong, reason):
    store.add([note('kept', 5)])
    with pytest.raises(InputError, match=reason):
        forget_range(
            store, now_ns=at(10), **{'start_ns': at(0), 'end_ns': None, 'owner': 'a'} | wrong
        )
    assert (texts(store), store.tombstones()) == (['kept'], [])


def test_a_record_from_next_year_goes_and_the_year_stays_open(store, fleet):
    store.add([note('now', 5), note('next year', YEAR_S)])
    assert forget_all(store, 10) == 2
    store.add([note('now', 5), note('later', 20), note('in a year', YEAR_S)])
    catch_up(fleet, 'a', store, now_ns=at(YEAR_S))
    assert texts(store) == texts(fleet) == ['later', 'in a year']


@pytest.mark.parametrize('base_ahead_s', [0, 3600, -3600, YEAR_S])
@pytest.mark.parametrize('side', ['base', 'robot'])
def test_a_late_erasure_takes_only_what_came_before_it(store, fleet, side, base_ahead_s):
    def sync(seconds):
        catch_up(fleet, 'a', store, now_ns=at(seconds + base_ahead_s), agent_ns=at(seconds))

    store.add([note('copied', 1)])
    sync(2)
    store.add([note('not yet copied', 5)])
    forget_all(*((fleet, 10 + base_ahead_s) if side == 'base' else (store, 10)))
    store.add([note('while apart', 20)])
    sync(500)
    store.add([note('afterwards', 600)])
    sync(700)
    assert texts(store) == texts(fleet) == ['while apart', 'afterwards']


def test_a_base_whose_fast_clock_is_put_right_goes_on_copying(store, fleet):
    forget_all(fleet, YEAR_S)
    catch_up(fleet, 'a', store, now_ns=at(10), robot=CLOSED)
    store.add([note('afterwards', 20)])
    catch_up(fleet, 'a', store, now_ns=at(30), robot=CLOSED)
    assert texts(fleet) == ['afterwards']


@pytest.mark.parametrize('side', ['base', 'robot'])
def test_a_copy_is_erased_only_once_it_allows_it(store, fleet, side):
    store.add([note('xylophone', 1)])
    catch_up(fleet, 'a', store, now_ns=at(2))
    held, asked = (fleet, store) if side == 'base' else (store, fleet)
    forget_all(asked, 10)
    store.add([note('later', 20)])
    catch_up(fleet, 'a', store, now_ns=at(30), **{side: CLOSED})
    assert (texts(held), texts(asked)) == (['xylophone', 'later'], ['later'])
    assert not held.tombstones()
    (notice,) = peers.sync_notices(fleet, at(30))
    assert (notice.code, 'allow_forget:=true' in notice.text) == ('erasure_refused', True)

    catch_up(fleet, 'a', store, now_ns=at(40))
    assert texts(store) == texts(fleet) == ['later']
    assert b'lophon' not in raw_bytes(held.location)
    assert not peers.sync_notices(fleet, at(40))


def test_a_robot_with_nothing_to_erase_is_not_reported(store, fleet):
    forget_all(fleet, 10)
    store.add([note('later', 20)])
    catch_up(fleet, 'a', store, now_ns=at(30), robot=CLOSED)
    assert (texts(fleet), peers.sync_notices(fleet, at(30))) == (['later'], ())


@pytest.mark.parametrize('stale_s', [5 - START_S, -YEAR_S, -3600])
def test_a_robot_whose_clock_has_gone_back_waits_until_it_is_set(store, fleet, stale_s):
    store.add([note('before', 1), note('while apart', 20)])
    forget_all(fleet, 10)
    with pytest.raises(InputError, match='must be set'):
        catch_up(fleet, 'a', store, now_ns=at(100), agent_ns=at(stale_s))
    catch_up(fleet, 'a', store, now_ns=at(200))
    assert texts(store) == texts(fleet) == ['while apart']


def test_a_base_that_boots_with_a_stale_clock_keeps_its_erasure(store, fleet):
    store.add([note('secret', 1)])
    forget_range(fleet, start_ns=at(0), end_ns=at(5), now_ns=at(10))
    catch_up(fleet, 'a', store, now_ns=at(-3600), agent_ns=at(20))
    assert not texts(fleet)
    catch_up(fleet, 'a', store, now_ns=at(30))
    assert not texts(store)


def test_an_erasure_made_before_the_clock_is_set_still_travels(store, fleet):
    store.add([note('secret', 1), note('kept', 9)])
    catch_up(fleet, 'a', store, now_ns=at(10))
    forget_range(store, start_ns=at(0), end_ns=at(5), now_ns=at(30 - START_S))
    catch_up(fleet, 'a', store, now_ns=at(100))
    assert texts(store) == texts(fleet) == ['kept']
    assert store.add([note('secret', 1)]).forgotten


def test_a_namesakes_erasure_costs_the_first_robot_nothing(store, fleet, open_store):
    store.add([note('mine', 1)])
    catch_up(fleet, 'a', store, now_ns=at(2))
    forget_all(namesake := open_store('namesake'), 5)
    for robot in (namesake, store, namesake, store):
        catch_up(fleet, 'a', robot, now_ns=at(10))
    assert texts(store) == texts(fleet) == ['mine']


@pytest.mark.parametrize('now_s', [0, 5 - START_S], ids=['clock put right', 'boot at 1970'])
def test_a_live_robot_records_whatever_an_old_tombstone_says(store, now_s):
    forget_all(store, YEAR_S)
    recorder = live(store)
    run(recorder, range(now_s, now_s + 10))
    recorder.note('a', 'noted', at(now_s + 10))
    recorder.flush()
    consolidate(store)
    assert [len(store.records(kind)) for kind in (Episode, Note, Summary)] == [1, 1, 1]


def test_a_clock_that_is_put_right_after_an_erasure_is_not_blocked_by_it(store):
    run(recorder := live(store), range(YEAR_S, YEAR_S + 5))
    forget_all(store, YEAR_S + 5)
    run(recorder, [YEAR_S + 6, *range(10)])
    recorder.flush()
    assert spans(store.records(Episode))[0] == (0, 9)


def test_another_process_erases_the_episode_in_progress_and_no_more(store, open_store):
    run(recorder := live(store), range(10), 'xylophone')
    assert forget_all(open_store('a'), 9.5)
    assert not store.records()
    recorder.draft()
    recorder.add(world(9.2, 0, [thing('1', 'xylophone', 5)]))  # It was still being perceived.
    run(recorder, range(10, 20))
    recorder.flush()
    assert spans(store.records(Episode)) == [(10, 19)]
    assert not any('xylophone' in text for text in texts(store))


def test_erasures_are_counted_in_a_file_that_comes_late_or_is_replaced(tmp_path):
    counter = ErasureCounter(tmp_path / 'late.db')
    for _ in range(2):
        assert counter.last_erasure() == 0
        with MemoryStore(tmp_path / 'late.db') as store:
            assert counter.last_erasure() == 0
            forget_all(store, 100)
            assert counter.last_erasure() > 0
        for file in tmp_path.glob('late.db*'):
            file.unlink()
