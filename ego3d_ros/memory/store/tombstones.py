"""Applies erasures to a store, and keeps them for the copies that have yet to hear."""

from collections.abc import Iterable
from dataclasses import astuple

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import MAX_NAME_CHARS, WINDOW_NS, Record, Tombstone
from ego3d_ros.core.stamps import FIRST_DATED_NS, MAX_STAMP_NS
from ego3d_ros.memory.site.erasure import Erases, has_learnt, unlearn
from ego3d_ros.memory.store.engine import FORGOTTEN
from ego3d_ros.memory.store.writer import TOMBSTONE_COLUMNS, MemoryStore


def tombstones_to_pass_on(store: MemoryStore, after: int) -> dict[int, Tombstone]:
    """Return the later erasures by `seq`, but not those that a robot made of its own copy."""
    rows = store.query(
        f"SELECT seq, {TOMBSTONE_COLUMNS} FROM tombstones WHERE seq > ? AND origin = '' "
        'ORDER BY seq',
        [after],
    )
    return {row[0]: Tombstone(*row[1:]) for row in rows}


def redate_tombstones(store: MemoryStore, now_ns: int) -> None:
    """Take the erasures of a fast clock out of the future, given a time that can be trusted."""
    with store.transaction():
        store.query(
            'UPDATE tombstones SET made_ns = ?1 WHERE made_ns > ?1 '
            'AND (made_ns < ?2) = (?1 < ?2)',  # A time with no date says nothing of a date.
            [now_ns, FIRST_DATED_NS],
        )


def forget(
    store: MemoryStore,
    tombstones: Iterable[Tombstone],
    *,
    now_ns: int | None = None,
    skew_ns: int = 0,
    origin: str = '',
) -> int:
    """Erase ranges, and keep their records out from then on; return how many went.

    Inside a transaction, call `scrub` after it.

    Args:
        store: What is erased.
        tombstones: One that is here already does nothing.
        now_ns: For erasures that were made earlier, elsewhere. What was recorded between then
            and now stays. What is stamped later still can only be from before, and goes.
        skew_ns: How far the clock that stamped the records is ahead of this store's.
        origin: At the base, the UUID of the robot's store that they come from.
    """
    with store.transaction():
        erased = sum(_bury(store, stone, now_ns, skew_ns, origin) for stone in tombstones)
    if not store.in_transaction:
        store.scrub()
    return erased


def would_lose(store: MemoryStore, tombstone: Tombstone, *, now_ns: int, skew_ns: int = 0) -> bool:
    """Whether `forget` would erase anything."""
    with store.snapshot():
        return not _has(store, tombstone) and (
            any(_doomed(store, tombstone, now_ns, skew_ns))
            or has_learnt(store, _erases(tombstone, now_ns, skew_ns), tombstone)
        )


def _has(store: MemoryStore, tombstone: Tombstone) -> bool:
    known = "SELECT 1 FROM tombstones WHERE id = ? AND agent IN ('', ?)"
    return bool(store.query(known, [tombstone.id, tombstone.agent]))


def _spared(tombstone: Tombstone, now_ns: int | None, skew_ns: int) -> range:
    """Return the stamps from when an erasure was made until now."""
    made_ns = tombstone.made_ns
    return range(made_ns + 1 + skew_ns, (made_ns if now_ns is None else now_ns) + skew_ns)


def _erases(tombstone: Tombstone, now_ns: int | None, skew_ns: int) -> Erases:
    spared = _spared(tombstone, now_ns, skew_ns)
    whole = Tombstone(tombstone.agent, tombstone.start_ns, tombstone.end_ns)
    return lambda agent, start_ns, end_ns: (
        whole.hides(agent, start_ns, end_ns) and max(start_ns, whole.start_ns) not in spared
    )


def _doomed(
    store: MemoryStore, tombstone: Tombstone, now_ns: int | None, skew_ns: int
) -> tuple[dict[int, int], list[Record]]:
    """Return the start of each record that an erasure takes, by `seq`, and the drafts."""
    agent, start_ns, end_ns = tombstone.agent, tombstone.start_ns, tombstone.end_ns
    if not 0 <= start_ns < end_ns <= MAX_STAMP_NS:
        raise InputError('the range to forget must end after it starts, within 1970 to 2116')
    if max(len(agent), len(tombstone.id)) > MAX_NAME_CHARS:
        raise InputError(f'agent is longer than the limit of {MAX_NAME_CHARS} characters')
    spared = _spared(tombstone, now_ns, skew_ns)
    rows = store.query(
        "SELECT seq, start_ns FROM records WHERE kind != 'event' AND ? IN ('', agent) "
        'AND max(end_ns, start_ns + 1) > ? AND start_ns < ?',
        [agent, start_ns, end_ns],
    )
    erases = _erases(tombstone, now_ns, skew_ns)
    return (
        {seq: first_ns for seq, first_ns in rows if max(first_ns, start_ns) not in spared},
        [each for each in store.drafts() if erases(each.agent, each.start_ns, each.end_ns)],
    )


def _bury(
    store: MemoryStore, tombstone: Tombstone, now_ns: int | None, skew_ns: int, origin: str
) -> int:
    if _has(store, tombstone):
        return 0
    starts_ns, drafts = _doomed(store, tombstone, now_ns, skew_ns)
    seq = store.head + 1
    store.query(
        'INSERT INTO tombstones VALUES (?, ?, ?, ?, ?, ?, ?)',
        [seq, *astuple(tombstone), origin],
    )
    erased = store.erase('seq IN ?', [list(starts_ns)])
    store.redraft(draft for draft in store.drafts() if draft not in drafts)
    windows = {start_ns // WINDOW_NS * WINDOW_NS for start_ns in starts_ns.values()}
    # A VLM saw every summary of the window, so any of its events may repeat what was erased.
    erased += sum(map(store.erase_events, windows)) + len(drafts)
    is_unlearnt = unlearn(store, _erases(tombstone, now_ns, skew_ns), tombstone)
    if erased or is_unlearnt:
        store.query('UPDATE store SET unscrubbed = ?', [FORGOTTEN])
    store.advance(seq, windows)
    return erased
