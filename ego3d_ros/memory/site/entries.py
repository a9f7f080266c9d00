"""A site map as users get it: plain data, with each thing once, under its lasting id."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.records import Space
from ego3d_ros.core.site import ChangeKind, SiteChange, SiteObject
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_seconds
from ego3d_ros.memory.places import Places

SiteKey = tuple[str, str, str]
"""The `frame`, `map_id` and `run` of positions that compare with one another."""


@dataclass(frozen=True, kw_only=True)
class SiteEntry:
    """Which thing, and where.

    Attributes:
        id: Stays the same across patrols, robots and a move.
        position: Its centre. Two compare only if `frame`, `map_id` and `run` are all the same.
        map_id: The site, if `frame` is the fleet's shared frame.
        run: If it is not, the robot and the run of its perception that `frame` holds for.
    """

    id: str
    label: str
    colour: str
    position: Vector
    place: str
    frame: str
    map_id: str
    run: str

    @property
    def site(self) -> SiteKey:
        """What is the same for all the positions that compare with this one."""
        return self.frame, self.map_id, self.run


@dataclass(frozen=True, kw_only=True)
class ObjectEntry(SiteEntry):
    """A thing on the site.

    Attributes:
        state: `present` until a robot has had a good look at its spot, and found it empty.
        probability: That it is still there, going by the looks since it was last seen.
        stddev_m: Of `position`, along its worst horizontal direction.
        size: Length, width and height.
        gone_ns: When it was found gone, if it was.
        agents: The robots that have seen it.
    """

    state: Literal['present', 'gone']
    probability: float
    stddev_m: float
    size: Vector | None
    first_seen_ns: int
    last_seen_ns: int
    gone_ns: int | None
    agents: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ChangeEntry(SiteEntry):
    """Something that happened to a thing, at some time from `earliest_ns` to `latest_ns`.

    Attributes:
        agent: The robot that found it so.
        from_position: Where it stood before a move, and `from_place` in which place.
    """

    kind: ChangeKind
    earliest_ns: int
    latest_ns: int
    agent: str
    from_position: Vector | None
    from_place: str


def site_key(space: Space, agent: str) -> SiteKey:
    """Return the `site` of the entries that an agent makes in a space."""
    return space.frame_id, space.map_id, '' if space.map_id else f'{agent}/{space.epoch}'


def stays_by_id(stays: Iterable[SiteObject]) -> dict[str, list[SiteObject]]:
    """Return each thing's stays, in the order given."""
    things = defaultdict(list)
    for stay in stays:
        things[stay.id].append(stay)
    return things


def object_entries(
    stays: Iterable[SiteObject], places: Places, at_ns: int = MAX_STAMP_NS - 1
) -> list[ObjectEntry]:
    """Return things as they were known to stand at a time. Give their stays oldest first."""
    begun = stays_by_id(stay for stay in stays if stay.first_seen_ns <= at_ns)
    return [object_entry(each, places, at_ns) for each in begun.values()]


def object_entry(
    stays: Sequence[SiteObject], places: Places, at_ns: int = MAX_STAMP_NS - 1
) -> ObjectEntry:
    """Return one thing, at the last of its stays."""
    item = stays[-1]
    passes = [each for stay in stays for each in stay.passes if each.start_ns <= at_ns]
    misses = tuple(miss for miss in item.after if miss.start_ns <= at_ns)
    is_gone = item.gone_ns <= at_ns
    return ObjectEntry(
        **vars(_entry(item, places)),
        state='gone' if is_gone else 'present',
        probability=round(
            (item if misses == item.after else replace(item, after=misses)).probability, 3
        ),
        stddev_m=round(item.spot.stddev_m, 2),
        size=item.best.size,
        first_seen_ns=stays[0].first_seen_ns,
        last_seen_ns=min(max(each.end_ns for each in passes), at_ns),
        gone_ns=item.gone_ns if is_gone else None,
        agents=tuple(sorted({each.agent for each in passes})),
    )


def change_entry(change: SiteChange, places: Places) -> ChangeEntry:
    """Return a change. A move is at the thing's new spot."""
    item = change.object
    origin = item.origin if change.kind == 'moved' else None
    return ChangeEntry(
        **vars(_entry(item, places)),
        kind=change.kind,
        earliest_ns=change.earliest_ns,
        latest_ns=change.latest_ns,
        agent=change.finder,
        from_position=origin.position if origin else None,
        from_place=places.at(origin.position, item.space) if origin else '',
    )


def _entry(item: SiteObject, places: Places) -> SiteEntry:
    frame, map_id, run = site_key(item.space, item.latest.agent)
    return SiteEntry(
        id=item.id,
        label=item.label,
        colour=item.colour,
        position=item.position,
        place=places.at(item.position, item.space) or item.latest.place,
        frame=frame,
        map_id=map_id,
        run=run,
    )


def object_to_json(entry: ObjectEntry) -> dict[str, object]:
    """Return one of `objects` in `ego3d site objects --json`."""
    return {
        'id': entry.id,
        **_where_to_json(entry),
        'stddev_m': entry.stddev_m,
        'size': entry.size,
        'state': entry.state,
        'probability': entry.probability,
        'first_seen': to_seconds(entry.first_seen_ns),
        'last_seen': to_seconds(entry.last_seen_ns),
        'found_gone': None if entry.gone_ns is None else to_seconds(entry.gone_ns),
        'agents': entry.agents,
    }


def change_to_json(entry: ChangeEntry) -> dict[str, object]:
    """Return one of `changes` in `ego3d site changes --json`."""
    origin = {'from': entry.from_position, 'from_place': entry.from_place}
    return {
        'kind': entry.kind,
        'object': entry.id,
        **_where_to_json(entry),
        **(origin if entry.from_position else {}),
        'earliest': to_seconds(entry.earliest_ns),
        'latest': to_seconds(entry.latest_ns),
        'agent': entry.agent,
    }


def _where_to_json(entry: SiteEntry) -> dict[str, object]:
    names = ('label', 'colour', 'position', 'place', 'frame', 'map_id', 'run')
    return {name: getattr(entry, name) for name in names}
