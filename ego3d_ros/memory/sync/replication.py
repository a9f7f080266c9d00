"""Copies an agent's log into the fleet's store, and tombstones and places both ways.

The fleet pulls, and the agent keeps no state about it. A batch and the cursor past it are stored
in one transaction, and storing a record twice changes nothing. So requests and replies may be
lost, repeated or reordered, and either side killed, and every record still arrives once.
"""

import json
import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.records import Place, Record, Tombstone
from ego3d_ros.core.stamps import FIRST_DATED_NS, MAX_STAMP_NS, NS_PER_S, is_dated
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.tombstones import (
    forget,
    redate_tombstones,
    tombstones_to_pass_on,
    would_lose,
)
from ego3d_ros.memory.store.writer import SIMULATED_RUN, MemoryStore
from ego3d_ros.memory.sync import peers, shared_places
from ego3d_ros.memory.sync.name_clashes import separate_namesakes
from ego3d_ros.memory.sync.peers import MAX_LEAD_NS, Peer
from ego3d_ros.memory.sync.wire import MAX_TOMBSTONES, Cursor, Position, Reply, Request

_log = logging.getLogger(__name__)

_PAGE = 50
_STORES_A_NAME = 64
_ALIVE_NS = 60 * NS_PER_S
_AGREED_NS = 60 * NS_PER_S
"""Two clocks that are this close vouch for each other."""


@dataclass(frozen=True)
class Terms:
    """On what terms one side takes part.

    Attributes:
        allow_forget: Whether the other side's tombstones may erase anything here.
        simulated: Whether its time is simulated. Replays and real robots are never mixed.
    """

    allow_forget: bool = False
    simulated: bool = False


def answer(store: MemoryStore, request: Request, now_ns: int, terms: Terms) -> Reply:
    """On the agent: erase what the fleet has forgotten, and return the log's next stretch."""
    if request.simulated != terms.simulated:
        who = 'the robot' if terms.simulated else 'the base'
        raise InputError(f'only {who} has use_sim_time, and replays are kept from real memory')
    if not terms.simulated and _is_behind(store, now_ns, request.now_ns):
        raise InputError("the robot's clock is behind its own records, and must be set first")
    with store.transaction():
        ahead_ns = now_ns - request.now_ns
        _redate_if_agreed(store, now_ns, ahead_ns, terms)
        cursor = _own_cursor(store, request)
    # Before erasing, so that a copy of what the base has forgotten is no reason to refuse.
    lacking: list[str] = []
    if cursor.places:
        with suppress(StoreError), store.transaction():  # A full disk must not stop the copying.
            lacking = shared_places.take_offer(store, cursor.places, cursor.records[0])
    with store.transaction():
        stones = [_arrived(stone, ahead_ns, now_ns) for stone in cursor.tombstones]
        refused = not _obey(store, stones, terms, now_ns)
    if stones or cursor.places:
        store.scrub()
    with store.snapshot():
        # Tombstones have a cursor of their own, so that erasure does not wait behind a backlog.
        own = _sendable(store, cursor.heard[0], now_ns, terms)
        records, reached = _records_after(store, cursor.records[0], request)
        return Reply(
            store=store.uuid,
            reached=_position(store, reached),
            heard=_position(store, max(own, default=cursor.heard[0])),
            more=reached < store.head,
            refused=refused,
            now_ns=now_ns,
            tombstones=list(own.values()),
            records=records,
            copies=shared_places.digests(store) if _is_news(cursor, reached) else {},
            lacking=lacking,
        )


def _is_news(asked: Cursor, reached: int) -> bool:
    """Whether a reply tells of the robot's copies of places. Any change to them moves its log."""
    return asked.places is not None or reached != asked.records[0]


def _is_behind(store: MemoryStore, now_ns: int, fleet_now_ns: int) -> bool:
    """Whether the clock has gone back. It could not tell what came before an erasure from after."""
    if not is_dated(now_ns):
        return bool(store.span(FIRST_DATED_NS))
    return fleet_now_ns > now_ns + _AGREED_NS and bool(
        store.span(now_ns + _AGREED_NS, fleet_now_ns)
    )


def _redate_if_agreed(store: MemoryStore, now_ns: int, skew_ns: int, terms: Terms) -> None:
    if abs(skew_ns) < _AGREED_NS and not terms.simulated:
        redate_tombstones(store, now_ns)


