"""Turns a detector's many overlapping boxes into one box an object."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ego3d_ros.core.arrays import Bools, Box, Floats, Indices, as_box
from ego3d_ros.core.geometry.boxes import areas, clip, iou, share_inside
from ego3d_ros.models.detectors.protocol import FAINTEST, ScoreScale
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.tiling import Candidates, Classified, Shot

_SAME_OBJECT_IOU = 0.5
_SAME_BOX_IOU = 0.65
_PART_OF = 0.9
_SEAM_IOU = 0.55
_CROWDING = 1.0
_VOTE_IOU = 0.6
_MOST_BOXES = 300
_ANY_SCORE, _SUREST = 0.02, 0.9999
_PASSED_OVER = 0.75
"""The belief left in a phrase's box, where a detector that knows the class found nothing."""

REPORTED_SCALE = ScoreScale.around(0.3)
"""Of the user's own detector, which has as a rule already dropped what it does not believe."""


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


def detect_vocabulary(
    shot: Shot, priors: Priors, threshold: float, scale: ScoreScale
) -> list[Detection]:
    """Return the vocabulary's objects from every detector that looked, best first.

    Their scores are on `scale`, on which an object is believed at `threshold`.
    """
    floor = FAINTEST * threshold
    detections = _reported(shot, priors, scale)
    if shot.classified:
        found = _classified(shot, shot.classified, priors, scale, floor)
        detections = _merged(detections, found, priors)
    if shot.searched:
        found = _searched(shot, priors, floor, priors.faintest * threshold)
        if shot.classified:
            found = [
                each if each.label in priors.open_labels else _doubted(each, _PASSED_OVER)
                for each in found
            ]
        detections = _merged(detections, found, priors)
    kept = (each for each in detections if each.confidence >= floor)
    return sorted(kept, key=lambda each: -each.confidence)


def match_vocabulary(shot: Shot, priors: Priors) -> None:
    """Do the part of `detect_vocabulary` that needs the GPU, before that has other work queued."""
    if shot.searched:
        shot.looks.match(list(chain(*_prompts(priors.sought, priors, priors.decoys))))


def labels_sought(shot: Shot, priors: Priors) -> Collection[str]:
    """Return the labels that `detect_vocabulary` could have found in a shot."""
    return {
        *(priors.sought if shot.searched else ()),
        *(priors.classes if shot.classified else ()),
        *(priors.reported if shot.frame.reported else ()),
    }


def _doubted(detection: Detection, belief: float) -> Detection:
    return replace(detection, confidence=belief * detection.confidence)


def _merged(tight: list[Detection], others: list[Detection], priors: Priors) -> list[Detection]:
    """Add what another detector found besides. It may also know a better name for a box."""
    if not tight or not others:
        return tight + others
    own, theirs = (np.array([each.box for each in found]) for found in (tight, others))
    groups = [np.array([priors.group(each.label) for each in found]) for found in (others, tight)]
    overlap, akin = iou(theirs, own), groups[0][:, None] == groups[1]
    same = overlap > np.where(akin, _SAME_OBJECT_IOU, _SAME_BOX_IOU)
    repeated = (same | akin & (share_inside(theirs, own) > _PART_OF)).any(axis=1)
    merged = list(tight)
    for row, column in zip(*np.nonzero(same), strict=True):
        first, second = merged[column], others[row]
        # A detector that has no word for a forklift calls it a truck.
        named = second if second.label in priors.open_labels and akin[row, column] else first
        merged[column] = replace(
            named,
            box=first.box,
            confidence=max(first.confidence, second.confidence),
            scores={**second.scores, **first.scores},
        )
    return merged + [each for each, again in zip(others, repeated, strict=True) if not again]


def _reported(shot: Shot, priors: Priors, scale: ScoreScale) -> list[Detection]:
    """The user's detector has given each object one box already."""
    reported = shot.frame.reported
    if reported is None:
        return []
    camera, detections = shot.frame.intrinsics, []
    boxes = clip(reported.boxes, camera)
    shown = areas(boxes) > 0
    if shot.mask:
        shown &= ~shot.mask.hides(boxes / np.tile((camera.width, camera.height), 2))
    for index, box in zip(np.flatnonzero(shown), shot.turned(boxes[shown]), strict=True):
        name, score = max(reported.scores[index].items(), key=lambda each: each[1])
        if (label := priors.label_of(name)) in priors.vocabulary:
            score = float(REPORTED_SCALE.convert(np.array(score), scale))
            confidence = min(score * priors.sensitivity(label, as_phrase=False), 1)
            detections.append(
                Detection(
                    label=label, box=as_box(box), confidence=confidence, scores={label: score}
                )
            )
    return detections


