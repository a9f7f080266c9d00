"""Turns a detector's many overlapping boxes into one box an object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Bools, Box, Floats, Indices
from ego3d_ros.core.geometry.boxes import iou, share_inside
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.table import numbered
from ego3d_ros.perception.tiling import Candidates

_SAME_OBJECT_IOU = 0.5
_SAME_BOX_IOU = 0.65
_PART_OF = 0.9
_SEAM_IOU = 0.55
_VOTE_IOU = 0.6
_MOST_BOXES = 300


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection:
    """One object in one image.

    Attributes:
        box: In pixels of the upright image.
        confidence: Its score times its label's sensitivity; less if it may be part of another.
        scores: The detector's score on this box for every label and kind that was asked for.
    """

    label: str
    box: Box
    confidence: float
    scores: Mapping[str, float]

    @property
    def score(self) -> float:
        """The score of its own label."""
        return self.scores[self.label]


def one_box_each(
    found: Candidates,
    columns: Indices,
    scores: Floats,
    labels: Sequence[str],
    priors: Priors,
    floor: float,
) -> list[Detection]:
    """Return the objects among candidates, each of which has the label in its column."""
    scores = scores.clip(max=1)
    order = np.argsort(-scores, kind='stable')[: min(_MOST_BOXES, int((scores >= floor).sum()))]
    groups = numbered(map(priors.group, labels))[columns[order]]
    akin = groups[:, None] == groups[None]
    boxes = _mend_seams(found.boxes[order], found.at_seam[order], found.tiles[order], akin)

    overlap, inside = iou(boxes, boxes), share_inside(boxes, boxes)
    nested = inside.T > _PART_OF
    repeats = (overlap > _SAME_BOX_IOU) | akin & ((overlap > _SAME_OBJECT_IOU) | nested)
    # A box that lies partly on a better one of its kind may be only a piece of that object.
    doubts = np.where(repeats, 0, 1 - akin * inside.T**2).clip(0)
    agreeing, confidences = akin & (overlap > _VOTE_IOU), scores[order]
    kept, standing = [], []
    while len(order) and confidences[best := confidences.argmax()] >= floor:
        kept.append(best)
        standing.append(confidences)
        confidences = confidences * doubts[best]
    if not kept:
        return []
    # Boxes that agree err independently, so their mean is steadier than the best of them.
    votes = agreeing[kept] * np.square(standing)
    means = (votes @ boxes / votes.sum(axis=1, keepdims=True)).tolist()
    rows = found.scores[order[kept]].tolist()
    return [
        Detection(
            label=labels[columns[order[best]]],
            box=tuple(means[rank]),
            confidence=standing[rank].item(best),
            scores=dict(zip(labels, rows[rank], strict=True)),
        )
        for rank, best in enumerate(kept)
    ]


def merge(
    tight: list[Detection], others: list[Detection], priors: Priors, threshold: float
) -> list[Detection]:
    """Add what another detector found besides. From `threshold`, its name for a box is taken."""
    if not tight or not others:
        return tight + others
    own, theirs = (np.array([each.box for each in found]) for found in (tight, others))
    groups = [np.array([priors.group(each.label) for each in found]) for found in (others, tight)]
    overlap, akin = iou(theirs, own), groups[0][:, None] == groups[1]
    # What only the second has a word for is never lost to a box of another group.
    is_new = np.array([[each.label in priors.open_labels] for each in others])
    same = np.where(akin, overlap > _SAME_OBJECT_IOU, (overlap > _SAME_BOX_IOU) & ~is_new)
    repeated = (same | akin & (share_inside(theirs, own) > _PART_OF)).any(axis=1)
    merged = list(tight)
    for row, column in zip(*np.nonzero(same), strict=True):
        first, second = merged[column], others[row]
        # A detector that has no word for a forklift or a van calls it a truck.
        is_better = akin[row, column] and second.confidence >= threshold
        named = second if is_better and first.label not in priors.open_labels else first
        merged[column] = replace(
            named,
            box=first.box,
            confidence=max(first.confidence, second.confidence),
            scores={**second.scores, **first.scores},
        )
    return merged + [each for each, again in zip(others, repeated, strict=True) if not again]


def _mend_seams(boxes: Floats, at_seam: Bools, tiles: Floats, akin: Bools) -> Floats:
    """Extend each box that its tile cut short by the rest of the object in the next tile."""
    mended = boxes.copy()
    for index in np.flatnonzero(at_seam):
        others = np.flatnonzero(akin[index] & (tiles != tiles[index]).any(axis=1))
        # Two boxes of one object agree wherever both tiles could see it.
        own = _within(boxes[index], tiles[others])
        agreement = iou(own, _within(boxes[others], tiles[index])).diagonal()
        partners = others[agreement > _SEAM_IOU]
        if len(partners):
            pair = boxes[[index, partners[0]]]
            mended[index] = [*pair[:, :2].min(axis=0), *pair[:, 2:].max(axis=0)]
    return mended


def _within(boxes: Floats, tiles: Floats) -> Floats:
    return np.clip(boxes, tiles[..., [0, 1, 0, 1]], tiles[..., [2, 3, 2, 3]])
