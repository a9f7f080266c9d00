"""Divides the robots, and the upkeep, among the fleet nodes of one database.

Each node says every second what it can reach, and works out its share from what all the living
have said. Nothing is locked or handed over: while two disagree, a robot is asked twice or waits,
and neither does any harm to the copy.
"""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.records import record_id
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.writer import MemoryStore

SILENCE_S = 8
"""A node that has said nothing for this long, by the server's clock, is taken for dead."""
_SAY = """INSERT INTO fleet_nodes VALUES (?, ?, now())
    ON CONFLICT (name) DO UPDATE SET reach = excluded.reach, seen = excluded.seen"""
_IS_ALIVE = f"seen > now() - interval '{SILENCE_S} seconds'"


@dataclass(frozen=True)
class Reach:
    """The robots that one node knows of.

    Attributes:
        listed: Those that it was told to expect.
        failing: Those that have not answered it of late.
    """

    known: tuple[str, ...]
    listed: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Share:
    """What falls to one node.

    Attributes:
        expected: The robots that any node was told to expect.
        is_keeper: It summarises, prunes and embeds for all.
    """

    agents: frozenset[str]
    expected: frozenset[str]
    is_keeper: bool
    nodes: int


def share_of(node: str, reaches: Mapping[str, Reach]) -> Share:
    """Return a node's share. When a node comes or goes, only its own robots change hands."""
    able = {name: set(each.known) - set(each.failing) for name, each in reaches.items()}

    def follower(agent: str) -> str:
        names = (name for name, agents in able.items() if agent in agents)
        return max(names, key=lambda name: record_id(name, agent), default=node)  # Else all try.

    return Share(
        agents=frozenset(agent for agent in reaches[node].known if follower(agent) == node),
        expected=frozenset(agent for each in reaches.values() for agent in each.listed),
        is_keeper=node == min(reaches),
        nodes=len(reaches),
    )


class Membership:
    """One node's place among them. Its connection is its own, and never waits for a writer."""

    def __init__(self, database: Database) -> None:
        self._store = MemoryStore(database)
        self._name = secrets.token_hex(8)
        self._last: tuple[object, Share] | None = None

    def renew(self, reach: Reach) -> Share:
        """Say that this node lives, and return its share."""
        query = self._store.query
        query(_SAY, [self._name, json.dumps(astuple(reach))])
        query(f'DELETE FROM fleet_nodes WHERE NOT {_IS_ALIVE}')
        rows = query('SELECT name, reach FROM fleet_nodes ORDER BY name')
        if self._last is None or self._last[0] != (rows, reach):
            reaches = {name: Reach(*json.loads(said)) for name, said in rows}
            self._last = (rows, reach), share_of(self._name, reaches | {self._name: reach})
        return self._last[1]

    def close(self) -> None:
        """Leave, so that the others take over at once."""
        with suppress(StoreError), self._store:
            self._store.query('DELETE FROM fleet_nodes WHERE name = ?', [self._name])