def _own_cursor(store: MemoryStore, request: Request) -> Cursor:
    cursor = request.cursors.get(store.uuid, Cursor())
    if all(
        at[0] <= store.head and at == _position(store, at[0])
        for at in (cursor.records, cursor.heard)
    ):
        return cursor
    # The fleet has read a log that this file does not have: it is a backup, or a clone.
    store.query('UPDATE store SET uuid = ?', [str(uuid.uuid4())])
    return Cursor()


def _position(store: MemoryStore, seq: int) -> Position:
    rows = store.query(
        'SELECT token FROM runs WHERE first_seq <= ? ORDER BY first_seq DESC LIMIT 1', [seq]
    )
    return seq, str(rows[0][0]) if rows else ''


def _sendable(store: MemoryStore, after: int, now_ns: int, terms: Terms) -> dict[int, Tombstone]:
    """Return the next tombstones. One that a real clock is behind has no known age, and waits."""
    later = tombstones_to_pass_on(store, after).items()
    aged = takewhile(lambda item: terms.simulated or item[1].made_ns <= now_ns, later)
    return dict(islice(aged, MAX_TOMBSTONES))


def _arrived(stone: Tombstone, ahead_ns: int, now_ns: int) -> Tombstone:
    """Date a tombstone by a clock that is ahead of its sender's, and never after the present."""
    return replace(stone, made_ns=min(max(stone.made_ns + ahead_ns, 0), now_ns))


def _obey(
    store: MemoryStore,
    stones: Sequence[Tombstone],
    terms: Terms,
    now_ns: int,
    peer: Peer | None = None,
) -> bool:
    """Erase if that is allowed, and return whether nothing that they name is left."""
    skew_ns, origin = (peer.skew_ns, peer.store) if peer else (0, '')
    if terms.allow_forget:
        forget(store, stones, now_ns=now_ns, skew_ns=skew_ns, origin=origin)
        return True
    return not any(would_lose(store, stone, now_ns=now_ns, skew_ns=skew_ns) for stone in stones)


def _records_after(store: MemoryStore, after: int, request: Request) -> tuple[list[object], int]:
    records: list[object] = []
    size = 0
    clauses = (
        "seq > ? AND kind != 'event' AND (kind != 'place' OR origin = '') "
        'AND (? OR coalesce((SELECT token FROM runs WHERE first_seq <= seq '
        f"ORDER BY first_seq DESC LIMIT 1), '') NOT LIKE '{SIMULATED_RUN}%') "
        'ORDER BY seq LIMIT ?'
    )
    while page := store.select(clauses, [after, request.simulated, _PAGE]):
        for record in page:
            fields = codec.to_json(record)
            size += len(json.dumps(fields))
            if records and size > request.max_bytes:
                return records, after
            records.append(fields)
            after = record.seq
    return records, store.head


@dataclass(frozen=True)
class Pull:
    """A request on its way to an agent, and what the fleet needs to make sense of the reply.

    Attributes:
        telling: For each store, up to which of the fleet's tombstones the request brings it.
    """

    agent: str
    request: Request
    telling: dict[str, int]


def ask(store: MemoryStore, agent: str, now_ns: int, max_bytes: int, terms: Terms) -> Pull:
    """On the fleet: prepare the next request to an agent."""
    cursors, telling = {}, {}
    with store.snapshot():
        for rank, peer in enumerate(peers.stores_of(store, agent)[:_STORES_A_NAME]):
            is_alive = rank == 0 or now_ns - (peer.contact_ns or 0) < _ALIVE_NS
            untold = _sendable(store, peer.told, now_ns, terms) if is_alive else {}
            telling[peer.store] = max(untold, default=peer.told)
            cursors[peer.store] = Cursor(
                records=(peer.cursor, peer.run),
                heard=(peer.heard, peer.heard_run),
                tombstones=[
                    replace(stone, agent=stone.agent and agent)
                    for stone in untold.values()
                    if stone.agent in ('', peer.name)
                ],
                places=shared_places.offer(store, peer, max_bytes) if is_alive else None,
            )
    request = Request(
        cursors=cursors, max_bytes=max_bytes, now_ns=now_ns, simulated=terms.simulated
    )
    return Pull(agent, request, telling)


