"""Finds the misses of site objects: in an episode, and in those before and after it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ego3d_ros.core.site import Miss, SiteObject
from ego3d_ros.core.stamps import MAX_STAMP_NS, NS_PER_S
from ego3d_ros.memory.intervals import track_of
from ego3d_ros.memory.site.association import (
    GATE,
    are_simultaneous,
    colour_gap,
    kind_cost,
    squared_distances,
)
from ego3d_ros.memory.site.evidence import GRACE_NS, with_miss
from ego3d_ros.memory.site.exposure import exposure_of
from ego3d_ros.memory.site.observation import Observation
from ego3d_ros.memory.site.site_map import Disc, EpisodeReach, SiteMap

Read = Callable[[str], Observation | None]

_UNTRIED_SHARE = 0.5
_UNTRIED_GRACE_NS = 10 * GRACE_NS
"""Many things are not recognised from behind, so going past one does not make it gone."""
_LEAST_EXPOSURE_S = 0.15
_SEEN_LEAVING_S = 60.0
_LOOSE_GATE = 2.5 * GATE
_LOOKS_LISTED = 400
_LOOKS_READ = 40
_LOOKS_A_SPOT = 4
_BLINK_NS = 2 * NS_PER_S
_ONE_PASS_NS = 60 * NS_PER_S


def missed(
    targets: Sequence[SiteObject], observation: Observation, around: Sequence[SiteObject]
) -> dict[str, SiteObject]:
    """Return, by key, those of some objects that an episode missed, each with its new miss."""
    changed, lines = {}, observation.sightlines
    agent = observation.episode.agent
    ranges_m = (e.reaches_m.get(agent) or max(e.reaches_m.values()) for e in (*around, *targets))
    reach_m = lines.radius_m + 1.2 * max(ranges_m, default=0.0) + 1
    targets = [each for each in targets if math.dist(each.spot[:2], lines.centre) < reach_m]
    if not targets:
        return {}
    exposure = exposure_of(targets, observation, around)
    episode, stamps_ns = observation.episode, observation.sightlines.stamps_ns
    for at in np.flatnonzero(exposure.seconds.sum(axis=0) >= _LEAST_EXPOSURE_S).tolist():
        item, seconds, is_tried = targets[at], exposure.seconds[:, at], exposure.is_tried[:, at]
        for start_ns, end_ns in _doubts(item, observation, around):
            seconds = seconds * (
                (stamps_ns < start_ns - _BLINK_NS) | (stamps_ns > end_ns + _BLINK_NS)
            )
        grace_ns = np.where(is_tried, GRACE_NS, _UNTRIED_GRACE_NS)
        is_after = stamps_ns > item.last_seen_ns + grace_ns
        # From an untried side a wall may have hidden it, and a first look into a room is no change.
        is_before = is_tried & (stamps_ns < item.first_seen_ns - grace_ns)
        rate = item.detection_rate**2 if item.is_confirmed else 1.0
        counted = seconds * (is_after | is_before) * np.where(is_tried, 1, _UNTRIED_SHARE) * rate
        if counted.sum() >= _LEAST_EXPOSURE_S:
            clear = stamps_ns[counted >= counted.max() / 2]
            sides = int(np.bitwise_or.reduce(exposure.rays.side[counted > 0, at]))
            exposure_s = round(float(counted.sum()), 2)
            miss = Miss(episode.agent, int(clear[0]), int(clear[-1]), exposure_s, sides, episode.id)
            changed[item.key] = with_miss(item, miss)
        elif len(item.passes) == 1 and item.latest.agent == episode.agent and not is_before.any():
            # The rest of the one pass that had it. A ghost does not last for long.
            chance_s = round(item.latest.chance_s + float(seconds.sum()), 1)
            changed[item.key] = replace(item, passes=(item.latest._replace(chance_s=chance_s),))
    return changed


def _doubts(
    item: SiteObject, observation: Observation, around: Sequence[SiteObject]
) -> Iterator[tuple[int, int]]:
    """Yield when something like an object was about its spot, and not known to be another."""
    spot, episode = item.spot, observation.episode
    for seen in observation.moving:  # A tracker takes what stands for moving now and then.
        if kind_cost(seen.label, item.label) < GATE:
            room_m = 1.0 + spot.stddev_m + (seen.stddev_m or 0.0)
            if all(np.hypot(x - spot.x, y - spot.y) < 2 * room_m for _, x, y, *_ in track_of(seen)):
                yield seen.start_ns - GRACE_NS, seen.end_ns + GRACE_NS
    for view in observation.standing:
        apart = view.spot.squared_distance(spot)
        if (
            apart + kind_cost(view.label, item.label) + 3 * colour_gap(view.colour, item.colour)
            > _LOOSE_GATE
        ):
            continue
        others = [
            each
            for each in around
            if each.key != item.key
            and each.open_ns < episode.end_ns
            and each.closed_ns > episode.start_ns
            and kind_cost(view.label, each.label) < GATE
        ]
        distances = squared_distances([view.spot], [each.spot for each in others])[0]
        if not any(
            _is_another(item, others[at], observation)
            for at in np.flatnonzero(distances <= min(apart + 2, GATE))
        ):
            is_likely = apart < GATE and view.spot.stddev_m < 2 * spot.stddev_m
            yield view.start_ns - GRACE_NS * is_likely, view.end_ns + GRACE_NS * is_likely


def _is_another(item: SiteObject, other: SiteObject, observation: Observation) -> bool:
    if colour_gap(item.colour, other.colour) == 1 and other.is_confirmed:
        return True
    return any(are_simultaneous(one, theirs) for one in item.passes for theirs in other.passes) or (
        other.last_seen_ns - other.first_seen_ns > 2 * _ONE_PASS_NS and len(other.passes) > 1
    )


def seen_leaving(item: SiteObject, observation: Observation) -> Miss | None:
    """Return a miss that settles it, if an object's own track went away from its spot."""
    last = item.latest
    for seen in observation.moving:
        if seen.object_id in last.tracks and seen.agent == last.agent and seen.path:
            room_m = 1.0 + 3 * max(item.spot.stddev_m, seen.stddev_m or 0.0)
            _, x, y, *_ = seen.path[-1]
            if seen.end_ns > last.end_ns and np.hypot(x - item.spot.x, y - item.spot.y) > room_m:
                at_ns = seen.end_ns
                return Miss(seen.agent, at_ns, at_ns, _SEEN_LEAVING_S, 0, seen.episode)
    return None


