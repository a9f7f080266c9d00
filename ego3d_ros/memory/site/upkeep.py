"""Keeps the site map that a memory holds in step with its records."""

from functools import lru_cache, partial

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.site.observation import Observation
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.site.update import take_in
from ego3d_ros.memory.store.writer import MemoryStore

_TRANSACTION_S = 0.5
_EPISODES_A_PAGE = 200
_EPISODES_CACHED = 64


def update_site(
    store: MemoryStore, until_ns: int = MAX_STAMP_NS, deadline: Deadline | None = None
) -> None:
    """Take in the waiting episodes that start before a time, oldest first, up to a deadline.

    Each stretch commits with its removal from the backlog, so a kill loses only work.
    """
    page = (
        'SELECT number, episode FROM site_backlog WHERE start_ns < ? '
        f'ORDER BY start_ns, episode LIMIT {_EPISODES_A_PAGE}'
    )
    site = SiteMap(store)
    while store.query(page, [until_ns]) and not (deadline and deadline.expired):
        with store.turn(_TRANSACTION_S) as turn:
            read = lru_cache(_EPISODES_CACHED)(partial(Observation.read, store))
            for number, episode in store.query(page, [until_ns]):
                if observation := read(episode):
                    take_in(site, observation, read)
                store.query('DELETE FROM site_backlog WHERE number = ?', [number])
                if turn.expired:
                    break
            site.save()
