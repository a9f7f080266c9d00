"""Runs perception over an annotated recording, and matches each map with the truth."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.boxes import iou, project_cuboid
from ego3d_ros.core.pose import Pose
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.datasets.recording import AnnotatedRecording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.playback import play

CLASSES = ('car', 'truck', 'bus', 'person', 'bicycle', 'motorcycle', 'traffic cone')
MAX_RANGE_M = 50.0
_MATCH_IOU = 0.4


@dataclass(frozen=True, kw_only=True, eq=False)
class MatchedMap:
    """One map beside its truth. Mappings are by the true object's id.

    Attributes:
        targets: The views of what should be found: in range, not mostly hidden, and at least half
            inside some image.
        matches: The map's object for each annotation that has one, target or not.
    """

    map: CognitiveMap
    truth: tuple[TrueObject, ...]
    targets: Mapping[str, tuple[View, ...]]
    matches: Mapping[str, MapObject]


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredFrame(MatchedMap):
    """A matched map with the images that it was made from."""

    frame_set: FrameSet


def ground_range_m(ego: Pose, position: Vector) -> float:
    """Return the horizontal distance from the ego origin."""
    return float(np.hypot(*np.subtract(position, ego.position)[:2]))


def perceive(
    recording: AnnotatedRecording,
    perceiver: Perceiver,
    classes: Collection[str] = CLASSES,
    *,
    frames: int | None = None,
) -> Iterator[ScoredFrame]:
    """Yield each frame set's map, made from that and earlier frame sets only."""
    perceiver.reset()
    for frame_set, built in play(recording, perceiver, {}, frames=frames):
        yield match_map(frame_set, built, recording.truth(frame_set), classes)


def match_map(
    frame_set: FrameSet, built: CognitiveMap, truth: Sequence[TrueObject], classes: Collection[str]
) -> ScoredFrame:
    """Project the truth into the images, choose the targets, and match the map with it."""
    views: dict[str, tuple[View, ...]] = {}
    targets = {}
    for actual in truth:
        if actual.label not in classes:
            continue
        seen = {
            frame.camera: projected
            for frame in frame_set.frames
            if (projected := project_cuboid(frame, actual.pose, actual.size))
        }
        views[actual.id] = tuple(View(camera, box) for camera, (box, _) in seen.items())
        near = ground_range_m(built.ego, actual.pose.position) <= MAX_RANGE_M
        if near and not actual.mostly_hidden and any(share >= 0.5 for _, share in seen.values()):
            targets[actual.id] = views[actual.id]

    matches = match_views(built, views, classes)
    return ScoredFrame(
        frame_set=frame_set, map=built, truth=tuple(truth), targets=targets, matches=matches
    )


def match_views(
    built: CognitiveMap, true_views: Mapping[str, Sequence[View]], classes: Collection[str]
) -> dict[str, MapObject]:
    """Match in the image, best score first, which leaves errors in metres uncapped."""
    free, matches = dict(true_views), {}
    for item in sorted(built.objects, key=lambda each: -each.score):
        if item.label in classes and item.views and free:
            overlaps = {name: _overlap(item.views, views) for name, views in free.items()}
            best = max(overlaps, key=overlaps.__getitem__)
            if overlaps[best] >= _MATCH_IOU:
                matches[best] = item
                del free[best]
    return matches


def _overlap(first: Sequence[View], second: Sequence[View]) -> float:
    pairs = ((a, b) for a in first for b in second if a.camera == b.camera)
    return max((float(iou(a.box, b.box).item()) for a, b in pairs), default=0.0)
