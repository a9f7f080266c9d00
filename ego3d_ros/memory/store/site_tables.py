"""The site map in a memory. It is made from the records, and outlasts their pruning."""

import json
from collections.abc import Iterable
from dataclasses import astuple
from typing import Any

from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.records import Space
from ego3d_ros.core.site import Miss, Origin, Pass, SiteObject, site_of

FIRST_FORMAT = 3
CREATE = (
    """CREATE TABLE site_objects (
        key TEXT PRIMARY KEY,
        site TEXT NOT NULL,           -- Positions compare only within one.
        label TEXT NOT NULL,
        x REAL NOT NULL,
        y REAL NOT NULL,
        first_ns INTEGER NOT NULL,
        gone_ns INTEGER NOT NULL,     -- 2 ** 62 while it is there.
        closed_ns INTEGER NOT NULL,   -- 2 ** 62 while it may yet be seen again.
        from_ns INTEGER NOT NULL,     -- Its evidence lies between this and the next.
        to_ns INTEGER NOT NULL,
        confirmed INTEGER NOT NULL,
        version INTEGER NOT NULL,     -- That of the site map which last wrote it.
        evidence TEXT NOT NULL        -- JSON.
    )""",
    'CREATE INDEX site_objects_by_spot ON site_objects (site, x, y, closed_ns)',
    # Where each episode could see from: a disc around its path.
    """CREATE TABLE site_looks (
        site TEXT NOT NULL,
        start_ns INTEGER NOT NULL,
        episode TEXT NOT NULL,
        agent TEXT NOT NULL,
        x REAL NOT NULL,
        y REAL NOT NULL,
        radius_m REAL NOT NULL,
        PRIMARY KEY (site, start_ns, episode)
    ) WITHOUT ROWID""",
    # The episodes that the site map has yet to take in.
    """CREATE TABLE site_backlog (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        start_ns INTEGER NOT NULL,
        episode TEXT NOT NULL
    )""",
    'CREATE INDEX site_backlog_by_time ON site_backlog (start_ns)',
    'ALTER TABLE store ADD COLUMN site_version INTEGER NOT NULL DEFAULT 0',
    'INSERT INTO site_backlog (start_ns, episode) '
    "SELECT start_ns, id FROM records WHERE kind = 'episode' ORDER BY start_ns",
)
PUT_OBJECT = 'INSERT INTO site_objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)'
QUEUE_EPISODES = (
    'INSERT INTO site_backlog (start_ns, episode) SELECT start_ns, id FROM records '
    "WHERE id IN ? AND +kind = 'episode' ORDER BY +id"
)


def object_to_row(item: SiteObject, version: int) -> tuple[object, ...]:
    """Return the values of `PUT_OBJECT`."""
    evidence = (
        astuple(item.space),
        *(item.passes, item.before, item.after, item.mistaken, item.origin, item.moved_to),
    )
    return (
        *(item.key, site_of(item.space, item.latest.agent), item.label, item.spot.x, item.spot.y),
        *(item.first_seen_ns, item.gone_ns, item.closed_ns),
        item.origin.last_seen_ns if item.origin else (item.before or item.passes)[0].start_ns,
        max([item.last_seen_ns, *(each.end_ns for each in item.after)]),
        *(item.is_confirmed, version),
        json.dumps(evidence, separators=(',', ':')),
    )


def object_from_row(key: str, evidence: str) -> SiteObject:
    """Build an object from two of its columns."""
    space, passes, before, after, mistaken, origin, moved_to = json.loads(evidence)
    return SiteObject(
        key=key,
        space=Space(*space),
        passes=tuple(map(_pass, passes)),
        before=_misses(before),
        after=_misses(after),
        mistaken=_misses(mistaken),
        origin=origin and Origin(origin[0], origin[1], tuple(origin[2]), origin[3]),
        moved_to=moved_to,
    )


_SPOT, _SIZE, _TRACKS = map(Pass._fields.index, ('spot', 'size', 'tracks'))


def _pass(fields: list[Any]) -> Pass:
    fields[_SPOT] = Gaussian(*fields[_SPOT])
    fields[_SIZE] = fields[_SIZE] and tuple(fields[_SIZE])
    fields[_TRACKS] = tuple(fields[_TRACKS])
    return Pass(*fields)


def _misses(rows: Iterable[list[Any]]) -> tuple[Miss, ...]:
    return tuple(Miss(*fields) for fields in rows)
