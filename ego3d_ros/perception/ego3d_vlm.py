"""Locating as Ego3D-VLM (Gholami et al., arXiv:2509.06266) does it.

The detector makes one pass over each whole view. Depth is read at the centre of a box and
back-projected, and all points are scaled so that familiar objects come out at their usual height.
"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from ego3d_ros.core.arrays import Box, Depth, Floats, Rgb, as_box, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.core.scene import Hit, Located, Mentions
from ego3d_ros.models.detectors.protocol import Detector
from ego3d_ros.perception.phrase_search import one_off_id
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.tiling import Shot

_SAME_THING_IOU = 0.5


@runtime_checkable
class SentenceDetector(Protocol):
    """A detector that reads whole sentences, and says which of their words each box is of."""

    def ground(self, image: Rgb, text: str, threshold: float) -> list[tuple[str, float, Floats]]:
        """Return the words, the score and the box, in fractions of the image, of each thing."""


@dataclass(frozen=True, eq=False)
class DepthView:
    """An image, the network's depth of it, and the box in it of each of the map's objects."""

    shot: Shot
    depth: Depth
    boxes: Mapping[str, Box]


def locate_as_published(
    pinned: CognitiveMap,
    views: Sequence[DepthView],
    mentions: Mentions,
    detector: Detector,
    priors: Priors,
    deadline: Deadline,
) -> Located:
    """Return what a question names in each view, labelled with its own words, best first."""
    scale = _relational_scale(pinned, views, priors)
    hits: list[Hit] = []
    for view in views:
        deadline.check()
        shot, frame = view.shot, view.shot.frame
        for words, score, fractions in _detect(detector, shot.upright, mentions):
            box = np.clip(fractions, 0, 1) * np.tile(shot.bounds[2:], 2)
            point = _back_project(view, box)
            if 'ego' in words.split() or not np.isfinite(point).all():
                continue
            item = MapObject(
                id=one_off_id(pinned, mentions.question, len(hits) + 1),
                label=words,
                score=score,
                position=as_vector(frame.fixed_from_camera.apply(scale * point)),
                views=(View(frame.camera, as_box(shot.original(box[None])[0])),),
                last_seen_ns=frame.stamp_ns,
                cues=('depth_network',),
            )
            hits.append(Hit(object=item, score=score))
    return Located(tuple(sorted(hits, key=lambda hit: -hit.score)))


def _detect(detector: Detector, image: Rgb, mentions: Mentions) -> list[tuple[str, float, Floats]]:
    threshold = detector.threshold
    if isinstance(detector, SentenceDetector):
        return detector.ground(image, mentions.question, threshold)
    if not mentions.phrases:
        return []
    proposals = detector.look([image])[0].match(mentions.phrases)
    corners, found = proposals.boxes[:, :2], []
    extents = np.hstack([corners, proposals.boxes[:, 2:] - corners]).tolist()
    for phrase, scores in zip(mentions.phrases, proposals.scores.T.tolist(), strict=True):
        kept = cv2.dnn.NMSBoxes(extents, scores, threshold, _SAME_THING_IOU)
        found += [(phrase, scores[at], proposals.boxes[at]) for at in kept]
    return found


def _relational_scale(pinned: CognitiveMap, views: Sequence[DepthView], priors: Priors) -> float:
    """Return usual height over estimated height, or 1. The map's boxes spare a second pass."""
    ratios = []
    for item in pinned.objects:
        size = priors[item.label].size
        for view in (each for each in views if item.id in each.boxes):
            (box,) = view.shot.turned(np.array([view.boxes[item.id]]))
            height_m = _back_project(view, box)[2] * (box[3] - box[1])
            height_m /= view.shot.frame.intrinsics.fy
            if size and height_m > 0:
                ratios.append(size[2] / height_m)
    return float(statistics.median(ratios)) if ratios else 1.0


def _back_project(view: DepthView, box: Floats) -> Floats:
    """Return the point at the centre of a box of the upright image, in the optical frame."""
    shot, sides = view.shot, np.array(view.depth.shape[::-1])
    share = box.reshape(2, 2).mean(axis=0) / shot.bounds[2:]
    column, row = np.clip(share * sides, 0, sides - 1).astype(int)
    centre = shot.original(box[None]).reshape(2, 2).mean(axis=0)
    return np.asarray(unproject(shot.frame.intrinsics, centre)[0] * view.depth[row, column])
