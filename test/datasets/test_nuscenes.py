import json
import logging
import math
import shutil

import numpy as np
import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.datasets import nuscenes_tables
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.datasets.recording import AnnotatedRecording
from ego3d_ros.datasets.source import open_recording
from test.sensors.ros_messages import MS, T0


def test_keyframes_are_read_without_sweeps_or_radar(dataroot, monkeypatch):
    monkeypatch.setattr(nuscenes_tables, '_CHUNK', 400)  # So that rows straddle the chunks.
    sets = list(open_recording(dataroot, scene='one', lidar=True).frame_sets())
    assert [(each.stamp_ns - T0) // MS for each in sets] == [0, 500, 1000]
    middle = sets[1]
    assert [(f.camera, (f.stamp_ns - T0) // MS) for f in middle.frames] == [
        ('CAM_A', 470),
        ('CAM_B', 490),
    ]
    assert middle.fixed_from_base.position == (5, 0, 0)
    assert middle.frames[0].fixed_from_camera.apply((0, 0, 2)) == pytest.approx((7.7, 0, 1.5))
    assert [scan.decode().tolist() for scan in middle.scans] == [[[6, 6, 6]] * 4]
    assert not NuScenes(dataroot).frame_set('one1').scans


def test_annotations(dataroot):
    scene = open_recording(dataroot, scene='two')
    assert isinstance(scene, AnnotatedRecording)
    walkers = [thing for each in scene.frame_sets() for thing in scene.truth(each)]
    assert [each.mostly_hidden for each in walkers] == [True, False, False]
    assert {(each.label, each.size, each.velocity) for each in walkers} == {
        ('person', (0.8, 0.6, 1.7), (0, 2, 0))
    }
    assert abs(walkers[0].pose.yaw_rad) == pytest.approx(math.pi)


def test_choosing_a_scene(dataroot, caplog):
    with caplog.at_level(logging.INFO, 'ego3d_ros'):
        assert open_recording(dataroot / 'v1.0-trainval').name == 'two'
    assert 'also takes one' in caplog.text
    with pytest.raises(InputError, match=r"no scene 'three' .* two, one"):
        open_recording(dataroot, scene='three')
    assert [NuScenes(dataroot).scene_of(token) for token in ('one2', 'other')] == ['one', None]


def test_missing_files_are_reported_and_the_rest_is_read(dataroot):
    shutil.rmtree(dataroot / 'samples/LIDAR_TOP')
    (dataroot / 'samples/CAM_A/one0').unlink()
    first = next(open_recording(dataroot, scene='one', lidar=True).frame_sets())
    assert ([f.camera for f in first.frames], list(first.missing)) == (['CAM_B'], ['CAM_A'])
    assert [notice.code for notice in first.notices] == ['lidar_missing']
    shutil.rmtree(dataroot / 'samples')
    with pytest.raises(InputError, match='none of the image files'):
        next(open_recording(dataroot).frame_sets())


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        (None, 'is missing'),
        ('[{"token": ', 'not valid JSON'),
        ('[{}]', 'lack'),
        ('[3]', 'malformed'),
    ],
)
def test_a_bad_table_is_named(dataroot, text, cause):
    table = dataroot / 'v1.0-trainval/ego_pose.json'
    table.unlink()
    if text:
        table.write_text(text)
    with pytest.raises(InputError, match=cause):
        open_recording(dataroot)


def test_real_lidar_cameras_and_boxes_agree(shared_data):
    scene = open_recording(shared_data / 'nuscenes', scene='scene-0916', lidar=True)
    frame_set = next(scene.frame_sets())
    points = frame_set.scans[0].fixed_from_sensor.apply(frame_set.scans[0].decode())
    cars = [
        each for each in scene.truth(frame_set) if each.label == 'car' and not each.mostly_hidden
    ]
    hits = [
        (np.abs(car.pose.inverse.apply(points)) < np.array(car.size) / 2).all(axis=1).sum()
        for car in cars
    ]
    assert (scene.count, len(frame_set.frames)) == (41, 6)
    table = json.loads((shared_data / 'nuscenes/v1.0-mini/sample_annotation.json').read_text())
    counted = {
        row['instance_token']: row['num_lidar_pts']
        for row in table
        if row['sample_token'] == scene.sample_tokens[0]
    }
    assert hits == pytest.approx([counted[car.id] for car in cars], abs=1)
    assert all(any(project_cuboid(f, car.pose, car.size) for f in frame_set.frames) for car in cars)
