import json
import math
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import MapCamera
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError
from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Episode, Imported, Note, Sighting, Tombstone, Visit
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.memory.exchange import export_jsonl, import_file
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.sync import peers
from test.memory.samples import DAY_S, LATER_NS, at, catch_up, episode, line, note, thing, world
from test.memory.test_places import box

OUTLINES = {
    'Hall': box(-10, -10, 60, 20),
    'bay': box(-5, -5, 20, 10),
    'Charger': box(-1, -1, 2, 2),
    'cage': box(30, 5, 3, 3),
    'roof': box(100, 0, 9, 9),
}
SITE = Places(OUTLINES)
NAMES = tuple(sorted(OUTLINES))
INNER = {'Hall': ('Charger', 'bay', 'cage'), 'bay': ('Charger',)}


@pytest.fixture
def recall_of():
    with ExitStack() as stack:
        settings = HistorySettings(embedding_model='none')
        yield lambda store: stack.enter_context(closing(StoredRecall(store.location, settings)))


def live(store, places=SITE):
    recorder = Recorder(store, MemorySettings(), places)
    recorder.replaying = False
    return recorder


def stay(recorder, start_s, end_s, objects=(), **fields):
    for seconds in range(start_s, end_s, 10):
        recorder.add(world(seconds, 0, objects, **fields))
    return recorder


def test_a_visit_names_the_places_around_its_own(store):
    recorder = live(store)
    for seconds, x in enumerate([20, 10, 0, 0]):
        recorder.add(world(seconds, x))
    recorder.flush()
    assert [(visit.place, visit.within) for visit in store.records(Visit)] == [
        ('Hall', ()),
        ('bay', ('Hall',)),
        ('Charger', ('bay', 'Hall')),
    ]


def test_the_whole_site_is_known_in_a_draft_at_the_base_and_after_an_import(
    store, fleet, open_store, recall_of, tmp_path
):
    recorder = live(store)
    recorder.battery('a', at(0), 0.5)
    stay(recorder, 0, 20, cameras=(MapCamera(name='rear', state='missing'),)).draft()
    drafted = recall_of(store).contents()
    assert (drafted.places, drafted.inner) == (NAMES, INNER)
    recorder.flush()
    catch_up(fleet, 'a', store)
    (export := tmp_path / 'export.jsonl').write_text('\n'.join(export_jsonl(fleet)))
    import_file(other := open_store('other'), export)
    for copy in (store, fleet, other):
        assert recall_of(copy).contents() == drafted
        assert copy.records(Episode, Visit) == store.records(Episode, Visit)
        assert [(each.battery, each.down) for each in copy.records(Episode)] == [(0.5, ('rear',))]


def test_the_site_is_listed_once_an_hour_and_again_after_an_erasure(store, recall_of):
    recorder = stay(live(store), 0, 3700)
    listing = [each.start_ns for each in store.records(Episode) if each.site_places]
    assert listing == [at(0), at(3600)]
    forget(store, [Tombstone('', 1, at(3700), at(3700))])
    stay(recorder, 3700, 3800).flush()
    assert recall_of(store).contents().places == NAMES


def test_each_robots_last_list_counts(store, recall_of):
    recall = recall_of(store)
    stay(live(store), 0, 20).flush()
    stay(live(store, Places({'pier': box(70, 0, 5, 5)})), 0, 20, agent='b').flush()
    assert set(recall.contents().places) == {*NAMES, 'pier'}
    stay(live(store, Places({'attic': box(100, 0, 9, 9)})), 60, 80).flush()
    for each in (recall, recall_of(store)):  # The charger was visited, and so were those around it.
        assert each.contents().places == ('Charger', 'Hall', 'attic', 'bay', 'pier')
        assert each.contents().inner == {'Hall': ('Charger',), 'bay': ('Charger',)}
    stay(live(store, Places({'Charger': OUTLINES['Charger']})), 120, 140).flush()
    assert (recall.contents().places, recall.contents().inner) == (('Charger', 'pier'), {})


