"""Scores the site map of a real recording, played as one robot, as two, and as two passes."""

import logging
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ego3d_benchmarks.accuracy.annotations import AnnotatedFrame, match_in_images
from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.accuracy.site_memory import SiteContents, record_runs
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import is_person
from ego3d_ros.core.site import SiteObject
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import shared
from ego3d_ros.pipeline.truth_matching import CLASSES

_log = logging.getLogger(__name__)

VEHICLES = ('car', 'truck', 'bus')
_STANDS_WITHIN_M = 1.0
_LATER_NS = 3600 * NS_PER_S

Maps = Sequence[CognitiveMap]


def _half_rig(frame_set: FrameSet, *, is_front: bool) -> FrameSet:
    ahead = frame_set.fixed_from_base.rotation[:, 0]
    frames = tuple(
        frame
        for frame in frame_set.frames
        if (frame.fixed_from_camera.rotation[:, 2] @ ahead > 0) == is_front
    )
    return replace(frame_set, frames=frames, scans=())


def map_variants(recording: Recording, perceiver: Perceiver, track: Track) -> dict[str, Maps]:
    """Return the maps of `cameras`, and if the rig allows, of `lidar`, `front` and `rear`."""
    first = next(recording.frame_sets(), None)
    if first is None or first.frame_id == first.base_frame:
        raise InputError(f'{recording.name} has no frame set with odometry')
    variants: dict[str, Callable[[FrameSet], FrameSet]] = {
        'cameras': lambda frame_set: replace(frame_set, scans=())
    }
    if any(frame_set.scans for frame_set in recording.frame_sets()):
        variants['lidar'] = lambda frame_set: frame_set
    else:
        reasons = (each.text for each in first.notices if each.code == NoticeCode.LIDAR_MISSING)
        _log.warning('Two passes are not scored: %s', next(reasons, 'there is no LiDAR'))
    if all(_half_rig(first, is_front=is_front).frames for is_front in (True, False)):
        variants['front'] = partial(_half_rig, is_front=True)
        variants['rear'] = partial(_half_rig, is_front=False)
    maps: dict[str, Maps] = {}
    for name, reduce in variants.items():
        perceiver.reset()
        frame_sets = track(map(reduce, recording.frame_sets()), name, recording.count or 0)
        maps[name] = [perceiver.process(each) for each in frame_sets if each.frames]
    return maps


class TrackTruth:
    """Which true object each track of some runs was of, going by its boxes in the images.

    Attributes:
        seen: The true objects that stood still throughout and that some map had, with the number
            of such maps. People are left out.
    """

    def __init__(self, runs: Iterable[Maps], frames: Sequence[AnnotatedFrame]) -> None:
        """Match every map."""
        self.labels = {true.id: true.label for frame in frames for true in frame.objects}
        classes = {*CLASSES, *self.labels.values()}
        self._votes: dict[str, Counter[str]] = defaultdict(Counter)
        for run in runs:
            for world in run:
                frame = min(frames, key=lambda each: abs(each.stamp_ns - world.stamp_ns))
                looked_for = classes & set(world.vocabulary or classes)
                for track, true in match_in_images(world, frame.objects, looked_for).items():
                    self._votes[track][true] += 1
        paths = defaultdict(list)
        for frame in frames:
            for each in frame.objects:
                paths[each.id].append(each.position[:2])
        self.spots = {name: np.median(path, axis=0).tolist() for name, path in paths.items()}
        self._standing = {
            name
            for name, path in paths.items()
            if all(math.dist(point, self.spots[name]) <= _STANDS_WITHIN_M for point in path)
        }
        self.seen = {
            name: count
            for name, count in sum(self._votes.values(), Counter()).items()
            if name in self._standing and not is_person(self.labels[name])
        }

    def count(
        self, objects: Sequence[SiteObject], labels: Collection[str]
    ) -> tuple[dict[str, object], list[str]]:
        """Return how the present objects of some labels compare with those seen, and the errors.

        The count takes no notice of the matching, which only explains it. So a thing that the
        data set left unlabelled counts against the map, as a ghost does.
        `count_error_of_labelled` leaves both out, and so is only a lower bound.
        """
        present = [each for each in objects if each.label in labels and not each.found_gone]
        seen = [name for name in self.seen if self.labels[name] in labels]
        votes = [
            sum((self._votes[track] for view in each.passes for track in view.tracks), Counter())
            for each in present
        ]
        table = np.reshape([[v[name] for name in seen] for v in votes], (len(present), len(seen)))
        rows, columns = linear_sum_assignment(table, maximize=True)
        pairs = {row: seen[n] for row, n in zip(rows, columns, strict=True) if table[row, n]}
        extras = dict.fromkeys(('duplicate', 'moving', 'mislabelled', 'unlabelled_or_ghost'), 0)
        errors = []
        for row, each in enumerate(present):
            if row not in pairs:
                true = max(votes[row], key=votes[row].__getitem__, default='')
                reason = self._reason(true, labels)
                extras[reason] += 1
                of = f', of {self._describe(true)}' if true else ''
                errors.append(f'{reason}: {_describe(each)}{of}')
        missed = [name for name in seen if name not in pairs.values()]
        errors += [f'missed: {self._describe(name)}, in {self.seen[name]} maps' for name in missed]
        off_m = [math.dist(present[r].position[:2], self.spots[name]) for r, name in pairs.items()]
        labelled = len(present) - extras['unlabelled_or_ghost']
        return {
            'counted': len(present),
            'seen': len(seen),
            'annotated': sum(self.labels[name] in labels for name in self._standing),
            'count_error': len(present) / len(seen) - 1 if seen else None,
            'count_error_of_labelled': labelled / len(seen) - 1 if seen else None,
            'matched': len(pairs),
            **extras,
            'missed': len(missed),
            'missed_but_in_three_maps': sum(self.seen[name] >= 3 for name in missed),
            'median_position_error_m': float(np.median(off_m)) if off_m else None,
        }, errors

    def _reason(self, true: str, labels: Collection[str]) -> str:
        if not true:
            return 'unlabelled_or_ghost'
        if self.labels[true] not in labels:
            return 'mislabelled'
        return 'duplicate' if true in self._standing else 'moving'

    def _describe(self, true: str) -> str:
        x, y = self.spots[true]
        return f'{self.labels[true]} {true[:6]} at {x:.1f} {y:.1f}'


