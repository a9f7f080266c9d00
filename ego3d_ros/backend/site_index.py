"""A site map arranged for browsing: by thing, and by site."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ego3d_ros.core.records import Space
from ego3d_ros.core.site import SiteChange, SiteObject, changes_of
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_seconds
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.site.entries import SiteKey, site_key, stays_by_id
from ego3d_ros.memory.site.site_map import SiteMap


class Mark(NamedTuple):
    """One thing's stay at one spot. It is known to be there from `since_s` until `until_s`."""

    id: str
    label: str
    colour: str
    place: str
    x: float
    y: float
    since_s: float
    seen_s: float
    until_s: float | None

    def is_there_at(self, time_s: float) -> bool:
        """Whether it had been seen by then, and not been found gone or elsewhere."""
        return self.since_s <= time_s and (self.until_s is None or time_s < self.until_s)


@dataclass(frozen=True)
class PlaceOutline:
    """A named place. One that is `from_file` can be changed only there."""

    name: str
    corners: tuple[tuple[float, float], ...]
    from_file: bool


@dataclass(frozen=True)
class SitePlan:
    """All that has stood on one site, at any time."""

    version: str
    marks: Sequence[Mark]
    places: Sequence[PlaceOutline]


class SiteIndex:
    """Does not change. What it shares with the one before is not worked out again."""

    def __init__(self, site: SiteMap, places: Places, before: 'SiteIndex | None') -> None:
        self.site, self.places = site, places
        self.stays = site.objects(since_ns=-1)
        self.things = stays_by_id(self.stays)
        self.marks: dict[SiteKey, list[Mark]] = defaultdict(list)
        self._marked: dict[str, tuple[Sequence[SiteObject], list[Mark]]] = {}
        known = before._marked if before and before.places is places else {}
        for key, stays in self.things.items():
            was, marks = known.get(key, ((), []))
            self._marked[key] = stays, marks if was == stays else _marks(stays, places)
            for stay, mark in zip(*self._marked[key], strict=True):
                self.marks[site_key(stay.space, stay.latest.agent)].append(mark)
        is_same = before and known and before.marks == self.marks
        self.version: str = before.version if before and is_same else secrets.token_hex(8)

    @cached_property
    def changes(self) -> list[SiteChange]:
        """The latest first."""
        return changes_of(self.stays)[::-1]

    def plan(self, site: SiteKey) -> SitePlan:
        """Return one site's things and places."""
        frame, map_id, run = site
        held = self.places.in_space(Space(frame, run.rpartition('/')[2], map_id))
        places = [PlaceOutline(each.place, each.outline, each.from_file) for each in held]
        return SitePlan(self.version, self.marks.get(site, []), places)


def _marks(stays: Sequence[SiteObject], places: Places) -> list[Mark]:
    marks = []
    nexts_ns = (*(each.first_seen_ns for each in stays[1:]), MAX_STAMP_NS)
    for stay, next_ns in zip(stays, nexts_ns, strict=True):
        until_ns = min(stay.gone_ns, next_ns)
        marks.append(
            Mark(
                stay.id,
                stay.label,
                stay.colour,
                places.at(stay.position, stay.space) or stay.latest.place,
                *stay.position[:2],
                to_seconds(stay.first_seen_ns),
                to_seconds(stay.last_seen_ns),
                to_seconds(until_ns) if until_ns < MAX_STAMP_NS else None,
            )
        )
    return marks
