"""What a box says by where it meets the ground."""

from dataclasses import replace

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.perception.calibration.ground import Ground
from ego3d_ros.perception.ranging.cues import Cue, in_quadrature, surface_cue
from ego3d_ros.perception.ranging.monocular import EDGE_PX, EDGE_SHARE, Extents
from ego3d_ros.perception.ranging.outline import Outlines
from ego3d_ros.perception.ranging.prior_rows import PriorRows
from ego3d_ros.perception.ranging.road import slopes_by_others

_GROUND_STEP = 0.07
"""Kerbs and sills, as a share of the camera's height."""
_VAGUEST = 0.7
_DISAGREES_SIGMAS = 3.0
_OTHER_LEVEL_M, _OTHER_LEVEL_SIGMAS = 2.0, 2.5
"""A box may stand on a dock, a ramp or stairs. That is only as rare as so many deviations."""
_LARGEST_KIN = 3.0
"""How many times taller than its label a misnamed thing may be, as a lorry is than a car."""


class GroundContact:
    """How far above the ground each box would be at its usual size, and what follows from that."""

    def __init__(self, outline: Outlines, prior: PriorRows, ground: Ground) -> None:
        self._outline, self._prior, self._ground = outline, prior, ground
        self._camera_m = outline.origin[:, 2]
        length, _, height = np.where(prior.on_ground & ~outline.height_cut, prior.size.T, np.nan)
        range_m = (height - np.minimum(outline.top_slope, 0) * length) / outline.height_slope
        self._range_m = range_m
        self._lift_m = self._camera_m + outline.bottom_slope * range_m
        self._stddev_m = in_quadrature(
            ground.height_stddev_m,
            ground.slope_stddev * range_m,
            self._camera_m * prior.seen_spread,
        )
        self._floats = self._lift_m > _DISAGREES_SIGMAS * self._stddev_m

    def cue(self, extent: Extents, hidden: Floats, witnesses: Bools) -> Cue:
        """Range by where the bottom of the box meets the ground, whose slope `witnesses` show.

        There is no cue near the horizon, on a ground that is hardly known, or for a box whose size
        says that it stands on something else. One that seems sunk is most often half hidden, and
        then its size is the worse cue.
        """
        outline, prior, ground = self._outline, self._prior, self._ground
        rise, slope_stddev = self._road(witnesses)
        drop = rise - outline.bottom_slope
        usable = prior.on_ground & (self._camera_m > 0) & (drop >= 1.5 * slope_stddev)
        drop, camera_m = np.where(usable & ~self._floats, (drop, self._camera_m), np.nan)
        height_error = ground.height_stddev_m / camera_m
        if ground.source == 'objects':
            # Its own size went into the ground. Only what the others say is a second opinion.
            others = 1 - prior.sized * (height_error / prior.spread) ** 2
            height_error /= np.sqrt(np.where(others > 0, others, np.nan))
        edge = np.hypot(EDGE_PX * outline.pixel_rad, EDGE_SHARE * outline.height_slope)
        blur = in_quadrature(edge, slope_stddev / 2, 0.2 * hidden * outline.height_slope)
        cut = outline.cut[:, 3]
        return surface_cue(
            np.where(cut, 0.8, 1) * camera_m / drop,
            extent.corner_to_centre_m,
            np.where(cut, 0.3, blur / drop),
            in_quadrature(slope_stddev / drop, _GROUND_STEP, height_error),
        ).only(height_error <= _VAGUEST)

    def _road(self, witnesses: Bools) -> tuple[Floats, Floats]:
        outline, ground = self._outline, self._ground
        stddevs = in_quadrature(
            outline.bottom_slope * self._prior.seen_spread,
            EDGE_PX * outline.pixel_rad,
            ground.height_stddev_m / self._range_m,
        )
        slopes = np.where(witnesses, self._lift_m / self._range_m, np.nan)
        return slopes_by_others(
            outline.bearing_rad, self._range_m, slopes, stddevs, ground.slope_stddev
        )

    def doubt_if_floating(self, by_size: Cue) -> Cue:
        """Widen the size cue of a box that floats, if it may be a larger one of its group."""
        low = self._lift_m < self._camera_m * (1 - 1 / _LARGEST_KIN)
        doubted = self._prior.has_kin & self._floats & low
        lifted = np.divide(self._lift_m, self._camera_m, np.zeros(len(low)), where=doubted)
        return replace(by_size, bias=np.hypot(by_size.bias, np.log1p(-lifted) / 2))

    def implausibility(self) -> Floats:
        """Return by how many standard deviations each box is the wrong size or shape."""
        outline, prior = self._outline, self._prior
        widest = np.where(outline.height_cut, np.nan, prior.diagonal_m / prior.height_m)
        too_wide = np.log(outline.width_rad / outline.height_slope / widest) / prior.seen_spread
        off_m = np.abs(self._lift_m)
        on_other_level = np.maximum(off_m - _OTHER_LEVEL_M, 0) / self._stddev_m
        off_ground = np.minimum(off_m / self._stddev_m, _OTHER_LEVEL_SIGMAS + on_other_level)
        return np.asarray(np.fmax(np.fmax(too_wide, off_ground), 0))
