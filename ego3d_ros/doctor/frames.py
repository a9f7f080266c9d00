"""Checks the base and fixed frames, and where the ground is."""

import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError, TransformError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.transforms import PoseLookup, ancestry
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.notices import static_transform
from ego3d_ros.doctor.survey import fullness
from ego3d_ros.doctor.views import mounts
from ego3d_ros.perception.ranging.points import depth_cloud, lidar_cloud

_GROUND_TOLERANCE_M = 0.08
_LOWEST_CAMERA_M = 0.03
_GROUND_REACH_M = 8.0
_LAYER_M = 0.05
_LEAST_GROUND_SHARE, _LEAST_GROUND_POINTS = 0.2, 200


def check_frames(sample: FrameSet, poses: PoseLookup) -> Iterator[Finding]:
    """Yield what is wrong with the frames that a frame set was placed in."""
    base, parents = sample.base_frame, poses.parents()
    root = ancestry(parents, base)[-1]
    apart = [
        frame
        for frame in sorted({*parents, *parents.values()})
        if frame.endswith('base_link') and ancestry(parents, frame)[-1] != root
    ]
    if apart and not base.endswith(('base_link', 'base_footprint')):
        text = f"the cameras hang from '{base}', which TF does not join to '{apart[0]}'"
        command = static_transform(apart[0], root, optical=False)
        fix = f'Add the mount to the URDF, or with your own offsets: `{command}`.'
        yield Finding('tf', 'warn', 'rig_detached', text, fix)
    elif sample.frame_id == base:
        text = f"there is no odometry above '{base}', so objects are tracked in that frame"
        fix = (
            "If the robot moves, publish 'odom' to the base frame, or name its frame in "
            "'fixed_frame'. A rig that stands still needs nothing."
        )
        yield Finding('tf', 'warn', 'no_odometry', text, fix)
    else:
        text = f"distances are from '{base}', and tracking is in '{sample.frame_id}'"
        yield Finding('tf', 'ok', 'frames', text)


def shared_frame_values(sample: FrameSet, poses: PoseLookup) -> dict[str, object]:
    """Return `shared_frame` and `map_id`, if TF has a map frame at or above the fixed frame."""
    above = ancestry(poses.parents(), sample.frame_id) * (sample.frame_id != sample.base_frame)
    frame = next((each for each in above if re.fullmatch(r'(.*[/_])?map', each)), None)
    if frame is None:
        return {}
    # This machine's own: whether two robots have one map is not something to guess.
    host = re.sub(r'\W', '_', socket.gethostname().partition('.')[0])
    return {'shared_frame': frame, 'map_id': f'site_of_{host}'}


def check_shared_frame(
    sample: FrameSet, poses: PoseLookup, given: Mapping[str, object]
) -> Iterator[Finding]:
    """Say whether places and objects will outlast a restart, and on what condition."""
    frame = str((shared_frame_values(sample, poses) | dict(given)).get('shared_frame', ''))
    frame, parents = frame.lstrip('/'), poses.parents()
    if not frame:
        if sample.frame_id != sample.base_frame:
            text = "with no map frame as 'shared_frame', places and positions last for one run"
            yield Finding('tf', 'ok', 'shared_frame', text)
    elif ancestry(parents, frame)[-1] != ancestry(parents, sample.frame_id)[-1]:
        text = f"'shared_frame' is '{frame}', which TF does not join to '{sample.frame_id}'"
        fix = "Start localisation, or correct 'shared_frame'."
        yield Finding('tf', 'warn', NoticeCode.NOT_LOCALISED, text, fix)
    else:
        text = (
            f"places and objects are kept in '{frame}', as 'shared_frame'. It must be the same map "
            "after a restart, and robots on one site need one 'map_id'"
        )
        yield Finding('tf', 'ok', 'shared_frame', text)


def check_ground(
    samples: Mapping[str, FrameSet], poses: PoseLookup, ground_z_m: float
) -> Iterator[Finding]:
    """Compare `ground_z_m` with TF's footprint frame, or else with the floor that is seen."""
    sample = max(samples.values(), key=fullness)
    lowest_m = min(pose.position[2] for _, pose in mounts(samples).values())
    found_m, by = _footprint_z_m(sample, poses), 'base_footprint'
    if found_m is None:
        found_m, by = _floor_z_m(sample, lowest_m), 'the depth or LiDAR points'
    fix = f"Measure how high '{sample.base_frame}' is above the ground; 'ground_z_m' is minus that."
    if found_m is not None:
        found_m = round(found_m, 2) + 0.0  # Not -0.0.
        text = f"the ground is at z = {found_m:.2f} m in '{sample.base_frame}', by {by}"
        if abs(found_m - ground_z_m) <= _GROUND_TOLERANCE_M:
            yield Finding('tf', 'ok', 'ground', text)
        else:
            text += f", but 'ground_z_m' is {ground_z_m:g}, which spoils ranges"
            yield Finding('tf', 'warn', 'ground_height', text, fix, '', {'ground_z_m': found_m})
    elif lowest_m - ground_z_m < _LOWEST_CAMERA_M:
        text = f"with 'ground_z_m' at {ground_z_m:g}, a camera is not above the ground"
        yield Finding('tf', 'warn', 'ground_height', text, fix)


def _footprint_z_m(sample: FrameSet, poses: PoseLookup) -> float | None:
    footprint = sample.base_frame.replace('base_link', 'base_footprint')
    if 'base_footprint' in footprint:
        with suppress(TransformError):
            return poses.lookup(sample.base_frame, footprint, sample.stamp_ns).position[2]
    return None


def _floor_z_m(sample: FrameSet, below_m: float) -> float | None:
    """Return the height of the lowest level layer that holds a good share of the near points."""
    points = _points(sample)
    near = np.linalg.norm(points[:, :2], axis=1) < _GROUND_REACH_M
    heights_m = np.sort(points[near & (points[:, 2] < below_m - _LAYER_M), 2])
    in_layer = np.searchsorted(heights_m, heights_m + _LAYER_M) - np.arange(len(heights_m))
    enough = max(_LEAST_GROUND_POINTS, _LEAST_GROUND_SHARE * len(heights_m))
    [layers] = np.nonzero(in_layer >= enough)
    if not layers.size:
        return None
    bottom_m = heights_m[layers[0]]
    # A desk, or the robot's own deck, has something to be seen below it.
    if heights_m[len(heights_m) // 20] < bottom_m - 3 * _LAYER_M:
        return None
    return float(
        np.median(heights_m[(heights_m >= bottom_m) & (heights_m < bottom_m + 3 * _LAYER_M)])
    )


def _points(sample: FrameSet) -> Floats:
    base_from_fixed = sample.fixed_from_base.inverse
    clouds = []
    with suppress(InputError):  # `check_ranges` reports it.
        clouds += [depth_cloud(frame, base_from_fixed) for frame in sample.depths]
        clouds += [lidar_cloud(scan, base_from_fixed) for scan in sample.scans]
    return np.vstack([np.empty((0, 3)), *(cloud.points for cloud in clouds)])
