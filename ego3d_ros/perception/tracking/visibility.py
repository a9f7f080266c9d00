"""What each camera should show of the tracks that were not detected."""

import math
from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.arrays import Floats, as_box
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.core.geometry.boxes import areas, clip
from ego3d_ros.core.geometry.camera import project
from ego3d_ros.perception.ranging.ranged_detection import RangedDetection
from ego3d_ros.perception.tracking.track import Track

_EASY_HEIGHT = 0.06
"""An object that fills this share of an image's height is hard for a detector to miss."""
_IF_COVERED = 0.2
_LEAST_IN_VIEW = 0.3
_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)])


def chances_to_see(
    tracks: Sequence[Track], frames: Sequence[CameraFrame], sightings: Sequence[RangedDetection]
) -> Floats:
    """Return how surely each track would have been detected, were it still in its place."""
    chances = np.zeros(len(tracks))
    if not tracks:
        return chances
    positions = np.array([track.position for track in tracks])
    heights_m = np.array([track.size[2] for track in tracks])
    for frame in frames:
        camera = frame.intrinsics
        optical = frame.fixed_from_camera.inverse.apply(positions)
        pixels = project(camera, optical)
        inside = ((pixels > 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        pixels, ranges_m = pixels[inside, None], np.linalg.norm(optical[inside], axis=1)
        seen = [
            (*view.box, each.fix.range_m)
            for each in sightings
            for view in each.views
            if view.camera == frame.camera
        ]
        others = np.reshape(seen, (-1, 5))
        covered = ((pixels > others[:, :2]) & (pixels < others[:, 2:4])).all(axis=2)
        covered &= others[:, 4] < 0.8 * ranges_m[:, None]
        share = heights_m[inside] / ranges_m * camera.fy / camera.height
        here = np.clip(share / _EASY_HEIGHT, 0.2, 1) * np.where(covered.any(axis=1), _IF_COVERED, 1)
        chances[inside] = np.maximum(chances[inside], here)
    return chances


def predicted_views(
    tracks: Sequence[Track], frames: Sequence[CameraFrame]
) -> list[tuple[View, ...]]:
    """Return each track's box in each camera, as that of a board at the object's near side."""
    views: list[tuple[View, ...]] = [()] * len(tracks)
    if not tracks or not frames:
        return views
    positions = np.array([track.position for track in tracks])
    to_near, width, bottom, top = np.array([_board(track) for track in tracks]).T[..., None]
    for frame in frames:
        towards = (positions - frame.fixed_from_camera.translation) * (1, 1, 0)
        towards /= np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), 1e-6)
        sideways = np.cross(towards, (0, 0, 1)) * width
        middles = (positions - to_near * towards) * (1, 1, 0) + (top + bottom) / 2 * (0, 0, 1)
        upwards = (top - bottom) * (0, 0, 1)
        corners = middles[:, None] + _CORNERS @ np.stack([sideways, upwards], axis=1)
        pixels = project(frame.intrinsics, frame.fixed_from_camera.inverse.apply(corners))
        pixels = pixels.reshape(-1, 4, 2)
        whole = np.hstack([pixels.min(axis=1), pixels.max(axis=1)])
        boxes = clip(whole, frame.intrinsics)
        for index in np.flatnonzero(areas(boxes) > _LEAST_IN_VIEW * areas(whole)):
            views[index] += (View(frame.camera, as_box(boxes[index]), predicted=True),)
    return views


def _board(track: Track) -> tuple[float, float, float, float]:
    """Return its last outline in metres: how far before the centre, how wide, bottom and top."""
    outline, extent, fix = track.last.outline, track.last.extent, track.last.fix
    near_m = max(track.last_range_m - extent.corner_to_centre_m, track.last_range_m / 3)
    width_m = 2 * near_m * math.tan(min(outline.width_rad, 2) / 2)
    if outline.cut[0] or outline.cut[2]:
        width_m = max(width_m, 0.8 * extent.across_m)
    # The outline's slopes are from the robot's ground plane, which may tilt in the fixed frame.
    ahead = math.cos(outline.bearing_rad), math.sin(outline.bearing_rad)
    tilt = float(track.last.fixed_from_ground.rotation[2, :2] @ ahead)
    middle = fix.origin[2] + near_m * tilt
    bottom, top = middle + near_m * outline.bottom_slope, middle + near_m * outline.top_slope
    if outline.cut[3]:
        bottom = min(bottom, top - track.size[2])
    return track.last_range_m - near_m, width_m, bottom, top
