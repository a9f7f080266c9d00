import shutil
import tempfile
import threading
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Episode, Note, Place, Space, Tombstone
from ego3d_ros.core.settings.memory import FleetSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import links, peers, replication
from ego3d_ros.memory.sync.follower import Bandwidth, Follower
from ego3d_ros.memory.sync.wire import Reply, Request
from ego3d_ros.pipeline.memory import sync_fleet
from test.memory.samples import DAY_S, OPEN, at, line, note, raw_bytes, texts, world

CLOSED = replication.Terms()


class Fleet:
    """A base and three robots, each with a clock of its own. `c` is on another site."""

    def __init__(self, folder, stack, base):
        self.open = lambda name: stack.enter_context(
            MemoryStore(base if name == 'base' else folder / f'{name}.db')
        )
        self.stores = {name: self.open(name) for name in ('base', 'a', 'b', 'c')}
        self.skew_s = dict.fromkeys(self.stores, 0)
        self.terms = dict.fromkeys(self.stores, OPEN)
        self.seconds = 0
        for name in 'abc':
            where = {'space': Space('map', 'run', 'south' if name == 'c' else 'north')}
            span = {'start_ns': at(-DAY_S * 9), 'end_ns': at(-DAY_S * 9)}
            self.stores[name].add([Episode(id=name, agent=name, text='', **where, **span)])

    def now(self, name):
        return at(self.seconds + self.skew_s[name])

    def editor(self, name):
        self.seconds += 10
        return PlaceEditor(self.stores[name], self.now(name), name * (name != 'base'))

    def name(self, who, name, x):
        self.editor(who).name_outline(name, [(x, 0), (x + 1, 0), (x, 1)], map_id='north')

    def ask(self, name, max_bytes=100_000):
        base = self.stores['base']
        return replication.ask(base, name, self.now('base'), max_bytes, self.terms['base'])

    def answer(self, pull):
        name, request = pull.agent, Request.decode(pull.request.encode())
        reply = replication.answer(self.stores[name], request, self.now(name), self.terms[name])
        return Reply.decode(reply.encode())

    def receive(self, pull, reply):
        base = self.stores['base']
        return replication.receive(base, pull, reply, self.now('base'), self.terms['base'])

    def sync(self, names='abcabc', max_bytes=100_000):
        self.seconds += 10
        for name in names:
            for _ in range(100):
                if not self.receive(pull := self.ask(name, max_bytes), self.answer(pull)):
                    break
            else:
                pytest.fail('it never settles')

    def held(self, name):
        return {p.place: p.outline[0][0] for p in stored_places(self.stores[name]).records}

    def agreed(self):
        assert (self.held('a'), self.held('b'), self.held('c')) == (*[self.held('base')] * 2, {})
        return self.held('base')


@pytest.fixture
def site(tmp_path, new_memory):
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack, new_memory())


def test_namings_and_removals_reach_the_site_and_then_cost_nothing(site):
    def idle_keys():
        pull = site.ask('b')
        messages = (*pull.request.cursors.values(), site.answer(pull))
        return [each.model_dump(exclude_defaults=True).keys() for each in messages]

    site.sync()
    before = idle_keys()
    site.name('a', 'kitchen', 1)
    site.name('base', 'gate', 2)
    site.sync()
    assert site.agreed() == {'kitchen': 1, 'gate': 2}
    site.stores['base'] = site.open('base')
    assert idle_keys() == before
    site.editor('base').remove('kitchen')
    site.editor('b').remove('gate')
    site.sync()
    assert site.agreed() == {}
    assert idle_keys() == before
    assert not any(peer.rejected for peer in peers.peers(site.stores['base']))


@pytest.mark.parametrize('skew_s', [3600, -3600])
@pytest.mark.parametrize('order', ['abcab', 'bacba'])
def test_after_a_partition_the_latest_wins_whatever_the_clocks_say(site, skew_s, order):
    site.skew_s['a'] = skew_s
    for who, name, x in [('a', 'x', 1), ('a', 'x', 2), ('b', 'x', 3), ('b', 'y', 4), ('a', 'y', 5)]:
        site.name(who, name, x)
    site.sync(order)
    assert site.agreed() == {'x': 3, 'y': 5}


def test_a_naming_beats_the_one_that_it_replaced_though_the_bases_clock_was_ahead(site):
    site.skew_s['base'] = 50
    site.name('base', 'dock', 1)
    site.skew_s['base'] = 0
    site.sync()
    site.name('a', 'dock', 2)
    site.sync()
    assert site.agreed() == {'dock': 2}


def test_a_naming_behind_a_backlog_holds_meanwhile_and_many_come_in_small_batches(site):
    site.sync()
    for number in range(30):
        site.name('base', f'bay {number}', number)
    site.stores['a'].add(line('words ' * 100, i) for i in range(9))
    site.name('a', 'bay 0', 77)
    for _ in range(4):
        site.receive(pull := site.ask('a', 1000), site.answer(pull))
        assert len(zlib.decompress(pull.request.encode())) < 2500
        assert site.held('a')['bay 0'] == 77
    site.sync(max_bytes=1000)
    assert (len(site.agreed()), site.agreed()['bay 0']) == (30, 77)


@pytest.mark.parametrize('where', ['a', 'base'])
def test_forgetting_erases_it_from_every_file_and_b_loses_nothing_of_its_own(site, where):
    site.terms['b'] = CLOSED
    site.name('a', 'Xanadu', 1)
    site.stores['b'].add([note('mine', site.seconds, 'b')])
    site.sync()
    assert b'Xanadu' in raw_bytes(site.stores['b'].location)
    forget(site.stores[where], [Tombstone('', at(0), at(15), site.now(where))])
    site.sync()
    assert site.agreed() == {}
    assert not any(b'Xanadu' in raw_bytes(store.location) for store in site.stores.values())
    assert texts(site.stores['b'], Note) == ['mine']


