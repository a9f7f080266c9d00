import shutil
import tempfile
import threading
import zlib
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ego3d_ros.core.errors import DeadlineError, InputError
from ego3d_ros.core.records import Activity, Event, Note, Summary, Tombstone
from ego3d_ros.core.settings.memory import FleetSettings, MemorySettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.sync import peers, replication
from ego3d_ros.memory.sync.follower import Bandwidth, Follower
from ego3d_ros.memory.sync.wire import Reply, Request
from test.memory.samples import (
    LATER_NS,
    LATER_S,
    OPEN,
    YARD,
    YEAR_S,
    at,
    catch_up,
    exchange,
    line,
    note,
    raw_bytes,
    texts,
)


def codes(fleet, seconds=0):
    return [notice.code for notice in peers.sync_notices(fleet, at(LATER_S + seconds))]


class Network:
    """Two agents and a fleet, whose messages can be delivered late, twice or never."""

    def __init__(self, folder, stack, base):
        self.open = lambda name: stack.enter_context(
            MemoryStore(base if name == 'fleet' else folder / name)
        )
        self.stores = {name: self.open(name) for name in ('a', 'b', 'fleet')}
        self.requests, self.replies, self.written, self.erased = [], [], [], []

    def step(self, action, agent, number):
        fleet = self.stores['fleet']
        if action == 'write':
            self.written.append(note(str(len(self.written)), number * 100, agent))
            self.stores[agent].add(self.written[-1:])
            consolidate(self.stores[agent])
        elif action in ('forget', 'forget at the base'):
            whose = agent if action == 'forget' else [agent, '', 'a'][number % 3]
            self.erased.append(Tombstone(whose, at(number * 100), at(number * 100 + 150)))
            forget(self.stores[agent if action == 'forget' else 'fleet'], self.erased[-1:])
        elif action == 'restart':
            name = agent if number % 2 else 'fleet'
            self.stores[name].close()
            self.stores[name] = self.open(name)
        elif action == 'ask':
            self.requests.append(replication.ask(fleet, agent, LATER_NS, number * 60, OPEN))
        elif action == 'answer' and self.requests:
            pull = self.requests[-1 - number % len(self.requests)]
            reply = replication.answer(self.stores[pull.agent], pull.request, LATER_NS, OPEN)
            self.replies.append((pull, reply))
        elif action == 'receive' and self.replies:
            replication.receive(
                fleet, *self.replies[-1 - number % len(self.replies)], LATER_NS, OPEN
            )
            consolidate(fleet)


ACTIONS = ['write', 'ask', 'answer', 'receive'] * 3 + ['forget', 'forget at the base', 'restart']
STEP = st.tuples(st.sampled_from(ACTIONS), st.sampled_from('ab'), st.integers(0, 9))


@pytest.mark.slow
@settings(max_examples=25)
@given(steps=st.lists(STEP, min_size=25, max_size=60))
def test_any_order_repeats_gaps_and_restarts_converge(new_memory, steps):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        network = Network(Path(folder), stack, new_memory())
        for step in steps:
            network.step(*step)
        fleet = network.stores['fleet']
        for agent in 'abab':
            catch_up(fleet, agent, network.stores[agent], max_bytes=300)
            consolidate(network.stores[agent])
            catch_up(fleet, agent, network.stores[agent])
        consolidate(fleet)

        kept = {n for n in network.written if not any(t.covers(n) for t in network.erased)}
        assert sorted(texts(fleet, Note)) == sorted(n.text for n in kept)
        for agent in 'ab':
            assert set(network.stores[agent].records(Note, Summary)) == set(
                fleet.records(Note, Summary, agents=[agent])
            )
        for derived in (Summary, Event):
            sources = [key for record in fleet.records(derived) for key in record.sources]
            assert sorted(sources) == sorted(n.id for n in kept)
        assert not codes(fleet)


def test_a_reflashed_robot_adds_to_its_old_memory(fleet, open_store):
    for name in ('old', 'new'):
        (robot := open_store(name)).add([note(name)])
        catch_up(fleet, 'a', robot)
    assert texts(fleet) == ['old', 'new']
    assert not codes(fleet)


@pytest.mark.files_only
def test_a_file_restored_from_a_backup_is_copied_again_in_full(fleet, open_store, tmp_path):
    with open_store('a') as robot:
        robot.add([note('first')])
    shutil.copy(robot.location, tmp_path / 'backup.db')
    (robot := open_store('a')).add([note('lost', 1), note('secret', 9)])
    forget(fleet, [Tombstone('a', at(9), at(10))])
    catch_up(fleet, 'a', robot)

    restored = open_store('backup')
    restored.add([*(note(f'new {i}', 2 + i) for i in range(5)), note('secret', 9)])
    catch_up(fleet, 'a', restored)
    assert texts(fleet) == ['first', 'lost', *(f'new {i}' for i in range(5))]
    assert 'secret' not in texts(restored)


