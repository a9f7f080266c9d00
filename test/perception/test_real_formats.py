"""One real picture, delivered in a bag as different cameras would, gives one map."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ego3d_ros.core.geometry.camera import project, unproject
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.perception.perceiver import Perceiver
from test.sensors.ros_messages import (
    T0,
    camera_info,
    compressed,
    encoded,
    image,
    transform,
    write_bag,
)

pytestmark = pytest.mark.model


@pytest.fixture(scope='module')
def nearest_car(shared_data, tmp_path_factory):
    """Returns the car ahead, as it is mapped from the message that `deliver` makes."""
    detector = load_detector('google/owlvit-base-patch32', 'cpu', cache=True)
    frame_set = next(NuScenes(shared_data / 'nuscenes').scene('scene-0003').frame_sets())
    frame = next(each for each in frame_set.frames if each.camera == 'CAM_FRONT')
    mount, lens = frame_set.fixed_from_base.inverse @ frame.fixed_from_camera, frame.intrinsics

    def nearest_car(deliver=image, model='plumb_bob', d=()):
        pixels = frame.decode()
        if d:
            grid = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)))
            sources = project(lens, unproject(replace(lens, model=model, distortion=d), grid))
            sources = sources.reshape(grid.shape).astype(np.float32)
            pixels = cv2.remap(pixels, sources, None, cv2.INTER_LINEAR)
        message = deliver(pixels)
        message.header.frame_id = 'front'
        k = lens.fx, lens.fy, lens.cx, lens.cy
        records = [
            ('/tf_static', T0, transform('base_link', 'front', mount.position, mount.orientation)),
            ('/front/camera_info', T0, camera_info((lens.width, lens.height), k, k, model, d)),
            ('/front/image_raw', T0, message),
        ]
        bag = write_bag(tmp_path_factory.mktemp('formats') / 'bag', records)
        perceiver = Perceiver(PerceptionSettings(), detector=detector)
        return perceiver.process(next(open_recording(bag).frame_sets())).objects[0]

    return nearest_car


def bayer(rgb):
    mosaic = rgb[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    return image(mosaic, 'bayer_rggb8')


def mono16(rgb):
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.uint16) * 257
    return image(grey, 'mono16', big_endian=True)


DELIVERIES = {
    'padded_bgra': {
        'deliver': lambda p: image(cv2.cvtColor(p, cv2.COLOR_RGB2BGRA), 'bgra8', padding=8)
    },
    'bayer': {'deliver': bayer},
    'mono16': {'deliver': mono16},
    'yuv422': {'deliver': lambda p: image(cv2.cvtColor(p, cv2.COLOR_RGB2YUV_UYVY), 'yuv422')},
    'mislabelled_png': {'deliver': lambda p: compressed(encoded(p, '.png'))},
    'resized_alone': {'deliver': lambda p: image(cv2.resize(p, (1280, 720)))},
    'plumb_bob': {'d': (-0.2, 0.05, 0.001, 0.001, 0)},
    'rational_polynomial': {'model': 'rational_polynomial', 'd': (0.1, 0, 0, 0, 0, 0.3, 0, 0)},
    'equidistant': {'model': 'equidistant', 'd': (0.05, 0.01, 0, 0)},
}


@pytest.mark.parametrize('delivery', DELIVERIES)
def test_encoding_size_and_distortion_do_not_move_the_map(nearest_car, delivery):
    plain, other = nearest_car(), nearest_car(**DELIVERIES[delivery])
    assert (other.label, other.colour) == (plain.label, plain.colour) == ('car', 'black')
    assert math.dist(plain.position, other.position) < 0.3
