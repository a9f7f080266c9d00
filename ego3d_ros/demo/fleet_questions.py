"""Questions that no robot could answer alone, and their true answers, from the annotations."""

import math
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from ego3d_ros.core.records import Space
from ego3d_ros.demo.drive import Drive, in_sight
from ego3d_ros.demo.questions import Case, clock, name_of, nameable
from ego3d_ros.memory.places import Places


def fleet_cases(drives: Sequence[Drive], places: Places, zone: tzinfo) -> Iterator[Case]:
    """Yield questions for the robot of the last drive to ask. All drives share one frame."""
    asker = drives[-1].last
    space, _ = Space.of(asker.map)

    last_seen: dict[str, dict[str, int]] = {thing.id: {} for thing in asker.truth}
    arrivals: dict[str, dict[str, int]] = {}
    for drive in drives:
        for frame in drive.frames:
            for thing in in_sight(frame):
                last_seen[thing.id][drive.agent] = frame.map.stamp_ns
            if place := places.at(frame.map.ego.position, space):
                arrivals.setdefault(place, {}).setdefault(drive.agent, frame.map.stamp_ns)

    still = (thing for thing in asker.truth if not any(thing.velocity or ()))
    landmarks = nameable(still, asker.truth)
    for thing in [each for each in landmarks if len(last_seen[each.id]) > 1][:1]:
        seers = last_seen[thing.id]
        yield Case(f'How many robots saw the {name_of(thing)}?', str(len(seers)), len(seers))
        last, (x, y, _) = max(seers, key=seers.__getitem__), thing.pose.position
        place = places.at(thing.pose.position, space) or 'no named place'
        yield Case(
            f'Where did anyone last see the {name_of(thing)}?',
            f'{place}, at ({x:.1f}, {y:.1f}); {last} at {clock(seers[last], zone)}',
        )
    for drive in drives:
        for thing in [each for each in landmarks if set(last_seen[each.id]) == {drive.agent}][:1]:
            truth = f'{drive.agent}, the only one to have a clear view of it'
            yield Case(f'Which robot saw the {name_of(thing)}?', truth)
            if drive is not drives[-1]:
                range_m = math.dist(asker.map.ego.position, thing.pose.position)
                question = f'How far am I from where {drive.agent} saw the {name_of(thing)}?'
                yield Case(question, f'{range_m:.1f} m', range_m)
    for place, visitors in arrivals.items():
        if len(visitors) > 1:
            first = min(visitors, key=visitors.__getitem__)
            truth = f'{first}, at {clock(visitors[first], zone)}'
            yield Case(f'Which robot reached the {place} first?', truth)
