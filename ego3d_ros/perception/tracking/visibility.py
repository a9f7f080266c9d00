"""What each camera should show of the tracks that were not detected."""

from collections.abc import Collection, Mapping

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, as_box
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.core.geometry.boxes import areas, clip
from ego3d_ros.core.geometry.camera import project
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.tracking.tracks import Tracks

_EASY_HEIGHT = 0.06
"""An object that fills this share of an image's height is hard for a detector to miss."""
_IF_COVERED = 0.2
_LEAST_IN_VIEW = 0.3
_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)])

Searches = Mapping[CameraFrame, Collection[str]]
"""The labels that each image of a frame set was searched for; none if it was skipped."""


def chances_to_see(tracks: Tracks, frames: Searches, sightings: Sightings) -> Floats:
    """Return how surely each track would have been detected, were it still in its place."""
    chances = np.zeros(len(tracks))
    positions, heights_m = tracks.position, tracks.size[:, 2]
    boxes: dict[str, list[tuple[float, ...]]] = {frame.camera: [] for frame in frames}
    for views, range_m in zip(sightings.views, sightings.fix.range_m.tolist(), strict=True):
        for view in views:
            boxes[view.camera].append((*view.box, range_m))
    for frame, labels in frames.items():
        camera = frame.intrinsics
        optical = frame.fixed_from_camera.inverse.apply(positions)
        pixels = project(camera, optical)
        inside = ((pixels > 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        inside &= _among(tracks, labels)
        if not inside.any():
            continue
        pixels, ranges_m = pixels[inside, None], np.linalg.norm(optical[inside], axis=1)
        others = np.reshape(boxes[frame.camera], (-1, 5))
        covered = ((pixels > others[:, :2]) & (pixels < others[:, 2:4])).all(axis=2)
        covered &= others[:, 4] < 0.8 * ranges_m[:, None]
        share = heights_m[inside] / ranges_m * camera.fy / camera.height
        here = np.clip(share / _EASY_HEIGHT, 0.2, 1) * np.where(covered.any(axis=1), _IF_COVERED, 1)
        chances[inside] = np.maximum(chances[inside], here)
    return chances


def predicted_views(tracks: Tracks, frames: Searches) -> list[tuple[View, ...]]:
    """Return each track's box where it was not looked for, as that of a board at its near side."""
    views: list[tuple[View, ...]] = [()] * len(tracks)
    unsought = {frame: ~_among(tracks, labels) for frame, labels in frames.items()}
    unsought = {frame: rows for frame, rows in unsought.items() if rows.any()}
    if not unsought:
        return views
    positions = tracks.position
    to_near, width, bottom, top = _boards(tracks)[..., None]
    for frame, rows in unsought.items():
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
        for index in np.flatnonzero(rows & (areas(boxes) > _LEAST_IN_VIEW * areas(whole))):
            views[index] += (View(frame.camera, as_box(boxes[index]), predicted=True),)
    return views


def _among(tracks: Tracks, labels: Collection[str]) -> Bools:
    return np.array([label in labels for label in tracks.label], bool)


def _boards(tracks: Tracks) -> Floats:
    """Return the last outlines in metres: how far before the centre, how wide, bottom and top."""
    outline, near_m = tracks.last.outline, tracks.last.near_side_m(tracks.last_range_m)
    whole_m = outline.width_cut * 0.8 * tracks.last.extent.across_m
    width_m = np.maximum(near_m * outline.width_slope, whole_m)
    # The outline's slopes are from the robot's ground plane, which may tilt in the fixed frame.
    x, y, _ = outline.fixed_rotation[:, 2].T
    tilt = x * np.cos(outline.bearing_rad) + y * np.sin(outline.bearing_rad)
    middle = outline.fixed_origin[:, 2] + near_m * tilt
    bottom, top = middle + near_m * outline.bottom_slope, middle + near_m * outline.top_slope
    bottom = np.where(outline.cut[:, 3], np.minimum(bottom, top - tracks.size[:, 2]), bottom)
    return np.array([tracks.last_range_m - near_m, width_m, bottom, top])
