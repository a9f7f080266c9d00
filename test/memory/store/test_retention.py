import random

import pytest

from ego3d_ros.core.records import Episode, Imported, Note, Summary
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import DAY_S, at, episode, line, note, raw_bytes, texts


def month(store):
    store.add(episode('Recent.', day * DAY_S) for day in range(3, 34, 3))


def test_old_detail_goes_and_its_summary_stays_even_when_more_arrives(store):
    old = episode('Played the xylophone.', 0)
    store.add([old, note('Keys are in the drawer.', 5)])
    month(store)
    assert prune(store, StoreSettings(), at(40 * DAY_S)) == 2  # With its event.
    assert texts(store)[:2] == ['Keys are in the drawer.', 'Recent.']
    assert b'lophon' not in raw_bytes(store.location)
    store.add([line('Late.', 60)])
    consolidate(store)
    assert texts(store, Summary)[:2] == [
        'Keys are in the drawer.',
        'Late.',
    ]
    prune(store, StoreSettings(keep_summary_days=31), at(40 * DAY_S))
    assert store.span()[0] == at(3 * DAY_S)


def test_an_old_recording_is_not_pruned_as_it_arrives(store):
    store.add([episode('Old.', 0)])
    assert prune(store, StoreSettings(), at(3000 * DAY_S)) == 0


@pytest.mark.files_only
def test_the_disk_limit_takes_the_oldest_detail_first(store):
    chance = random.Random(0)
    store.add([note('Keep me.')])
    store.add(episode(f'Step {i}. {chance.randbytes(500).hex()}', 30 * i) for i in range(1000))
    consolidate(store)
    assert prune(store, StoreSettings(max_disk_mb=2), at(30_000))
    assert 1.2e6 < len(raw_bytes(store.location)) < 2e6
    kept = store.records(Episode)
    assert [r.start_ns for r in kept] == [at(30 * i) for i in range(1000 - len(kept), 1000)]
    assert (len(store.records(Summary)), texts(store, Note)) == (50, ['Keep me.'])


@pytest.mark.files_only
def test_what_a_person_wrote_or_imported_outlasts_both_limits(store):
    store.add(note(f'{i} ' + 'word ' * 100, 60 * i) for i in range(1500))
    store.add([line('A log line.'), episode('From an export.')], imported=True)
    month(store)
    store.add([episode('Just now.', 36 * DAY_S)])
    consolidate(store)
    prune(store, StoreSettings(max_disk_mb=1), at(36 * DAY_S + 60))
    assert texts(store, Episode, Imported) == ['A log line.', 'From an export.', 'Just now.']
    assert (len(store.records(Note)), len(store.records(Summary))) == (1500, 1)
