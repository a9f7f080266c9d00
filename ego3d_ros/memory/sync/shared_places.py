"""Brings what one robot, or the base, has named to the others.

A naming goes to the base in its robot's log, and is put in order there. The base then keeps each
robot's copies equal to the namings and removals that hold on its site and are not its own. The
copies are the base's to replace and drop. A robot's own records are never touched.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Place, Tombstone, record_id
from ego3d_ros.memory.place_store import (
    has_area,
    last_by_slot,
    place_records,
    places_version,
    rank_of,
    ranked_after,
    revision_at,
    site_of,
    slot_of,
)
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.engine import FORGOTTEN
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import links
from ego3d_ros.memory.sync.peers import Peer
from ego3d_ros.memory.sync.wire import MAX_OFFERED, PlaceOffer, Reply

_log = logging.getLogger(__name__)

_LAST_REVISION = 2**31 - 2**20
"""Leaves room for the records that must be put after it."""

_holding: WeakKeyDictionary[MemoryStore, tuple[object, list[Place]]] = WeakKeyDictionary()
"""The base asks every robot every few seconds, and places seldom change."""


def check(place: Place) -> None:
    """Raise `InputError` unless a record from another store can be used."""
    if not place.place or not (place.removed or has_area(place)):
        raise InputError('a place has no name or no area')
    if place.revision > _LAST_REVISION:
        raise InputError("a place's revision is out of range")


def take_namings(
    store: MemoryStore,
    peer: Peer,
    places: Sequence[Place],
    now_ns: int,
    keep_out: Sequence[Tombstone],
) -> None:
    """On the base: store a robot's place records, in order by the base's clock."""
    if not places:
        return
    earlier = last_by_slot(place_records(store, 'agent = ?', peer.name))
    for place in places:
        if held := place_records(store, 'id = ? AND agent = ?', place.id, place.agent):
            # It comes again from a restored file, or with its stamp put right.
            place = replace(place, revision=max(place.revision, held[0].revision))
            store.erase('seq = ?', [held[0].seq])
        else:
            # Whatever its clock did, it was made since the robot last had nothing to send.
            made_ns = min(max(place.start_ns - peer.skew_ns, peer.synced_ns or 0), now_ns)
            place = replace(place, revision=max(place.revision, revision_at(made_ns)))
            earlier[slot_of(place)] = place = ranked_after(place, earlier.get(slot_of(place)))
        store.add([place], origin=peer.store, keep_out=keep_out)


def offer(store: MemoryStore, peer: Peer, max_bytes: int) -> PlaceOffer | None:
    """On the base: return what would put a robot's copies right, unless they are."""
    wanted, known = _wanted(store, peer), links.copies_at(store, peer.store)
    if _digest(wanted) == known.digest:
        return None
    lacking, records = set(known.lacking), []
    for key, place in sorted(wanted.items(), key=lambda each: each[0] not in lacking):
        if max_bytes < 0 or not (key in lacking or place.seq > known.agreed):
            continue
        records.append(codec.to_json(replace(place, id=key)))
        max_bytes -= len(json.dumps(records[-1]))
    erased = bool(store.query('SELECT 1 FROM tombstones WHERE seq > ? LIMIT 1', [known.agreed]))
    return PlaceOffer(base=store.uuid, ids=list(wanted), records=records, erased=erased)


def note_copies(store: MemoryStore, peer: Peer, offered: PlaceOffer | None, reply: Reply) -> bool:
    """On the base: take a robot's word on its copies, and return whether to make an offer now."""
    known = links.copies_at(store, peer.store)
    digest = reply.copies.get(store.uuid, '')
    is_right = digest == _digest(_wanted(store, peer))
    now = replace(known, digest=digest, lacking=tuple(reply.lacking))
    if is_right and (offered or digest != known.digest):
        now = replace(now, agreed=store.head)
    if now != known:
        links.save_copies(store, peer.store, now)
    # Only while that gets somewhere, or a record that the robot cannot take would be sent forever.
    return not is_right and (
        offered is None or digest != known.digest or bool(now.lacking and not offered.records)
    )


def _wanted(store: MemoryStore, peer: Peer) -> dict[str, Place]:
    """Return what a robot should have copies of, by the id of the copy."""
    version, (known, holding) = places_version(store), _holding.get(store, (None, []))
    if known != version:
        named = (place for place in place_records(store) if not place.from_file)
        # Should there be too many, the oldest removals are left out.
        holding = sorted(last_by_slot(named).values(), key=lambda p: (not p.removed, rank_of(p)))
        _holding[store] = version, holding
    if not holding:
        return {}
    site, base = site_of(store, peer.name), store.uuid
    own = dict(
        store.query(
            "SELECT id, json_extract(nullif(detail, ''), '$.space.epoch') FROM records "
            "WHERE agent = ? AND kind = 'place' AND origin = ?",
            [peer.name, peer.store],
        )
    )
    runs = set(own.values())

    def concerns(place: Place) -> bool:
        if place.space.map_id:
            return site is None or site.matches(place.space)
        return place.space.epoch in runs

    wanted = [place for place in holding if place.id not in own and concerns(place)]
    # An id of its own, since the robot may have the record itself, or a copy from another base.
    return {record_id(base, p.id, p.revision, p.start_ns): p for p in wanted[-MAX_OFFERED:]}


def take_offer(store: MemoryStore, offered: PlaceOffer, sent: int) -> list[str]:
    """On a robot: bring its copies into line with an offer, and return the ids that it lacks.

    The base has the robot's own log up to `sent`.
    """
    ids = set(offered.ids)
    dropped = store.erase(
        "kind = 'place' AND origin = ? AND id NOT IN ?", [offered.base, offered.ids]
    )
    if dropped:
        store.advance(store.head + 1, ())
        if offered.erased:
            store.query('UPDATE store SET unscrubbed = ?', [FORGOTTEN])
    # Which of the two is later is for the base to say, once it has seen both.
    unsent = last_by_slot(place_records(store, "origin = '' AND seq > ?", sent))
    copies = (p for p in _valid(offered.records) if p.id in ids and slot_of(p) not in unsent)
    store.add(copies, origin=offered.base, keep_out=())
    held = store.query("SELECT id FROM records WHERE kind = 'place' AND origin = ?", [offered.base])
    return sorted(ids - {key for (key,) in held})


def digests(store: MemoryStore) -> dict[str, str]:
    """On a robot: return a digest of its copies from each base."""
    by_base = defaultdict(list)
    for base, key in store.query(
        "SELECT origin, id FROM records WHERE kind = 'place' AND origin != ''"
    ):
        by_base[base].append(key)
    return {base: _digest(ids) for base, ids in by_base.items()}


def _digest(ids: Iterable[str]) -> str:
    return record_id(*ordered)[:12] if (ordered := sorted(ids)) else ''


def _valid(received: Sequence[object]) -> list[Place]:
    places = []
    for fields in received:
        try:
            record = codec.from_json(fields)
            if not isinstance(record, Place) or record.from_file:
                raise InputError('it is not a place that was named')
            check(record)
            places.append(record)
        except InputError as error:
            _log.warning('A record from the base was left out: %s', error)
    return places
