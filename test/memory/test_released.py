"""Every later release opens the memory of every earlier one, whole."""

import json
import shutil
from pathlib import Path

import pytest

from ego3d_ros.api import Ego3d
from ego3d_ros.core.records import RECORD_TYPES, Episode, Visit
from ego3d_ros.memory.exchange import export_jsonl, import_file
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.schema import MIGRATIONS
from ego3d_ros.memory.store.writer import MemoryStore

RELEASED = Path(__file__).with_name('released')
FIRST_FORMATS = {'keyframe': 3, 'place': 3}
"""Of the kinds of record that format 1 lacks."""

pytestmark = pytest.mark.parametrize('version', range(1, len(MIGRATIONS) + 1))


def assert_holds_the_export(store, version):
    then = (RELEASED / f'version_{version}.jsonl').read_text('utf-8').splitlines()
    for before, now in zip(then, export_jsonl(store), strict=True):
        assert json.loads(now).items() >= json.loads(before).items()


@pytest.mark.parametrize('opener', [MemoryReader, MemoryStore])
def test_the_file_opens_whole_and_answers(version, opener, tmp_path):
    file = Path(shutil.copy(RELEASED / f'version_{version}.sqlite', tmp_path))
    with opener(file) as store:
        kinds = {kind for kind in RECORD_TYPES if FIRST_FORMATS.get(kind, 1) <= version}
        assert {record.kind for record in store.records()} == kinds
        assert len(store.query('SELECT * FROM tombstones')) == 2
        assert_holds_the_export(store, version)
    with Ego3d({'embedding_model': 'none'}, memory=file, use_vlm=False) as ego3d:
        assert ego3d.ask('How many robots saw the red truck?').value == 2
        assert ego3d.ask('Where did anyone last see the truck?').pose.frame_id == 'map'
        assert 'robot_b' in ego3d.ask('Who unloaded a pallet?').text


def test_its_export_imports(version, store):
    import_file(store, RELEASED / f'version_{version}.jsonl')
    assert {'episode', 'thumbnail', 'note', 'imported'} <= {each.kind for each in store.records()}


def test_what_a_format_did_not_keep_is_absent(version, tmp_path):
    with MemoryReader(Path(shutil.copy(RELEASED / f'version_{version}.sqlite', tmp_path))) as store:
        assert {each.within is None for each in store.records(Visit)} == {version == 1}
        assert {each.battery is None for each in store.records(Episode)} == {version == 1}
