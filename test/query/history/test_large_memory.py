"""Answers from rollups, from one end, and from what pruning leaves."""

from contextlib import closing
from dataclasses import replace

import pytest

from ego3d_benchmarks.simulators.busy_site import patrol, write_busy_memory
from ego3d_benchmarks.simulators.depot import START_NS
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import Episode, Event, Place, Summary, Tombstone
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.query.sources.records import ends, reads
from test.memory.samples import raw_bytes
from test.query.history.logs import ask, codes

HOUR_NS = 3600 * 10**9
END_NS = START_NS + 6 * HOUR_NS
VISITS = 'How many times did robot_a visit the ramp?'
TOTALS = {
    VISITS: 90,
    'How long was robot_a at the store?': 5400,
    'How far did robot_a drive?': 21600,
    'How many times did robot_a see a scooter?': 108,
    'How many times did robot_a see a scooter while it was at the ramp?': 30,
}
OTHERS = (
    'When did robot_a first see a scooter?',
    'When did robot_a last see a blue person?',
    'When did robot_a first see a person at the canteen?',
    'When did robot_a last leave the workshop?',
    'How many times did robot_a see a red person at the store?',
    'How long did robot_a see a person?',
    'Who saw a scooter?',
    'Did robot_a ever see a cat?',
    'Did robot_a ever see a green person?',
    'Where did robot_a see a scooter most often?',
)


@pytest.fixture(scope='module')
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp('busy') / 'whole.db'
    write_busy_memory(path, hours=6, in_view=12)
    return path


@pytest.fixture
def copy(whole, new_memory):
    copy_memory(whole, copy := new_memory())
    return copy


def pruned(path, **limits):
    with MemoryStore(path) as store:
        assert prune(store, StoreSettings(**{'keep_detail_days': 1 / 24} | limits), END_NS)
    return path


def without_rollups(path, statement='SELECT 1'):
    """As an earlier release leaves a file, and as a base has it that got only summaries."""
    with MemoryStore(path) as store, store.transaction():
        store.query('DELETE FROM rollups')
        store.query(statement)
    return path


def gist(answer):
    return answer.status, answer.value, answer.time_ns


def test_rollups_and_ends_give_what_reading_every_record_does(whole, copy, monkeypatch):
    questions = [*TOTALS, *OTHERS]
    quick = [gist(ask(whole, each)) for each in questions]
    assert [value for _, value, _ in quick[: len(TOTALS)]] == [*TOTALS.values()]
    windows = 'SELECT DISTINCT start_ns - start_ns % 600000000000 FROM records'
    unrolled = without_rollups(copy, f'INSERT INTO rollup_backlog {windows}')
    assert [gist(ask(unrolled, each)) for each in questions] == quick
    assert [gist(ask(pruned(copy), VISITS))] == quick[:1]
    assert [gist(ask(copy, each)) for each in questions] == quick
    monkeypatch.setattr(reads, '_FEW_RECORDS', 10**6)
    monkeypatch.setattr(ends, 'MOST_RECORDS', 10**6)
    assert [gist(ask(whole, each)) for each in questions] == quick


def test_an_account_of_pruned_time_has_its_places_and_things(copy):
    text = ask(pruned(copy), 'What did robot_a do today?').text
    assert all(each in text for each in ('ramp', 'canteen', 'moving for 6 h', 'scooters')), text
    assert 'scooters' in ask(copy, 'What did robot_a see?').text
    assert ask(copy, 'When did robot_a first see a scooter?').evidence[0].text.startswith('At ramp')


def test_what_needs_pruned_detail_is_not_answered_as_if_it_had_it(copy):
    pruned(copy)
    for question in ('How many people did robot_a see?', 'Did robot_a ever turn left?'):
        answer = ask(copy, question)
        assert (answer.status, answer.value, 'detail_pruned' in codes(answer)) == (
            'no_data',
            None,
            True,
        )
    assert ask(copy, 'How many people did robot_a see in the last 10 minutes?').status == 'ok'