def test_visits_say_what_is_inside_what_once_the_list_is_gone(store, recall_of):
    stay(live(store), 0, 90).flush()
    forget(store, [Tombstone('', at(0), at(10))])
    contents = recall_of(store).contents()
    assert contents.places == ('Charger', 'Hall', 'bay')
    assert contents.inner == {'Hall': ('Charger',), 'bay': ('Charger',)}


@pytest.mark.parametrize('finish', [Recorder.flush, Recorder.draft])
def test_a_forgotten_place_or_label_is_no_longer_listed(store, recall_of, finish):
    store.add([note('Stays.', -100), line('Goes.', 0, place='clinic')])
    finish(stay(live(store), 0, 20, [thing('1', 'wheelchair', 3)]))
    recall = recall_of(store)
    assert (recall.contents().labels, 'clinic' in recall.contents().places) == (
        ('wheelchair',),
        True,
    )
    forget(store, [Tombstone('', at(0), at(60))])
    contents = recall.contents()
    assert (contents.places, contents.labels, contents.inner) == ((), (), {})


def test_a_label_is_listed_until_its_summary_is_pruned(store, recall_of):
    stay(live(store), 0, 20, [thing('1', 'ladder', 3)]).flush()
    store.add(episode('Recent.', day * DAY_S) for day in range(3, 34, 3))
    recall = recall_of(store)
    assert recall.contents().labels == ('ladder',)
    prune(store, StoreSettings(), at(40 * DAY_S))
    assert recall.contents().labels == ('ladder',)
    prune(store, StoreSettings(keep_summary_days=30), at(40 * DAY_S))
    assert recall.contents().labels == ()


@pytest.mark.parametrize(
    ('readings', 'charge'),
    [
        ([], None),
        ([0.9, 0.8125], 0.812),
        ([0.0], 0.0),
        ([1.0], 1.0),
        ([64.0], 0.64),
        ([3.0, 1.0], 0.01),
        ([1.02], None),
        ([1.02, 0.99], 0.99),
        ([0.5, math.nan], None),
        ([math.inf], None),
        ([-1.0], None),
        ([255.0], None),
    ],
)
def test_an_episode_and_its_draft_have_the_last_charge(store, readings, charge):
    recorder = stay(live(store), 0, 10)
    for percentage in readings:
        recorder.battery('a', at(5), percentage)
    stay(recorder, 10, 20)
    for save in (recorder.draft, recorder.flush):
        save()
        assert [each.battery for each in store.records(Episode)] == [charge]


def test_an_old_charge_or_another_robots_is_not_used(store):
    recorder = live(store)
    recorder.battery('a', at(0), 0.7)
    recorder.battery('b', at(200), 0.2)
    stay(recorder, 0, 240).flush()
    assert [each.battery for each in store.records(Episode)] == [0.7] * 6 + [None] * 2


def test_only_a_camera_that_is_missing_at_the_end_is_down(store):
    recorder = live(store)
    for seconds, states in enumerate([('missing', 'ok', 'ok'), ('ok', 'skipped', 'missing')]):
        named = zip(('front', 'left', 'rear'), states, strict=True)
        recorder.add(world(seconds, cameras=tuple(MapCamera(name=n, state=s) for n, s in named)))
    recorder.flush()
    assert [each.down for each in store.records(Episode)] == [('rear',)]


@pytest.mark.parametrize(
    ('fields', 'reason'),
    [
        ({'battery': 64}, 'from 0 to 1'),
        ({'battery': math.nan}, 'battery'),
        ({'site_places': [{'name': ''}]}, "place's name"),
        ({'kind': 'visit', 'within': ['x' * 257]}, "place's name"),
    ],
)
def test_a_wrong_charge_or_name_is_not_imported(store, tmp_path, fields, reason):
    row = {'kind': 'episode', 'id': '1', 'agent': 'a', 'start': 1_700_000_000, 'text': 'Hm.'}
    (file := tmp_path / 'wrong.jsonl').write_text(json.dumps(row | fields))
    with pytest.raises(InputError, match=reason):
        import_file(store, file)


def test_half_a_surrogate_pair_in_a_detail_reads_back(store):
    store.add([odd := replace(episode('Fine.'), caption='\ud83d')])
    assert store.records() == [odd]


