"""How good a chance an episode had to detect each of some site objects.

It had one only where a working camera faced the spot, within the range at which that robot finds
such things, with nothing known in the way.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Indices, Vector
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.site import Miss, Pass, SiteObject
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.intervals import track_of
from ego3d_ros.memory.site.observation import Observation
from ego3d_ros.memory.site.sightlines import Rays, with_neighbours

_SURE_OF_REACH = 0.7
"""Of the greatest range at which things are detected. From there the chance falls to nothing."""
_UNKNOWN_SIZE: Vector = (1.0, 1.0, 1.5)
_BESIDE_RAD = 0.3
_BATCH = 64


class Exposure(NamedTuple):
    """By moment and object.

    Attributes:
        seconds: Of clear view.
        is_tried: No wall stands there: the object has been seen from that side, or something else
            is seen as far off in that direction.
        is_near: It was within reach, whether or not a camera faced it.
    """

    seconds: Floats
    is_tried: Bools
    is_near: Bools
    rays: Rays


def exposure_of(
    targets: Sequence[SiteObject],
    observation: Observation,
    around: Sequence[SiteObject],
    wanted: Bools | bool = True,
) -> Exposure:
    """Return the exposure of some objects, among all that are `around` the episode.

    `wanted` says for which moments and objects the seconds are worked out.
    """
    lines, episode = observation.sightlines, observation.episode
    rays = lines.rays(np.array([each.position for each in targets]))
    sure_m, reach_m = np.array(_reaches(targets, episode.agent, around)).T
    is_sought = [each.label in (episode.vocabulary or [each.label]) for each in targets]
    nearness = ((reach_m - rays.range_m) / (reach_m - sure_m)).clip(0, 1)
    seconds = nearness * rays.facing * is_sought * lines.dwell_s[:, None] * wanted
    tried = np.array([with_neighbours(_sides(each.passes)) for each in targets])
    blind = np.array([_sides(each.mistaken) for each in targets])
    is_tried = rays.side & tried != 0
    if observation.standing and (untried := (seconds * ~is_tried).any(axis=0)).any():
        is_tried |= _is_seen_past(rays, untried, observation)
    radii_m = np.array([_disc(each.best.size)[0] for each in targets])
    seconds *= is_tried | ((rays.side & blind == 0) & ~lines.walled_off(rays, radii_m))
    if len(exposed := np.flatnonzero(seconds.any(axis=0))):
        _shade(seconds, exposed, rays, targets, observation, around)
    return Exposure(seconds, is_tried, nearness > 0, rays)


def _is_seen_past(rays: Rays, wanted: Bools, observation: Observation) -> Bools:
    lines, views = observation.sightlines, observation.standing
    others = lines.rays(np.array([(*each.spot[:2], each.z) for each in views]))
    starts_ns, ends_ns = np.array([(each.start_ns, each.end_ns) for each in views]).T
    is_seen = (starts_ns <= lines.stamps_ns[:, None]) & (lines.stamps_ns[:, None] <= ends_ns)
    is_past = np.zeros(rays.range_m.shape, dtype=bool)
    for at in np.flatnonzero(wanted):
        is_beside = np.cos(others.bearing_rad - rays.bearing_rad[:, [at]]) > math.cos(_BESIDE_RAD)
        is_far = others.range_m > rays.range_m[:, [at]] - 1.0
        is_past[:, at] = (is_seen & is_beside & is_far).any(axis=1)
    return is_past


def _sides(evidence: Sequence[Pass | Miss]) -> int:
    return reduce(or_, (each.sides for each in evidence), 0)


def _reaches(
    targets: Sequence[SiteObject], agent: str, around: Sequence[SiteObject]
) -> list[tuple[float, float]]:
    """Return up to which range a robot is sure to detect each object, and up to which it may."""
    labels, by_label = {each.label for each in targets}, defaultdict(list)
    for item in around:
        if item.label in labels and (far_m := item.reaches_m.get(agent)):
            by_label[item.label].append(far_m)
    usual_m = {label: statistics.median(ranges_m) for label, ranges_m in by_label.items()}
    reaches = []
    for item in targets:
        own_m = item.reaches_m.get(agent, 0.0)
        far_m = max(own_m, usual_m.get(item.label, 0.0))
        far_m = far_m or _SURE_OF_REACH * max(item.reaches_m.values())
        near_m = item.best.near_m if own_m else min(item.best.near_m, far_m)
        sure_m = max(_SURE_OF_REACH * far_m, 1.05 * near_m + 0.3)
        reaches.append((sure_m, max(far_m, 1.1 * sure_m)))
    return reaches


def _disc(size: Vector | None) -> tuple[float, float]:
    """Return a radius and a height. The heading is not known, so the radius is generous."""
    length, width, height = size or _UNKNOWN_SIZE
    return (2 * max(length, width) + min(length, width)) / 6, height


def _shade(
    seconds: Floats,
    exposed: Indices,
    rays: Rays,
    targets: Sequence[SiteObject],
    observation: Observation,
    around: Sequence[SiteObject],
) -> None:
    """Take out the moments at which a site object, or what came by, was in the way."""
    lines, episode = observation.sightlines, observation.episode
    stamps_ns = lines.stamps_ns
    fixed = [
        each
        for each in around
        if each.is_confirmed
        and each.gone_ns > episode.start_ns
        and not (each.found_empty and each.found_empty.end_ns >= episode.end_ns)
    ]
    passing = [*observation.moving, *(s for s in observation.sightings if wanders(s.label))]
    if not fixed and not passing:
        return
    points = np.empty((len(stamps_ns), len(fixed) + len(passing), 2))
    points[:, : len(fixed)] = np.reshape([each.spot[:2] for each in fixed], (-1, 2))
    for column, seen in enumerate(passing, len(fixed)):
        times_s, xs, ys = np.array(track_of(seen)).T[:3]
        at_s = (stamps_ns - seen.start_ns) / NS_PER_S
        for axis, values in enumerate((xs, ys)):
            points[:, column, axis] = np.interp(at_s, times_s, values, np.nan, np.nan)
    sizes = [*(each.best.size for each in fixed), *(each.size for each in passing)]
    radii_m, heights_m = np.array([_disc(size) for size in sizes]).T
    keys = np.array([*(each.key for each in fixed), *[''] * len(passing)])
    from_centre_m = np.fmin.reduce(np.hypot(*(points - lines.centre).T), axis=1) - radii_m
    for first in range(0, len(exposed), _BATCH):
        columns = exposed[first : first + _BATCH]
        some = Rays._make(each[:, columns] for each in rays)
        reach_m = some.range_m[seconds[:, columns] > 0].max() + lines.radius_m
        near = from_centre_m < reach_m
        own = [targets[at] for at in columns]
        is_tall = heights_m[near] > 0.5 * np.array([[_disc(each.best.size)[1]] for each in own])
        blocks = is_tall & (keys[near] != np.array([[each.key] for each in own]))
        seconds[:, columns] *= ~lines.hidden_by(some, points[:, near], radii_m[near], blocks)
