"""Finds any phrase in a moment that has already been perceived, changing nothing."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ego3d_ros.core.cognitive_map import CognitiveMap, View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.scene import HIT_THRESHOLD, Hit, Located
from ego3d_ros.models.detectors.protocol import ScoreScale
from ego3d_ros.perception.detection import detect_phrase
from ego3d_ros.perception.frame_cache import Still
from ego3d_ros.perception.ranging.cross_camera import merge_cameras
from ego3d_ros.perception.ranging.ranger import sight
from ego3d_ros.perception.tracking.tracks import Tracks

_HITS = ScoreScale.around(HIT_THRESHOLD)
_ON_TRACK_IOU = 0.5
_FLOOR = 0.15
"""Of the threshold. A long phrase scores low even on the right object."""


def one_off_id(pinned: CognitiveMap, phrase: str, number: int) -> str:
    """Return an id for something that is not tracked: the same for the same lookup only."""
    lookup = zlib.crc32(f'{pinned.stamp_ns} {phrase}'.encode())
    return f'{pinned.epoch}-x{lookup:08x}-{number}'


def find_phrase(
    pinned: CognitiveMap,
    stills: Mapping[str, Still],
    phrase: str,
    threshold: float,
    scale: ScoreScale,
    max_range_m: float,
    deadline: Deadline,
) -> Located:
    """Return the phrase's hits, best first. A hit on an object of the map is that object.

    `threshold` is on the detector's own `scale`.
    """
    sightings = sight([], [])
    warnings: set[Notice] = set()
    rangers = [still.ranger for still in stills.values()]
    for ranger in rangers:
        deadline.check()
        detections = detect_phrase(ranger.shot, phrase, ranger.priors, _FLOOR * threshold)
        ranged = sight([ranger], [detections])
        sightings = sightings.join(ranged)
        strong = {each for each in detections if each.score >= threshold}
        if strong - set(ranged.detection):
            text = (
                f"Something like '{phrase}' is in view of {ranger.shot.frame.camera}, but has no "
                'range: it has no size prior, does not meet the ground, and has no depth.'
            )
            warnings.add(Notice(NoticeCode.NOT_RANGED, text))
    merged = merge_cameras(sightings)
    merged = merged[np.argsort([-each.score for each in merged.detection], kind='stable')]

    ids = [one_off_id(pinned, phrase, number + 1) for number in range(len(merged))]
    once = Tracks.blank(ids, merged, pinned.stamp_ns).see(merged, pinned.stamp_ns, threshold)
    seen_ns = np.array([stills[views[0].camera].map.stamp_ns for views in merged.views], np.int64)
    once = replace(once, first_seen_ns=seen_ns, last_seen_ns=seen_ns)
    believed = (merged.score >= _FLOOR * threshold) & (merged.fix.range_m <= max_range_m)

    objects = {item.id: item for item in pinned.objects}
    hits: dict[str, Hit] = {}
    for row, untracked in enumerate(once.describe(pinned.footprint, pinned.ego)):
        item = objects.get(
            _tracked_id(stills, untracked.views), untracked if believed[row] else None
        )
        if item is not None and item.id not in hits:
            scores = merged.detection[row].scores
            rival = max(rangers[0].priors.vocabulary, key=scores.__getitem__)
            own, its = scale.convert(np.array([scores[phrase], scores[rival]]), _HITS).tolist()
            hits[item.id] = Hit(object=item, score=own, rival=rival, rival_score=its)
    return Located(tuple(hits.values()), tuple(sorted(warnings, key=lambda each: each.text)))


def _tracked_id(stills: Mapping[str, Still], views: Sequence[View]) -> str:
    """Return the id of the object that had the same box in the same image, or ''."""
    overlaps = [(_ON_TRACK_IOU, '')]
    for view in views:
        boxes = stills[view.camera].boxes
        overlaps += zip(iou(view.box, list(boxes.values()))[0].tolist(), boxes, strict=True)
    return max(overlaps)[1]
