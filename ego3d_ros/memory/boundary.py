"""A polygon on the ground."""

from collections.abc import Sequence

import cv2
import numpy as np

Corners = Sequence[tuple[float, float]]

_SCAN_LINES = 15
_ROOM_ENOUGH = 0.8
"""The centroid is the natural goal, unless another point has much more room around it."""


class Boundary:
    """Three or more corners, in order around a place."""

    def __init__(self, corners: Corners) -> None:
        """Take the corners, in metres."""
        # OpenCV wants float32, which only has metres to spare near the origin of a UTM frame.
        self._x, self._y = corners[0]
        self._corners = np.array(corners, dtype=float) - corners[0]
        self._contour = self._corners.astype(np.float32)
        self.area_m2 = float(cv2.contourArea(self._contour))

    def contains(self, point: Sequence[float]) -> bool:
        """Whether a point is inside, or on an edge."""
        offset = point[0] - self._x, point[1] - self._y
        return cv2.pointPolygonTest(self._contour, offset, False) >= 0

    def inner_point(self) -> tuple[float, float]:
        """Return a point inside and away from the edges, which a concave centroid is not."""
        moments = cv2.moments(self._contour)
        centroid = moments['m10'] / moments['m00'], moments['m01'] / moments['m00']
        across = [(x, y) for y, x in self._midpoints(along=1)]
        x, y = max(self._midpoints(along=0) + across, key=self._clearance_m)
        if self._clearance_m(centroid) >= _ROOM_ENOUGH * self._clearance_m((x, y)):
            x, y = centroid
        return self._x + x, self._y + y

    def _clearance_m(self, offset: tuple[float, float]) -> float:
        return float(cv2.pointPolygonTest(self._contour, offset, True))

    def _midpoints(self, along: int) -> list[tuple[float, float]]:
        """Return the middle of each stretch that lines along an axis have inside, axis first."""
        u, v = self._corners[:, along], self._corners[:, 1 - along]
        next_u, next_v = np.roll(u, -1), np.roll(v, -1)
        found = []
        for level in np.linspace(v.min(), v.max(), _SCAN_LINES + 2)[1:-1].tolist():
            cut = (v <= level) != (next_v <= level)
            ends = np.sort(u[cut] + (level - v[cut]) * (next_u - u)[cut] / (next_v - v)[cut])
            found += [(middle, level) for middle in ((ends[::2] + ends[1::2]) / 2).tolist()]
        return found

    def crosses_itself(self) -> bool:
        """Whether two edges cut each other, as they do when corners are out of order."""
        starts = self._corners
        edges = np.roll(starts, -1, axis=0) - starts
        offsets = starts[None] - starts[:, None]
        side = edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0]
        straddles = side * np.roll(side, -1, axis=1) < -1e-12
        return bool((straddles & straddles.T).any())
