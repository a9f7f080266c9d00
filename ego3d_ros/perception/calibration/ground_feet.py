"""Where objects of a usual size stand, which shows the ground to a camera alone."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.perception.calibration.ground import USUAL_SLOPE
from ego3d_ros.perception.calibration.ground_prior import normal_density
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.monocular import extents_of, size_cue
from ego3d_ros.perception.ranging.outline import outlines_of
from ego3d_ros.perception.ranging.prior_rows import PriorRows
from ego3d_ros.perception.tiling import Shot

_MOST_EACH_IMAGE, _MOST_KEPT = 6, 40
_SAME_OBJECT = 0.25
"""As a share of its range."""
_ALIKE = 0.25
"""The correlation of two objects' errors: one street's cars, or one room's chairs, are alike."""
_ASTRAY = 0.12
"""The share of boxes that are wrong, or stand on something else."""
_MEMORY_S = 60.0
_LEAN = 0.06
"""How far the ground may lean when something is amiss, such as a camera's mount in TF."""
_NARROWEST_RAD = 0.03
"""Wide enough to hold a few sampled points. What is beside an object tells the unit too."""


class SizedObject(NamedTuple):
    """An object in plain view, placed by its usual size.

    Attributes:
        camera: In the fixed frame, as are the next two.
        foot: The near end of its bottom edge.
        middle: Of its near side.
        error: The standard deviation of its range, as a share of it.
        radius_rad: Half of its narrower side.
    """

    label: str
    on_ground: bool
    camera: Floats
    foot: Floats
    middle: Floats
    error: float
    radius_rad: float


def sized_objects(
    shots: Sequence[Shot],
    detections: Sequence[Sequence[Detection]],
    priors: Priors,
    fixed_from_ground: Pose,
) -> list[SizedObject]:
    """Return the best of each shot's detections that have a usual size, and are whole."""
    chosen = [_clearest(found, priors) for found in detections]
    labels = [each.label for found in chosen for each in found]
    if not labels:
        return []
    boxes = [np.array([each.box for each in found]).reshape(-1, 4) for found in chosen]
    prior = PriorRows.of([each for found in chosen for each in found], priors)
    outline = outlines_of(shots, boxes, fixed_from_ground)
    extent = extents_of(outline, prior, outline.uncut)
    cue = size_cue(outline, prior, extent, np.zeros(len(labels)))
    near_m = np.exp(cue.log_range) - extent.corner_to_centre_m
    x, y = np.cos(outline.bearing_rad), np.sin(outline.bearing_rad)
    slope = (outline.bottom_slope + outline.top_slope) / 2
    rays = np.array([(x, y, outline.bottom_slope), (x, y, slope)]) * near_m
    feet, middles = fixed_from_ground.apply(outline.origin + rays.swapaxes(1, 2))
    errors = np.sqrt(cue.variance) * np.exp(cue.log_range) / near_m
    errors = np.minimum(errors, 1.3 * np.hypot(prior.spread, cue.noise))
    radii_rad = np.minimum(outline.width_rad, outline.height_slope / (1 + slope**2)) / 2
    rows = zip(
        labels, prior.on_ground, outline.fixed_origin, feet, middles, errors, radii_rad, strict=True
    )
    return list(map(SizedObject._make, compress(rows, ~outline.height_cut & (near_m > 0))))


def _clearest(detections: Sequence[Detection], priors: Priors) -> list[Detection]:
    boxes = np.array([each.box for each in detections]).reshape(-1, 4)
    left, top, right, bottom = boxes.T[..., None]
    shared = np.minimum(right, right.T) - np.maximum(left, left.T)
    behind = (shared > 0.4 * (right - left)) & (bottom < bottom.T) & (bottom > top.T)
    is_behind = behind.any(axis=1)
    # A cup's foot is within its table's box, which does not hide it.
    usable = (
        detections[index]
        for index in np.argsort(is_behind, kind='stable').tolist()
        if (prior := priors[detections[index].label]).size
        and not (is_behind[index] and prior.on_ground)
    )
    return list(islice(usable, _MOST_EACH_IMAGE))


def ranges_on(seen: SizedObject, points: Floats, middle: Floats) -> Floats:
    """Return the ranges of the points in line with an object. The viewer is at their origin."""
    ranges = np.linalg.norm(points, axis=1)
    least = math.hypot(*middle) * math.cos(max(0.8 * seen.radius_rad, _NARROWEST_RAD))
    return np.asarray(ranges[points @ middle > least * ranges])


class _Foot(NamedTuple):
    label: str
    stamp_ns: int
    place: Floats
    row: tuple[float, ...]
    """The foot, its camera and gravity's up, all in the base frame; its error; the base's heave."""