def test_a_robot_that_may_not_be_erased_keeps_its_own_naming_and_the_base_says_so(site):
    site.terms['a'] = site.terms['b'] = CLOSED
    site.name('a', 'dock', 1)
    site.sync()
    forget(site.stores['base'], [Tombstone('', at(0), at(15), site.now('base'))])
    site.sync()
    assert [site.held(name) for name in ('a', 'b', 'base')] == [{'dock': 1}, {}, {}]
    assert [p.name for p in peers.peers(site.stores['base']) if p.unerased_there] == ['a']


def test_a_robot_forgets_only_for_itself(site):
    site.name('a', 'dock', 1)
    site.sync()
    forget(site.stores['b'], [Tombstone('', at(0), at(15), site.now('b'))])
    site.sync()
    assert site.agreed() == {'dock': 1}


def test_what_a_base_may_not_forget_does_not_come_back_to_its_robot(site):
    site.terms['base'] = CLOSED
    site.name('a', 'dock', 1)
    site.sync()
    forget(site.stores['a'], [Tombstone('', at(0), at(15), site.now('a'))])
    site.sync()
    assert (site.held('a'), site.held('base')) == ({}, {'dock': 1})


def test_a_restored_or_reflashed_robot_catches_up_and_undoes_nothing(site, tmp_path):
    site.name('a', 'dock', 1)
    site.stores['a'].close()
    shutil.copy(tmp_path / 'a.db', tmp_path / 'backup.db')
    site.stores['a'] = site.open('a')
    site.name('a', 'gate', 2)
    site.name('b', 'dock', 3)
    site.sync()
    for file in ('backup', 'reflashed'):
        site.stores['a'] = site.open(file)
        site.sync()
        assert site.agreed() == {'dock': 3, 'gate': 2}


def test_the_base_can_remove_a_place_of_one_run(site):
    PlaceEditor(site.stores['a'], at(0), 'a', world(0)).name_spot('dock')
    site.sync()
    assert [len(site.held(name)) for name in ('a', 'b', 'base')] == [1, 0, 1]
    site.editor('base').remove('dock')
    site.sync()
    assert site.agreed() == {}


def test_offline_it_is_the_same_and_a_second_base_takes_nothing_away(site, tmp_path):
    files = {name: store.location for name, store in site.stores.items() if name != 'base'}
    site.name('b', 'dock', 1)
    site.name('base', 'gate', 2)
    for base in (site.stores['base'].location, tmp_path / 'laptop.db'):
        sync_fleet(base, files)
        assert site.agreed() == {'dock': 1, 'gate': 2}
    assert [place.agent for place in site.open('laptop').records(Place)] == ['b']


STEPS = st.tuples(
    st.sampled_from(['name', 'name', 'remove', 'restart', *['ask', 'answer', 'receive'] * 3]),
    st.sampled_from(['a', 'b', 'base']),
    st.integers(0, 5),
)


@pytest.mark.slow
@settings(max_examples=20)
@given(steps=st.lists(STEPS, min_size=20, max_size=50))
def test_late_lost_and_repeated_messages_end_in_the_latest_naming(new_memory, steps):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site = Fleet(Path(folder), stack, new_memory())
        site.skew_s.update(a=7200, b=-7200)
        site.sync()
        pulls, replies, latest = [], [], {}
        for index, (action, who, number) in enumerate(steps):
            name = 'xy'[number % 2]
            if action == 'name':
                site.name(who, name, index)
                latest[name] = index
            elif action == 'remove' and name in site.held(who):
                site.editor(who).remove(name)
                latest.pop(name, None)
            elif action == 'restart':
                site.stores[who].close()
                site.stores[who] = site.open(who)
            elif action == 'ask':
                pulls.append(site.ask('ab'[number % 2], number * 200))
            elif action == 'answer' and pulls:
                pull = pulls[-1 - number % len(pulls)]
                replies.append((pull, site.answer(pull)))
            elif action == 'receive' and replies:
                site.receive(*replies[-1 - number % len(replies)])
        site.sync()
        assert site.agreed() == latest


@pytest.mark.parametrize(
    ('refusal', 'advice'),
    [
        ('the peer replicates in format 3, and this release in 1', 'upgrade ego3d_ros on a.'),
        ('the base replicates in format 3, and the robot in 4: ...', 'ego3d_ros on the base.'),
    ],
    ids=['0.1.0', 'a later release'],
)
def test_the_base_says_which_side_to_upgrade_until_that_is_done(site, refusal, advice):
    base, calls, upgraded = site.stores['base'], threading.Semaphore(0), threading.Event()

    def exchange(payload, _):
        calls.release()
        if not upgraded.is_set():
            raise InputError(refusal)
        return replication.answer(site.stores['a'], Request.decode(payload), at(0), OPEN).encode()

    follower = Follower(
        'a',
        exchange,
        store=lambda: base,
        clock=lambda: at(0),
        bandwidth=Bandwidth(1e6),
        settings=FleetSettings(sync_period_s=0.1),
        terms=OPEN,
    )
    try:
        assert all(calls.acquire(timeout=30) for _ in range(2))
        assert 'upgrade' in follower.problem
        assert peers.sync_notices(base, at(0), ['a'])[0].text.endswith(advice)
        assert not links.format_notices(base, at(0), ['b'])
        assert not links.format_notices(base, at(0) + to_ns(DAY_S))
        upgraded.set()
        while calls.acquire(blocking=False):
            pass
        assert all(calls.acquire(timeout=30) for _ in range(3))
    finally:
        follower.close()
    assert not peers.sync_notices(base, at(0))
