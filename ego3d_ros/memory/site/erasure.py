"""Takes out of a saved site map what was learnt from a time, or is too old to keep."""

from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.records import WINDOW_NS, Tombstone
from ego3d_ros.core.site import SiteObject
from ego3d_ros.memory.site.evidence import without
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.reader import MemoryReader

Erases = Callable[[str, int, int], bool]
"""Whether what an agent saw from a start to an end is to go."""

_RELEARNT = 240
"""Episodes on each side. A pass goes whole, and the ones next to it may have been thinned out."""
# Imported episodes and those with no date may outlast a limit, and so does what they show.
_IS_PRUNED = (
    "to_ns < ?1 AND NOT EXISTS (SELECT 1 FROM records WHERE kind = 'episode' "
    f'AND start_ns BETWEEN to_ns - {WINDOW_NS} AND to_ns AND end_ns >= to_ns)'
)


def unlearn(store: MemoryReader, erases: Erases, within: Tombstone) -> bool:
    """Remove evidence, all of which lies in a range, and return whether there was any.

    Call it inside a writer's transaction, after the records have gone.
    """
    site = SiteMap(store)
    for key, item in _losses(site, erases, within).items():
        if item:
            site.put(item)
        else:
            site.drop(key)
    looks = store.query(
        'SELECT site, start_ns, episode FROM site_looks WHERE start_ns < ? '
        'AND NOT EXISTS (SELECT 1 FROM records WHERE id = episode '
        'AND records.start_ns = site_looks.start_ns)',
        [within.end_ns],
    )
    for look in looks:
        store.query('DELETE FROM site_looks WHERE (site, start_ns, episode) = (?, ?, ?)', look)
    store.query(
        'DELETE FROM site_backlog WHERE NOT EXISTS (SELECT 1 FROM records WHERE id = episode)'
    )
    has_lost = bool(site.unsaved)
    for side, order in (('start_ns < ?', 'DESC'), ('start_ns >= ?', 'ASC'))[: 2 * has_lost]:
        store.query(
            'INSERT INTO site_backlog (start_ns, episode) SELECT start_ns, id FROM records '
            f"WHERE kind = 'episode' AND {side} ORDER BY start_ns {order} LIMIT {_RELEARNT}",
            [within.start_ns],
        )
    site.save()  # Even so, since readers must drop what they took in from the erased records.
    return has_lost


def has_learnt(store: MemoryReader, erases: Erases, within: Tombstone) -> bool:
    """Whether `unlearn` would remove anything."""
    return bool(_losses(SiteMap(store), erases, within))


def _losses(site: SiteMap, erases: Erases, within: Tombstone) -> dict[str, SiteObject | None]:
    """Return what would be left of each object that changes."""
    left: dict[str, SiteObject | None] = {}
    held = {each.key: each for each in site.touching(within.start_ns, within.end_ns)}
    for key, item in held.items():
        if (rest := without(item, erases)) != item:
            left[key] = rest
    ends = [key for e in held.values() for key in (e.moved_to, e.origin and e.origin.key) if key]
    held.update((each.key, each) for each in site.with_keys(ends))
    for new in held.values():
        if new.origin and (old := held.get(new.origin.key)):
            agents = {old.latest.agent, new.passes[0].agent}
            is_cut = any(erases(each, old.last_seen_ns, new.first_seen_ns) for each in agents)
            if is_cut or old.key in left or _lost_start(new, left):
                rest_of_old, rest_of_new = left.get(old.key, old), left.get(new.key, new)
                left[old.key] = rest_of_old and replace(rest_of_old, moved_to='')
                left[new.key] = rest_of_new and replace(rest_of_new, origin=None)
        elif new.origin:  # The stay before has been pruned, and with it who saw that.
            agent = within.agent or new.passes[0].agent
            if erases(agent, new.origin.last_seen_ns, new.first_seen_ns) or _lost_start(new, left):
                rest_of_new = left.get(new.key, new)
                left[new.key] = rest_of_new and replace(rest_of_new, origin=None)
    return left


def _lost_start(item: SiteObject, left: dict[str, SiteObject | None]) -> bool:
    rest = left.get(item.key, item)
    return rest is None or rest.passes[0] != item.passes[0]


def prune_site(store: MemoryReader, before_ns: int) -> None:
    """Delete what had gone by a time, or was last seen before it in a run that has no shared frame.

    What still stands on a shared site stays, however old. Call it inside a writer's transaction.
    """
    store.query(
        f'DELETE FROM site_objects WHERE {_IS_PRUNED} AND (gone_ns < ?1 OR instr(site, ?2) > 0)',
        [before_ns, '\n\n'],  # As `site_of` writes a run.
    )
    SiteMap(store).save()


def prune_looks(store: MemoryReader, before_ns: int) -> None:
    """Delete the looks of the episodes that have been pruned, and the ghosts of that time."""
    store.query(f'DELETE FROM site_objects WHERE NOT confirmed AND {_IS_PRUNED}', [before_ns])
    store.query(
        'DELETE FROM site_looks WHERE start_ns < ? '
        'AND NOT EXISTS (SELECT 1 FROM records WHERE id = episode)',
        [before_ns],
    )
    SiteMap(store).save()
