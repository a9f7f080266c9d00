"""Keeps the places and labels that a memory names."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ego3d_ros.core.recall import Contents, Span
from ego3d_ros.core.records import Episode, Record, Sighting, Visit
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.runs import has_rollups, unrolled_spans

# Pruning leaves no tombstone, but takes the oldest records. A removal alone says nothing, since
# each caption replaces its episode.
LOSSES = (
    'SELECT (SELECT max(seq) FROM tombstones), '
    "(SELECT min(start_ns) FROM records WHERE kind = 'episode'), "
    "(SELECT min(start_ns) FROM records WHERE kind = 'summary'), "
    "(SELECT min(start_ns) FROM records WHERE kind = 'imported'), "
    "(SELECT min(start_ns) FROM records WHERE kind = 'note')"
)
_NAMED = """SELECT
    place,
    CASE kind WHEN 'sighting' THEN label ELSE '' END,
    CASE WHEN kind = 'visit' AND instr(detail, '"within":["') > 0
        THEN json_extract(detail, '$.within') END,
    CASE WHEN kind = 'episode' AND instr(detail, '"site_places":') > 0 THEN seq END
FROM records WHERE """
_MOST_SCANNED = 20_000
_LATEST_SCANNED = 3000
"""Past that many new records, indexes and rollups give the names, and only these are read."""
_EACH_LABEL = """WITH RECURSIVE next(name) AS (SELECT min(label) FROM {0} UNION ALL
    SELECT (SELECT min(label) FROM {0} AND label > name) FROM next WHERE name IS NOT NULL)
SELECT name, (SELECT {1} FROM {0} AND label = name ORDER BY {2} DESC LIMIT 1)
FROM next WHERE name != ''"""
_RECORDED_LABELS = _EACH_LABEL.format("records WHERE label != ''", 'kind', 'start_ns')
_ROLLED_UP = _EACH_LABEL.format('rollups WHERE kind = ?1', 'traits', 'window_ns')
# A recorder lists its places once an hour.
_LATEST_EPISODES = (
    "agent = ?1 AND kind = 'episode' AND start_ns >= (SELECT max(start_ns) FROM records "
    f"WHERE agent = ?1 AND kind = 'episode') - {2 * 3600 * NS_PER_S}"
)
_LISTINGS = (
    "SELECT agent, json_extract(detail, '$.site_places') FROM records "
    'WHERE seq IN ? GROUP BY 1, 2 ORDER BY max(seq)'
)

_Nesting = dict[str, tuple[str, ...]]
"""For each place, those that hold it."""


@dataclass
class _Names:
    """What some records name.

    Attributes:
        within: As it was last recorded, also for places that have left the site since.
        sites: The places that each agent last listed.
    """

    places: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    within: _Nesting = field(default_factory=dict)
    sites: dict[str, _Nesting] = field(default_factory=dict)

    def with_drafts(self, drafts: Iterable[Record]) -> '_Names':
        names = _Names(set(self.places), set(self.labels), dict(self.within), dict(self.sites))
        for draft in drafts:
            names.places.add(draft.place)
            if isinstance(draft, Sighting):
                names.labels.add(draft.label)
            elif isinstance(draft, Visit) and draft.within:
                names.within[draft.place] = draft.within
            elif isinstance(draft, Episode) and draft.site_places is not None:
                names.sites[draft.agent] = {each.name: each.within for each in draft.site_places}
        return names

    def nesting(self) -> _Nesting:
        """Return every place of a record or a site. A site's own word on it comes first."""
        listed: _Nesting = {}
        for site in self.sites.values():
            for place, outer in site.items():
                listed[place] = listed.get(place, ()) + outer
        return {place: self.within.get(place, ()) for place in self.places if place} | listed


class Catalog:
    """Follows a memory, reading only what is new. Call it inside the reader's `snapshot`."""

    def __init__(self, reader: MemoryReader) -> None:
        self._reader = reader
        self._names = _Names()
        self._head = 0
        self._losses: object = None
        self._version: object = None
        self._changes: object = None
        self._contents: Contents | None = None

    def latest(self) -> Contents | None:
        """Return what the memory holds, or `None` if it is empty."""
        changes = self._reader.engine.data_version()
        if changes == self._changes:
            return self._contents
        head, drafts = self._reader.head, self._reader.drafts()
        losses = self._reader.query(LOSSES)
        version = head, losses, self._reader.query('SELECT max(number) FROM removals'), drafts
        if version != self._version:
            if losses != self._losses:
                self._names, self._head, self._losses = _Names(), 0, losses
            self._catch_up()
            self._contents = self._build(self._names.with_drafts(drafts))
            self._head, self._version = head, version
        self._changes = changes
        return self._contents

    def _catch_up(self) -> None:
        reader, names = self._reader, self._names
        later = 'SELECT seq FROM records WHERE seq > ? ORDER BY seq DESC LIMIT 1 OFFSET ?'
        is_long = reader.query(later, [self._head, _MOST_SCANNED])
        if (is_long or not self._head) and has_rollups(reader):
            names.labels.update(label for label, _ in reader.query(_ROLLED_UP, ['sighting']))
            for place, within in reader.query(_ROLLED_UP, ['place']):
                names.places.add(place)
                names.within[place] = tuple(json.loads(within)) or names.within.get(place, ())
        after = self._head
        if is_long:
            labels = reader.query(_RECORDED_LABELS)
            names.labels.update(label for label, kind in labels if kind == 'sighting')
            for span in unrolled_spans(reader):
                self._read(
                    "kind IN ('visit', 'note', 'imported', 'summary') "
                    'AND start_ns >= ? AND start_ns < ?',
                    [span.start_ns, span.end_ns],
                )
            for agent in reader.agents():
                self._read(f'{_LATEST_EPISODES} AND +seq > ?2', [agent, self._head])
            ((after,),) = reader.query(later, [self._head, _LATEST_SCANNED])
        self._read("seq > ? AND kind != 'place'", [after])

    def _read(self, clauses: str, values: Sequence[object]) -> None:
        names, listings = self._names, []
        sql = f'{_NAMED} {clauses} GROUP BY +place, 2, 3, 4 ORDER BY max(seq)'
        for place, label, within, listing in self._reader.query(sql, values):
            names.places.add(place)
            names.labels.add(label)
            if within:
                names.within[place] = tuple(json.loads(within))
            if listing:
                listings.append(listing)
        for agent, listed in self._reader.query(_LISTINGS, [listings]) if listings else ():
            site = {each['name']: tuple(each.get('within', ())) for each in json.loads(listed)}
            names.sites[agent] = site
            names.within.update(site)

    def _build(self, names: _Names) -> Contents | None:
        span = self._reader.span()
        if span is None:
            return None
        stored, inner = stored_places(self._reader), defaultdict(set)
        named = (each.place for each in (*stored.lapsed, *stored.records))
        nesting = names.nesting() | {place: stored.within(place) for place in named}
        for place, outer in nesting.items():
            for name in outer:
                inner[name].add(place)
        return Contents(
            agents=tuple(self._reader.agents()),
            places=tuple(sorted(nesting.keys() | inner.keys())),
            inner={name: tuple(sorted(inner[name])) for name in sorted(inner)},
            labels=tuple(sorted(names.labels - {''})),
            span=Span(*span),
            believable_span=Span(*self._reader.believable_span() or span),
            has_rollups=has_rollups(self._reader),
        )
