"""The site map in its file: erasure, pruning, upgrading and being killed."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ego3d_ros.core.records import Episode, Sighting, Tombstone
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.clock_steps import ClockSteps
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.site import upkeep
from ego3d_ros.memory.site.identity import as_moved
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.pipeline.memory import sync_fleet
from test.memory.samples import raw_bytes
from test.memory.site.lane import Thing, at, drive, record, site, told
from test.memory.test_released import RELEASED

TRUCK, LADDER = Thing('truck', 20, -6), Thing('ladder', 12, 5, 'grey')
SECRET = Thing('pallet', 30, 4, 'purple')


@pytest.fixture
def file(tmp_path):
    things = [[TRUCK, LADDER], [TRUCK, LADDER, SECRET], [LADDER], [LADDER]]
    return record(tmp_path / 'a.db', *(drive(hour, each) for hour, each in enumerate(things)))


def erase(file, first_hour, last_hour):
    with MemoryStore(file) as store:
        forget(store, [Tombstone('', at(first_hour), at(last_hour + 0.5), made_ns=at(3, 20))])
        consolidate(store)


def prune_all_detail(file):
    with MemoryStore(file) as store:
        prune(store, StoreSettings(keep_detail_days=0.001), at(3, 30))
        assert not store.records(Sighting, end_ns=at(2, 30))


@pytest.mark.parametrize('is_pruned', [False, True])
def test_what_was_seen_only_in_an_erased_range_is_in_no_copy(file, tmp_path, is_pruned):
    base = tmp_path / 'base.db'
    sync_fleet(base, {'a': file})
    for each in (file, base)[: 2 * is_pruned]:
        prune_all_detail(each)
    assert ('gone', 'pallet') in told(base)
    erase(file, 1, 1)
    sync_fleet(base, {'a': file})
    for each in (file, base):
        (change,) = site(each)[1]
        assert (change.object.label, change.earliest_ns < at(1)) == ('truck', True)
        assert b'purple' not in each.read_bytes()


def test_erasing_the_looks_that_missed_a_thing_erases_that_it_went(file):
    erase(file, 2, 3)
    assert told(file) == [('appeared', 'pallet')]


def test_erasing_where_a_thing_was_erases_its_origin_even_once_that_stay_is_pruned(tmp_path):
    file = record(tmp_path / 'a.db', drive(0, [LADDER]), drive(1, [replace(LADDER, x=30)]))
    with MemoryStore(file) as store:
        consolidate(store)
        site_map = SiteMap(store)
        with store.transaction():
            old, new = as_moved(*site_map.objects())
            site_map.put(new)
            site_map.drop(old.key)
            site_map.save()
    assert told(file) == [('moved', 'ladder')]
    erase(file, 0, 0)
    assert [each.origin for each in site(file)[0]] == [None]


def test_an_object_that_has_outlasted_every_record_of_its_time_leaves_no_trace(tmp_path):
    drives = (drive(hour, [], map_id='elsewhere') for hour in (1, 2, 3))
    file = record(tmp_path / 'a.db', drive(0, [SECRET]), *drives)
    with MemoryStore(file) as store:
        prune(store, StoreSettings(keep_detail_days=0.001, keep_summary_days=0.001), at(3, 30))
        assert b'purple' in raw_bytes(file)
        assert forget(store, [Tombstone('', at(0), at(0.5))]) == 0
        assert b'purple' not in raw_bytes(file)


def test_a_reader_drops_what_it_had_learnt_of_an_erased_range(tmp_path):
    with MemoryStore(tmp_path / 'a.db') as store, MemoryReader(store.location) as reader:
        recorder, live = Recorder(store, MemorySettings(), Places({})), SiteReader(reader)
        for world in drive(0, [SECRET]):
            recorder.add(world)
        recorder.draft()
        assert [each.colour for each in live.latest().objects()] == ['purple']
        assert not live.latest(with_drafts=False).objects()
        recorder.flush()
        assert live.latest().objects()
        assert live.latest() is live.latest()
        forget(store, [Tombstone('', at(0), at(1))])
        assert not live.latest().objects()


def test_objects_and_changes_outlast_the_pruning_of_detail(file):
    before = site(file)
    prune_all_detail(file)
    assert site(file) == before


def test_what_went_long_ago_is_pruned_with_the_summaries_and_what_stands_is_not(file):
    with MemoryStore(file) as store:
        prune(store, StoreSettings(keep_detail_days=0.001, keep_summary_days=0.001), at(3, 30))
    record(file, drive(4, [LADDER]), drive(5, [LADDER]))
    with MemoryStore(file) as store:
        prune(store, StoreSettings(keep_detail_days=0.001, keep_summary_days=0.001), at(5, 30))
    assert [each.label for each in site(file)[0]] == ['ladder']


def test_episodes_are_taken_in_before_they_are_pruned_and_their_looks_go_with_them(file, tmp_path):
    with MemoryReader(file) as robot, MemoryStore(tmp_path / 'base.db') as base:
        base.add(robot.records(Episode, Sighting), origin=robot.uuid)
        assert not base.query('SELECT * FROM site_objects')
    prune_all_detail(base.location)
    assert site(base.location) == site(file)
    with MemoryStore(base.location) as store:
        consolidate(store)
        looked = [episode for (episode,) in store.query('SELECT episode FROM site_looks')]
        assert looked == [each.id for each in store.records(Episode)]


def test_what_the_remaining_episodes_show_is_not_pruned_with_the_summaries(file):
    record(file, drive(4, [LADDER]), drive(5, [LADDER]))
    before = site(file)
    with MemoryStore(file) as store:
        assert prune(store, StoreSettings(keep_summary_days=0.001), at(5, 30))
    assert site(file) == before


def test_what_was_learnt_under_a_wrong_clock_moves_with_its_records(tmp_path):
    year_ns, file = at(24 * 365) - at(0), tmp_path / 'a.db'
    with MemoryStore(file) as store:
        clock = ClockSteps(store, at(0), 0)
        clock.restamp(at(0) + year_ns, 0)
        record(file, drive(24 * 365, [LADDER]))
        assert clock.restamp(at(0, 30), at(0, 30) - at(0))
        consolidate(store)
    (ladder,), _ = site(file)
    assert at(0) <= ladder.first_seen_ns < ladder.last_seen_ns < at(0, 30)


def test_a_format_1_file_has_a_site_map_unchanged_and_the_same_once_upgraded(tmp_path):
    old = tmp_path / 'old.db'
    shutil.copy(RELEASED / 'version_1.sqlite', old)
    content, read = old.read_bytes(), site(old)
    assert read[0]
    assert old.read_bytes() == content
    with MemoryStore(old) as store:
        consolidate(store)
        assert not store.query('SELECT * FROM site_backlog')
    assert site(old) == read


def test_an_update_that_dies_midway_loses_nothing(file, monkeypatch):
    whole = site(file)
    with closing(sqlite3.connect(file)) as raw, raw:
        raw.execute('DELETE FROM site_objects')
        raw.execute('DELETE FROM site_looks')
        raw.execute(
            'INSERT INTO site_backlog (start_ns, episode) '
            "SELECT start_ns, id FROM records WHERE kind = 'episode'"
        )
    take_in = upkeep.take_in

    def dying(site_map, observation, read):
        take_in(site_map, observation, read)
        if observation.episode.start_ns >= at(2):
            raise KeyboardInterrupt

    with MemoryStore(file) as store, monkeypatch.context() as patch:
        patch.setattr(upkeep, 'take_in', dying)
        patch.setattr(upkeep, '_TRANSACTION_S', 0.0)
        with pytest.raises(KeyboardInterrupt):
            upkeep.update_site(store)
        assert 0 < len(store.query('SELECT * FROM site_backlog')) < len(store.records(Episode))
    assert site(file) == whole
    with MemoryStore(file) as store:
        upkeep.update_site(store)
    assert site(file) == whole