@pytest.mark.parametrize('cloned', [False, True])
@pytest.mark.files_only
def test_namesakes_are_kept_apart_and_reported(fleet, open_store, tmp_path, cloned):
    if cloned:  # Both robots were flashed from one image.
        open_store('one').close()
        shutil.copy(tmp_path / 'one.db', tmp_path / 'two.db')
    twins = [open_store('one'), open_store('two')]
    for turn in range(4):
        twins[turn % 2].add([note(str(turn), turn)])
        consolidate(twins[turn % 2])
        catch_up(fleet, 'a', twins[turn % 2])
        consolidate(fleet)
    assert [each.agent for each in fleet.records(Note)] == ['a', 'a-2', 'a', 'a-2']
    assert {who for event in fleet.records(Event) for who in event.who} == {'a', 'a-2'}
    assert codes(fleet) == ['agent_name_clash']

    forget(fleet, [Tombstone('a-2', at(0), at(2))])
    forget(twins[0], [Tombstone('', at(2), at(9))])
    for twin in twins * 2:
        catch_up(fleet, 'a', twin)
    assert [texts(store) for store in (fleet, *twins)] == [['0', '3'], ['0'], ['3']]


def test_namesakes_that_charge_together_are_both_copied(fleet, open_store):
    twins = [open_store('one'), open_store('two')]
    for twin in twins:
        recorder = Recorder(twin, MemorySettings(), YARD)
        recorder.charging('a', at(0), True)
        recorder.charging('a', at(20), False)
    for twin in twins * 2:
        catch_up(fleet, 'a', twin)
    assert sorted(each.agent for each in fleet.records(Activity)) == ['a', 'a-2']


def test_a_robot_more_than_a_day_ahead_waits_and_loses_nothing(fleet, store):
    store.add([note('kept')])
    catch_up(fleet, 'a', store, agent_ns=at(LATER_S + YEAR_S))
    assert not texts(fleet)
    assert 'not copied until' in peers.sync_notices(fleet, LATER_NS)[-1].text
    catch_up(fleet, 'a', store)
    assert (texts(fleet), codes(fleet)) == (['kept'], [])


@pytest.mark.parametrize('side', ['robot', 'base'])
def test_a_replay_and_a_real_memory_never_meet(fleet, store, side):
    store.add([note('kept')])
    with pytest.raises(InputError, match=f'only the {side} has use_sim_time'):
        exchange(fleet, 'a', store, **{side: replication.Terms(simulated=True)})
    assert (fleet.records(), peers.peers(fleet)) == ([], [])


def test_a_replay_into_a_robots_own_file_stays_out_of_the_real_fleet(fleet, store, open_store):
    store.add([note('before')])
    with MemoryStore(store.location, simulated=True) as replay:
        replay.add([note('replayed', 1)])
    store.add([note('after', 2)])
    catch_up(fleet, 'a', store)
    assert texts(fleet) == ['before', 'after']
    simulated = replication.Terms(simulated=True)
    catch_up(pretend := open_store('pretend'), 'a', store, base=simulated, robot=simulated)
    assert 'replayed' in texts(pretend)


def test_a_wrong_clock_is_reported_and_loses_nothing(fleet, store):
    for seconds in (7200, -7200):
        store.add([note(str(seconds), seconds)])
        catch_up(fleet, 'a', store, agent_ns=at(LATER_S + seconds))
    assert texts(fleet) == ['-7200', '7200']
    assert '2 h behind' in peers.sync_notices(fleet, LATER_NS)[0].text


def test_agents_are_out_of_date_until_caught_up_and_after_a_silence(fleet, store):
    peers.expect(fleet, ['a', 'b'])
    store.add(note(str(i), i) for i in range(3))
    assert exchange(fleet, 'a', store, max_bytes=0)
    assert [n.text for n in peers.sync_notices(fleet, LATER_NS)] == [
        "a's memory is still being copied.",
        "b's memory has never been reached.",
    ]
    catch_up(fleet, 'a', store)
    assert not peers.sync_notices(fleet, at(LATER_S + 59), ['a'])
    assert 'last copied 60 min ago' in peers.sync_notices(fleet, at(LATER_S + 3600), ['a'])[0].text


