"""An object that two cameras see becomes one sighting."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ego3d_ros.core.arrays import Vector
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.cues import fuse
from ego3d_ros.perception.ranging.outline import wrap
from ego3d_ros.perception.ranging.ranged_detection import RangedDetection

_LEAST_LIKENESS = 0.25
_GAP = 3.0


def merge_cameras(sightings: Sequence[RangedDetection], priors: Priors) -> list[RangedDetection]:
    """Join the likeliest pairs first, never putting two boxes of one camera in one object."""
    clusters = {index: [index] for index in range(len(sightings))}
    home = list(range(len(sightings)))
    pairs = [
        (_likeness(sightings[first], sightings[second]), first, second)
        for first, second in _neighbours(sightings, priors)
    ]
    for likeness, first, second in sorted(pairs, reverse=True):
        if likeness < _LEAST_LIKENESS:
            break
        members = clusters[home[first]] + clusters[home[second]]
        cameras = {sightings[index].views[0].camera for index in members}
        if len(cameras) == len(members):
            del clusters[home[second]]
            clusters[home[first]] = members
            for index in members:
                home[index] = home[first]
    return [_joined([sightings[index] for index in members]) for members in clusters.values()]


def _neighbours(sightings: Sequence[RangedDetection], priors: Priors) -> list[tuple[int, int]]:
    """Return the pairs of one kind, from different cameras, that are close enough to compare."""
    if not sightings:
        return []
    groups = np.unique(
        [priors.group(each.detection.label) for each in sightings], return_inverse=True
    )[1]
    cameras = np.unique([each.views[0].camera for each in sightings], return_inverse=True)[1]
    places = np.array([each.fix.place for each in sightings])
    viewpoints = np.array([each.fix.viewpoint for each in sightings])
    polar = np.log(places - viewpoints.mean() + 1e-9)
    # Half its width, plus the parallax that an error in range leaves between two cameras.
    reach = np.array([0.7 * each.outline.width_rad + 0.01 for each in sightings])
    reach += 0.25 * np.abs(viewpoints - viewpoints.mean()) / np.exp(polar.real)
    rim = np.column_stack([np.cos(polar.imag), np.sin(polar.imag), 10 * groups])
    around = KDTree(rim).query_ball_point(rim, 2 * np.minimum(reach, 1))
    first = np.repeat(np.arange(len(rim)), [len(each) for each in around])
    second = np.concatenate(list(around))
    close = (cameras[first] != cameras[second]) & (
        np.abs(polar.real[first] - polar.real[second]) < 0.6
    )
    pairs = np.sort([first[close], second[close]], axis=0).T
    return sorted({(low, high) for low, high in pairs.tolist()})


def _span(other: RangedDetection, origin: Vector, range_m: float) -> tuple[float, float]:
    """Return the bearings of a sighting's right and left edges, as seen from another camera."""
    x, y = other.outline.origin[0] - origin[0], other.outline.origin[1] - origin[1]
    right, left = (
        math.atan2(y + range_m * math.sin(edge), x + range_m * math.cos(edge))
        for edge in (other.outline.right_rad, other.outline.left_rad)
    )
    return right, right + wrap(left - right)


def _likeness(first: RangedDetection, second: RangedDetection) -> float:
    """Return how well two outlines coincide, from 0 to 1."""
    log_range, _ = fuse(first.cues + second.cues)
    near_m = max(math.exp(log_range) - first.extent.face_to_centre_m, 0.3)
    own, other = first.outline, second.outline
    right, left = _span(second, own.origin, near_m)
    turn = wrap(right - own.right_rad) - (right - own.right_rad)
    right, left = right + turn, left + turn
    shared = min(own.left_rad, left) - max(own.right_rad, right)
    # Beyond a cut edge, one camera cannot contradict the other.
    lefts = (own.left_rad, own.cut[0]), (left, other.cut[0])
    rights = (-own.right_rad, own.cut[2]), (-right, other.cut[2])
    joint = sum(min(edges)[0] if min(edges)[1] else max(edges)[0] for edges in (lefts, rights))
    slack = 8 * own.pixel_rad + 0.1 * math.dist(own.origin, other.origin) / near_m
    across = max(shared + slack, 0) / (max(joint, 0) + slack)
    if (own.cut[0] and other.cut[2]) or (own.cut[2] and other.cut[0]):
        # Each holds one end. Cameras set apart may leave a gap between them at close range.
        across = 0.6 * (shared > -_GAP * slack)

    lift = (other.origin[2] - own.origin[2]) / near_m
    tops = own.top_slope, other.top_slope + lift
    bottoms = own.bottom_slope, other.bottom_slope + lift
    upright = max(min(tops) - max(bottoms), 0) / max(max(tops) - min(bottoms), 1e-6)
    return min(across, 1) * upright


def _joined(members: Sequence[RangedDetection]) -> RangedDetection:
    """Measure by the fullest view, widened by what the others see beyond its cut edges."""
    if len(members) == 1:
        return members[0]
    best = max(members, key=lambda each: (not any(each.outline.cut), each.outline.width_rad))
    outline = best.outline
    near_m = max(best.fix.range_m - best.extent.face_to_centre_m, 0.3)
    for other in members:
        right, left = _span(other, outline.origin, near_m)
        cut_left, cut_top, cut_right, cut_bottom = outline.cut
        more_left, more_right = wrap(left - outline.left_rad), wrap(outline.right_rad - right)
        if cut_left and other is not best and more_left > 0:
            cut = (other.outline.cut[0], cut_top, cut_right, cut_bottom)
            outline = replace(outline, left_rad=outline.left_rad + more_left, cut=cut)
        elif cut_right and other is not best and more_right > 0:
            cut = (cut_left, cut_top, other.outline.cut[2], cut_bottom)
            outline = replace(outline, right_rad=outline.right_rad - more_right, cut=cut)
    surest = max(members, key=lambda each: each.score)
    return replace(
        best,
        detection=surest.detection,
        score=surest.score,
        outline=outline,
        views=tuple(view for each in members for view in each.views),
        colours=np.sum([each.colours for each in members], axis=0) / len(members),
    )
