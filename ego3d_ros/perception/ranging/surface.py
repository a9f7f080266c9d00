"""Picks each object's own surface out of the measured points in its box.

A box also holds the ground, and what is in front of and behind its object. Those carry on beyond
the box, and the object does not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Indices
from ego3d_ros.core.geometry.camera import project, widest_ray
from ego3d_ros.core.pose import Pose
from ego3d_ros.perception.ranging.cues import fuse
from ego3d_ros.perception.ranging.occlusion import find_occluders
from ego3d_ros.perception.ranging.points import Cloud
from ego3d_ros.perception.ranging.range_image import GROUND
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.table import numbered
from ego3d_ros.perception.tiling import Shot

_MOST_POINTS = 400
_BELOW_MIDDLE = 0.2
"""Where in a box to look first. The upper half has windows, and gaps beside heads."""
_LOOSE_BOX = 1.15
_OVERHEAD = -2.5, -1.3
"""Where walls and trees carry on above a box, whose own edges are at -1 and 1."""
_CARRIES_ON_ABOVE = 8.0

# What a point counts for, against one of a segment that lies wholly in the box.
_CARRIES_ON = 0.03
_ON_A_SHELF = 0.3
"""What does not stand on the ground is joined to its shelf or table, and so carries on."""
_IN_NEARER_BOX = 0.1
_TOO_HIGH = 0.1
_ON_THE_GROUND = 0.2
"""At `_SPARSE_M` and beyond, where a single beam across a car passes for the ground."""
_SPARSE_M = 30.0
_LEAST_SHARE = 0.08
"""Of the weight of a layer's main segment, for another to be part of the same object."""
_IF_DOUBLE = 0.1