@pytest.mark.parametrize('side', ['robot', 'fleet'])
def test_forgetting_reaches_every_copy_after_a_partition(fleet, store, side):
    store.add([line('before', 0), line('xylophone lesson', 60), line('after', 120)])
    consolidate(store)
    catch_up(fleet, 'a', store)
    consolidate(fleet)
    assert 'xylophone' in texts(fleet, Event)[0]

    store.add(line('backlog', 600 + 30 * i) for i in range(20))
    forget((store if side == 'robot' else fleet), [Tombstone('a', at(60), at(90), at(9999))])
    assert exchange(fleet, 'a', store, max_bytes=0)
    assert b'lophon' not in raw_bytes(store.location) + raw_bytes(fleet.location)

    consolidate(store)
    catch_up(fleet, 'a', store)
    consolidate(fleet)
    assert [event.what for event in fleet.records(Event)][:2] == ['a: before', 'a: after']


@pytest.mark.parametrize('whose', ['b', ''])
def test_a_robot_neither_adds_to_nor_erases_anothers_memory(fleet, store, open_store, whose):
    (other := open_store('b')).add([note('its own', 1, 'b')])
    store.add([note('forged', 2, 'b')])
    for _ in range(2):
        catch_up(fleet, 'a', store)
        catch_up(fleet, 'b', other)
        assert texts(fleet) == texts(other) == ['its own']
        forget(store, [Tombstone(whose, at(0), at(9))])


def test_a_robot_cannot_rewrite_anothers_record(fleet, store, open_store):
    (other := open_store('b')).add([true := note('true', agent='b')])
    store.add([replace(true, agent='a', text='false', revision=9)])
    catch_up(fleet, 'b', other)
    catch_up(fleet, 'a', store)
    assert texts(fleet) == ['true']


def test_pruning_on_either_side_stays_there(fleet, store):
    store.add([note('one'), note('two', 1)])
    catch_up(fleet, 'a', store)
    store.erase("text = 'one'")
    fleet.erase("text = 'two'")
    catch_up(fleet, 'a', store)
    assert (texts(store), texts(fleet)) == (['two'], ['one'])


def test_a_peers_bad_records_are_counted_and_do_not_block_the_rest(fleet):
    good = codec.to_json(note('good'))
    changes = [
        {'text': 'x' * 30_000},
        {'text': '\ud800'},
        {'start_ns': 2**70, 'end_ns': 2**70},
        {'position': [float('nan'), 0, 0]},
        {'agent': ''},
        {'agent': 'b'},
        {'end_ns': 2**62},
        {'kind': ['note']},
        {'kind': 'thumbnail', 'camera': 'c', 'jpeg': 5},
        {'kind': 'event', 'what': 'x', 'who': ['a']},
    ]
    records = [None, *(good | change for change in changes), good]
    reply = Reply(store='5', reached=(9, 'r'), now_ns=LATER_NS, records=records)
    pull = replication.ask(fleet, 'a', LATER_NS, 1000, OPEN)
    replication.receive(fleet, pull, Reply.decode(reply.encode()), LATER_NS, OPEN)
    assert [record.text for record in fleet.records()] == ['good']
    assert peers.sync_notices(fleet, LATER_NS)[0].text.startswith("11 of a's records")


@pytest.mark.parametrize(
    ('payload', 'reason'),
    [
        (b'', 'damaged'),
        (b'rubbish', 'damaged'),
        (zlib.compress(b'[]'), 'damaged'),
        (zlib.compress(b'{"format": 3, "x": "' + b' ' * 2**24 + b'"}'), 'too large'),
        (zlib.compress(b'{"format": 4}'), 'format 4.*upgrade ego3d_ros on the robot'),
        (zlib.compress(b'{"format": 3, "max_bytes": -1}'), 'max_bytes'),
    ],
    ids=range(6),
)
def test_a_damaged_or_newer_message_is_refused(payload, reason):
    with pytest.raises(InputError, match=reason):
        Request.decode(payload)


def test_agents_share_the_bandwidth_and_cannot_save_it_up():
    bandwidth = Bandwidth(1000)
    assert [bandwidth.spend(500, 10), bandwidth.spend(2000, 10)] == [0.5, 2.5]
    assert bandwidth.spend(500, 9999) == 0.5


def test_a_link_that_loses_large_replies_gets_small_ones(fleet, store):
    store.add(line('words ' * 100, i) for i in range(40))
    done = threading.Event()

    def lossy(payload, _):
        request = Request.decode(payload)
        if request.max_bytes > 5000:
            raise DeadlineError('lost')
        if len(texts(fleet)) == 40:
            done.set()
        return replication.answer(store, request, LATER_NS, OPEN).encode()

    follower = Follower(
        'a',
        lossy,
        store=lambda: fleet,
        clock=lambda: LATER_NS,
        terms=OPEN,
        bandwidth=Bandwidth(1e7),
        settings=FleetSettings(sync_period_s=0.001),
    )
    assert done.wait(60)
    follower.close()
