"""Follows the site map of a memory that a node is writing, for those who show it live."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import Place, Space
from ego3d_ros.core.site import SiteChange, SiteObject
from ego3d_ros.core.stamps import DAY_NS
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.site.change_feed import ChangeFeed
from ego3d_ros.memory.site.entries import (
    ChangeEntry,
    ObjectEntry,
    SiteKey,
    change_entry,
    object_entry,
    site_key,
    stays_by_id,
)
from ego3d_ros.memory.site.pictures import change_pictures
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader

_GONE_LISTED_NS = DAY_NS


@dataclass(frozen=True)
class SiteOverview:
    """A site map as it is shown.

    Attributes:
        objects: Of every site and run, less those that have long been gone.
        here: The `site` of those that can be drawn in a frame of today, or `None`.
        places_here: The places that hold there.
    """

    objects: tuple[ObjectEntry, ...] = ()
    places: tuple[Place, ...] = ()
    is_whole: bool = True
    here: SiteKey | None = None
    places_here: tuple[Place, ...] = ()


class Announcement(NamedTuple):
    """A change, the thing that it happened to, and a JPEG from either side, if there is one."""

    change: ChangeEntry
    thing: ObjectEntry
    before: bytes
    after: bytes


class SiteMonitor:
    """Leaves out the episode in progress, so that nothing provisional is told. For one thread.

    Attributes:
        overview: As of the last `update`. An entry stays the same object while it does not differ.
    """

    def __init__(self, reader: MemoryReader, agent: str) -> None:
        """Begin at the memory's present. The episodes of `agent`, if any, say where here is."""
        self.overview = SiteOverview()
        self._reader = reader
        self._agent = agent
        self._site = SiteReader(reader)
        self._feed = ChangeFeed(reader)
        self._first_head = reader.head
        self._erasure = self._last_erasure()
        self._read: tuple[object, Places] | None = None
        self._things: dict[str, tuple[list[SiteObject], ObjectEntry]] = {}

    def has_forgotten(self) -> bool:
        """Whether anything was erased since this was last asked. If so, `overview` is emptied."""
        before, self._erasure = self._erasure, self._last_erasure()
        if self._erasure == before:
            return False
        self._feed.note_erasure()
        self.overview, self._read, self._things = SiteOverview(), None, {}
        return True

    def update(self, deadline: Deadline) -> list[SiteChange]:
        """Bring `overview` up to date, and return the changes that are news."""
        head = self._reader.head
        site, places = self._site.latest(deadline, with_drafts=False), stored_places(self._reader)
        if self._read == (site, places):
            return []
        stays = site.objects(since_ns=-1)
        is_renamed = not self._read or self._read[1] is not places
        known, things = {} if is_renamed else self._things, {}
        for key, own in stays_by_id(stays).items():
            was, entry = known.get(key, ((), None))
            things[key] = own, entry if entry and was == own else object_entry(own, places)
        self.overview = self._overview(
            [entry for _, entry in things.values()], places, site.is_whole
        )
        news = self._feed.news(stays, head) if site.is_whole else []
        self._read, self._things = (site, places), things
        return news

    def announcement(self, change: SiteChange) -> Announcement:
        """Describe a change that the last `update` returned."""
        places, (stays, _) = stored_places(self._reader), self._things[change.object.id]
        thing = object_entry(stays[: stays.index(change.object) + 1], places)
        pictures = change_pictures(self._reader, change)
        return Announcement(change_entry(change, places), thing, *pictures)

    def _overview(
        self, entries: Sequence[ObjectEntry], places: Places, is_whole: bool
    ) -> SiteOverview:
        oldest_ns = max((each.last_seen_ns for each in entries), default=0) - _GONE_LISTED_NS
        listed = tuple(e for e in entries if e.gone_ns is None or e.gone_ns >= oldest_ns)
        space = self._own_space() or _largest_site(listed, places)
        if space is None:
            return SiteOverview(listed, places.records, is_whole)
        here = site_key(space, self._agent)
        return SiteOverview(listed, places.records, is_whole, here, places.in_space(space))

    def _own_space(self) -> Space | None:
        """Return where this robot is. An odometry frame from before the start may be long gone."""
        latest = self._reader.select(
            "+kind = 'episode' AND +agent = ? AND seq > ? ORDER BY seq DESC LIMIT 1",
            [self._agent, self._first_head],
        )
        return latest[0].space if latest else None

    def _last_erasure(self) -> int:
        return int(self._reader.query('SELECT coalesce(max(seq), 0) FROM tombstones')[0][0])


def _largest_site(entries: Sequence[ObjectEntry], places: Places) -> Space | None:
    sites = Counter((each.frame, each.map_id) for each in entries if each.map_id)
    sites.update((p.space.frame_id, p.space.map_id) for p in places.records if p.space.map_id)
    return next((Space(frame, '', map_id) for (frame, map_id), _ in sites.most_common(1)), None)
