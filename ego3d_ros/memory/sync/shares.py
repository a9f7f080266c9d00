"""Divides the robots, and the upkeep, among the fleet nodes of one database.

Each node says every second what it can reach, and works out its share from what all the living
have said. Nothing is locked or handed over: while two disagree, a robot is asked twice or waits,
and neither does any harm to the copy.
"""

import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.records import record_id
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.writer import MemoryStore

SILENCE_S = 8
"""A node that has said nothing for this long, by the server's clock, is taken for dead."""
_LIMITS_KEPT_DAYS = 7
"""How long a dead node's limits on age still hold, so that its death deletes nothing."""
_SAY = """INSERT INTO fleet_nodes VALUES (?, ?, ?, ?, now())
    ON CONFLICT (name) DO UPDATE SET reach = excluded.reach, seen = excluded.seen"""
_SILENCE = f"now() - interval '{SILENCE_S} seconds'"
_EXPIRE = f"DELETE FROM fleet_nodes WHERE seen < now() - interval '{_LIMITS_KEPT_DAYS} days'"
_LONGEST = 'SELECT {}, {} FROM fleet_nodes'.format(
    *(f'CASE min({n}) WHEN 0 THEN 0 ELSE max({n}) END' for n in ('detail_days', 'summary_days'))
)


@dataclass(frozen=True)
class Reach:
    """The robots that one node knows of.

    Attributes:
        listed: Those that it was told to expect.
        failing: Those that it has failed to copy of late.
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

    def __init__(self, database: Database, settings: StoreSettings) -> None:
        self._store = MemoryStore(database)
        self._settings = settings
        self._name = f'{time.time_ns():020d}-{secrets.token_hex(4)}'  # The oldest is the keeper.
        self._last: tuple[object, Share] | None = None

    def renew(self, reach: Reach) -> Share:
        """Say that this node lives, and return its share."""
        query = self._store.query
        days = self._settings.keep_detail_days, self._settings.keep_summary_days
        query(_SAY, [self._name, json.dumps(astuple(reach)), *days])
        query(_EXPIRE)
        rows = query(f'SELECT name, reach FROM fleet_nodes WHERE seen > {_SILENCE} ORDER BY name')
        if self._last is None or self._last[0] != (rows, reach):
            reaches = {name: Reach(*json.loads(said)) for name, said in rows}
            self._last = (rows, reach), share_of(self._name, reaches | {self._name: reach})
        return self._last[1]

    def limits(self) -> StoreSettings:
        """Return this node's settings, with the longest that any node would keep records."""
        ((detail_days, summary_days),) = self._store.query(_LONGEST)
        longest = {'keep_detail_days': detail_days, 'keep_summary_days': summary_days}
        return self._settings.model_copy(update=longest)

    def close(self) -> None:
        """Leave, so that the others take over at once."""
        with suppress(StoreError), self._store:
            self._store.query(
                f'UPDATE fleet_nodes SET seen = {_SILENCE} WHERE name = ?', [self._name]
            )
