"""The site map's objects and changes as messages."""

import math
from array import array

import ego3d_ros.msg as msg
from ego3d_ros.memory.site.entries import ChangeEntry, ObjectEntry
from ego3d_ros.ros.conversions.basic import point_to_msg, time_to_msg, vector_to_msg


def site_object_to_msg(entry: ObjectEntry) -> msg.SiteObject:
    """Convert a thing."""
    return msg.SiteObject(
        id=entry.id,
        label=entry.label,
        colour=entry.colour,
        state=entry.state,
        probability=float(entry.probability),
        frame_id=entry.frame,
        map_id=entry.map_id,
        run=entry.run,
        position=point_to_msg(entry.position),
        stddev_m=float(entry.stddev_m),
        size=vector_to_msg(entry.size),
        place=entry.place,
        first_seen=time_to_msg(entry.first_seen_ns),
        last_seen=time_to_msg(entry.last_seen_ns),
        found_gone=time_to_msg(entry.gone_ns),
        agents=list(entry.agents),
    )


def change_to_msg(
    change: ChangeEntry, thing: ObjectEntry, before: bytes, after: bytes
) -> msg.Change:
    """Convert a change, with the thing that it happened to and its two pictures."""
    return msg.Change(
        kind=change.kind,
        object=site_object_to_msg(thing),
        earliest=time_to_msg(change.earliest_ns),
        latest=time_to_msg(change.latest_ns),
        agent=change.agent,
        from_position=point_to_msg(change.from_position or (math.nan, math.nan, math.nan)),
        from_place=change.from_place,
        before_jpeg=array('B', before),
        after_jpeg=array('B', after),
    )
