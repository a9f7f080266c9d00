import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from ego3d_benchmarks.simulators.busy_site import patrol
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.store import backup
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.keyframes.test_search import HERE, find, view
from test.memory.samples import at, catch_up, episode, note, texts

RELEASED = sorted((Path(__file__).parents[1] / 'released').glob('*.sqlite'))


def contents(location):
    with MemoryReader(location) as reader:
        found = {}
        for table in backup.TABLES:
            names = set(reader.engine.columns(table)) - {'number', 'unscrubbed'}
            found[table] = set(reader.query(f'SELECT {", ".join(sorted(names))} FROM {table}'))
        return found


@pytest.fixture
def file(tmp_path):
    with MemoryStore(tmp_path / 'base.db') as base, MemoryStore(tmp_path / 'a.db') as robot:
        robot.add([note('a \x00 forklift'), note('secret', 9)])
        catch_up(base, 'a', robot)
        forget(base, [Tombstone('', at(9), at(10))])
        base.add([*patrol('b', 130, 6), view(0, 0, (HERE, 0.6, 'pole', 0.2))])
        consolidate(base)
        prune(base, StoreSettings(keep_detail_days=1 / 48), MAX_STAMP_NS)
        base.add([episode('Waiting.', 100), view(5, 0, (HERE, 0.6, 'pole', 0.2))])
        base.put_embeddings('m', [(base.by_id(['a a \x00 forklift'])[0].seq, b'\0\1')])
        base.redraft([episode('Unfinished.', 200)])
    return base.location


def test_a_memory_goes_there_and_back_whole(file, postgres, tmp_path):
    stops = [file, postgres.new_database(), postgres.new_database(), tmp_path / 'back.db']
    original = contents(file)
    empty = {table for table, rows in original.items() if not rows}
    assert empty <= {'place_copies', 'other_formats', 'pruned', 'rollup_backlog'}
    for source, target in pairwise(stops):
        copy_memory(source, target)
        assert contents(target) == original
        with MemoryReader(target) as reader:
            assert (reader.engine.has_match([['forklifts']]), len(find(reader).hits)) == (True, 1)
    with MemoryStore(stops[1]) as base, MemoryStore(tmp_path / 'a.db') as robot:
        robot.add([note('later', 20)])
        catch_up(base, 'a', robot)
        assert ('later' in texts(base), 'secret' in texts(base) + texts(robot)) == (True, False)


def test_a_database_that_holds_a_memory_is_left_as_it_is(file, postgres):
    with MemoryStore(postgres.new_database()) as held:
        held.add([note('mine')])
        for source in (file, held.location):
            with pytest.raises(StoreError, match='never replaced'):
                copy_memory(source, held.location)
        assert texts(held) == ['mine']


def test_a_copy_that_fails_leaves_nothing_and_can_be_made_again(file, postgres, monkeypatch):
    database = postgres.new_database()
    with monkeypatch.context() as patch:
        patch.setattr(backup, 'TABLES', (*backup.TABLES, 'absent'))
        with pytest.raises(StoreError):
            copy_memory(file, database)
    assert not contents(database)['records']
    copy_memory(file, database)
    assert contents(database) == contents(file)


@pytest.mark.parametrize('released', RELEASED, ids=lambda path: path.name)
def test_a_released_memory_moves_whole_and_is_not_changed(released, postgres, tmp_path):
    file, database = Path(shutil.copy(released, tmp_path)), postgres.new_database()
    copy_memory(file, database)
    assert file.read_bytes() == released.read_bytes()
    with MemoryReader(file) as old, MemoryReader(database) as new:
        assert new.records() == old.records() != []
