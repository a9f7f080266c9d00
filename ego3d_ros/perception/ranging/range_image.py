"""A cloud as its sensor saw it: which points belong together, and what space is empty."""

import math
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import minimum_filter
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ego3d_ros.core.arrays import Bools, Floats, Indices

GROUND = 0
"""The segment of every point on the ground."""

_PIXEL_RAD = math.radians(0.5)
_COLUMNS, _ROWS = 720, 360
_BETWEEN_BEAMS = np.ones((5, 3), np.uint8)
_VOXEL = np.array([0.012, 0.03, 0.015])
"""In bearing, elevation and log distance, so it grows with range as the gaps between points do."""
_STRIDES = np.array([1 << 22, 1 << 11, 1])
_NEIGHBOURS = (np.argwhere(np.ones((3, 3, 3)))[14:] - 1) @ _STRIDES
_PATCH = 0.11
"""Of ground, in bearing and log range."""
_UNDULATION = 0.025
"""How far the ground may stray from its plane, for each metre of range."""


class RangeImage:
    """Points in the ground frame, by their direction from the sensor at `origin`."""

    def __init__(self, points: Floats, origin: Floats) -> None:
        self._origin = origin
        self._heights_m = points[:, 2]
        self._bearings, self._elevations, self._distances_m = self._to_polar(*points.T)

    @cached_property
    def segments(self) -> Indices:
        """For each point, a number that it shares with all that it is joined to above ground."""
        raised = ~self._on_ground()
        polar = np.stack([self._bearings, self._elevations, np.log(self._distances_m)])
        cells = (polar.compress(raised, axis=1) / _VOXEL[:, None] + 512).astype(np.int64)
        voxels, members = np.unique(_STRIDES @ cells, return_inverse=True)
        segments = np.full(len(raised), GROUND, dtype=np.intp)
        if len(voxels):
            wanted = _NEIGHBOURS[:, None] + voxels
            found = np.searchsorted(voxels, wanted) % len(voxels)
            joined = np.flatnonzero(voxels.take(found) == wanted)
            edges = joined % len(voxels), found.take(joined)
            graph = coo_matrix((np.ones(len(joined)), edges), shape=(len(voxels),) * 2)
            segments[raised] = 1 + connected_components(graph, directed=False)[1][members]
        return segments

    def sees_through(self, x: Floats, y: Floats, z: Floats, margin_m: float) -> Bools:
        """Return at which points the sensor measured something beyond. The three broadcast."""
        bearings, elevations, distances_m = self._to_polar(x, y, z)
        closeness = self._closeness.take(_pixels(bearings, elevations))
        return np.asarray((closeness > 0) & (closeness * (distances_m + margin_m) < 1))

    @cached_property
    def _closeness(self) -> Floats:
        """One over the distance in each direction; 0 where nothing came back."""
        image = np.zeros((_ROWS + 1, _COLUMNS), np.float32)
        image.put(_pixels(self._bearings, self._elevations), 1 / self._distances_m)
        return np.asarray(np.where(image > 0, image, cv2.dilate(image, _BETWEEN_BEAMS)))

    def _to_polar(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
        x, y, z = (
            (part - at).astype(np.float32) for part, at in zip((x, y, z), self._origin, strict=True)
        )
        level = x * x + y * y + 1e-4
        return np.arctan2(y, x), np.arctan(z / np.sqrt(level)), np.sqrt(level + z * z)

    def _on_ground(self) -> Bools:
        """The ground is the lowest thing nearby, if that is near enough to its plane."""
        distances_m = self._distances_m
        cells = (np.stack([self._bearings + np.pi, np.log(100 * distances_m)]) / _PATCH).astype(int)
        patches = cells[0], cells[1]
        lowest_m = np.full(cells.max(axis=1, initial=0) + 1, np.inf)
        np.minimum.at(lowest_m, patches, self._heights_m)
        nearby_m = minimum_filter(lowest_m, (5, 3))[patches] + 0.005 * distances_m
        stray_m = 0.03 + _UNDULATION * distances_m
        ground_m = np.minimum(lowest_m[patches], nearby_m).clip(min=-stray_m)
        ground_m[ground_m > stray_m] = 0.0
        return np.asarray(self._heights_m < ground_m + np.minimum(0.03 + 0.012 * distances_m, 0.2))


def _pixels(bearings: Floats, elevations: Floats) -> Indices:
    rows = (elevations / _PIXEL_RAD + _ROWS / 2).astype(np.intp)
    return rows * _COLUMNS + (bearings / _PIXEL_RAD + _COLUMNS).astype(np.intp) % _COLUMNS