def _classified(
    shot: Shot, classified: Classified, priors: Priors, scale: ScoreScale, floor: float
) -> list[Detection]:
    labels = list(dict.fromkeys(filter(None, priors.classes)))
    found = shot.gather(classified.tiles, classified.found, _ANY_SCORE, of_phrases=False)
    raw = found.scores @ (np.array(priors.classes)[:, None] == labels)
    groups = np.array([priors.group(label) for label in labels])
    columns = raw.argmax(axis=1)
    # A box that may be a car or a truck is the surer to be one of them.
    of_group = (raw * (groups[columns, None] == groups)).sum(axis=1)
    sensitivities = np.array([priors.sensitivity(label, as_phrase=False) for label in labels])
    confidences = classified.scale.convert(of_group.clip(max=_SUREST), scale)
    confidences *= sensitivities[columns]
    found = replace(found, scores=classified.scale.convert(raw, scale))
    return _one_box_each(found, columns, confidences, labels, priors, floor)


def _searched(shot: Shot, priors: Priors, floor: float, clutter: float) -> list[Detection]:
    """A box that may be clutter must also score `clutter`, and more than it does for any decoy."""
    labels = priors.sought
    kinds = [kind for kind in priors.kinds if kind not in labels]
    found = _match_labels(shot, labels, priors, floor, [*kinds, *priors.decoys])
    named, decoys = np.hsplit(found.scores, [len(labels) + len(kinds)])
    scores = named[:, : len(labels)]
    sensitivities = np.array([priors.sensitivity(label, as_phrase=True) for label in labels])
    # A label that detectors are too fond of gives way, but a shy one takes no other's box.
    columns = (scores * sensitivities.clip(max=1)).argmax(axis=1)
    own = scores[np.arange(len(columns)), columns]
    is_decoy = decoys.max(axis=1, initial=0) > own
    confidences = own * sensitivities[columns]
    doubted = np.take([priors.may_be_clutter(label) for label in labels], columns)
    confidences[doubted & (is_decoy | (confidences < clutter))] = 0
    detections = _one_box_each(
        replace(found, scores=named), columns, confidences, [*labels, *kinds], priors, floor
    )
    return [
        each
        for each in detections
        if each.confidence >= clutter or not priors.may_be_clutter(each.label)
    ]


def detect_phrase(shot: Shot, phrase: str, priors: Priors, floor: float) -> list[Detection]:
    """Return the boxes of any phrase, also scored for the standing vocabulary, best first."""
    labels = list(dict.fromkeys([phrase, *priors.vocabulary]))
    found = _match_labels(shot, labels, priors, floor)
    columns = np.zeros(len(found.boxes), dtype=np.intp)
    confidences = found.scores[:, 0] * priors.sensitivity(phrase, as_phrase=True)
    return _one_box_each(found, columns, confidences, labels, priors, floor)


def _match_labels(
    shot: Shot, labels: Sequence[str], priors: Priors, floor: float, decoys: Sequence[str] = ()
) -> Candidates:
    """Score each label as the best of its prompts, and then each decoy."""
    prompts = _prompts(labels, priors, decoys)
    lowest = floor / max(priors.sensitivity(label, as_phrase=True) for label in labels)
    found = shot.match(list(chain(*prompts)), lowest)
    starts = np.cumsum([0, *map(len, prompts[:-1])])
    return replace(found, scores=np.maximum.reduceat(found.scores, starts, axis=1))


def _prompts(labels: Sequence[str], priors: Priors, decoys: Sequence[str]) -> list[tuple[str, ...]]:
    return [*map(priors.prompts, labels), *((decoy,) for decoy in decoys)]


def _one_box_each(
    found: Candidates,
    columns: Indices,
    scores: Floats,
    labels: Sequence[str],
    priors: Priors,
    floor: float,
) -> list[Detection]:
    scores = scores.clip(max=1)
    order = np.argsort(-scores, kind='stable')[: min(_MOST_BOXES, int((scores >= floor).sum()))]
    kinds = np.unique([priors.group(label) for label in labels], return_inverse=True)[1]
    groups = kinds[columns[order]]
    akin = groups[:, None] == groups[None]
    boxes = _mend_seams(found.boxes[order], found.at_seam[order], found.tiles[order], akin)

    overlap, inside = iou(boxes, boxes), share_inside(boxes, boxes)
    nested = inside.T > _PART_OF
    repeats = (overlap > _SAME_BOX_IOU) | akin & ((overlap > _SAME_OBJECT_IOU) | nested)
    # A box that lies partly on a better one of its kind may be only a piece of that object.
    doubts = np.where(repeats, 0, 1 - _CROWDING * akin * inside.T**2).clip(0)
    agreeing, confidences = akin & (overlap > _VOTE_IOU), scores[order]
    detections = []
    while confidences.max(initial=0) >= floor:
        best = int(confidences.argmax())
        # Boxes that agree err independently, so their mean is steadier than the best of them.
        votes = agreeing[best] * confidences**2
        detections.append(
            Detection(
                label=labels[columns[order[best]]],
                box=as_box(votes @ boxes / votes.sum()),
                confidence=float(confidences[best]),
                scores=dict(zip(labels, found.scores[order[best]].tolist(), strict=True)),
            )
        )
        confidences *= doubts[best]
    return detections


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
