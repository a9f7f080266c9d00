"""Reads the vocabulary's objects, or a phrase's, out of what the detectors made of an image."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ego3d_ros.core.arrays import as_box
from ego3d_ros.core.geometry.boxes import areas, clip
from ego3d_ros.models.detectors.protocol import FAINTEST, ScoreScale
from ego3d_ros.perception.nms import Detection, merge, one_box_each
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.tiling import Candidates, Classified, Shot

_ANY_SCORE, _SUREST = 0.02, 0.9999
_PASSED_OVER = 0.75
"""The belief left in a phrase's box, where a detector that knows the class found nothing."""

REPORTED_SCALE = ScoreScale.around(0.3)
"""Of the user's own detector, which has as a rule already dropped what it does not believe."""


def detect_vocabulary(
    shot: Shot, priors: Priors, threshold: float, scale: ScoreScale
) -> list[Detection]:
    """Return the vocabulary's objects from every detector that looked, best first.

    Their scores are on `scale`, on which an object is believed at `threshold`.
    """
    floor = FAINTEST * threshold
    detections = _reported(shot, priors, scale)
    if shot.classified and any(priors.classes):
        found = _classified(shot, shot.classified, priors, scale, floor)
        detections = merge(detections, found, priors, math.inf)
    if shot.searched:
        found = _searched(shot, priors, floor, priors.faintest * threshold)
        if shot.classified:
            found = [
                each if each.label in priors.open_labels else _doubted(each, _PASSED_OVER)
                for each in found
            ]
        detections = merge(detections, found, priors, threshold)
    kept = (each for each in detections if each.confidence >= floor)
    return sorted(kept, key=lambda each: -each.confidence)


def match_vocabulary(shot: Shot, priors: Priors) -> None:
    """Do the part of `detect_vocabulary` that needs the GPU, before that has other work queued."""
    if shot.searched:
        shot.looks.match(list(chain(*_prompts(priors.sought, priors, _besides(priors)))))


def labels_sought(shot: Shot, priors: Priors) -> Collection[str]:
    """Return the labels that `detect_vocabulary` could have found in a shot."""
    return {
        *(priors.sought if shot.searched else ()),
        *(priors.classes if shot.classified else ()),
        *(priors.reported if shot.frame.reported else ()),
    }


def _doubted(detection: Detection, belief: float) -> Detection:
    return replace(detection, confidence=belief * detection.confidence)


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
    return one_box_each(found, columns, confidences, labels, priors, floor)


def _searched(shot: Shot, priors: Priors, floor: float, clutter: float) -> list[Detection]:
    """A box that may be clutter must also score `clutter`, and more than it does for any decoy."""
    labels = priors.sought
    kinds, found = priors.kinds, _match_labels(shot, labels, priors, floor, _besides(priors))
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
    detections = one_box_each(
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
    return one_box_each(found, columns, confidences, labels, priors, floor)


def _match_labels(
    shot: Shot, labels: Sequence[str], priors: Priors, floor: float, decoys: Sequence[str] = ()
) -> Candidates:
    """Score each label as the best of its prompts, and then each decoy."""
    prompts = _prompts(labels, priors, decoys)
    lowest = floor / max(priors.sensitivity(label, as_phrase=True) for label in labels)
    found = shot.match(list(chain(*prompts)), lowest)
    starts = np.cumsum([0, *map(len, prompts[:-1])])
    return replace(found, scores=np.maximum.reduceat(found.scores, starts, axis=1))


def _besides(priors: Priors) -> list[str]:
    return [*priors.kinds, *priors.decoys]


def _prompts(labels: Sequence[str], priors: Priors, decoys: Sequence[str]) -> list[tuple[str, ...]]:
    return [*map(priors.prompts, labels), *((decoy,) for decoy in decoys)]
