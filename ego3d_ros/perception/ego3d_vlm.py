"""Locating as Ego3D-VLM (Gholami et al., arXiv:2509.06266) does it.

Each view is taken alone. Depth is read at the centre of a box and back-projected, and all points
are scaled so that familiar objects come out at their usual height.
"""

import statistics
from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.arrays import Box, Floats, as_box, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.core.scene import Hit, Located
from ego3d_ros.perception.nms import detect_phrase, detect_vocabulary
from ego3d_ros.perception.phrase_search import one_off_id
from ego3d_ros.perception.ranging.ranger import Ranger


def locate_as_published(
    pinned: CognitiveMap,
    rangers: Sequence[Ranger],
    phrase: str,
    threshold: float,
    deadline: Deadline,
) -> Located:
    """Return the phrase's boxes in every view that has network depth, best first."""
    scale = relational_scale(rangers, threshold)
    hits: list[Hit] = []
    for ranger in rangers:
        deadline.check()
        frame = ranger.shot.frame
        for detection in detect_phrase(ranger.shot, phrase, ranger.priors, threshold):
            point = _back_project(ranger, detection.box)
            if not np.isfinite(point).all():
                continue
            (box,) = ranger.shot.original(np.array([detection.box]))
            item = MapObject(
                id=one_off_id(pinned, phrase, len(hits) + 1),
                label=phrase,
                score=detection.score,
                position=as_vector(frame.fixed_from_camera.apply(scale * point)),
                views=(View(frame.camera, as_box(box)),),
                last_seen_ns=frame.stamp_ns,
                cues=('depth_network',),
            )
            hits.append(Hit(object=item, score=detection.score))
    return Located(tuple(sorted(hits, key=lambda hit: -hit.score)))


def relational_scale(rangers: Sequence[Ranger], threshold: float) -> float:
    """Return usual height over estimated height for the familiar objects in view, or 1."""
    ratios = []
    for ranger in rangers:
        for detection in detect_vocabulary(ranger.shot, ranger.priors, threshold):
            size = ranger.priors[detection.label].size
            _, top, _, bottom = detection.box
            depth_m = _back_project(ranger, detection.box)[2]
            if size and depth_m > 0:
                ratios.append(
                    size[2] / (depth_m * (bottom - top) / ranger.shot.frame.intrinsics.fy)
                )
    return float(statistics.median(ratios)) if ratios else 1.0


def _back_project(ranger: Ranger, box: Box) -> Floats:
    """Return the point at the centre of a box in the optical frame; NaN with no depth."""
    if ranger.depth is None:
        return np.full(3, np.nan)
    shot = ranger.shot
    share = np.reshape(box, (2, 2)).mean(axis=0) / shot.bounds[2:]
    column, row = (share * ranger.depth.shape[::-1]).astype(int)
    centre = shot.original(np.array([box])).reshape(2, 2).mean(axis=0)
    return np.asarray(unproject(shot.frame.intrinsics, centre)[0] * ranger.depth[row, column])
