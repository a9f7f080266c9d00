import random
import re
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.records import Episode, Imported, Space, Tombstone
from ego3d_ros.memory.store import schema, sqlite
from ego3d_ros.memory.store import writer as store_module
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import Added, MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import at, episode, line, note, raw_bytes, texts


def found(store, word):
    clause, words = store.engine.matching([[word]])
    return [r.text for r in store.select(clause, [words])]


def test_records_outlive_the_process_and_are_private(tmp_path):
    path = tmp_path / 'a folder?' / 'my #1%20.db'
    hostile = note('"; DROP TABLE records; -- NEAR( * <script> \x00 \U0001f916')
    with MemoryStore(path) as store:
        store.add([hostile])
        assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}
    with MemoryReader(path) as reader:
        assert reader.records() == [hostile]
        with pytest.raises(StoreError, match='readonly'):
            reader.query('DELETE FROM records')


def test_only_a_newer_revision_replaces_a_record_and_its_index_entry(store, engine):
    first = note('parked vans')
    second = replace(first, text='running people', revision=1)
    assert store.add([first, second, first, second]) == Added(stored=2, repeated=2)
    assert texts(store) == found(store, 'run') == ['running people']
    assert not found(store, 'van')
    if engine == 'sqlite':
        store.query("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")


def test_any_text_comes_back_as_it_was(store):
    odd = '\x00 \uffff0 \uffff \\u0000 \U0001f916 ? $1 %s \t\\N \' " ' + 'x' * 3000
    seen = replace(episode(odd), agent=odd[:20], place=odd[:30], space=Space(odd, '', '\x00'))
    seen = replace(seen, id=odd[:40])
    assert (store.add([seen]).stored, store.add([seen]).repeated) == (1, 1)
    consolidate(store)
    assert store.records(Episode, agents=[seen.agent], places=[seen.place]) == [seen]
    assert (store.agents(), found(store, 'x' * 3000)[0]) == ([seen.agent], odd)


def test_one_bad_record_stores_none(store):
    with pytest.raises(InputError, match='20,000'):
        store.add([note('fine'), replace(note('long'), text='x' * 20_001)])
    assert not store.records()


def test_filters_and_span(store):
    long = replace(line('long', -5000, 'b'), end_ns=at(500))
    store.add([long, line('x', 0, place='dock'), line('y', 60), note('z', 100)])
    assert [r.text for r in store.records(start_ns=at(40), end_ns=at(70))] == ['long', 'y']
    assert [r.text for r in store.records(agents=['a'], newest_first=True, limit=2)] == ['z', 'y']
    assert [r.text for r in store.records(Imported, places=['dock'])] == ['x']
    assert len(store.records(start_ns=-(2**63) + 1, end_ns=2**63 - 1)) == 4
    assert (store.span(), store.agents()) == ((at(-5000), at(500)), ['a', 'b'])


def spoil(path, how):
    if how == 'text':
        path.write_text('shopping list\n' * 100)
        return
    if how != 'foreign':
        with MemoryStore(path) as store:
            store.add(line('words ' * 50, 30 * i) for i in range(300))
    if how in ('foreign', 'newer'):
        with closing(sqlite3.connect(path)) as other:
            other.execute(
                'CREATE TABLE mine (x)' if how == 'foreign' else 'PRAGMA user_version = 99'
            )
    else:
        data = path.read_bytes()
        half = len(data) // 2
        path.write_bytes(data[:half] + (b'' if how == 'cut' else b'\xff' * half))


@pytest.mark.parametrize(
    ('how', 'reason'),
    [
        ('text', 'not a database'),
        ('foreign', "another program's"),
        ('newer', 'format 99'),
        ('cut', 'malformed|damaged'),
        ('overwritten', 'malformed|damaged'),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, how, reason):
    path = tmp_path / 'a.db'
    spoil(path, how)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=reason):
        MemoryStore(path)
    with pytest.raises(StoreError, match=reason), MemoryReader(path) as reader:
        reader.records()
    assert path.read_bytes() == before


def test_nothing_is_created_by_a_reader_or_over_an_orphaned_journal(tmp_path):
    with pytest.raises(StoreError, match='no memory file'):
        MemoryReader(tmp_path / 'a.db')
    (tmp_path / 'a.db-wal').write_bytes(b'records')
    with pytest.raises(StoreError, match=r'a\.db-wal is not'):
        MemoryStore(tmp_path / 'a.db')
    assert [file.name for file in tmp_path.iterdir()] == ['a.db-wal']


