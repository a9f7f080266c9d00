"""Uncertain positions on the ground. Plain floats, which at this size beat arrays tenfold."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Gaussian(NamedTuple):
    """A position in metres, and its covariance."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @classmethod
    def along(
        cls, x: float, y: float, bearing_rad: float, along_m: float, across_m: float
    ) -> 'Gaussian':
        """Return one with a standard deviation along a line of sight, and another across it."""
        c, s = math.cos(bearing_rad), math.sin(bearing_rad)
        a, b = along_m**2, across_m**2
        return cls(x, y, a * c * c + b * s * s, (a - b) * c * s, a * s * s + b * c * c)

    @classmethod
    def seen_from(
        cls, viewpoint: Sequence[float], x: float, y: float, least_m: float = 0.0
    ) -> 'Gaussian':
        """Return one with the error that cameras usually make at its range."""
        dx, dy = x - viewpoint[0], y - viewpoint[1]
        range_m = math.hypot(dx, dy)
        along_m = max(least_m, 0.05 + 0.05 * range_m)
        return cls.along(x, y, math.atan2(dy, dx), along_m, 0.05 + 0.02 * range_m)

    def turned(self, angle_rad: float) -> 'Gaussian':
        """Return it with its error turned anticlockwise."""
        c, s, (x, y, xx, xy, yy) = math.cos(angle_rad), math.sin(angle_rad), self
        return Gaussian(
            *(x, y, c * c * xx - 2 * c * s * xy + s * s * yy),
            *(c * s * (xx - yy) + (c * c - s * s) * xy, s * s * xx + 2 * c * s * xy + c * c * yy),
        )

    @property
    def stddev_m(self) -> float:
        """Along its worst direction."""
        half_sum, half_gap = (self.xx + self.yy) / 2, (self.xx - self.yy) / 2
        return math.sqrt(max(half_sum + math.hypot(half_gap, self.xy), 0.0))

    @property
    def determinant(self) -> float:
        """Of the covariance; never zero."""
        return max(self.xx * self.yy - self.xy**2, 1e-12)

    def widened(self, xx: float, xy: float, yy: float) -> 'Gaussian':
        """Return it with an independent error added."""
        return Gaussian(self.x, self.y, self.xx + xx, self.xy + xy, self.yy + yy)

    def rounded(self) -> 'Gaussian':
        """Return it to the centimetre, to be stored."""
        x, y, xx, xy, yy = self
        return Gaussian(round(x, 2), round(y, 2), round(xx, 4), round(xy, 4), round(yy, 4))

    def squared_distance(self, other: 'Gaussian') -> float:
        """Return the squared Mahalanobis distance, under both errors."""
        dx, dy, both = self.x - other.x, self.y - other.y, self.widened(*other[2:])
        return (both.yy * dx * dx - 2 * both.xy * dx * dy + both.xx * dy * dy) / both.determinant


def fuse(estimates: Sequence[Gaussian], *, least_share: float) -> Gaussian:
    """Weigh estimates by their information.

    Their errors are partly the same, so the variance stays above a share of the best one's.
    """
    if len(estimates) == 1:
        return estimates[0]
    ixx = ixy = iyy = ix = iy = 0.0
    x0, y0, best = estimates[0].x, estimates[0].y, math.inf
    for each in estimates:
        det, x, y = each.determinant, each.x - x0, each.y - y0
        a, b, c = each.yy / det, -each.xy / det, each.xx / det
        ixx, ixy, iyy = ixx + a, ixy + b, iyy + c
        ix, iy = ix + a * x + b * y, iy + b * x + c * y
        best = min(best, det)
    det = max(ixx * iyy - ixy**2, 1e-30)
    xx, xy, yy = iyy / det, -ixy / det, ixx / det
    scale = max(1.0, least_share * math.sqrt(best * det))
    return Gaussian(
        x0 + xx * ix + xy * iy, y0 + xy * ix + yy * iy, xx * scale, xy * scale, yy * scale
    )
