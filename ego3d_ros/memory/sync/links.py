"""What a store knows of the other end: its copies of places, and its release if that differs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync.wire import FORMAT

THE_BASE = ''
"""In a robot's store, the name of the other end."""
_FIRST_FORMAT = 3
_REPORTED_NS = 600 * NS_PER_S


@dataclass(frozen=True)
class Copies:
    """What a robot last said of its copies of the base's places.

    Attributes:
        digest: Of those that it has; empty for none.
        lacking: The ids that it asked for.
        agreed: It was right as of this sequence number of the base's.
    """

    digest: str = ''
    lacking: tuple[str, ...] = ()
    agreed: int = 0


def copies_at(reader: MemoryReader, robot_store: str) -> Copies:
    """Return what is known of the copies in a robot's store."""
    rows = _rows(reader, 'place_copies', 'store = ?', robot_store)
    return Copies(rows[0][1], tuple(json.loads(rows[0][2])), rows[0][3]) if rows else Copies()


def save_copies(store: MemoryStore, robot_store: str, copies: Copies) -> None:
    """Note what a robot's store holds."""
    row = robot_store, copies.digest, json.dumps(copies.lacking), copies.agreed
    _put(store, 'place_copies', 'store', *row)


def note_format(store: MemoryStore, agent: str, theirs: int, now_ns: int) -> None:
    """Have answers say, for as long as it goes on, that the other end is of another release."""
    recent = 'agent = ? AND format = ? AND abs(seen_ns - ?) < ?'
    if not _rows(store, 'other_formats', recent, agent, theirs, now_ns, _REPORTED_NS // 2):
        _put(store, 'other_formats', 'agent', agent, theirs, now_ns)


def clear_format(store: MemoryStore, agent: str) -> None:
    """Note that the other end is understood."""
    if _rows(store, 'other_formats', 'agent = ?', agent):
        with store.transaction():
            store.query('DELETE FROM other_formats WHERE agent = ?', [agent])


def format_notices(reader: MemoryReader, now_ns: int, agents: Sequence[str] = ()) -> list[Notice]:
    """Say which side to upgrade: of a robot's base, or of these agents (empty: of all)."""
    return [
        Notice(NoticeCode.AGENT_OUT_OF_DATE, upgrade_advice(agent, theirs))
        for agent, theirs, _ in _rows(reader, 'other_formats', 'seen_ns > ?', now_ns - _REPORTED_NS)
        if agent == THE_BASE or not agents or agent in agents
    ]


def upgrade_advice(agent: str, theirs: int) -> str:
    """Return a sentence on another end whose replication format differs."""
    other, own = (agent, 'the base') if agent else ('the base', 'this robot')
    age, behind = ('an older', other) if theirs < FORMAT else ('a newer', own)
    return (
        f'{agent or "The base"} runs {age} release than {own}, so records, places and erasures '
        f'wait: upgrade ego3d_ros on {behind}.'
    )


def _rows(reader: MemoryReader, table: str, clauses: str, *values: object) -> list[Any]:
    if reader.format < _FIRST_FORMAT:
        return []  # A file of an older format that is only read.
    return reader.query(f'SELECT * FROM {table} WHERE {clauses}', values)


def _put(store: MemoryStore, table: str, key: str, *row: object) -> None:
    with store.transaction():
        store.query(f'DELETE FROM {table} WHERE {key} = ?', row[:1])
        store.query(f'INSERT INTO {table} VALUES ({", ".join("?" * len(row))})', row)