def score_variants(
    variants: Mapping[str, Maps], frames: Sequence[AnnotatedFrame], values: Mapping[str, object]
) -> tuple[dict[str, object], list[str]]:
    """Return the figures of each way to play the recording, and a line for each error."""
    figures: dict[str, object] = {}
    errors: list[str] = []

    def record(*runs: Maps) -> SiteContents:
        with tempfile.TemporaryDirectory() as folder:
            return record_runs(runs, Path(folder), values)

    def count(title: str, site: SiteContents, names: Sequence[str]) -> dict[str, object]:
        truth = TrackTruth([variants[name] for name in names], frames)
        labels = {truth.labels[name] for name in truth.seen}
        groups = {label: [label] for label in sorted(labels)}
        if labels & set(VEHICLES):
            groups = {'vehicles': list(VEHICLES)}
        counts: dict[str, object] = {}
        for group, members in groups.items():
            counts[group], lines = truth.count(site.objects, members)
            errors.extend(f'{title}, {line}' for line in lines)
        errors.extend(f'{title}, {c.kind}: {_describe(c.object)}' for c in site.changes)
        return counts | {'changes': len(site.changes)}

    figures['one_robot'] = count('one robot', record(_run(variants['cameras'])), ['cameras'])
    if 'rear' in variants:
        site = record(*(_run(variants[name], agent=name) for name in ('front', 'rear')))
        figures['two_robots'] = count('two robots', site, ['front', 'rear'])
    if 'lidar' in variants:
        first, second = _run(variants['lidar']), _run(variants['cameras'], later_ns=_LATER_NS)
        before, after = record(first), record(first, second)
        figures['first_pass'] = count('first pass', before, ['lidar'])
        figures['two_passes'] = count('two passes', after, ['lidar', 'cameras'])
        figures['second_pass'] = {
            'vehicles': second_pass_effect(before, after, second[0].stamp_ns, VEHICLES),
            'everything': second_pass_effect(before, after, second[0].stamp_ns, None),
        }
    return figures, errors


def second_pass_effect(
    before: SiteContents, after: SiteContents, start_ns: int, labels: Collection[str] | None
) -> dict[str, float | None]:
    """Return what it adds and changes, as shares of what the first pass left standing.

    Objects that it finds gone still count, so that they cannot make up for new ones.
    """

    def is_wanted(thing: SiteObject) -> bool:
        return labels is None or thing.label in labels

    known = [each for each in before.objects if is_wanted(each)]
    standing = sum(not each.found_gone for each in known)
    added = sum(map(is_wanted, after.objects)) - len(known)
    changed = {
        c.object.id for c in after.changes if is_wanted(c.object) and c.latest_ns >= start_ns
    }
    return {
        'before': standing,
        'added': added / standing if standing else None,
        'changed': len(changed) / standing if standing else None,
    }


def _run(maps: Maps, *, agent: str = 'robot', later_ns: int = 0) -> Maps:
    def later(stamp_ns: int | None) -> int | None:
        return stamp_ns and stamp_ns + later_ns

    return [
        replace(
            shared(world, 'site'),
            agent=agent,
            stamp_ns=world.stamp_ns + later_ns,
            observed_ns=later(world.observed_ns),
            objects=tuple(
                replace(o, first_seen_ns=later(o.first_seen_ns), last_seen_ns=later(o.last_seen_ns))
                for o in world.objects
            ),
        )
        for world in maps
    ]


def _describe(thing: SiteObject) -> str:
    x, y, _ = thing.position
    return (
        f'{thing.label} {thing.id} at {x:.1f} {y:.1f} ({len(thing.passes)} passes; '
        f'seen for {sum(each.seen_s for each in thing.passes):.0f} s; '
        f'nearest {thing.best.near_m:.0f} m)'
    )
