"""How well the embeddings in keyframes tell one object from another of its label."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ego3d_ros.core.records import Keyframe
from ego3d_ros.memory.keyframes.embeddings import unit_rows
from ego3d_ros.memory.site.appearance import SAME

_SAME_SIDE_RAD = math.radians(20)
_OTHER_SIDE_RAD = math.radians(45)
_MOST_VIEWS = 3000


def score_appearances(
    frames: Iterable[Keyframe], instances: Mapping[tuple[int, str], str], labels: Mapping[str, str]
) -> dict[str, object]:
    """Compare pairs of views, given the true id of each track at each stamp, and its label."""
    views = []
    for frame in (each for each in frames if each.dimensions):
        rows = unit_rows(frame.embeddings, frame.dimensions)
        for region, row in zip(frame.regions, rows, strict=True):
            if region.position and (true_id := instances.get((frame.start_ns, region.object_id))):
                x, y, _ = np.subtract(region.position, frame.pose.position)
                views.append((true_id, labels[true_id], frame.start_ns, math.atan2(y, x), row))
    if not views:
        return {}
    ids, kinds, stamps, bearings, vectors = map(np.array, zip(*views[:_MOST_VIEWS], strict=True))
    cosines, turned = vectors @ vectors.T, np.cos(bearings[:, None] - bearings)
    one = (ids[:, None] == ids) & (stamps[:, None] < stamps)
    others = np.sort(cosines[np.triu((ids[:, None] != ids) & (kinds[:, None] == kinds))])
    groups = {
        'one_from_the_same_side': cosines[one & (turned > math.cos(_SAME_SIDE_RAD))],
        'one_from_another_side': cosines[one & (turned < math.cos(_OTHER_SIDE_RAD))],
        'two_of_one_label': others,
    }
    return {
        name: {
            'pairs': len(group),
            'median_cosine': float(np.median(group)),
            'over_same': float((group >= SAME).mean()),
            'auc': float(np.searchsorted(others, group).mean() / len(others)),
        }
        for name, group in groups.items()
        if len(group) and len(others)
    }