class Feet:
    """The feet of the last few objects. Each counts once, however long it is looked at."""

    def __init__(self) -> None:
        self._kept: list[_Foot] = []
        self._rows = np.empty((0, 11))
        self._weights = np.empty(0)

    def __len__(self) -> int:
        """Return how many there are."""
        return len(self._kept)

    def add(
        self, objects: Sequence[SizedObject], stamp_ns: int, fixed_from_base: Pose, heave_m: float
    ) -> None:
        """Take in the objects of one frame set, in place of earlier looks at them."""
        base_from_fixed, up = fixed_from_base.inverse, fixed_from_base.rotation[2].tolist()
        standing = [each for each in objects if each.on_ground]
        if not standing:
            return
        if self._kept:
            feet = np.array([each.foot for each in standing])
            reach_m = _SAME_OBJECT * np.linalg.norm(feet - [o.camera for o in standing], axis=1)
            gaps = np.array([each.place for each in self._kept])[:, None, :2] - feet[:, :2]
            again = (np.linalg.norm(gaps, axis=2) < reach_m).any(axis=1)
            self._kept = [each for each, seen in zip(self._kept, again, strict=True) if not seen]
        ends = base_from_fixed.apply([(each.foot, each.camera) for each in standing]).reshape(-1, 6)
        self._kept += [
            _Foot(each.label, stamp_ns, each.foot, (*end, *up, each.error, heave_m))
            for each, end in zip(standing, ends.tolist(), strict=True)
        ]
        del self._kept[:-_MOST_KEPT]
        self._rows = np.array([each.row for each in self._kept])
        fresh = [math.exp(to_seconds(each.stamp_ns - stamp_ns) / _MEMORY_S) for each in self._kept]
        counts: defaultdict[str, float] = defaultdict(float)
        for each, share in zip(self._kept, fresh, strict=True):
            counts[each.label] += share
        alike = [1 + _ALIKE * max(counts[each.label] - 1, 0) for each in self._kept]
        self._weights = np.divide(fresh, alike)

    def log_likelihood(
        self, depths_m: Floats, heave_m: float, *, upright: bool, lean: Floats
    ) -> Floats:
        """Return how well the feet fit a ground at each depth below the base.

        Args:
            depths_m: The depths to try.
            heave_m: How far the base has risen from the ground, by odometry.
            upright: Whether the ground is square to gravity, rather than to the base.
            lean: What is added to the x and y of its normal.
        """
        feet_m, cameras_m, blur_m = self._levels(heave_m, upright, lean)
        heights_m = np.maximum(depths_m[:, None] + cameras_m, 0.03)
        stddevs_m = np.hypot(
            self._rows[:, 9] * (heights_m + np.abs(cameras_m - feet_m)) / 2, blur_m
        )
        fitting = normal_density(depths_m[:, None] + feet_m, stddevs_m)
        astray = _ASTRAY / (2 + 6 * blur_m + 2 * np.abs(cameras_m - feet_m))
        return np.asarray(np.log1p(fitting / astray) @ self._weights)

    def fit_lean(self, heave_m: float, *, upright: bool) -> tuple[Floats, float, float]:
        """Return the lean that suits the feet best, its log prior odds, and its deviation."""
        feet_m, cameras_m, blur_m = self._levels(heave_m, upright, np.zeros(2))
        design = np.column_stack([self._rows[:, :2], np.ones(len(feet_m))])
        variances = (self._rows[:, 9] * np.median(np.abs(cameras_m - feet_m))) ** 2 + blur_m**2
        prior = np.diag([_LEAN**-2, _LEAN**-2, 1e-2])
        weights = self._weights / variances
        for _ in range(4):
            information = design.T * weights @ design + prior
            fit = np.linalg.solve(information, -design.T @ (weights * feet_m))
            weights = self._weights / (variances + (design @ fit + feet_m) ** 2 / 4)
        variance = np.linalg.inv(information[:2, :2]) / _LEAN**2
        log_odds = 0.5 * (math.log(np.linalg.det(variance)) - fit[:2] @ fit[:2] / _LEAN**2)
        ahead = self._rows[:, :2] / np.maximum(np.hypot(*self._rows[:, :2].T), 0.1)[:, None]
        spread = (ahead @ np.linalg.inv(information)[:2, :2] * ahead).sum(axis=1).mean()
        return fit[:2], float(log_odds), math.sqrt(spread)

    def _levels(self, heave_m: float, upright: bool, lean: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the heights of the feet and their cameras, and how far ground strays out there."""
        feet, cameras, ups = self._rows[:, :3], self._rows[:, 3:6], self._rows[:, 6:9]
        normals = (ups if upright else np.array([0.0, 0.0, 1.0])) + np.append(lean, 0)
        risen_m = heave_m - self._rows[:, 10]
        strays_m = USUAL_SLOPE * np.hypot(feet[:, 0], feet[:, 1])
        return (
            (feet * normals).sum(axis=1) - risen_m,
            (cameras * normals).sum(axis=1) - risen_m,
            np.sqrt(strays_m**2 + (0.5 * risen_m) ** 2 + 0.02**2),
        )
