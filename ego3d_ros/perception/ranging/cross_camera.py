"""An object that two cameras see becomes one sighting."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ego3d_ros.core.arrays import Floats, Indices
from ego3d_ros.perception.ranging.outline import Outlines, wrap
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.table import numbered, objects

_LEAST_LIKENESS = 0.25
_GAP = 3.0


def merge_cameras(sightings: Sightings) -> Sightings:
    """Join the likeliest pairs first, never putting two boxes of one camera in one object."""
    cameras = numbered(views[0].camera for views in sightings.views)
    if not cameras.any():
        return sightings
    firsts, seconds = _neighbours(sightings, cameras)
    likeness = _likeness(sightings[firsts], sightings[seconds])
    likeliest = np.argsort(likeness, kind='stable')[::-1][: (likeness >= _LEAST_LIKENESS).sum()]
    clusters = [[index] for index in range(len(sightings))]
    for first, second in zip(firsts[likeliest].tolist(), seconds[likeliest].tolist(), strict=True):
        members = clusters[first] + clusters[second]
        if len(set(cameras[members])) == len(members):
            for index in members:
                clusters[index] = members
    distinct = [members for index, members in enumerate(clusters) if members[0] == index]
    return _joined(sightings, distinct) if len(distinct) < len(sightings) else sightings


def _neighbours(sightings: Sightings, cameras: Indices) -> tuple[Indices, Indices]:
    """Return the pairs of one kind, from different cameras, that are close enough to compare."""
    fix = sightings.fix
    middle = fix.viewpoint.mean()
    offsets = fix.place - middle + 1e-9
    ranges_m = np.abs(offsets)
    # Half its width, plus the parallax that an error in range leaves between two cameras.
    reach = 0.7 * sightings.outline.width_rad + 0.01
    reach += 0.25 * np.abs(fix.viewpoint - middle) / ranges_m
    groups = numbered(sightings.prior.group)
    rim = np.column_stack([offsets.real / ranges_m, offsets.imag / ranges_m, 10 * groups])
    around = KDTree(rim).query_ball_point(rim, 2 * np.minimum(reach, 1), return_sorted=False)
    first = np.repeat(np.arange(len(rim)), [len(each) for each in around])
    second = np.array([index for each in around for index in each])
    close = cameras[first] != cameras[second]
    close &= np.abs(np.log(ranges_m[first] / ranges_m[second])) < 0.6
    pairs = np.minimum(first, second) * len(rim) + np.maximum(first, second)
    return np.divmod(np.unique(pairs[close]), len(rim))


def _span(other: Outlines, origin: Floats, range_m: Floats) -> tuple[Floats, Floats]:
    """Return the bearings of the right and left edges, as seen from another camera."""
    edges = range_m * np.exp(1j * np.array([other.right_rad, other.left_rad]))
    right, left = np.angle((other.origin - origin) @ (1, 1j, 0) + edges)
    return right, right + wrap(left - right)


def _likeness(first: Sightings, second: Sightings) -> Floats:
    """Return how well each two outlines coincide, from 0 to 1."""
    own, other, fix = first.outline, second.outline, first.fix
    trust = fix.log_range_variance / (fix.log_range_variance + second.fix.log_range_variance)
    range_m = fix.range_m * (second.fix.range_m / fix.range_m) ** trust
    near_m = np.maximum(range_m - first.extent.face_to_centre_m, 0.3)
    right, left = _span(other, own.origin, near_m)
    turn = wrap(right - own.right_rad) - (right - own.right_rad)
    # Left and right, each counted outwards.
    mine, its = np.array([own.left_rad, -own.right_rad]), np.array([left + turn, -right - turn])
    my_cut, its_cut = own.cut.T[::2], other.cut.T[::2]
    inner, outer = np.minimum(mine, its), np.maximum(mine, its)
    # Beyond a cut edge, one camera cannot contradict the other.
    joint = np.where(np.where(mine < its, my_cut, its_cut), inner, outer).sum(axis=0)
    shared, apart = inner.sum(axis=0), other.origin - own.origin
    slack = 8 * own.pixel_rad + 0.1 * np.linalg.norm(apart, axis=1) / near_m
    across = np.where(
        (my_cut & its_cut[::-1]).any(axis=0),
        # Each holds one end. Cameras set apart may leave a gap between them at close range.
        0.6 * (shared > -_GAP * slack),
        np.maximum(shared + slack, 0) / (np.maximum(joint, 0) + slack),
    )

    lift = apart[:, 2] / near_m
    tops = own.top_slope, other.top_slope + lift
    bottoms = own.bottom_slope, other.bottom_slope + lift
    overlap = np.maximum(np.minimum(*tops) - np.maximum(*bottoms), 0)
    upright = overlap / np.maximum(np.maximum(*tops) - np.minimum(*bottoms), 1e-6)
    return np.asarray(np.minimum(across, 1) * upright)


def _joined(sightings: Sightings, clusters: list[list[int]]) -> Sightings:
    """Measure by the fullest view, widened by what the others see beyond its cut edges."""
    most, rows = max(map(len, clusters)), np.arange(len(clusters))
    members = np.array([each + [-1] * (most - len(each)) for each in clusters]).T
    real, outlines = members >= 0, sightings.outline
    fullest, surest = (
        members[np.where(real, merit[members], -np.inf).argmax(axis=0), rows]
        for merit in (outlines.width_rad + 10 * outlines.uncut, sightings.score)
    )
    best = sightings[fullest]
    outline = best.outline
    near_m = np.maximum(best.fix.range_m - best.extent.face_to_centre_m, 0.3)
    for member in members:
        other, is_other = outlines[member], (member >= 0) & (member != fullest)
        right, left = _span(other, outline.origin, near_m)
        more_left, more_right = wrap(left - outline.left_rad), wrap(outline.right_rad - right)
        leftwards = is_other & outline.cut[:, 0] & (more_left > 0)
        rightwards = is_other & outline.cut[:, 2] & (more_right > 0) & ~leftwards
        cut = outline.cut.copy()
        cut[leftwards, 0], cut[rightwards, 2] = other.cut[leftwards, 0], other.cut[rightwards, 2]
        outline = replace(
            outline,
            left_rad=outline.left_rad + leftwards * more_left,
            right_rad=outline.right_rad - rightwards * more_right,
            cut=cut,
        )
    views = sightings.views.tolist()
    return replace(
        best,
        detection=sightings.detection[surest],
        score=sightings.score[surest],
        outline=outline,
        views=objects([tuple(views[index][0] for index in each) for each in clusters]),
        colours=np.einsum('mn,mnc->nc', real / real.sum(axis=0), sightings.colours[members]),
    )
