"""A site map: what a memory has saved of it, under whatever has been learnt since."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.site import SiteChange, SiteObject, changes_of, site_of
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.store.location import describe
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.site_tables import (
    FIRST_FORMAT,
    PUT_OBJECT,
    object_from_row,
    object_to_row,
)

_CELL_M = 50.0
_PAGE = 500
_MOST_DECODED = 30_000
_PUT_LOOK = """INSERT INTO site_looks VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (site, start_ns, episode) DO UPDATE
    SET agent = excluded.agent, x = excluded.x, y = excluded.y, radius_m = excluded.radius_m"""

_Cell = tuple[str, int, int]


class Disc(NamedTuple):
    """Some ground of one site."""

    site: str
    x: float
    y: float
    radius_m: float


class EpisodeReach(NamedTuple):
    """An episode, and a disc around its path. It is a row of `site_looks`."""

    site: str
    start_ns: int
    episode: str
    agent: str
    x: float
    y: float
    radius_m: float


class SiteMap:
    """A memory's site map. Only `save` touches the file.

    Attributes:
        is_whole: Every episode went into it, and not only the latest.
        unsaved: The objects that differ from the file's, by key; `None` for one that is dropped.
        unsaved_looks: By episode.
    """

    def __init__(self, reader: MemoryReader) -> None:
        """Begin with what the file holds, which in an old format is nothing."""
        self.is_whole = True
        self.unsaved: dict[str, SiteObject | None] = {}
        self.unsaved_looks: dict[str, EpisodeReach] = {}
        self.has_tables = reader.format >= FIRST_FORMAT
        self._reader = reader
        self._cells: dict[_Cell, set[str]] = {}
        self._decoded: dict[tuple[str, int], SiteObject] = {}

    def fork(self, *, keep_unsaved: bool = True) -> 'SiteMap':
        """Return a map that can be changed without changing this one."""
        other = SiteMap(self._reader)
        other._decoded = self._decoded
        if keep_unsaved:
            other.is_whole = self.is_whole
            other.unsaved, other.unsaved_looks = dict(self.unsaved), dict(self.unsaved_looks)
            other._cells = {cell: set(keys) for cell, keys in self._cells.items()}
        return other

    def save(self) -> None:
        """Write what has been learnt. Call it inside a transaction of a writer."""
        query, change = self._reader.query, self._reader.engine.change
        query('UPDATE store SET site_version = site_version + 1')
        ((version,),) = query('SELECT site_version FROM store')
        kept = {(key, version): item for key, item in self.unsaved.items() if item}
        query('DELETE FROM site_objects WHERE key IN ?', [list(self.unsaved)])
        change(PUT_OBJECT, (object_to_row(item, version) for item in kept.values()))
        change(_PUT_LOOK, self.unsaved_looks.values())
        self._decoded.update(kept)
        self.unsaved, self.unsaved_looks, self._cells = {}, {}, {}

    def put(self, item: SiteObject) -> None:
        """Add an object, or replace the one with its key."""
        self.unsaved[item.key] = item
        site, first = site_of(item.space, item.passes[0].agent), item.passes[0].spot
        cell = site, math.floor(first.x / _CELL_M), math.floor(first.y / _CELL_M)
        self._cells.setdefault(cell, set()).add(item.key)

    def drop(self, key: str) -> None:
        """Remove an object."""
        self.unsaved[key] = None

    def objects(
        self,
        labels: Sequence[str] | None = None,
        *,
        since_ns: int = 0,
        deadline: Deadline | None = None,
    ) -> list[SiteObject]:
        """Return the confirmed objects that had not been found gone by a time, oldest first."""
        return self._select(
            'confirmed AND gone_ns > ? AND (? OR label IN ?)',
            [since_ns, labels is None, list(labels or ())],
            lambda each: (
                (labels is None or each.label in labels)
                and each.gone_ns > since_ns
                and each.is_confirmed
            ),
            deadline,
        )

    def changes(self, *, since_ns: int = 0) -> list[SiteChange]:
        """Return the changes that were found out after a time, in that order."""
        changed = self._select(
            f'confirmed AND (first_ns > ?1 OR gone_ns BETWEEN ?1 AND {MAX_STAMP_NS - 1})',
            [since_ns],
            lambda each: each.is_confirmed,
        )
        return [change for change in changes_of(changed) if change.latest_ns > since_ns]

    def touching(self, start_ns: int, end_ns: int) -> list[SiteObject]:
        """Return the objects, confirmed or not, that may have evidence of a time."""
        return self._select('from_ns < ? AND to_ns >= ?', [end_ns, start_ns], lambda _: True)

    def with_keys(self, keys: Sequence[str]) -> list[SiteObject]:
        """Return those of some objects that exist."""
        return self._select('key IN ?', [list(keys)], lambda each: each.key in keys)

    def near(self, disc: Disc, since_ns: int) -> list[SiteObject]:
        """Return the objects in a disc, confirmed or not, that could be seen after a time."""
        site, x, y, radius_m = disc
        saved = self._saved(
            'site = ?1 AND x BETWEEN ?2 - ?4 AND ?2 + ?4 AND y BETWEEN ?3 - ?4 AND ?3 + ?4 '
            'AND closed_ns > ?5',
            [*disc, since_ns],
        )
        reach_m = radius_m + 1.5 * _CELL_M
        keys = {
            key
            for (own, column, row), held in self._cells.items()
            if own == site
            and max(abs((column + 0.5) * _CELL_M - x), abs((row + 0.5) * _CELL_M - y)) <= reach_m
            for key in held
        }
        return [
            each
            for each in (*saved, *filter(None, map(self.unsaved.get, sorted(keys))))
            if math.hypot(each.spot.x - x, each.spot.y - y) <= radius_m
            and each.closed_ns > since_ns
        ]

    def looks(self, disc: Disc, stamp_ns: int, *, later: bool, limit: int) -> list[EpisodeReach]:
        """Return the episodes that came into a disc before a time, or after, the nearest first."""
        site, x, y, radius_m = disc
        found = {
            look.episode: look
            for look in self.unsaved_looks.values()
            if (look.start_ns > stamp_ns if later else look.start_ns < stamp_ns)
            and look.site == site
            and max(abs(look.x - x), abs(look.y - y)) <= radius_m + look.radius_m
        }
        if self.has_tables:
            order = 'ASC' if later else 'DESC'
            rows = self._reader.query(
                f'SELECT * FROM site_looks WHERE site = ?1 AND start_ns {">" if later else "<"} ?5 '
                'AND abs(x - ?2) <= ?4 + radius_m AND abs(y - ?3) <= ?4 + radius_m '
                f'ORDER BY start_ns {order}, episode {order} LIMIT ?6',
                [*disc, stamp_ns, limit],
            )
            found.update((row[2], EpisodeReach(*row)) for row in rows)
        # Ties go by episode, so that the order does not depend on which have been saved.
        return sorted(found.values(), reverse=not later)[:limit]

    def _select(
        self,
        clauses: str,
        values: Sequence[object],
        fits: Callable[[SiteObject], bool],
        deadline: Deadline | None = None,
    ) -> list[SiteObject]:
        unsaved = (each for each in self.unsaved.values() if each and fits(each))
        found = [*self._saved(clauses, values, deadline), *unsaved]
        return sorted(found, key=lambda each: (each.first_seen_ns, each.key))

    def _saved(
        self, clauses: str, values: Sequence[object], deadline: Deadline | None = None
    ) -> list[SiteObject]:
        if not self.has_tables:
            return []
        if len(self._decoded) > _MOST_DECODED:
            self._decoded = {}
        decoded, reader = self._decoded, self._reader
        with reader.snapshot(deadline):
            rows = reader.query(f'SELECT key, version FROM site_objects WHERE {clauses}', values)
            rows = [row for row in rows if row[0] not in self.unsaved]
            unknown = [row[0] for row in rows if row not in decoded]
            for first in range(0, len(unknown), _PAGE):
                texts = reader.query(
                    'SELECT key, version, evidence FROM site_objects WHERE key IN ?',
                    [unknown[first : first + _PAGE]],
                    deadline,
                )
                try:
                    decoded.update(((k, n), object_from_row(k, text)) for k, n, text in texts)
                except (ValueError, TypeError, IndexError) as error:
                    raise StoreError(
                        f'{describe(reader.location)} holds a damaged site object'
                    ) from error
        return [decoded[row] for row in rows]
