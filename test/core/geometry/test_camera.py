import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.geometry.camera import field_of_view, project, unproject
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose

PINHOLE = Intrinsics(width=640, height=480, fx=500, fy=510, cx=320, cy=240)
LENSES = [
    PINHOLE,
    replace(PINHOLE, distortion=(-0.25, 0.08, 0.001, -0.001, 0)),
    replace(PINHOLE, model='rational_polynomial', distortion=(0.4, 0.1, 0, 0, 0, 0.7, 0.15, 0)),
    replace(PINHOLE, model='equidistant', distortion=(0.02, -0.01, 0, 0)),
]
numbers = st.floats(-100, 100)
poses = st.builds(
    Pose, st.tuples(numbers, numbers, numbers), st.tuples(numbers, numbers, numbers, st.just(1.0))
)


@given(st.sampled_from(LENSES), st.floats(0, 640), st.floats(0, 480), st.floats(0.1, 100))
def test_pixels_round_trip(lens, u, v, depth_m):
    assert project(lens, unproject(lens, [u, v]) * depth_m)[0] == pytest.approx((u, v), abs=0.01)


def test_a_point_behind_the_camera_has_no_pixel():
    assert np.isnan(project(PINHOLE, [0, 0, -1])).all()


def test_a_point_far_outside_the_view_does_not_fold_back_into_it():
    barrel = replace(PINHOLE, distortion=(-0.2, 0, 0, 0, 0))
    assert project(barrel, [2.2, 0, 1])[0, 0] > barrel.width


def test_field_of_view():
    assert field_of_view(PINHOLE)[0] == pytest.approx(2 * math.atan(0.64))


@given(poses, poses)
def test_poses_compose_and_invert(first, second):
    point = (1.0, 2.0, 3.0)
    assert (first @ second).apply(point) == pytest.approx(
        first.apply(second.apply(point)), abs=1e-6
    )
    assert first.inverse.apply(first.apply(point)) == pytest.approx(point, abs=1e-6)


def test_an_optical_frame_looks_along_z_with_y_down():
    assert BODY_FROM_OPTICAL.apply([(0, 0, 1), (0, 1, 0)]) == pytest.approx(
        np.array([(1, 0, 0), (0, 0, -1)])
    )


def test_a_nan_pose_is_refused():
    with pytest.raises(InputError, match='not a valid pose'):
        Pose((math.nan, 0, 0))


def test_iou():
    assert iou([0, 0, 2, 2], [[1, 0, 3, 2], [5, 5, 6, 6]])[0] == pytest.approx([1 / 3, 0])
