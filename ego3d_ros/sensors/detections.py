"""Reads a vision_msgs/Detection2DArray by attribute, as detectors really fill it in."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ego3d_ros.core.arrays import Box, Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import ReportedBoxes
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.sensors.class_names import tidy_label
from ego3d_ros.sensors.messages import stamp_ns

MAX_BOXES = 1000
MAX_LABELS = 200

_NUMBER = re.compile(r'\s*(-?\d{1,18})(\.0*)?\s*')
_PERCENT_FROM = 2.0
_SHARES_UP_TO = 1.5
_USUAL_INPUT_PX, _TELLING_BOXES = 640, 30

Note = Callable[[NoticeCode, str], None]
"""Told of what is wrong with a topic's messages."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """What one message says of one image, with boxes in the detector's own pixels.

    Attributes:
        stamps_ns: The detections' stamp, and the array's, as far as they are set.
    """

    frame_id: str
    stamps_ns: tuple[int, ...]
    boxes: Floats
    scores: tuple[Mapping[str, float], ...]


class DetectionReader:
    """Reads one topic, and learns from it whether its scores are in percent, or are not set."""

    def __init__(self, settings: InputSettings, names: Sequence[str], note: Note) -> None:
        self._settings = settings
        self._names = names
        self._note = note
        self._labels: set[str] = set()
        self._top_score = 0.0
        self._box_count = 0
        self._reach_px = 0.0

    def read(self, message: Any) -> list[Report]:
        """Return a report for each frame in a message, or raise `InputError`."""
        if len(message.detections) > MAX_BOXES:
            raise InputError(f'it has {len(message.detections)} boxes; the limit is {MAX_BOXES}')
        sound = [each for each in message.detections if _is_finite(each)]
        if len(sound) < len(message.detections):
            reason = 'a box or a score is not a finite number'
            if not sound:
                raise InputError(reason)
            self._note(NoticeCode.BAD_MESSAGE, f'{reason}, and that box is left out')
        scores = (float(r.hypothesis.score) for each in sound for r in each.results)
        self._top_score = max((self._top_score, *scores))
        by_frame = defaultdict(list)
        for each in sound:
            by_frame[each.header.frame_id or message.header.frame_id].append(each)
        return [
            self._report(frame, message.header, detections)
            for frame, detections in (by_frame or {message.header.frame_id: []}).items()
        ]

    def in_image(self, report: Report, size: tuple[int, int]) -> ReportedBoxes:
        """Return a report in the pixels of an image of this width and height."""
        image = np.array(size, float)
        seen = np.array(self._settings.detection_size or size, float)
        boxes = report.boxes
        if boxes.size and boxes.max() <= _SHARES_UP_TO:
            boxes = boxes * np.tile(seen, 2)
        fit, scale = self._settings.detection_fit, seen / image
        if fit != 'stretch':
            scale[:] = scale.max() if fit == 'crop' else scale.min()
        margin = np.zeros(2) if fit == 'top_left' else (seen - image * scale) / 2
        boxes = (boxes - np.tile(margin, 2)) / np.tile(scale, 2)
        self._check_extent(boxes, image)
        boxes = boxes.clip(0, np.tile(image, 2))
        inside = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1))
        return ReportedBoxes(boxes=boxes[inside], scores=tuple(report.scores[i] for i in inside))

    def _report(self, frame: str, header: Any, detections: Sequence[Any]) -> Report:
        stamps_ns = (stamp_ns(each.stamp) for each in (*(d.header for d in detections[:1]), header))
        # A network with a fixed number of outputs pads them with boxes of no size, or no score.
        sized = [each for each in detections if each.bbox.size_x and each.bbox.size_y]
        kept = [(_corners(each.bbox), scores) for each in sized if (scores := self._scores(each))]
        return Report(
            frame_id=frame.lstrip('/'),
            stamps_ns=tuple(filter(None, stamps_ns)),
            boxes=np.array([box for box, _ in kept], float).reshape(-1, 4),
            scores=tuple(scores for _, scores in kept),
        )

    def _scores(self, detection: Any) -> dict[str, float]:
        if not detection.results:
            return {self._label(''): 1.0}
        full = 100 if self._top_score > _PERCENT_FROM else 1
        scores: dict[str, float] = {}
        for hypothesis in (each.hypothesis for each in detection.results):
            score = min(float(hypothesis.score) / full, 1.0) if self._top_score else 1.0
            if score > 0:
                label = self._label(hypothesis.class_id)
                scores[label] = max(score, scores.get(label, 0.0))
        return scores

    def _label(self, class_id: str) -> str:
        if found := _NUMBER.fullmatch(class_id):
            number = int(found[1])
            if 0 <= number < len(self._names) and self._names[number]:
                label = self._names[number]
            else:
                label = f'class {number}'
                self._note(NoticeCode.CLASS_UNNAMED, f"{label} has no name in 'detection_classes'")
        elif not (label := tidy_label(class_id)):
            self._note(NoticeCode.CLASS_UNNAMED, f"a box has no class, and is called '{ANYTHING}'")
            return ANYTHING
        if label not in self._labels and len(self._labels) >= MAX_LABELS:
            text = f"it has over {MAX_LABELS} classes, and the rest are called '{ANYTHING}'"
            self._note(NoticeCode.CLASS_UNNAMED, text)
            return ANYTHING
        self._labels.add(label)
        return label

    def _check_extent(self, boxes: Floats, image: Floats) -> None:
        """A message does not say what its pixels are, but the boxes may give a wrong guess away."""
        self._box_count += len(boxes)
        self._reach_px = max(self._reach_px, float(boxes.max(initial=0)))
        centres, whole = (boxes[:, :2] + boxes[:, 2:]) / 2, '{:g}x{:g}'.format(*image)
        if ((centres < 0) | (centres > image)).any():
            text = f"a box is outside the {whole} image; check 'detection_size' and 'detection_fit'"
            self._note(NoticeCode.BOXES_MISPLACED, text)
        elif (
            not self._settings.detection_size
            and self._box_count >= _TELLING_BOXES
            and self._reach_px <= 1.05 * _USUAL_INPUT_PX <= 0.75 * image[0]
        ):
            text = (
                f'every box so far is in the top left {_USUAL_INPUT_PX} pixels of the {whole} '
                "image; set 'detection_size' to the size that the boxes are measured in"
            )
            self._note(NoticeCode.BOXES_MISPLACED, text)


def _is_finite(detection: Any) -> bool:
    box, centre = detection.bbox, detection.bbox.center
    scores = (each.hypothesis.score for each in detection.results)
    values = centre.position.x, centre.position.y, centre.theta, box.size_x, box.size_y, *scores
    return math.isfinite(sum(map(abs, values)))


def _corners(box: Any) -> Box:
    """Return the upright box around one that may be turned."""
    x, y, turn_rad = box.center.position.x, box.center.position.y, box.center.theta
    along, across = abs(math.cos(turn_rad)), abs(math.sin(turn_rad))
    half_x, half_y = abs(box.size_x) / 2, abs(box.size_y) / 2
    wide, tall = half_x * along + half_y * across, half_x * across + half_y * along
    return x - wide, y - tall, x + wide, y + tall