def with_other_looks(
    site: SiteMap, targets: Sequence[SiteObject], disc: Disc, read: Read, *, later: bool
) -> list[SiteObject]:
    """Return some objects in a disc with the misses of earlier episodes, or of later ones."""
    items = {each.key: each for each in targets}
    stamp_ns = (
        min(each.last_seen_ns for each in targets)
        if later
        else max(each.first_seen_ns for each in targets)
    )
    looks = site.looks(disc, stamp_ns, later=later, limit=_LOOKS_LISTED)
    around = site.near(disc, min([stamp_ns, *(look.start_ns for look in looks)])) if looks else []
    waiting = set(items)
    for look in _varied(looks):
        reached = [
            each
            for key in sorted(waiting)
            if np.hypot((each := items[key]).spot.x - look.x, each.spot.y - look.y)
            <= look.radius_m + 1.5 * max(each.reaches_m.values()) + 10
        ]
        if reached and (observation := read(look.episode)):
            items.update(missed(reached, observation, around))
            waiting -= {k for k, e in items.items() if _is_settled(e, later)}
        if not waiting:
            break
    return list(items.values())


def _is_settled(item: SiteObject, later: bool) -> bool:
    return item.closed_ns < MAX_STAMP_NS if later else item.open_ns >= 0


def _varied(looks: Sequence[EpisodeReach]) -> Iterator[EpisodeReach]:
    """Yield the first looks, but few from where a robot stood for long."""
    counts: Counter[tuple[str, int, int]] = Counter()
    for look in looks:
        counts[key := (look.agent, round(look.x), round(look.y))] += 1
        if counts[key] <= _LOOKS_A_SPOT:
            yield look
            if sum(min(count, _LOOKS_A_SPOT) for count in counts.values()) >= _LOOKS_READ:
                return
