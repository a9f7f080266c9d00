import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from ego3d_ros.core.errors import InputError
from ego3d_ros.datasets.bag import Bag
from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes
from ego3d_ros.datasets.source import open_recording


def assert_same_pose(first, second):
    np.testing.assert_allclose(first.apply(np.eye(3)), second.apply(np.eye(3)), atol=1e-9)


def assert_same_sets(played, direct, *, decode_every=1):
    for index, (ours, theirs) in enumerate(zip(played, direct, strict=True)):
        assert (ours.frame_id, ours.base_frame, ours.missing, ours.notices) == (
            'map',
            'base_link',
            {},
            (),
        )
        assert ours.stamp_ns == max(frame.stamp_ns for frame in theirs.frames)
        for a, b in zip(ours.frames, theirs.frames, strict=True):
            assert (a.camera, a.frame_id, a.stamp_ns) == (b.camera, b.frame_id, b.stamp_ns)
            assert a.intrinsics == b.intrinsics
            assert_same_pose(a.fixed_from_camera, b.fixed_from_camera)
            if index % decode_every == 0:
                assert np.array_equal(a.decode(), b.decode())
        (a,), (b,) = ours.scans, theirs.scans
        assert a.stamp_ns == b.stamp_ns
        assert_same_pose(a.fixed_from_sensor, b.fixed_from_sensor)
        assert np.array_equal(a.decode(), b.decode())


def sets_of(path, scene=None):
    return list(open_recording(path, scene=scene, lidar=True).frame_sets())


def test_a_real_scene_gives_the_same_frame_sets_from_its_bag(shared_data, tmp_path):
    convert_nuscenes(shared_data / 'nuscenes', tmp_path / 'bag', scene='scene-0916')
    played, direct = sets_of(tmp_path / 'bag'), sets_of(shared_data / 'nuscenes', 'scene-0916')
    assert_same_sets(played, direct, decode_every=20)
    for ours, theirs in zip(played, direct, strict=True):
        assert abs(ours.stamp_ns - theirs.stamp_ns) < 2e6
        assert ours.fixed_from_base.position == pytest.approx(
            theirs.fixed_from_base.position, abs=0.02
        )
    shutil.rmtree(tmp_path / 'bag')


@pytest.mark.parametrize('storage', ['sqlite3', 'mcap'])
@pytest.mark.parametrize('out', ['new/my bag', 'take #1/100%41?'])
def test_sweeps_are_included(dataroot, tmp_path, storage, out):
    convert_nuscenes(dataroot, tmp_path / out, scene='one', storage=storage)
    played = sets_of(tmp_path / out)
    assert len(played) == 11
    assert_same_sets(played[::5], sets_of(dataroot, 'one'))
    assert Bag(tmp_path / out).latched == {'/tf_static'}
    assert list((tmp_path / out).parent.iterdir()) == [tmp_path / out]
    assert not any(each.stat().st_mode & 0o077 for each in (tmp_path / out).glob('**/*'))
    assert (tmp_path / out).stat().st_mode & 0o777 == 0o700


def test_sweeps_that_were_not_downloaded_are_left_out(dataroot, tmp_path):
    shutil.rmtree(dataroot / 'sweeps')
    convert_nuscenes(dataroot, tmp_path / 'bag', scene='one')
    assert_same_sets(sets_of(tmp_path / 'bag'), sets_of(dataroot, 'one'))


def test_the_metadata_has_the_form_that_humble_parses(dataroot, tmp_path):
    convert_nuscenes(dataroot, tmp_path / 'bag')
    (metadata,) = yaml.safe_load((tmp_path / 'bag/metadata.yaml').read_text()).values()
    assert (metadata['version'], metadata['storage_identifier']) == (8, 'sqlite3')
    assert (
        metadata['relative_file_paths']
        == [file['path'] for file in metadata['files']]
        == ['bag.db3']
    )
    for entry in metadata['topics_with_message_count']:
        topic = entry['topic_metadata']
        (qos,) = yaml.safe_load(topic['offered_qos_profiles'])
        assert (qos['reliability'], qos['durability']) == (
            1,
            1 if topic['name'] == '/tf_static' else 2,
        )


def test_a_failure_leaves_nothing_behind(dataroot, tmp_path):
    (dataroot / 'samples/LIDAR_TOP/one10').write_bytes(b'short')
    with pytest.raises(InputError, match='cut short'):
        convert_nuscenes(dataroot, tmp_path / 'bag', scene='one')
    assert list(tmp_path.iterdir()) == [dataroot]


@pytest.mark.slow
def test_the_command_converts_and_never_overwrites(dataroot, tmp_path):
    command = [
        sys.executable,
        '-m',
        'ego3d_ros.cli',
        'convert',
        'nuscenes',
        dataroot,
        tmp_path / 'bag',
    ]
    subprocess.run(
        [*command, '--scene', 'one', '--storage', 'mcap'], check=True, capture_output=True
    )
    written = (tmp_path / 'bag/bag.mcap').read_bytes()
    again = subprocess.run(
        [*command, '--scene', 'two'], capture_output=True, text=True, check=False
    )
    assert (again.returncode, len(again.stderr.splitlines())) == (2, 1)
    assert 'already exists' in again.stderr
    assert (tmp_path / 'bag/bag.mcap').read_bytes() == written