def test_an_older_file_is_upgraded_whole_or_not_at_all(tmp_path, monkeypatch):
    path = tmp_path / 'a.db'
    with MemoryStore(path) as store:
        store.add([note('kept')])
        uuid = store.uuid
    released, step = schema.MIGRATIONS, 'CREATE TABLE later (x)'
    monkeypatch.setattr(schema, 'MIGRATIONS', (*released, (step, 'NONSENSE')))
    with pytest.raises(StoreError):
        MemoryStore(path)
    with MemoryReader(path) as reader:
        assert texts(reader) == ['kept']
    monkeypatch.setattr(schema, 'MIGRATIONS', (*released, (step,)))
    with MemoryStore(path) as upgraded:
        assert (texts(upgraded), upgraded.uuid) == (['kept'], uuid)
        assert upgraded.query('PRAGMA user_version') == [(len(released) + 1,)]


@pytest.mark.files_only
def test_a_full_disk_loses_nothing_and_passes(store):
    store.add([note('before')])
    store.query('PRAGMA max_page_count = 1')
    with pytest.raises(StoreError, match='full'):
        store.add(line('words ' * 500, i) for i in range(50))
    store.query('PRAGMA max_page_count = 100000')
    store.add([note('after', 1)])
    assert texts(store) == ['before', 'after']


@pytest.mark.files_only
def test_nothing_is_acknowledged_into_a_file_that_was_moved_away(store):
    aside = store.location.rename(store.location.with_name('aside'))
    with pytest.raises(StoreError, match='moved or deleted'):
        store.add([note('lost')])
    assert not store.location.exists()
    aside.rename(store.location)
    store.add([note('kept')])
    assert texts(store) == ['kept']


def test_recent_removals_are_listed_for_readers_that_keep_an_index(store, monkeypatch):
    monkeypatch.setattr(store_module, '_REMOVALS_KEPT', 2)
    store.add(note(str(i), i) for i in range(5))
    seqs = [record.seq for record in store.records()]
    forget(store, [Tombstone('a', at(2), at(5))])
    assert store.query('SELECT number, seq FROM removals') == [(2, seqs[3]), (3, seqs[4])]
    store.add([note('later', 9)])
    assert store.records()[-1].seq > seqs[-1]


def test_forgetting_takes_what_touches_the_range_and_keeps_it_out(store):
    lines = [line(str(seconds), seconds) for seconds in (0, 30, 60, 90)]
    store.add([*lines, line('other', 30, 'b'), note('edge', 30), note('past', 70)])
    assert forget(store, [Tombstone('a', at(30), at(70))]) == 3
    assert store.add(lines) == Added(repeated=2, forgotten=2)
    assert texts(store) == ['0', 'other', 'past', '90']


def test_forgotten_text_is_gone_from_every_byte_on_disk(store):
    chance = random.Random(0)
    order = chance.sample(range(600), 600)
    for first in range(0, 600, 20):
        with store.transaction():
            for i in order[first : first + 20]:
                secret = 200 <= i < 400
                word, place = ('xylophone', 'qzoneq') if secret else ('ordinary', 'dock')
                text = f'{word} number {i} ' * chance.choice([1, 3, 20, 400])
                store.add([line(text, 30 * i, place=place)])
                store.put_embeddings('m', [(store.by_id([f'a {30 * i}'])[0].seq, word.encode())])
        consolidate(store)
    with MemoryReader(store.location):
        assert b'xylophon' in raw_bytes(store.location)
        forget(store, [Tombstone('', at(6000), at(12000))])
        assert not re.search(b'lophon|qzoneq', raw_bytes(store.location))
    assert len(store.records(Imported)) == len(store.query('SELECT * FROM embeddings')) == 400


def test_no_stray_copy_is_left_in_pages_that_were_rearranged(store):
    chance, lines = random.Random(0), []
    with store.transaction():
        for i in range(1500):
            agent, word = chance.choice([('a', 'xylophone '), ('b', 'ordinary ')])
            lines.append(line(word * chance.choice([1, 3, 20, 60]), 30 * i, agent))
            store.add([lines[-1], replace(chance.choice(lines[-30:]), revision=i)])
    forget(store, [Tombstone('a', 0, at(10**6))])
    assert b'lophon' not in raw_bytes(store.location)


@pytest.mark.files_only
def test_scrubbing_waits_for_a_reader_and_is_not_forgotten(store, monkeypatch):
    monkeypatch.setattr(sqlite, '_SCRUB_WAIT_MS', 1)
    store.add([note('xylophone')])
    with MemoryReader(store.location) as reader, reader.snapshot():
        reader.records()
        forget(store, [Tombstone('a', at(0), at(1))])
        assert not store.scrub()
    with MemoryStore(store.location) as restarted:
        assert restarted.scrub()
    assert b'lophon' not in raw_bytes(store.location)


def test_the_file_alone_holds_everything_after_a_close_though_it_is_being_read(tmp_path):
    with MemoryStore(tmp_path / 'a.db') as store, MemoryReader(store.location) as reader:
        store.add([note('kept')])
        assert reader.records()
        store.close()
        subprocess.run(['cp', store.location, tmp_path / 'copy.db'], check=True)
    with MemoryReader(tmp_path / 'copy.db') as copy:
        assert texts(copy) == ['kept']
