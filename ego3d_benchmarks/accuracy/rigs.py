"""Scores the maps of any rig's bag against a truth file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ego3d_benchmarks.accuracy.annotations import AnnotatedFrame
from ego3d_benchmarks.accuracy.map_scores import score_maps
from ego3d_benchmarks.accuracy.spatial_questions import score_questions
from ego3d_benchmarks.accuracy.truth_file import Annotation, TruthFile
from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.geometry.camera import project
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import Scene
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.pipeline.truth_matching import (
    MAX_RANGE_M,
    MatchedMap,
    ScoredFrame,
    ground_range_m,
    match_views,
)

_SUFFIX = '.truth.json'
_SAME_BOX_IOU = 0.8
_RIDING_SIGHTINGS = 2  # One may be the next of a row of parked cars.
# Variants of figures that are given, and ghosts, which need every unseen object annotated.
_LEFT_OUT = ('id_kept', 'interval_coverage', 'ghost_rate', 'remembered')


def find_bags(source: Path, truth: Path | None) -> dict[Path, TruthFile]:
    """Return one bag, or those of a folder, each with its truth: by default NAME.truth.json."""
    if not source.exists():
        raise InputError(f'{source} does not exist')
    if truth:
        return {source: TruthFile.read(truth)}
    source = source.resolve() if source.name in ('', '..') else source
    for name in (source.name, source.stem):
        if (beside := source.parent / f'{name}{_SUFFIX}').is_file():
            return {source: TruthFile.read(beside)}
    files = sorted(source.glob(f'[!.]*{_SUFFIX}'))
    if not files:
        raise InputError(f'no NAME{_SUFFIX} is in or beside {source}: name one with --truth')
    return {_bag_of(file): TruthFile.read(file) for file in files}


def _bag_of(truth: Path) -> Path:
    name = truth.name.removesuffix(_SUFFIX)
    for suffix in ('', '.mcap', '.db3', '.bag'):
        if (bag := truth.with_name(name + suffix)).exists():
            return bag
    raise InputError(f"{truth} has no bag called '{name}' beside it")


def score_rig(
    maps: Iterable[tuple[FrameSet, CognitiveMap]],
    frames: Sequence[AnnotatedFrame],
    labels: Collection[str],
    scene: Scene | None = None,
    *,
    seed: int = 0,
    questions: bool = True,
) -> dict[str, object]:
    """Return the figures of the maps at the annotated moments, for these labels.

    Questions are asked as `score_questions` does, of a rig with a camera named for the front.
    """
    waiting = {frame.stamp_ns: frame.objects for frame in frames if frame.is_key}
    matched: list[MatchedMap] = []
    unmatched: list[tuple[Pose, MapObject]] = []
    looked_for, warnings = set[str](), set[str]()
    now: dict[str, Annotation] = {}

    def to_ask_about() -> Iterator[ScoredFrame]:
        for frame_set, built in maps:
            looked_for.update(built.vocabulary)
            warnings.update(str(notice.code) for notice in built.warnings)
            if (truth := waiting.pop(built.stamp_ns, None)) is not None:
                matched.append(_match(built, truth, labels))
                unmatched.extend((built.ego, item) for item in _unmatched(built, truth))
                now.update({true.id: true for true in truth})
                if questions:
                    yield ScoredFrame(frame_set=frame_set, **vars(matched[-1]))

    answers = score_questions(
        to_ask_about(), scene, seed=seed, sight=lambda frame, true: _box_in(frame, now[true.id])
    )
    figures = score_maps(matched, labels)
    ranges_m = [ground_range_m(ego, item.position) for ego, item in unmatched]
    wanted = {true.label for each in matched for true in each.truth if true.id in each.targets}
    return {
        'frames': len(matched),
        **{name: value for name, value in figures.items() if name not in _LEFT_OUT},
        'on_robot': _count_riding(unmatched),
        'nearest_unmatched_m': min(ranges_m, default=None),
        'labels': sorted(labels),
        'not_in_vocabulary': sorted(wanted - looked_for),
        'warnings': sorted(warnings),
        **({'questions': answers} if answers['n'] else {}),
    }


def _box_in(frame: CameraFrame, true: Annotation) -> tuple[Box, float] | None:
    """A file's boxes end at the image's edge, so one counts as inside if its object's centre is."""
    if frame.camera not in true.boxes:
        return None
    centre, lens = frame.fixed_from_camera.inverse.apply([true.position]), frame.intrinsics
    is_inside = centre[0, 2] > 0 and 0 <= project(lens, centre)[0, 0] <= lens.width
    return true.boxes[frame.camera], float(is_inside)


def _match(built: CognitiveMap, truth: Sequence[Annotation], labels: Collection[str]) -> MatchedMap:
    """An annotation of another label is no target, but an object that lies on it is real."""
    return MatchedMap(
        map=built,
        truth=tuple(
            TrueObject(id=true.id, label=true.label, pose=Pose(true.position), size=(0, 0, 0))
            for true in truth
        ),
        targets={
            true.id: true.views
            for true in truth
            if true.target
            and true.label in labels
            and ground_range_m(built.ego, true.position) <= MAX_RANGE_M
        },
        matches=match_views(built, {true.id: true.views for true in truth}, labels),
    )


def _unmatched(built: CognitiveMap, truth: Sequence[Annotation]) -> list[MapObject]:
    """Return what is in view and on no annotation. A bonnet may have any label."""
    every_label = {item.label for item in built.objects}
    matches = match_views(built, {true.id: true.views for true in truth}, every_label)
    real = {item.id for item in matches.values()}
    return [item for item in built.objects if item.views and item.id not in real]


def _count_riding(sightings: Sequence[tuple[Pose, MapObject]]) -> int:
    """Count those whose box is there again when the robot has gone far enough to pass them.

    Where they are placed says little: a bonnet that is taken for a car is put a car's length off.
    """
    places = np.array([ego.position for ego, _ in sightings])
    by_camera = defaultdict(list)
    for index, (_, item) in enumerate(sightings):
        for view in item.views:
            by_camera[view.camera].append((index, view.box))
    riding = set()
    for views in by_camera.values():
        owners, boxes = (np.array(column) for column in zip(*views, strict=True))
        for index, box in views:
            ego, item = sightings[index]
            alike = owners[iou(box, boxes).ravel() >= _SAME_BOX_IOU]
            moved_m = np.linalg.norm(places[alike] - ego.position, axis=1)
            if np.sum(moved_m > ground_range_m(ego, item.position)) >= _RIDING_SIGHTINGS:
                riding.add(index)
    return len(riding)
