"""Reads a memory for people and agents. A node serves the same methods through `rpc`."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ego3d_ros.backend.health import StoredRobot, stored_robots
from ego3d_ros.backend.patrols import PatrolReader, Patrols
from ego3d_ros.backend.site_index import SiteIndex, SitePlan
from ego3d_ros.core.errors import InputError, NotFoundError, UnavailableError
from ego3d_ros.core.nouns import is_a
from ego3d_ros.core.records import Episode, Note
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.site import SiteChange, changes_of
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_seconds
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.site.entries import (
    ChangeEntry,
    ObjectEntry,
    SiteKey,
    change_entry,
    object_entries,
    object_entry,
    site_key,
)
from ego3d_ros.memory.site.pictures import change_pictures, object_picture
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.viz.moment import Moment
from ego3d_ros.viz.stored_moment import stored_moment

_T = TypeVar('_T')
_MOST_SITES = 50
_MOST_NOTES = 30


@dataclass(frozen=True)
class Page(Generic[_T]):
    """Some of `total` items.

    Attributes:
        is_whole: False while a long backlog is being taken in, so that things may be missing.
    """

    items: Sequence[_T]
    total: int
    is_whole: bool = True

    def whole(self) -> Sequence[_T]:
        """Return the items, unless some may be missing."""
        if not self.is_whole:
            raise UnavailableError('older records are still being taken in; try again later')
        return self.items


@dataclass(frozen=True)
class Contents:
    """What a memory is of.

    Attributes:
        time_zone: The parameter of that name.
        span_ns: From its first record until now, if it has one.
        sites: The one that was last looked at first.
        labels: Of what is on them, the commonest first.
    """

    time_zone: str
    span_ns: tuple[int, int] | None
    sites: Sequence[SiteKey]
    labels: Sequence[str]
    places: Sequence[str]
    is_whole: bool


@dataclass(frozen=True)
class Look:
    """A robot saw a thing, or had a clear view of its spot and did not."""

    robot: str
    start_ns: int
    end_ns: int
    was_there: bool


@dataclass(frozen=True)
class ThingHistory:
    """A site object with its best picture, and the looks that are kept of it, the latest first."""

    entry: ObjectEntry
    picture: bytes
    changes: Sequence[ChangeEntry]
    looks: Sequence[Look]


class MemoryBrowser:
    """Only reads, and is safe from any thread."""

    def __init__(
        self,
        reader: MemoryReader,
        settings: HistorySettings,
        clock_ns: Callable[[], int] | None = None,
    ) -> None:
        """With no running clock, now is the memory's last stamp, and any backlog is waited for."""
        self._reader = reader
        self._settings = settings
        self._clock_ns = clock_ns
        self._site = SiteReader(reader, is_patient=clock_ns is None)
        self._patrols = PatrolReader(reader)
        self._lock = threading.Lock()
        self._index: SiteIndex | None = None

    def robots(self) -> Sequence[StoredRobot]:
        """Return how each robot was when it was last heard of."""
        return stored_robots(self._reader, self._now_ns(), self._settings.out_of_date_s)

    def contents(self) -> Contents:
        """Return the sites, the times and the names that there are."""
        index, span = self._latest(), self._reader.believable_span()
        now_ns = self._now_after(span)
        looked_s = {site: max(e.seen_s for e in marks) for site, marks in index.marks.items()}
        robots = stored_robots(self._reader, now_ns, self._settings.out_of_date_s)
        looked_s |= {e.site: to_seconds(e.heard_ns) for e in robots if e.site and e.heard_ns}
        for place in index.places.records:
            if place.space.map_id:
                looked_s.setdefault(site_key(place.space, ''), 0.0)
        labels = Counter(e.label for own in index.marks.values() for e in own if not e.until_s)
        return Contents(
            time_zone=self._settings.time_zone,
            span_ns=span and (span[0], now_ns),
            sites=sorted(looked_s, key=looked_s.__getitem__, reverse=True)[:_MOST_SITES],
            labels=[label for label, _ in labels.most_common()],
            places=sorted({each.place for each in index.places.records}),
            is_whole=index.site.is_whole,
        )

    def plan(self, site: SiteKey, known_version: str = '') -> SitePlan | None:
        """Return a site's things and places, unless that version of them still holds."""
        index = self._latest()
        return None if index.version == known_version else index.plan(site)

    def patrols(self, site: SiteKey, at_ns: int | None = None) -> Patrols:
        """Return where the robots had lately been and looked, at a time or now."""
        return self._patrols.read(site, self._now_ns() if at_ns is None else _bounded(at_ns))

    def objects(
        self,
        *,
        label: str = '',
        place: str = '',
        state: Literal['present', 'gone', 'any'] = 'any',
        at_ns: int | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> Page[ObjectEntry]:
        """Return the things of a kind and a place, oldest first, as they stand or stood."""
        index = self._latest()
        labels = _labels(label, index)
        stays = [s for own in index.things.values() if own[-1].label in labels for s in own]
        is_inside = _inside(place, index.places)
        found = [
            entry
            for entry in object_entries(stays, index.places, _bounded(at_ns))
            if state in ('any', entry.state) and is_inside(entry.place)
        ]
        return _page(found, offset, limit, index)

    def changes(
        self,
        *,
        label: str = '',
        place: str = '',
        since_ns: int | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> Page[ChangeEntry]:
        """Return what was found to have changed after a time, the latest first."""
        index = self._latest()
        labels, is_inside = _labels(label, index), _inside(place, index.places)
        entries = (
            change_entry(each, index.places)
            for each in index.changes
            if each.object.label in labels and (since_ns is None or each.latest_ns > since_ns)
        )
        found = [each for each in entries if is_inside(each.place) or is_inside(each.from_place)]
        return _page(found, offset, limit, index)

    def change_pictures(self, thing_id: str, kind: str, latest_ns: int) -> tuple[bytes, bytes]:
        """Return a JPEG from before a change and one from after it. Either may be empty."""
        for each in self._changes_of(thing_id):
            if (each.kind, each.latest_ns) == (kind, latest_ns):
                return change_pictures(self._reader, each)
        return b'', b''

    def history(self, thing_id: str) -> ThingHistory:
        """Return what is known of one site object."""
        index = self._latest()
        if not (stays := index.things.get(thing_id)):
            raise NotFoundError(f"the site map has no object '{thing_id[:40]}'")
        looks = [Look(e.agent, e.start_ns, e.end_ns, True) for s in stays for e in s.passes]
        misses = (each for stay in stays for each in (*stay.before, *stay.after))
        looks += [Look(each.agent, each.start_ns, each.end_ns, False) for each in misses]
        return ThingHistory(
            entry=object_entry(stays, index.places),
            picture=object_picture(self._reader, stays[-1]),
            changes=[change_entry(each, index.places) for each in changes_of(stays)[::-1]],
            looks=sorted(looks, key=lambda each: -each.start_ns),
        )

    def moment(
        self, robot: str, at_ns: int | None = None, step: Literal[-1, 0, 1] = 0
    ) -> Moment | None:
        """Draw a robot's last episode to have begun by a time; or the one before, or after."""
        if step > 0:
            later = self._reader.records(Episode, agents=[robot], start_ns=at_ns, limit=3)
            episode = next((each for each in later if each.start_ns > _bounded(at_ns)), None)
        else:
            episode = self._reader.last_episode(robot, _bounded(at_ns) + step)
        return stored_moment(self._reader, episode) if episode else None

    def sites_at(self, moments: Sequence[tuple[str, int]]) -> Sequence[SiteKey | None]:
        """Return the site that each robot was on at a time."""
        episodes = (self._reader.last_episode(robot, _bounded(at_ns)) for robot, at_ns in moments)
        return [site_key(each.space, each.agent) if each else None for each in episodes]

    def notes(self) -> Sequence[Note]:
        """Return the latest notes, the last first."""
        return self._reader.records(Note, newest_first=True, limit=_MOST_NOTES)

    def _now_ns(self) -> int:
        return self._now_after(self._reader.believable_span())

    def _now_after(self, span: tuple[int, int] | None) -> int:
        return max(self._clock_ns() if self._clock_ns else 0, span[1] if span else 0)

    def _changes_of(self, thing_id: str) -> list[SiteChange]:
        return changes_of(self._latest().things.get(thing_id, ()))

    def _latest(self) -> SiteIndex:
        with self._lock:
            site, places, index = self._site.latest(), stored_places(self._reader), self._index
            if index is None or index.site is not site or index.places is not places:
                self._index = index = SiteIndex(site, places, index)
            return index


def _bounded(at_ns: int | None) -> int:
    return MAX_STAMP_NS - 1 if at_ns is None else min(max(at_ns, 0), MAX_STAMP_NS - 1)


def _labels(noun: str, index: SiteIndex) -> set[str]:
    held = {stay.label for stay in index.stays}
    if not noun.strip():
        return held
    if not (fitting := {label for label in held if is_a(label, noun)}):
        known = ', '.join(sorted(held)[:60]) or 'none'
        raise NotFoundError(f"nothing is labelled '{noun[:80]}'; the site's labels are: {known}")
    return fitting


def _inside(name: str, places: Places) -> Callable[[str], bool]:
    """Return whether a place is the one of a name, or lies in it. No name means anywhere."""
    if not name.strip():
        return lambda _: True
    if not (called := {each.place for each in places.called(name)}):
        known = ', '.join(sorted({each.place for each in places.records})[:30]) or 'none'
        raise NotFoundError(f"no place is called '{name[:80]}'; the places are: {known}")
    return lambda place: not called.isdisjoint((place, *places.within(place)))


def _page(items: Sequence[_T], offset: int, limit: int | None, index: SiteIndex) -> Page[_T]:
    if offset < 0 or (limit or 0) < 0:
        raise InputError('offset and limit cannot be negative')
    return Page(items[offset:][:limit], len(items), index.site.is_whole)