def test_the_base_knows_when_a_robot_answered_and_who_has_no_record(
    store, fleet, open_store, recall_of
):
    store.add([note('Here.')])
    peers.expect(fleet, ['a', 'absent'])
    base, robot = recall_of(fleet), recall_of(store)
    assert (base.expected(), base.last_heard('a')) == (('a', 'absent'), None)
    catch_up(fleet, 'a', store, agent_ns=LATER_NS + 5 * 10**9)
    catch_up(fleet, 'new', open_store('new'), now_ns=LATER_NS + 1)
    assert base.expected() == ('absent', 'new')
    heard = [base.last_heard(name) for name in ('a', 'new', 'absent', 'stranger')]
    assert heard == [LATER_NS, LATER_NS + 1, None, None]
    assert (robot.expected(), robot.last_heard('a')) == ((), None)


@pytest.mark.parametrize(
    ('words', 'scope', 'types', 'found'),
    [
        ([['trucks']], Scope(), [], True),
        ([['van', 'TRUCK'], ['charging', 'charger']], Scope(), [Episode], True),
        ([['red trucks']], Scope(agents=('a',), places=('Charger',)), [], True),
        ([['truck red']], Scope(), [], False),
        ([['ruck']], Scope(), [], False),
        ([['truck'], ['van']], Scope(), [], False),
        ([['truck']], Scope(), [Note, Sighting], False),
        ([['truck']], Scope(agents=('b',)), [], False),
        ([['truck']], Scope(places=('roof',)), [], False),
        ([['truck']], Scope(span=Span(at(-9), at(0))), [], False),
        ([['truck']], Scope(span=Span(at(11), at(99))), [], False),
    ],
)
def test_words_find_a_draft_as_they_will_the_episode(store, recall_of, words, scope, types, found):
    recorder = stay(live(store), 0, 20, [thing('1', 'truck', 3, colour='red')])
    recall = recall_of(store)
    for save in (recorder.draft, recorder.flush):
        save()
        assert [each.kind for each in recall.containing(words, scope, types)] == ['episode'] * found
        assert (recall.has_word('trucks'), recall.has_word('van')) == (True, False)


READS = [
    lambda recall, scope: recall.records(Imported, scope=scope),
    lambda recall, scope: recall.containing([['pallet']], scope, []),
]


class Countdown(Deadline):
    """Stands in for the clock: the time runs out when it is looked at for the nth time."""

    def __init__(self, looks):
        super().__init__()
        self._looks = looks

    @property
    def remaining_s(self):
        self._looks -= 1
        return float(self._looks > 0)


@pytest.mark.parametrize('read', READS)
@pytest.mark.files_only
def test_a_deadline_stops_the_select_and_the_decoding(store, recall_of, read, monkeypatch):
    store.add(line('A pallet.', seconds) for seconds in range(8000))
    recall, decoded, deadline = recall_of(store), [], Deadline()

    def from_row(row):
        decoded.append(row)
        deadline.cancel()
        return codec.from_row(row)

    with monkeypatch.context() as patch:
        patch.setattr('ego3d_ros.memory.store.reader.from_row', from_row)
        with pytest.raises(DeadlineError) as stopped:
            read(recall, Scope(deadline=Countdown(4)))
        assert ('interrupted' in str(stopped.value.__context__), decoded) == (True, [])
        with pytest.raises(DeadlineError):
            read(recall, Scope(deadline=deadline))
        assert 0 < len(decoded) < 1000
    store.add([line('Another pallet.', -1)])
    assert len(read(recall, Scope())) == len(read(recall, Scope(deadline=Deadline(60)))) == 8001


def test_a_deadline_does_not_wait_for_another_threads_read(store):
    reading, done = threading.Event(), threading.Event()

    def hold():
        with store.snapshot():
            reading.set()
            done.wait(20)

    (thread := threading.Thread(target=hold)).start()
    reading.wait()
    began_s = time.monotonic()
    with pytest.raises(DeadlineError):
        store.records(deadline=Deadline(0.05))
    done.set()
    thread.join()
    assert time.monotonic() - began_s < 10
