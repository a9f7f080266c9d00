"""Finds any phrase in a moment that has already been perceived, changing nothing."""

import zlib
from collections.abc import Mapping

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.scene import Hit, Located
from ego3d_ros.perception.footprint import with_clearance
from ego3d_ros.perception.frame_cache import Still
from ego3d_ros.perception.nms import detect_phrase
from ego3d_ros.perception.ranging.cross_camera import merge_cameras
from ego3d_ros.perception.ranging.ranged_detection import RangedDetection
from ego3d_ros.perception.tracking.kalman import Motions
from ego3d_ros.perception.tracking.track import Track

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
    max_range_m: float,
    deadline: Deadline,
) -> Located:
    """Return the phrase's hits, best first. A hit on an object of the map is that object."""
    sightings: list[RangedDetection] = []
    warnings: set[Notice] = set()
    rangers = [still.ranger for still in stills.values()]
    for ranger in rangers:
        deadline.check()
        detections = detect_phrase(ranger.shot, phrase, ranger.priors, _FLOOR * threshold)
        ranged = ranger.sight(detections)
        sightings += ranged
        strong = {each for each in detections if each.score >= threshold}
        if strong - {sighting.detection for sighting in ranged}:
            text = (
                f"Something like '{phrase}' is in view of {ranger.shot.frame.camera}, but has no "
                'range: it has no size prior, does not meet the ground, and has no depth.'
            )
            warnings.add(Notice(NoticeCode.NOT_RANGED, text))
    merged = merge_cameras(sightings, rangers[0].priors) if rangers else []

    objects = {item.id: item for item in pinned.objects}
    estimates = dict(zip(merged, Motions.started(merged, pinned.stamp_ns).estimates(), strict=True))
    fresh = {camera.name for camera in pinned.cameras if camera.state == 'ok'}
    hits: dict[str, Hit] = {}
    for number, sighting in enumerate(sorted(merged, key=lambda each: -each.detection.score), 1):
        item = objects.get(_tracked_id(stills, sighting))
        if (
            item is None
            and sighting.score >= _FLOOR * threshold
            and sighting.fix.range_m <= max_range_m
        ):
            looked = sighting.views[0].camera in fresh
            seen_ns = pinned.observed_at_ns if looked else sighting.stamp_ns
            once = Track(
                one_off_id(pinned, phrase, number),
                sighting,
                estimates[sighting],
                seen_ns,
                threshold,
            )
            item = with_clearance(
                once.describe(), sighting.extent.radius_m, pinned.footprint, pinned.ego
            )
        if item is not None and item.id not in hits:
            scores = sighting.detection.scores
            rival = max(rangers[0].priors.vocabulary, key=scores.__getitem__)
            hits[item.id] = Hit(
                object=item, score=scores[phrase], rival=rival, rival_score=scores[rival]
            )
    return Located(tuple(hits.values()), tuple(sorted(warnings, key=lambda each: each.text)))


def _tracked_id(stills: Mapping[str, Still], sighting: RangedDetection) -> str:
    """Return the id of the object that had the same box in the same image, or ''."""
    overlaps = [(_ON_TRACK_IOU, '')]
    for view in sighting.views:
        boxes = stills[view.camera].boxes
        overlaps += zip(iou(view.box, list(boxes.values()))[0].tolist(), boxes, strict=True)
    return max(overlaps)[1]
