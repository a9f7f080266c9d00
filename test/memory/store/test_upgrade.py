"""A format 1 file stays as it is while it is read, and whole however its upgrade ends."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from ego3d_ros.api import Ego3d
from ego3d_ros.memory.exchange import export_jsonl
from ego3d_ros.memory.store import schema
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.site.lane import site
from test.memory.test_released import RELEASED

KILLS = int(os.environ.get('EGO3D_KILLS', '12'))
TABLES = ('store', 'records', 'embeddings', 'removals', 'tombstones', 'runs', 'peers')


@pytest.fixture
def old(tmp_path):
    file = shutil.copy(RELEASED / 'version_1.sqlite', tmp_path / 'old.db')
    with closing(sqlite3.connect(file)) as raw, raw:
        raw.execute("INSERT INTO embeddings SELECT NULL, seq, 'model', x'01' FROM searchable")
    return file


def rows_of(file):
    with closing(schema.connect_reading(file)) as raw:
        raw.row_factory = sqlite3.Row
        return {name: [dict(r) for r in raw.execute(f'SELECT * FROM {name}')] for name in TABLES}


def assert_holds(file, rows):
    for name, held in rows_of(file).items():
        for before, now in zip(rows[name], held, strict=True):
            assert now.items() >= before.items()


def upgrade(file, fatal=None):
    """Return the number of statements run, unless the process kills itself at the `fatal` one."""
    connect, begun = schema._connect, itertools.count()

    def traced(*arguments):
        connection = connect(*arguments)
        connection.set_trace_callback(
            lambda _: next(begun) == fatal and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, '_connect', traced)
        with MemoryStore(file) as store:
            consolidate(store)
    return next(begun)


def test_no_kind_of_reading_changes_a_byte(old, tmp_path):
    content = old.read_bytes()
    with Ego3d({'embedding_model': 'none'}, memory=old, use_vlm=False) as ego3d:
        assert ego3d.ask('How many robots saw the red truck?').value == 2
        assert 'robot_b' in ego3d.ask('Who unloaded a pallet?').text
        assert ego3d.site_objects()
    with MemoryReader(old) as reader:
        assert list(export_jsonl(reader))
    copy_memory(old, tmp_path / 'copy.db')
    assert old.read_bytes() == content
    assert not any(each.stat().st_size for each in tmp_path.glob('old.db-wal'))


@pytest.mark.slow
def test_an_upgrade_that_is_killed_loses_no_row_and_ends_with_the_same_site_map(old, tmp_path):
    context = multiprocessing.get_context('forkserver')
    context.set_forkserver_preload([__name__])
    rows, site_map = rows_of(old), site(old)
    assert site_map[0]
    statements = upgrade(shutil.copy(old, tmp_path / 'whole.db'))
    formats = set()
    # Closer together at the start, where the format changes.
    for fatal in {int(statements * (kill / KILLS) ** 2) for kill in range(KILLS)}:
        file = shutil.copy(old, tmp_path / f'{fatal}.db')
        worker = context.Process(target=upgrade, args=(file, fatal))
        worker.start()
        worker.join()
        assert worker.exitcode == -signal.SIGKILL
        with MemoryReader(file) as reader:
            formats.update(*reader.query('PRAGMA user_version'))
        assert_holds(file, rows)
        assert site(file) == site_map
        with MemoryStore(file) as store:
            consolidate(store)
            assert store.query('PRAGMA integrity_check') == [('ok',)]
            assert not store.query('SELECT * FROM site_backlog')
        assert_holds(file, rows)
        assert site(file) == site_map
    assert formats == {1, len(schema.MIGRATIONS)}
