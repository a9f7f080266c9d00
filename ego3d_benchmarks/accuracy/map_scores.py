"""The figures of a map: what it finds, how well it ranges, and whether it knows how well."""

import math
import statistics
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.pose import Pose
from ego3d_ros.pipeline.truth_matching import CLASSES, MAX_RANGE_M, ScoredFrame, ground_range_m

_GHOST_M = 4.0
_SIGMAS_95 = 1.96


def score_maps(
    frames: Iterable[ScoredFrame], classes: Collection[str] = CLASSES
) -> dict[str, object]:
    """Return the figures over all frames. One that has nothing to be measured on is `None`."""
    found, right, ghosts, kept, labelled, covered = ([] for _ in range(6))
    errors_m, relative, misplaced_m = [], [], []
    last_ids: dict[str, str] = {}
    cues: set[str] = set()
    for frame in frames:
        ego = frame.map.ego
        matched = {item.id for item in frame.matches.values()}
        for item in frame.map.objects:
            cues.update(item.cues)
            if item.label not in classes or ground_range_m(ego, item.position) > MAX_RANGE_M:
                continue
            if item.views:
                right.append(item.id in matched)
            else:
                gaps_m = (math.dist(item.position, each.pose.position) for each in frame.truth)
                ghosts.append(min(gaps_m, default=math.inf) > _GHOST_M)
        for actual in frame.truth:
            match = frame.matches.get(actual.id)
            if match and actual.id in last_ids:
                kept.append(last_ids[actual.id] == match.id)
            if match:
                last_ids[actual.id] = match.id
            if actual.id in frame.targets:
                found.append(match is not None)
            if match and actual.id in frame.targets:
                true_m = ground_range_m(ego, actual.pose.position)
                errors_m.append(ground_range_m(ego, match.position) - true_m)
                relative.append(abs(errors_m[-1]) / true_m)
                misplaced_m.append(math.dist(match.position, actual.pose.position))
                labelled.append(match.label == actual.label)
                covered.append(abs(errors_m[-1]) <= _SIGMAS_95 * _range_stddev_m(ego, match))
    mean_square = _mean([error**2 for error in errors_m])
    return {
        'n': len(found),
        'recall': _mean(found),
        'precision': _mean(right),
        'range_rmse_m': mean_square and math.sqrt(mean_square),
        'median_relative_error': statistics.median(relative) if relative else None,
        'median_position_error_m': statistics.median(misplaced_m) if misplaced_m else None,
        'label_agreement': _mean(labelled),
        'id_kept': _mean(kept),
        'interval_coverage': _mean(covered),
        'ghost_rate': _mean(ghosts),
        'remembered': len(ghosts),
        'cues': sorted(cues),
    }


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def _range_stddev_m(ego: Pose, item: MapObject) -> float:
    if item.covariance is None:
        return 0.0
    direction = np.subtract(item.position, ego.position) * (1, 1, 0)
    variance = direction @ np.reshape(item.covariance, (3, 3)) @ direction
    return math.sqrt(variance / (direction @ direction))
