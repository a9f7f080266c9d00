"""Carries out a person's request to forget."""

import threading
from collections.abc import Sequence
from pathlib import Path

from ego3d_ros.core.errors import InputError, NoMemoryError, StoreError
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.stamps import FIRST_DATED_NS, MAX_STAMP_NS, NS_PER_S, is_dated
from ego3d_ros.memory.sentences import listed
from ego3d_ros.memory.store.location import Database, Location
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore

_MAX_AGENTS = 1000


def forget_range(
    store: MemoryStore,
    *,
    start_ns: int | None,
    end_ns: int | None,
    agents: Sequence[str] = (),
    owner: str = '',
    now_ns: int,
) -> int:
    """Erase what a store holds of a range, leave tombstones, and return how many records went.

    Args:
        store: The one that was asked.
        start_ns: `None` for the beginning.
        end_ns: `None` for all that follows, whatever a fast clock stamped it.
        agents: Whose records; empty for all that the store holds. A robot may name only itself.
        owner: The robot whose store it is; empty for the fleet's, which speaks for everyone.
        now_ns: The clock. Nothing that happens after it is kept out.
    """
    if start_ns is None and end_ns is None:
        raise InputError('give a start or an end; to forget everything, give a start of 1 s')
    if min(start_ns or 0, end_ns or 0) < 0:
        raise InputError('start and end are times since 1970, and cannot be negative')
    start_ns, end_ns = start_ns or 0, min(MAX_STAMP_NS if end_ns is None else end_ns, MAX_STAMP_NS)
    if end_ns <= start_ns:
        raise InputError('the range to forget must end after it starts')
    dated = store.span(FIRST_DATED_NS)
    if dated and NS_PER_S < start_ns < FIRST_DATED_NS < end_ns:  # Such as a year, or a duration.
        raise InputError(
            'the start counts seconds since 1970, so that would erase everything up to the end; '
            'if that is meant, give a start of 1 s'
        )
    names = _names(agents)
    if len(names) > _MAX_AGENTS or not all(names):
        raise InputError(f'agents must be at most {_MAX_AGENTS} names, none of them empty')
    if owner and set(names) - {owner}:
        raise InputError(f"{owner} forgets only its own records; ask the fleet's base for others'")
    if start_ns > now_ns and not store.records(agents=names, start_ns=start_ns, limit=1):
        raise InputError('the range to forget is in the future')
    if dated and not is_dated(now_ns):
        now_ns = dated[1] + 1  # The clock is not set, and it is at least that late.
    return forget(store, [Tombstone(name, start_ns, end_ns, now_ns) for name in names or ['']])


def strangers_note(reader: MemoryReader, agents: Sequence[str]) -> str:
    """Say which names have no record. One may be misspelt, or a robot's that is yet to be met."""
    known = reader.agents()
    unknown = [name for name in _names(agents) if name not in known]
    if not unknown:
        return ''
    return f' Nothing here is of {listed(unknown[:9])}; there is {listed(known[:50]) or "nobody"}.'


def _names(agents: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip().strip('/') for name in agents))


class ErasureCounter:
    """Tells those who hold parts of a memory when it forgets. Safe from any thread.

    Attributes:
        latest: What `last_erasure` last gave, for those who cannot wait for a database.
        is_failing: That call could not read the memory, so the next may well be slow.
    """

    def __init__(self, location: Location) -> None:
        """The memory may come later, or be replaced."""
        self._location = location
        self._lock = threading.Lock()
        self._reader: MemoryReader | None = None
        self._is_logged = False
        self.latest = 0
        self.is_failing = False

    def last_erasure(self) -> int:
        """Return a number that changes whenever the memory forgets."""
        with self._lock:
            try:
                # With no log beside it, the file may have been opened as one that never changes.
                if self._reader is None or self._reader.detached or not self._is_logged:
                    self._close()
                    self._reader = MemoryReader(self._location)
                    self._is_logged = (
                        isinstance(self._location, Database)
                        or Path(f'{self._location}-wal').exists()
                    )
                ((self.latest,),) = self._reader.query(
                    'SELECT coalesce(max(seq), 0) FROM tombstones'
                )
                self.is_failing = False
            except StoreError as error:
                self._close()
                self.is_failing = not isinstance(error, NoMemoryError)
                if not self.is_failing:
                    self.latest = 0
            return self.latest

    def _close(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None
