"""Has the site map take episodes in by their time, in whichever order their bags came.

It copes with any order, but which sighting begins an object, and so gives its id, depends on it.
"""

from collections.abc import Sequence

from ego3d_ros.core.records import Episode, Tombstone
from ego3d_ros.core.site import site_of
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.site.erasure import unlearn
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.writer import MemoryStore

_PAGE = 500
_Turn = tuple[int, str]
"""An episode's start and id."""


def queue_in_order(store: MemoryStore) -> None:
    """Sort the waiting episodes. A site that has taken in later ones is begun again."""
    with store.transaction():
        rows = store.query('SELECT start_ns, episode FROM site_backlog')
        waiting: set[_Turn] = {(start_ns, key) for start_ns, key in rows}
        if not waiting:
            return
        firsts: dict[str, _Turn] = {}
        turns = sorted(waiting)
        for at in range(0, len(turns), _PAGE):
            for each in store.by_id(key for _, key in turns[at : at + _PAGE]):
                firsts.setdefault(site_of(each.space, each.agent), (each.start_ns, each.id))
        for site, first in firsts.items():
            rows = store.query('SELECT start_ns, episode FROM site_looks WHERE site = ?', [site])
            taken = [(start_ns, key) for start_ns, key in rows]
            if taken and max(taken) >= first and _clear(store, site, [key for _, key in taken]):
                waiting.update(taken)
        store.query('DELETE FROM site_backlog')
        for turn in sorted(waiting):
            store.query('INSERT INTO site_backlog (start_ns, episode) VALUES (?, ?)', turn)


def unlearn_episodes(store: MemoryStore, erased: Sequence[Episode]) -> None:
    """Take out of the site map what it has from one robot's episodes, which have just gone."""
    if not erased:
        return
    spans = [Tombstone(each.agent, each.start_ns, each.end_ns + 1) for each in erased]
    hull = Tombstone('', min(s.start_ns for s in spans), max(s.end_ns for s in spans))
    unlearn(store, lambda *what: any(each.hides(*what) for each in spans), hull)


def _clear(store: MemoryStore, site: str, episodes: Sequence[str]) -> bool:
    """Empty a site, unless a robot itself has added to it: its records may have been pruned."""
    for at in range(0, len(episodes), _PAGE):
        held = store.by_id(episodes[at : at + _PAGE])
        if not all(isinstance(each, Episode) and each.bag for each in held):
            return False
    site_map = SiteMap(store)
    objects = [
        each
        for each in site_map.touching(0, MAX_STAMP_NS)
        if site_of(each.space, each.latest.agent) == site
    ]
    if not {view.episode for each in objects for view in each.passes} <= set(episodes):
        return False
    for each in objects:
        site_map.drop(each.key)
    site_map.save()
    store.query('DELETE FROM site_looks WHERE site = ?', [site])
    return True
