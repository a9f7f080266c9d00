"""A recording's true objects as boxes in its images, and the tracks that were of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ego3d_ros.core.arrays import Box, Vector, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.geometry.boxes import iou, project_cuboid
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.datasets.recording import AnnotatedRecording, Recording

_MATCH_IOU = 0.4
_SAME_MOMENT_S = 0.1


class Annotation(BaseModel):
    """One true object at one moment, with its box in each camera's image."""

    id: str
    label: str
    position: Vector
    boxes: dict[str, Box]


class _AnnotatedMoment(BaseModel):
    stamp: float
    objects: list[Annotation]


@dataclass(frozen=True)
class AnnotatedFrame:
    """The true objects of one frame set, in the fixed frame."""

    stamp_ns: int
    objects: Sequence[Annotation]


def annotate(recording: Recording, truth_file: Path | None) -> list[AnnotatedFrame]:
    """Return the truth of each frame set.

    A `truth_file` is a JSON array of `{stamp, objects: [{id, label, position, boxes}]}`, with
    positions in the base frame.
    """
    if truth_file:
        return _from_file(recording, truth_file)
    if not isinstance(recording, AnnotatedRecording):
        raise InputError(f'{recording.name} has no annotations: give them with --truth')
    return [
        AnnotatedFrame(
            frame_set.stamp_ns,
            [
                Annotation(
                    id=true.id,
                    label=true.label,
                    position=true.pose.position,
                    boxes={
                        frame.camera: projected[0]
                        for frame in frame_set.frames
                        if (projected := project_cuboid(frame, true.pose, true.size))
                    },
                )
                for true in recording.truth(frame_set)
            ],
        )
        for frame_set in recording.frame_sets()
    ]


def _from_file(recording: Recording, path: Path) -> list[AnnotatedFrame]:
    try:
        moments = TypeAdapter(list[_AnnotatedMoment]).validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f'{path}: {problem["msg"]}, at {list(problem["loc"])}') from None
    frames = []
    for frame_set in recording.frame_sets():
        stamp_s = to_seconds(frame_set.stamp_ns)
        nearest = min(moments, key=lambda moment: abs(moment.stamp - stamp_s), default=None)
        is_near = nearest and math.isclose(
            nearest.stamp, stamp_s, rel_tol=0, abs_tol=_SAME_MOMENT_S
        )
        to_fixed = frame_set.fixed_from_base.apply
        objects = [
            each.model_copy(update={'position': as_vector(to_fixed(each.position))})
            for each in (nearest.objects if nearest and is_near else ())
        ]
        frames.append(AnnotatedFrame(frame_set.stamp_ns, objects))
    if not any(frame.objects for frame in frames):
        raise InputError(f'{path} has no object at any stamp of {recording.name}')
    return frames


def match_in_images(
    world: CognitiveMap, truth: Sequence[Annotation], classes: Collection[str]
) -> Mapping[str, str]:
    """Return the true id for each map object's that has one, as `eval nuscenes` matches them."""
    free = {true.id: true.boxes for true in truth if true.label in classes}
    matches = {}
    for thing in sorted(world.objects, key=lambda each: -each.score):
        overlaps = [
            (float(iou(view.box, boxes[view.camera]).item()), name)
            for view in (thing.views if thing.label in classes else ())
            for name, boxes in free.items()
            if view.camera in boxes
        ]
        overlap, name = max(overlaps, default=(0.0, ''))
        if overlap >= _MATCH_IOU:
            matches[thing.id] = name
            del free[name]
    return matches
