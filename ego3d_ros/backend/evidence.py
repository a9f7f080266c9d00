"""Finds an answer's evidence on a site map, and in a moment's pictures."""

import math
from collections.abc import Sequence

from ego3d_ros.backend.protocol import Backend
from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.records import Space
from ego3d_ros.core.text_labels import Point
from ego3d_ros.memory.site.entries import SiteKey, site_key
from ego3d_ros.viz.moment import Moment

_MAP_WAIT_S = 1.0
_SAME_SPOT_M = 3.0


def site_of_map(world: CognitiveMap) -> SiteKey:
    """Return the site that a map's objects will be on."""
    return site_key(Space.of(world)[0], world.agent)


def seen_at_ns(item: Evidence) -> int:
    """Return a time at which its own robot saw it. A site object's start may be another's."""
    return max((item.end_ns or 0) - 1, item.time_ns)


def spots_by_site(backend: Backend, evidence: Sequence[Evidence]) -> dict[SiteKey, list[Point]]:
    """Return where evidence is. What is from a map is left out once its track has ended."""
    spots: dict[SiteKey, list[Point]] = {}
    for robot in {each.agent for each in evidence if each.kind == 'object'}:
        if world := backend.next_map(robot, None, _MAP_WAIT_S):
            cited, space_from_fixed = {each.id for each in evidence}, Space.of(world)[1]
            for thing in (each for each in world.objects if each.id in cited):
                x, y, _ = space_from_fixed.apply(thing.position).tolist()
                spots.setdefault(site_of_map(world), []).append((x, y))
    if stored := [(each, each.pose) for each in evidence if each.kind == 'episode' and each.pose]:
        sites = backend.memory.sites_at([(each.agent, seen_at_ns(each)) for each, _ in stored])
        for (_, stamped), site in zip(stored, sites, strict=True):
            if site and site[0] == stamped.frame_id:
                spots.setdefault(site, []).append(stamped.pose.position[:2])
    return spots


def ids_in(moment: Moment, evidence: Sequence[Evidence]) -> set[str]:
    """Return the tracks that evidence is of. A memory cites a thing by its spot, and not its id."""
    ids, things = set(), moment.world.objects if moment.world else ()
    for item in (each for each in evidence if each.agent == moment.agent):
        ids.add(item.id)
        is_then = moment.record and moment.start_ns <= seen_at_ns(item) <= moment.end_ns
        if item.kind == 'episode' and item.pose and is_then:
            near = sorted(
                (math.dist(each.position[:2], item.pose.pose.position[:2]), each.id)
                for each in things
                if each.label in item.text
            )
            ids.update(key for off_m, key in near[:1] if off_m < _SAME_SPOT_M)
    return ids
