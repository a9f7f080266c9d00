"""Tells which of a site map's changes are news."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.site import ChangeKind, SiteChange, SiteObject, changes_of, site_of
from ego3d_ros.memory.store.reader import MemoryReader

_SAME_SPOT_M = 2.0
_MOST_WITHDRAWN = 1000


class _Told(NamedTuple):
    """Enough of a change to know it again."""

    kind: str
    key: str
    site: str
    label: str
    position: Vector
    earliest_ns: int
    latest_ns: int

    @classmethod
    def of(cls, change: SiteChange) -> '_Told':
        item = change.object
        where = site_of(item.space, item.latest.agent), item.label, item.position
        return cls(change.kind, item.key, *where, change.earliest_ns, change.latest_ns)

    def is_same(self, other: '_Told') -> bool:
        """Later evidence narrows the times, and episodes taken in another order give other keys."""
        if self.kind != other.kind:
            return False
        if max(self.earliest_ns, other.earliest_ns) > min(self.latest_ns, other.latest_ns):
            return False
        return self.key == other.key or (
            (self.site, self.label) == (other.site, other.label)
            and math.dist(self.position, other.position) < _SAME_SPOT_M
        )


class ChangeFeed:
    """Gives each change once, and none that the memory could have concluded when the feed began."""

    def __init__(self, reader: MemoryReader) -> None:
        """Begin at the memory's present. This is quick, however long its site map takes to read."""
        self._reader = reader
        self._head = reader.head
        self._is_settled = False
        self._told: dict[tuple[ChangeKind, str], _Told] = {}
        self._withdrawn: list[_Told] = []

    def note_erasure(self) -> None:
        """Less evidence can read as another change, which is no news."""
        self._is_settled = False

    def news(self, stays: Sequence[SiteObject], head: int) -> list[SiteChange]:
        """Return what a whole site map newly shows. `head` is the memory's before it was read."""
        changes = changes_of(stays)
        now = {(each.kind, each.object.key): _Told.of(each) for each in changes}
        kept = {key for key, told in self._told.items() if key in now and told.is_same(now[key])}
        withdrawn = defaultdict(list)
        for told in (*self._withdrawn, *(e for key, e in self._told.items() if key not in kept)):
            withdrawn[told.kind].append(told)
        news = []
        for change in changes:
            if (key := (change.kind, change.object.key)) not in kept:
                if earlier := next(filter(now[key].is_same, withdrawn[change.kind]), None):
                    withdrawn[change.kind].remove(earlier)
                else:
                    news.append(change)
        if news and not self._is_settled:
            sql = "SELECT id FROM records WHERE seq > ? AND +kind = 'episode'"
            fresh = {episode for (episode,) in self._reader.query(sql, [self._head])}
            by_key = {stay.key: stay for stay in stays}
            news = [each for each in news if not fresh.isdisjoint(_episodes(each, by_key))]
        left = sorted((e for held in withdrawn.values() for e in held), key=lambda e: e.latest_ns)
        self._withdrawn = left[-_MOST_WITHDRAWN:] if self._is_settled else []
        self._told, self._head, self._is_settled = now, head, True
        return news


def _episodes(change: SiteChange, stays: Mapping[str, SiteObject]) -> Iterator[str]:
    """Yield the episodes on either side of a change."""
    item = change.object
    left = stays.get(item.origin.key) if item.origin else None
    if change.kind == 'gone':
        looks = item.latest, item.found_gone
    else:
        looks = item.passes[0], left.found_gone if left else item.found_empty
    yield from (look.episode for look in looks if look)
