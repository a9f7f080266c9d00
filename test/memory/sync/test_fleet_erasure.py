"""One erasure takes all that was learnt from its range, from the robots and from the base."""

import pytest

from ego3d_ros.core.records import Keyframe, Tombstone
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import sync_fleet
from test.memory.samples import raw_bytes
from test.memory.site.lane import site
from test.patrols import HOUR_S, MORNING, START_S, patrol, record

SECRET_S, END_S = START_S + HOUR_S, START_S + 2 * HOUR_S


def learnt(file):
    """Return what a file says, and has in its bytes, of the second patrol."""
    with MemoryReader(file) as reader:
        frames = reader.records(Keyframe, start_ns=to_ns(SECRET_S), end_ns=to_ns(END_S) - 1)
        found = {
            'object': any(each.label == 'safe' for each in site(file)[0]),
            'keyframe': frames,
            'place': any(each.place == 'Xanadu' for each in stored_places(reader).records),
        }
    content = raw_bytes(file)
    found['bytes'] = b'purple' in content or b'Xanadu' in content
    return {name for name, is_there in found.items() if is_there}


@pytest.mark.parametrize('asked', ['robot_a', 'base'])
def test_objects_keyframes_and_places_go_from_every_copy_and_the_rest_stays(
    new_memory, tmp_path, asked
):
    files = {name: tmp_path / f'{name}.db' for name in ('robot_a', 'robot_b')}
    robots, files['base'] = dict(files), new_memory()
    maps = list(patrol(MORNING | {'purple safe': (22, 1)}, SECRET_S))
    record(files['robot_a'], patrol(MORNING, START_S), maps)
    record(files['robot_b'], patrol(MORNING, END_S, 'robot_b'))
    with MemoryStore(files['robot_a']) as store:
        PlaceEditor(store, maps[-1].stamp_ns, 'robot_a', maps[-1]).name_spot('Xanadu')
    sync_fleet(files['base'], robots)
    everything = {'object', 'keyframe', 'place', 'bytes'}
    assert list(map(learnt, files.values())) == [everything, {'place', 'bytes'}, everything]

    with MemoryStore(files[asked]) as store:
        forget(store, [Tombstone('', to_ns(SECRET_S), to_ns(END_S), to_ns(END_S))])
    sync_fleet(files['base'], robots)
    for file in files.values():
        assert learnt(file) == set()
        assert sorted(each.label for each in site(file)[0]) == ['bench', 'car', 'truck']
        with MemoryReader(file) as reader:
            assert reader.records(Keyframe)
