"""`ego3d memory copy`."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ego3d_ros.core.errors import StoreError
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from test.cli.command import ego3d
from test.memory.samples import note

WRITER = """
import itertools, sys
from pathlib import Path
from ego3d_ros.memory.store.writer import MemoryStore
from test.memory.samples import note

store = MemoryStore(Path(sys.argv[1]))
for batch in itertools.count(1):
    store.add(note(f'crate {batch} {each}') for each in range(7))
    print(7 * batch, flush=True)
"""

pytestmark = pytest.mark.files_only


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name[-4:] != '-shm'}


@pytest.mark.slow
def test_copies_are_whole_while_another_process_writes_and_after_it_is_killed(tmp_path):
    source, copies, counts = tmp_path / 'a.db', tmp_path / 'the copies?', []
    copies.mkdir()
    with subprocess.Popen([sys.executable, '-c', WRITER, source], stdout=subprocess.PIPE) as writer:
        try:
            for number in range(5):
                while (written := int(writer.stdout.readline())) <= max(counts, default=0):
                    pass
                copy_memory(source, copies / f'{number}.db')
                with MemoryReader(copies / f'{number}.db') as copy:
                    counts.append(len(copy.records()))
                    found = copy.query("SELECT count(*) FROM search WHERE search MATCH 'crate'")
                assert counts[-1] >= written
                assert (counts[-1] % 7, found) == (0, [(counts[-1],)])
        finally:
            writer.kill()
    assert sorted(contents(copies)) == [f'{number}.db' for number in range(5)]

    left = [source, tmp_path / 'a.db-wal']
    before = [file.read_bytes() for file in left]
    done = ego3d('memory', 'copy', '--memory', source, '--to', copies / 'last', umask=0)
    assert done.returncode == 0, done.stderr
    assert [file.read_bytes() for file in left] == before
    assert (copies / 'last').stat().st_mode & 0o777 == 0o600
    with MemoryStore(copies / 'last') as copy, MemoryReader(source) as original:
        assert copy.records() == original.records()
        assert copy.add([note('more')]).stored == 1


def test_a_format_that_this_release_does_not_know_is_copied_as_it_is(store, tmp_path):
    store.query('CREATE TABLE later AS SELECT 5')
    store.query('PRAGMA user_version = 99')
    copy_memory(store.location, tmp_path / 'copy.db')
    with closing(sqlite3.connect(tmp_path / 'copy.db')) as copy:
        assert copy.execute('SELECT * FROM later, pragma_user_version').fetchall() == [(5, 99)]


@pytest.mark.parametrize(
    ('source', 'target', 'reason'),
    [
        ('a.db', 'a.db', 'never overwritten'),
        ('a.db', 'text', 'never overwritten'),
        ('a.db', 'a.db-journal', 'a journal of'),
        ('a.db', 'lost.db', 'lost.db-wal'),
        ('a.db', 'absent/b.db', 'absent/b.db'),
        ('absent.db', 'b.db', 'no memory file'),
        ('text', 'b.db', 'not a database'),
        ('cut.db', 'b.db', 'malformed'),
    ],
)
def test_a_refused_copy_changes_nothing(store, tmp_path, source, target, reason):
    store.add([note('spill')])
    copy_memory(store.location, tmp_path / 'cut.db')
    (tmp_path / 'cut.db').write_bytes((tmp_path / 'cut.db').read_bytes()[:20_000])
    for name in ('text', 'lost.db-wal'):
        (tmp_path / name).write_text('Keep me.')
    before = contents(tmp_path)
    with pytest.raises((StoreError, OSError), match=reason):
        copy_memory(tmp_path / source, tmp_path / target)
    assert contents(tmp_path) == before
