"""The places that a memory holds.

Every naming and removal is a record of its own, and the last for a name in a space holds. Clocks
disagree, so "last" is by `revision` first: a record is given one that puts it after those that
its store knew, and the base raises it to the second, on its own clock, at which it was made.

Each robot's `places_file` is a layer beneath that, which shows where no such name holds.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast
from weakref import WeakKeyDictionary

from ego3d_ros.core.place_names import name_key
from ego3d_ros.core.records import Episode, Place, Space
from ego3d_ros.core.stamps import FIRST_DATED_NS, NS_PER_S
from ego3d_ros.memory.boundary import Boundary
from ego3d_ros.memory.places import Places, holds_in
from ego3d_ros.memory.store.reader import MemoryReader

Slot = tuple[str, Space, str]
"""What records compete for: a name, its space, and the agent if they come from its file."""

_RECENT_EPISODES = 120
_LAST_SECOND = 2**31 - 2**21

_cache: WeakKeyDictionary[MemoryReader, tuple[object, Places]] = WeakKeyDictionary()


def slot_of(place: Place) -> Slot:
    """Return what a record competes for."""
    return name_key(place.place), lasting(place.space), place.agent * place.from_file


def lasting(space: Space) -> Space:
    """Return a space without its run, if it outlasts that."""
    return replace(space, epoch='') if space.map_id else space


def rank_of(place: Place) -> tuple[int, int, str]:
    """Return what orders the records of a slot."""
    return place.revision, place.start_ns, place.id


def revision_at(stamp_ns: int) -> int:
    """Return the revision for a moment on the base's clock: the seconds since 2001."""
    return min(max(stamp_ns - FIRST_DATED_NS, 0) // NS_PER_S, _LAST_SECOND)


def ranked_after(place: Place, earlier: Place | None) -> Place:
    """Return a record with a revision that puts it after another, whatever their clocks said."""
    if earlier is None:
        return place
    least = earlier.revision + (place.start_ns <= earlier.start_ns)
    return replace(place, revision=max(place.revision, least))


def place_records(reader: MemoryReader, clauses: str = 'true', *values: object) -> list[Place]:
    """Return the namings and removals, past ones too, that meet some SQL clauses."""
    return cast('list[Place]', reader.select(f"kind = 'place' AND {clauses}", values))


def last_by_slot(records: Iterable[Place]) -> dict[Slot, Place]:
    """Return the record that holds for each slot, be it a removal."""
    return {slot_of(record): record for record in sorted(records, key=rank_of)}


def places_version(reader: MemoryReader) -> tuple[int, int]:
    """Return the number of place records and the last `seq`: any change to them changes it."""
    sql = "SELECT count(*), coalesce(max(seq), 0) FROM records WHERE kind = 'place'"
    count, last = reader.query(sql)[0]
    return count, last


def site_of(reader: MemoryReader, agent: str) -> Space | None:
    """Return the shared frame that an agent was last localised in, if it was of late."""
    rows = reader.query(
        "SELECT json_extract(detail, '$.space.frame_id'), json_extract(detail, '$.space.map_id') "
        "FROM (SELECT nullif(detail, '') AS detail FROM records WHERE agent = ? "
        "AND kind = 'episode' ORDER BY start_ns DESC LIMIT ?) AS recent "
        "WHERE json_extract(detail, '$.space.map_id') != '' LIMIT 1",
        [agent, _RECENT_EPISODES],
    )
    return Space(rows[0][0] or '', '', rows[0][1]) if rows else None


def stored_places(reader: MemoryReader) -> Places:
    """Return the places that hold now, on every site. They are read again only after a change."""
    with reader.snapshot():
        version = places_version(reader)
        known, places = _cache.get(reader, (None, None))
        if places is None or known != version:
            places = Places.of(_holding(place_records(reader)))
        held = (*places.records, *places.lapsed)
        runs = {each.agent for each in held if not each.space.map_id and each.space.epoch}
        latest = {agent: reader.last_episode(agent) for agent in runs}
        lapsed = {each.id for each in held if _has_lapsed(each, latest.get(each.agent))}
        if lapsed != {each.id for each in places.lapsed}:
            places = Places.of(
                (each for each in held if each.id not in lapsed),
                (each for each in held if each.id in lapsed),
            )
        _cache[reader] = version, places
    return places


def _has_lapsed(place: Place, latest: Episode | None) -> bool:
    if latest is None or place.space.map_id or not place.space.epoch:
        return False
    return latest.start_ns > place.start_ns and latest.space.epoch != place.space.epoch


def has_area(place: Place) -> bool:
    """Whether a record outlines anything. One that was imported or copied may not."""
    return len(place.outline) >= 3 and Boundary(place.outline).area_m2 > 0


def _holding(records: Iterable[Place]) -> list[Place]:
    last = [each for each in last_by_slot(records).values() if not each.removed and has_area(each)]
    by_name: dict[str, list[Place]] = {}
    # Named ones hide those of files, and a file that knows its site hides one that does not.
    for place in sorted(last, key=lambda p: (not p.from_file, bool(p.space.map_id), rank_of(p))):
        rivals = by_name.setdefault(name_key(place.place), [])
        rivals[:] = [*(each for each in rivals if not holds_in(each, place.space)), place]
    return [place for rivals in by_name.values() for place in rivals]