def receive(store: MemoryStore, pull: Pull, reply: Reply, now_ns: int, terms: Terms) -> bool:
    """On the fleet: store a reply, and return whether to ask again at once."""
    records = list(map(_decoded, reply.records))  # Before the store is held, which others wait for.
    with store.transaction():
        if any(
            each.store != reply.store and pull.request.now_ns < (each.contact_ns or 0) <= now_ns
            for each in peers.stores_of(store, pull.agent)
        ):
            return True  # Another node has since met its successor, which is no sign of a namesake.
        peer = replace(
            separate_namesakes(store, pull.agent, reply.store, now_ns),
            contact_ns=now_ns,
            # The agent read its clock at some moment between the request and the reply.
            skew_ns=reply.now_ns - min(max(reply.now_ns, pull.request.now_ns), now_ns),
        )
        asked = pull.request.cursors.get(reply.store, Cursor())
        if peer.skew_ns > MAX_LEAD_NS and not terms.simulated:
            peers.save(store, peer)  # Which clock is wrong is not known, so its log waits.
            return False
        _redate_if_agreed(store, now_ns, peer.skew_ns, terms)
        heard, has_places = peer.heard, False
        follows_on = (asked.records[0], asked.heard[0]) == (peer.cursor, peer.heard)
        if follows_on or not any(asked.records):
            peer = _take_tombstones(store, peer, reply, now_ns, terms)
            peer = _take_records(store, peer, records, now_ns, terms)
            peer = replace(peer, cursor=reply.reached[0], run=reply.reached[1])
            if _is_news(asked, reply.reached[0]):
                has_places = shared_places.note_copies(store, peer, asked.places, reply)
            told = peer.told if reply.refused else pull.telling.get(reply.store, 0)
            peer = replace(
                peer,
                told=max(peer.told, told),
                unerased_there=reply.refused,
                synced_ns=peer.synced_ns if reply.more else pull.request.now_ns,
            )
        peers.save(store, peer)
        untold = not reply.refused and _sendable(store, peer.told, now_ns, terms)
    if peer.heard != heard:
        store.scrub()
    is_taken = peer.cursor == reply.reached[0]
    return reply.more or bool(untold) or peer.heard != heard or not is_taken or has_places


def _take_tombstones(
    store: MemoryStore, peer: Peer, reply: Reply, now_ns: int, terms: Terms
) -> Peer:
    stones = [
        replace(_arrived(stone, -peer.skew_ns, now_ns), agent=peer.name)
        for stone in reply.tombstones
        if stone.agent in ('', peer.agent)  # An agent speaks for itself.
    ]
    if not _obey(store, stones, terms, now_ns, peer):
        return replace(peer, unerased_here=True)
    return replace(peer, heard=reply.heard[0], heard_run=reply.heard[1], unerased_here=False)


def _take_records(
    store: MemoryStore, peer: Peer, received: Sequence[Record | str], now_ns: int, terms: Terms
) -> Peer:
    if not received:
        return peer
    records = _valid(peer, received, MAX_STAMP_NS if terms.simulated else now_ns + MAX_LEAD_NS)
    # By the agent's clock, unless ours has gone back since and no longer gives their age.
    keep_out = [
        replace(stone, made_ns=stone.made_ns + peer.skew_ns * (stone.made_ns <= now_ns))
        for stone in store.tombstones()
    ]
    places = [record for record in records if isinstance(record, Place)]
    others = [record for record in records if not isinstance(record, Place)]
    store.add(others, origin=peer.store, keep_out=keep_out)
    shared_places.take_namings(store, peer, places, now_ns, keep_out)
    return replace(peer, rejected=peer.rejected + len(received) - len(records))


def _decoded(fields: object) -> Record | str:
    """Return a record, or what is wrong with it."""
    try:
        return codec.from_json(fields)
    except InputError as error:
        return str(error)


def _valid(peer: Peer, received: Sequence[Record | str], latest_ns: int) -> list[Record]:
    records, reason = [], ''
    for record in received:
        try:
            if isinstance(record, str):
                raise InputError(record)
            if record.kind == 'event':
                raise InputError('events are not copied')
            if record.agent != peer.agent:
                raise InputError(f'one is under the name {record.agent!r}')
            if record.end_ns > latest_ns:
                raise InputError('one ends in the future')
            if isinstance(record, Place):
                shared_places.check(record)
            records.append(replace(record, agent=peer.name))
        except InputError as error:
            reason = str(error)
    if reason:
        left_out = len(received) - len(records)
        _log.warning('%d records of %s left out: %s', left_out, peer.name, reason)
    return records