def test_summaries_alone_give_no_sure_total_and_no_false_absence(copy):
    episodes = "FROM records WHERE kind = 'episode' AND start_ns % 600000000000 = 0"
    without_rollups(pruned(copy), f'INSERT INTO rollup_backlog SELECT start_ns {episodes}')
    for question in (*TOTALS, 'Did robot_a see a green scooter?'):
        answer = ask(copy, question)
        assert (answer.status, answer.value) == ('no_data', None), answer.text
    assert ask(copy, 'When did robot_a first see a scooter?').time_ns == START_NS
    assert ask(copy, 'When did robot_a last see a scooter?').status == 'ok'
    assert ask(copy, 'Did robot_a ever see a cat?').status == 'not_found'
    assert ask(copy, f'{VISITS[:-1]} in the last 40 minutes?').status == 'ok'


def test_once_the_summaries_go_too_a_total_is_a_bound(copy):
    answer = ask(pruned(copy, keep_summary_days=2 / 24), VISITS)
    assert (answer.status, answer.value) == ('no_data', None)
    assert answer.text.startswith('At least 32')
    assert ask(copy, 'Did robot_a ever see a cat?').status == 'no_data'
    assert ask(copy, 'When did robot_a first see a person?').status == 'no_data'


def test_too_many_things_to_tell_apart_give_a_bound(tmp_path):
    write_busy_memory(path := tmp_path / 'crowd.db', hours=2)
    answer = ask(path, 'How many people did robot_a see?')
    assert (answer.status, answer.text[:8], codes(answer) >= {'partly_read'}) == (
        'no_data',
        'At least',
        True,
    )
    last = ask(path, 'When did robot_a last see a person near a van?')
    assert last.time_ns > START_NS + 2 * HOUR_NS - 120 * 10**9


@pytest.mark.parametrize('is_pruned', [False, True])
def test_forgetting_erases_the_rollups(copy, is_pruned):
    with MemoryStore(pruned(copy) if is_pruned else copy) as store:
        forget(store, [Tombstone('', START_NS, START_NS + 2 * HOUR_NS)])
    assert ask(copy, VISITS).value == 60
    with MemoryStore(copy) as store:
        consolidate(store)
    assert ask(copy, VISITS).value == 60
    with MemoryStore(copy) as store:
        forget(store, [Tombstone('', START_NS, END_NS + 1)])
    assert not [word for word in (b'scooter', b'canteen') if word in raw_bytes(copy)]


def test_events_expire_with_the_detail_and_places_never(copy):
    named = Place(
        id='p', agent='base', start_ns=START_NS - HOUR_NS, end_ns=START_NS, text='', place='lab'
    )
    with MemoryStore(copy) as store:
        store.add([named])
        assert (store.agents(), store.span()[0]) == (['robot_a'], START_NS)
    with MemoryStore(pruned(copy)) as store:
        assert store.records(Event)[0].start_ns > START_NS + 4 * HOUR_NS
    with MemoryStore(pruned(copy, keep_summary_days=1 / 24, max_disk_mb=1)) as store:
        assert store.records(Place) == [named]


def test_robots_that_saw_the_same_crowd_share_each_thing_once(tmp_path):
    told = []
    for robots in (2, 7):
        with MemoryStore(tmp_path / f'{robots}.db') as store:
            store.add(each for n in range(robots) for each in patrol(f'r{n}', 2, 20))
            consolidate(store)
            (event,) = (each for each in store.records(Event) if 'same things' in each.what)
        assert len(event.who) == robots
        told.append(event.what)
    assert told[0] == told[1]


def test_a_running_reader_notices_summaries_that_lose_or_lack_their_records(copy):
    def told():
        return {each.agent for each in recall.containing([['ramp']], Scope(), [Summary])}

    with MemoryStore(copy) as store, closing(StoredRecall(copy, HistorySettings())) as recall:
        first = store.records(Episode, limit=1)[0]
        older = {'start_ns': START_NS - HOUR_NS, 'end_ns': START_NS - HOUR_NS}
        store.add([replace(first, id='of a bag', **older)], imported=True)
        assert told() == set()
        assert prune(store, StoreSettings(keep_detail_days=1 / 24), END_NS)
        assert told() == {'robot_a'}
        last = store.records(Summary)[-1]
        store.add([replace(last, id='alone', agent='b', text='At ramp.', sources=('lost',))])
        assert told() == {'robot_a', 'b'}