@dataclass(frozen=True, eq=False)
class Surface:
    """What a cloud shows of one object.

    Attributes:
        points: N x 3, in the ground frame. There are none if nothing in the box could be it.
        doubt: The standard deviation of their log range, were they something else's.
        against: If there are none, how many in the box say that it is not there.
        contained: How much of what they are joined to lies in the box, from 0 to 1.
        unclaimed: Falls from 1 as another box of the same kind fits these points better.
    """

    cloud: Cloud
    points: Floats
    doubt: float
    contained: float = 0.0
    unclaimed: float = 1.0
    against: int = 0


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some of the points in one box, nearest first.

    Attributes:
        weights: Higher in the middle of the box.
        contained: For each segment, the share of it that lies in or just around the box.
        overhead_m: The sorted ranges of as dense a sample of the points above the box.
    """

    indices: Indices
    weights: Floats
    contained: Floats
    overhead_m: Floats


class CloudInView:
    """The points of a cloud that lie in one camera's upright image, from left to right."""

    def __init__(self, cloud: Cloud, shot: Shot, ground_from_fixed: Pose) -> None:
        camera = ground_from_fixed @ shot.frame.fixed_from_camera
        optical = camera.rotation.T @ cloud.points.T + camera.inverse.translation[:, None]
        widest = 1.1 * widest_ray(shot.frame.intrinsics)
        ahead = np.flatnonzero(optical[2] > np.maximum(*np.abs(optical[:2])) / widest)
        pixels = project(shot.frame.intrinsics, optical.take(ahead, axis=1).T)
        x, y = (shot.turned(np.tile(pixels, 2)) if shot.turns else pixels).T[:2]
        seen = np.flatnonzero((x >= 0) & (y >= 0) & (x <= shot.bounds[2]) & (y <= shot.bounds[3]))
        seen = seen[np.argsort(x[seen])]
        self._cloud = cloud
        self._x, self._y, self._points = x[seen], y[seen], cloud.points.take(ahead[seen], 0)
        offsets = self._points[:, 0] + 1j * self._points[:, 1] - complex(*camera.position[:2])
        self._ranges_m = np.maximum(np.abs(offsets), 0.01)
        # The ground keeps its number, also where none of it is in view.
        segments = np.append(cloud.range_image.segments[ahead[seen]], GROUND)
        sizes = np.bincount(segments)
        self._sizes, self._segments = sizes[sizes > 0], (np.cumsum(sizes > 0) - 1)[segments[:-1]]

    def surfaces(self, sightings: Sightings) -> list[Surface | None]:
        """Return each sighting's surface; `None` where the sensor has no points in its box."""
        boxes = sightings.box
        in_front, _ = find_occluders(boxes, sightings.score, sightings.prior.on_ground)
        samples = [self._sample(b, boxes[near]) for b, near in zip(boxes, in_front, strict=True)]
        unclaimed = self._unclaimed(samples, sightings.score, numbered(sightings.prior.group))
        expected = np.transpose(fuse(sightings.cues)).tolist()
        return [
            self._surface(sightings[row], expected[row], sample, unclaimed[row])
            if len(sample.indices)
            else None
            for row, sample in enumerate(samples)
        ]

    def _sample(self, box: Floats, nearer_boxes: Floats) -> _Sample:
        x0, y0, x1, y1 = box.tolist()
        x, y, width, height = (
            (x0 + x1) / 2,
            (y0 + y1) / 2,
            max((x1 - x0) / 2, 1),
            max((y1 - y0) / 2, 1),
        )
        first, last = self._x.searchsorted((x - _LOOSE_BOX * width, x + _LOOSE_BOX * width))
        across, down = (self._x[first:last] - x) / width, (self._y[first:last] - y) / height
        around = self._segments[first:last][np.abs(down) < _LOOSE_BOX]
        between = np.abs(across) < 1
        inside = np.flatnonzero(between & (np.abs(down) < 1))
        above = np.flatnonzero(between & (down > _OVERHEAD[0]) & (down < _OVERHEAD[1]))
        step = 1 + len(inside) // _MOST_POINTS
        inside = inside[::step][np.argsort(self._ranges_m[first + inside[::step]])]
        weights = np.exp(-1.5 * (across[inside] ** 2 + (down[inside] - _BELOW_MIDDLE) ** 2))
        left, top, right, bottom = nearer_boxes.T[..., None]
        xs, ys = self._x[first + inside], self._y[first + inside]
        covered = ((left < xs) & (xs < right) & (top < ys) & (ys < bottom)).any(axis=0)
        weights[covered] *= _IN_NEARER_BOX
        return _Sample(
            first + inside,
            weights / max(weights.sum(), 1e-9),
            np.bincount(around, minlength=len(self._sizes)) / self._sizes,
            np.sort(self._ranges_m[first + above[::step]]),
        )

    def _unclaimed(self, samples: Sequence[_Sample], scores: Floats, kinds: Indices) -> Floats:
        """Return, for each box and segment, how far no other box of its kind fits that better."""
        contained = np.array([each.contained for each in samples])
        filled = [
            np.bincount(self._segments[s.indices], s.weights, len(self._sizes)) for s in samples
        ]
        claims = contained * filled * np.sqrt(scores)[:, None]
        lost = np.zeros_like(claims)
        for kind in range(kinds.max() + 1):
            rows = kinds == kind
            best = claims[rows].max(axis=0, initial=1e-9)
            # A segment that no box holds is several things that touch, as chairs do a table.
            single = np.minimum(2 * contained[rows].max(axis=0), 1) ** 2
            lost[rows] = single * np.maximum(1 - _IF_DOUBLE - 1.25 * claims[rows] / best, 0)
        return np.asarray(1 - lost)

    def _surface(
        self, sighting: Sightings, expected: Sequence[float], sample: _Sample, unclaimed: Floats
    ) -> Surface:
        """Take the layer that holds the most weight, and agrees with the other cues, as fused."""
        points, segments = self._points.take(sample.indices, 0), self._segments[sample.indices]
        near_m, prior = self._ranges_m[sample.indices], sighting.prior
        weights = sample.weights * np.where(
            segments == GROUND,
            _ON_THE_GROUND * np.minimum(near_m / _SPARSE_M, 1) ** 2,
            (_CARRIES_ON if prior.on_ground else _ON_A_SHELF) + sample.contained[segments] ** 2,
        )
        if prior.sized and prior.on_ground:
            tallest_m = prior.height_m * math.exp(3 * prior.spread) + 0.03 * near_m
            weights[points[:, 2] > tallest_m] *= _TOO_HIGH

        to_centre_m = sighting.extent.face_to_centre_m
        far_m = near_m * 1.02 + 0.1 + to_centre_m
        ends = near_m.searchsorted(far_m, side='right')
        running = np.append(0, np.cumsum(weights))
        merits = running[ends] - running[:-1]
        mean, variance = expected
        if math.isfinite(mean):
            merits /= (
                1 + (np.log(near_m + to_centre_m) - mean) ** 2 / (4 * variance + 0.02)
            ) ** 3.5
        if prior.on_ground:
            first, last = sample.overhead_m.searchsorted([near_m - 0.01, far_m])
            merits /= 1 + _CARRIES_ON_ABOVE * (last - first) / (ends - np.arange(len(ends)))
        best = int(np.argmax(merits))
        # The beams may all have missed it, if they are few or it is partly hidden.
        missed = (0.035 + 0.25 * sighting.hidden) / len(points)
        if merits[best] < missed:
            against = self._count_against(sighting.box, math.exp(mean), sample.indices)
            return Surface(self._cloud, points[:0], math.inf, against=against)

        own = _whole_object(sighting, near_m, segments, weights, slice(best, ends[best]))
        # Another layer that would do nearly as well makes this one doubtful.
        others = ~own & ((near_m > far_m[best]) | (far_m < near_m[best]))
        rivalry = others * (merits / merits[best]) ** 2 * np.abs(np.log(near_m / near_m[best]))
        doubt = 0.01 + 0.2 / own.sum() + rivalry.max() + 0.3 * missed / merits[best]
        contained, free = (
            float(each[segments[own]].mean()) for each in (sample.contained, unclaimed)
        )
        return Surface(self._cloud, points[own], float(doubt), contained, free)

    def _count_against(self, box: Floats, range_m: float, indices: Indices) -> int:
        """Points in front of it count only if they fill its box. A post or a table top does not."""
        left, top, right, bottom = box
        spans = np.ptp(self._x[indices]) / (right - left), np.ptp(self._y[indices]) / (bottom - top)
        if math.isnan(range_m) or min(spans) > 0.4:
            return len(indices)
        return int((self._ranges_m[indices] > range_m).sum())


def _whole_object(
    sighting: Sightings, ranges_m: Floats, segments: Indices, weights: Floats, layer: slice
) -> Bools:
    """Follow the main segments of a layer for as far as one object can reach."""
    shares = np.bincount(segments[layer], weights[layer], segments.max() + 1)
    shares[GROUND] *= 0.1
    in_layer_m = ranges_m[layer]
    diagonal_m = float(sighting.prior.diagonal_m) if sighting.prior.sized else 0.0
    reach_m = max(0.8 * diagonal_m, in_layer_m[-1] - in_layer_m[0])
    near = np.abs(ranges_m - in_layer_m[len(in_layer_m) // 2]) <= reach_m
    return np.asarray(near & (shares >= _LEAST_SHARE * shares.max())[segments])
