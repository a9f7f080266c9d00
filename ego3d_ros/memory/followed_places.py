"""The places that a recorder goes by: a file's, and whichever are named while it runs."""

import secrets
from dataclasses import replace

from ego3d_ros.core.records import Place, PlaceEntry, Space, record_id
from ego3d_ros.memory.place_store import (
    last_by_slot,
    place_records,
    places_version,
    ranked_after,
    slot_of,
    stored_places,
)
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.writer import MemoryStore


class FollowedPlaces(Places):
    """Keeps up with a store, and keeps the store up with a file. One thread at a time follows."""

    def __init__(self, drawn: Places | None, *, repeatable: bool = False) -> None:
        """Take a file's places. With `None`, those that the store has from a file are left be.

        If `repeatable`, the ids of the records that it writes follow from their contents.
        """
        super().__init__({})
        self._repeatable = repeatable
        self._keeps_file = drawn is not None
        self._drawn = drawn or Places({})
        self._hold(self._drawn.records)
        self._followed: object = None
        self._written: dict[str, object] = {}
        self._sites: dict[str, str] = {}

    @property
    def entries(self) -> tuple[PlaceEntry, ...] | None:
        """The file's alone: a name in an episode's list would outlast its removal or erasure."""
        return self._drawn.entries

    def mismatch(self, space: Space) -> str:
        """Say why none of the file's places can be named in a space, if that is so."""
        return self._drawn.mismatch(space)

    def follow(self, store: MemoryStore, agent: str, now_ns: int, map_id: str = '') -> None:
        """Catch up, which costs one small query if nothing has changed.

        Args:
            store: The robot's.
            agent: Whose file it is.
            now_ns: The stamp for whatever is written.
            map_id: The robot's site, if known, which a file that names none is taken to be of.
        """
        version = places_version(store)
        if version != self._followed:
            named = (place for place in stored_places(store).records if not place.from_file)
            self._hold((*self._drawn.records, *named))
            self._followed = version
        site = self._sites[agent] = map_id or self._sites.get(agent, '')
        if self._keeps_file and self._written.get(agent) != (version, site):
            with store.transaction():
                store.add(self._changes(store, agent, now_ns, site), keep_out=())
                version = places_version(store)
            self._written[agent] = version, site

    def _changes(self, store: MemoryStore, agent: str, now_ns: int, site: str) -> list[Place]:
        own = place_records(store, "agent = ? AND origin = ''", agent)
        held = last_by_slot(place for place in own if place.from_file)
        standing = {slot: place for slot, place in held.items() if not place.removed}
        site = site or next((place.space.map_id for place in standing.values()), '')
        filed = (
            replace(
                place, agent=agent, space=replace(place.space, map_id=place.space.map_id or site)
            )
            for place in self._drawn.records
        )
        wanted = {slot_of(place): place for place in filed}
        changes = [
            replace(place, removed=True, outline=())
            for slot, place in standing.items()
            if slot not in wanted
        ]
        for slot, place in wanted.items():
            was = standing.get(slot)
            if was is None or (was.place, was.outline) != (place.place, place.outline):
                changes.append(place)
        ranked = [
            ranked_after(_stamped(place, now_ns), held.get(slot_of(place))) for place in changes
        ]
        if self._repeatable:
            return [replace(each, id=record_id(replace(each, id='', seq=0))) for each in ranked]
        return ranked


def _stamped(place: Place, now_ns: int) -> Place:
    key = record_id('place', secrets.token_hex())
    return replace(
        place, id=key, start_ns=now_ns, end_ns=now_ns, text=place.place, named_by=place.agent
    )
