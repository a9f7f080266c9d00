import math

import pytest

from ego3d_ros.core.errors import TransformError
from ego3d_ros.core.geometry.transforms import RecordedTransforms
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import NS_PER_S


@pytest.fixture
def tree():
    transforms = RecordedTransforms()
    transforms.add('odom', 'base', Pose.from_yaw(math.radians(170), (0, 0, 0)), 10 * NS_PER_S)
    transforms.add('odom', 'base', Pose.from_yaw(math.radians(-170), (4, 0, 0)), 12 * NS_PER_S)
    transforms.add('/base', '/camera', Pose((1, 0, 2)), None)
    transforms.add('base', 'lidar', Pose.from_yaw(math.pi / 2, (0, 1, 0)), None)
    return transforms


def test_it_interpolates_the_short_way_round(tree):
    assert tree.lookup('odom', '/camera', 11 * NS_PER_S).position == pytest.approx((1, 0, 2))


def test_static_links_hold_at_any_time_and_in_either_direction(tree):
    assert tree.lookup('lidar', 'camera', 0).position == pytest.approx((-1, -1, 2))
    assert tree.lookup('camera', 'lidar', 0).position == pytest.approx((-1, 1, -2))


@pytest.mark.parametrize('seconds', [9, 13])
def test_it_never_extrapolates(tree, seconds):
    with pytest.raises(TransformError, match=f"'odom' to 'base' .* not at {seconds}"):
        tree.lookup('odom', 'camera', seconds * NS_PER_S)


def test_unconnected_frames_are_named_even_in_a_loop(tree):
    tree.add('camera', 'odom', Pose(), None)
    with pytest.raises(TransformError, match="'map' and 'camera'"):
        tree.lookup('map', 'camera', 0)


def test_a_link_starts_afresh_when_its_time_goes_back(tree):
    tree.add('odom', 'base', Pose((9, 0, 0)), 10 * NS_PER_S)
    assert tree.lookup('odom', 'base', 10 * NS_PER_S).position == (9, 0, 0)
    with pytest.raises(TransformError):
        tree.lookup('odom', 'base', 12 * NS_PER_S)


def test_old_transforms_are_let_go(tree):
    for second in range(13, 100):
        tree.add('odom', 'base', Pose((second, 0, 0)), second * NS_PER_S)
    assert tree.lookup('odom', 'base', 75 * NS_PER_S).position == (75, 0, 0)
    with pytest.raises(TransformError):
        tree.lookup('odom', 'base', 60 * NS_PER_S)
