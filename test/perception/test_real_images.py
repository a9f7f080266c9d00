"""The real detector on real pictures."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ego3d_benchmarks.accuracy.map_scores import score_maps
from ego3d_ros.core.geometry.camera import project, resized
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stages import finish
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.perception.detectors import Detectors
from ego3d_ros.perception.mapper import detect
from ego3d_ros.perception.observer import Observer
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.network_depth import DepthModel
from ego3d_ros.perception.ranging.ranger import sight
from ego3d_ros.pipeline.truth_matching import perceive

pytestmark = pytest.mark.model


@pytest.fixture(scope='module')
def detector():
    return load_detector('google/owlvit-base-patch32', 'cpu', cache=True)


@pytest.fixture(scope='module')
def nuscenes(shared_data):
    return NuScenes(shared_data / 'nuscenes')


def only(frame_set, camera):
    return replace(frame_set, frames=tuple(f for f in frame_set.frames if f.camera == camera))


def test_a_street_is_mapped_about_where_its_annotations_are(detector, nuscenes):
    perceiver = Perceiver(PerceptionSettings(), detector=detector)
    figures = score_maps(perceive(nuscenes.scene('scene-0103'), perceiver))
    assert figures['recall'] > 0.45
    assert figures['precision'] > 0.6
    assert figures['median_relative_error'] < 0.1


def test_lidar_keeps_the_nearest_car_though_the_image_cuts_it(detector, shared_data):
    *_, last = open_recording(shared_data / 'rigs' / 'kitti', lidar=True).frame_sets()
    built = Perceiver(PerceptionSettings(), detector=detector).process(last)
    nearest = next(each for each in built.objects if each.label == 'car')
    assert math.dist(nearest.position, built.ego.position) == pytest.approx(8.1, abs=0.8)


def turned(frame):
    """Return the frame of the same camera, rolled a quarter turn."""
    lens = frame.intrinsics
    rolled = replace(
        lens,
        width=lens.height,
        height=lens.width,
        fx=lens.fy,
        fy=lens.fx,
        cx=lens.cy,
        cy=lens.width - lens.cx,
    )
    return replace(
        frame,
        intrinsics=rolled,
        fixed_from_camera=frame.fixed_from_camera @ Pose.from_yaw(math.pi / 2),
        decode=lambda: np.rot90(frame.decode()).copy(),
        decode_reduced=None,
    )


def enlarged(frame):
    """Return the frame of a camera with three times the pixels, which are decoded reduced."""
    return replace(
        frame,
        intrinsics=resized(frame.intrinsics, 4800, 2700),
        decode=lambda: pytest.fail('decoded in full'),
        decode_reduced=lambda factor: cv2.resize(frame.decode(), (4800 // factor, 2700 // factor)),
    )


@pytest.mark.parametrize('change', [turned, lambda frame: turned(turned(frame)), enlarged])
def test_mounting_and_image_size_do_not_move_the_map(detector, nuscenes, change):
    plain = only(next(nuscenes.scene('scene-0003').frame_sets()), 'CAM_FRONT')
    changed = replace(plain, frames=(change(plain.frames[0]),))
    first, second = (
        Perceiver(PerceptionSettings(), detector=detector).process(each).objects[0]
        for each in (plain, changed)
    )
    assert (second.label, second.colour) == (first.label, first.colour) == ('car', 'black')
    assert math.dist(first.position, second.position) < 0.2


def lidar_depth(frame_set, frame):
    """A stand-in for a depth network: the LiDAR's depths, spread over their neighbourhoods."""
    (scan,) = frame_set.scans
    optical = (frame.fixed_from_camera.inverse @ scan.fixed_from_sensor).apply(scan.decode())
    pixels = project(frame.intrinsics, optical) / 8
    seen = ((pixels >= 0) & (pixels < (200, 112))).all(axis=1)
    nearest = np.full((112, 200), np.inf, np.float32)
    np.minimum.at(nearest, tuple(pixels[seen].astype(int).T[::-1]), optical[seen, 2])
    return cv2.erode(nearest, np.ones((3, 1), np.uint8))


@pytest.mark.parametrize('wrong_by', [0.6, 1.0, 1.6])
def test_a_wrong_depth_scale_comes_back_within_a_tenth(detector, nuscenes, wrong_by):
    settings = PerceptionSettings(cues=['size', 'ground', 'depth_network'])
    priors, depths = Priors(settings), []
    observer = Observer(
        Detectors(open=detector), DepthModel(lambda _images: [depths.pop() * wrong_by])
    )
    for whole in list(nuscenes.scene('scene-0916', lidar=True).frame_sets())[::4]:
        frame_set = only(whole, 'CAM_BACK')
        depths.append(lidar_depth(frame_set, frame_set.frames[0]))
        moment = finish(observer.observe(frame_set, frame_set.frames, settings, lambda _: priors))
        sight(moment.rangers, detect(moment, priors, detector.threshold), calibrate=True)
    assert moment.rangers[0].calibration.scale * wrong_by == pytest.approx(1, abs=0.1)
