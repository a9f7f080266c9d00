"""What format 1 could hold, beside its records, means the same after the upgrade."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from ego3d_ros.core.records import Note
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import peers
from test.memory.samples import START_S, YEAR_S, at, catch_up, note, texts
from test.memory.test_released import RELEASED

NOW_S = 3 * YEAR_S


@pytest.fixture
def upgraded(tmp_path):
    def upgraded(statement, *values):
        file = shutil.copy(RELEASED / 'version_1.sqlite', tmp_path / 'old.db')
        with closing(sqlite3.connect(file)) as old, old:
            old.execute(statement, values)
        return MemoryStore(file)

    return upgraded


def test_the_drafts_of_a_crash_are_kept_indexed_and_still_to_be_copied(upgraded):
    with upgraded("UPDATE records SET origin = 'draft' WHERE kind = 'note'") as store:
        store.query("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
        notes = store.select(
            "origin = '' AND seq IN (SELECT rowid FROM search('sticks')) AND kind = 'note'"
        )
        assert notes == store.records(Note)
        assert [each.seq for each in notes] == [store.head - 1, store.head]


def test_a_tombstone_that_blocked_a_year_no_longer_does(upgraded, store):
    blocking = at(NOW_S), at(NOW_S + YEAR_S)
    with upgraded("INSERT INTO tombstones VALUES (9999, '', ?, ?)", *blocking) as fleet:
        assert [peer.heard for peer in peers.peers(fleet)] == [p.cursor for p in peers.peers(fleet)]
        catch_up(fleet, 'a', store, now_ns=at(NOW_S + 10))
        store.add([note('afterwards', NOW_S + 20)])
        catch_up(fleet, 'a', store, now_ns=at(NOW_S + 30))
        assert 'afterwards' in texts(fleet)


def test_a_copy_keeps_the_format_and_gets_the_smaller_pages(tmp_path):
    old = shutil.copy(RELEASED / 'version_1.sqlite', tmp_path / 'old.db')
    with closing(sqlite3.connect(old)) as file:
        assert file.execute('PRAGMA page_size').fetchone() == (4096,)
    copy_memory(old, tmp_path / 'copy.db')
    with MemoryReader(tmp_path / 'copy.db') as copy:
        assert copy.query('SELECT * FROM pragma_user_version, pragma_page_size') == [(1, 1024)]


def test_a_copy_is_opened_with_no_rollback_journal_that_a_kill_could_leave(tmp_path):
    old = shutil.copy(RELEASED / 'version_1.sqlite', tmp_path / 'old.db')
    copy_memory(old, tmp_path / 'copy.db')
    (tmp_path / 'copy.db-journal').symlink_to(tmp_path / 'no folder' / 'so it cannot be made')
    with MemoryStore(tmp_path / 'copy.db') as copy:
        assert copy.query('PRAGMA journal_mode') == [('wal',)]


def test_nor_does_it_keep_a_later_import_out(upgraded):
    now_s = time.time() - START_S
    with upgraded("INSERT INTO tombstones VALUES (9999, '', 1, ?)", at(now_s + YEAR_S)) as store:
        added = store.add([note('before', now_s - 3600), note('after', now_s + 3600)])
        assert (added.forgotten, texts(store)[-1]) == (1, 'after')
