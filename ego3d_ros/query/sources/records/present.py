"""What is on the site now: its objects, what robots have just seen, and the asker's own map."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import Sighting, Space
from ego3d_ros.core.text_map import describe
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import NO_FRAME
from ego3d_ros.query.sources.records.reads import bounded_records
from ego3d_ros.query.sources.records.site_objects import (
    SiteIndex,
    as_sighting,
    could_last,
    is_current,
    site_objects,
)


def things_now(memory: Memory, scope: Scope, labels: Collection[str], place: str) -> list[Sighting]:
    """Return each thing of some labels once, as it was last seen, unless it is known to be gone."""
    items = site_objects(memory, labels, memory.calendar.now_ns)
    known = [e for e in items if not e.found_gone and is_current(memory, e.space, e.latest.agent)]
    index, world = SiteIndex(known), memory.fresh_map
    lately = replace(scope, span=memory.lately & memory.bounds, places=())
    recent = [
        each
        for each in bounded_records(memory, Sighting, scope=lately, labels=[*labels])
        if not (world and each.agent == world.agent)
    ]
    if world and world.agent in (scope.agents or [world.agent]):
        recent += (each for each in _on_map(memory, world) if each.label in labels)
    now: dict[object, Sighting] = {
        item.key: as_sighting(memory, item)
        for item in memory.in_time(known)
        if set(item.agents) & set(scope.agents or item.agents)
    }
    for seen in {(each.agent, each.object_id): each for each in recent}.values():
        if seen.motion == 'moving' and (item := index.of_track(seen)):
            now[item.key] = seen
        elif item := index.at_spot(seen):
            later = replace(seen, start_ns=item.first_seen_ns)
            now[item.key] = as_sighting(
                memory, item, later if seen.end_ns > item.last_seen_ns else None
            )
        # What stood still in a stored episode and is no site object was a ghost, or has gone.
        elif not (seen.seq and could_last(seen)):
            now[seen.agent, seen.object_id] = seen
    found = [e for e in now.values() if memory.is_in(place, e.position, e.space, e.place)]
    if len(known) < sum(not each.found_gone for each in items):
        text = f'What was seen on another run or site is left out: {NO_FRAME}.'
        if not found:
            raise Refusal('no_data', text)
        memory.notices.warn(NoticeCode.NO_SHARED_FRAME, text)
    return found


def _on_map(memory: Memory, world: CognitiveMap) -> Iterator[Sighting]:
    space, space_from_fixed = Space.of(world)
    for item in world.objects:
        position = as_vector(space_from_fixed.apply(item.position))
        stamp_ns = item.last_seen_ns or world.stamp_ns
        if memory.lately.touches(stamp_ns, stamp_ns):
            yield Sighting(
                id=item.id,
                agent=world.agent,
                start_ns=stamp_ns,
                end_ns=stamp_ns,
                text=describe(item),
                place=memory.places.at(position, space),
                label=item.label,
                position=position,
                space=space,
                object_id=item.id,
                colour=item.colour,
                score=item.score,
                stddev_m=math.sqrt(max(item.covariance[0], item.covariance[4], 0))
                if item.covariance
                else None,
                size=item.size,
                motion=item.motion,
            )
