"""Tells whether something that one keyframe shows is missing from another of about that view."""

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.records import Keyframe
from ego3d_ros.memory.keyframes.embeddings import unit_rows
from ego3d_ros.memory.keyframes.projection import boxes_of, in_picture, ranges_of, rays_through

PLAIN = 1.7
"""Of the detector's threshold. Fainter boxes, unless they are tracked, come and go."""
_LEAST_SIDE = 0.03
_EDGE = 0.04
_ALIKE = 0.8
_SLACK = 0.02
_RANGE_FACTORS = np.array([0.7, 0.85, 1.0, 1.2, 1.5])
_ANY_RANGES_M = np.array([3.0, 5.0, 8.0, 15.0, 100.0])


def is_plain(frame: Keyframe) -> Bools:
    """Return which regions stand still, and are clear enough to be found again."""
    sure = [
        each.score >= (1 if each.object_id else PLAIN) * frame.threshold
        and not (each.moving or wanders(each.label))
        for each in frame.regions
    ]
    boxes = boxes_of(frame)
    return np.asarray(np.array(sure, bool) & ((boxes[:, 2:] - boxes[:, :2]).max(1) >= _LEAST_SIDE))


def look_for(frame: Keyframe, other: Keyframe) -> tuple[Bools, Bools]:
    """Return which of a keyframe's regions another has a clear view of, and which it shows."""
    spots = _spots_in(other, frame)
    inside = ((spots > _EDGE) & (spots < 1 - _EDGE)).all(axis=(1, 2))
    passing = [*other.people, *(each.box for each in other.regions if each.moving)]
    hidden = _lie_on(spots, np.reshape(passing, (-1, 4))).any(axis=1)
    shown = (_lie_on(spots, boxes_of(other)) & _are_alike(frame, other)).any(axis=1)
    return np.asarray(inside & ~hidden), np.asarray(shown)


def may_be_one(frame: Keyframe, index: int, other: Keyframe, other_index: int) -> bool:
    """Whether one keyframe's region lies where another has one."""
    return bool(_lie_on(_spots_in(other, frame), boxes_of(other))[index, other_index])


def _spots_in(other: Keyframe, frame: Keyframe) -> Floats:
    """Return where each region's centre would be, were it at each of some plausible ranges."""
    boxes, ranges_m = boxes_of(frame), ranges_of(frame)[:, None]
    ranges_m = np.where(np.isnan(ranges_m), _ANY_RANGES_M, ranges_m * _RANGE_FACTORS)
    rays = rays_through(frame, (boxes[:, :2] + boxes[:, 2:]) / 2)
    points = frame.pose.translation + rays[:, None] * ranges_m[..., None]
    return in_picture(other, points.reshape(-1, 3)).reshape(*ranges_m.shape, 2)


def _lie_on(spots: Floats, boxes: Floats) -> Bools:
    """Return, by region and box, whether one of the region's spots is in the box."""
    each = spots[:, :, None]
    within = (each >= boxes[:, :2] - _SLACK) & (each <= boxes[:, 2:] + _SLACK)
    return np.asarray(np.any(np.all(within, axis=3), axis=1))


def _are_alike(frame: Keyframe, other: Keyframe) -> Bools:
    same = [[a.label == b.label for b in other.regions] for a in frame.regions]
    alike = np.array(same, dtype=bool).reshape(len(frame.regions), len(other.regions))
    if frame.dimensions and (frame.detector, frame.dimensions) == (
        other.detector,
        other.dimensions,
    ):
        own, others = (unit_rows(each.embeddings, each.dimensions) for each in (frame, other))
        alike |= own @ others.T >= _ALIKE
    return alike
