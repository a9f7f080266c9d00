"""Keeps a store's summaries and shared events in step with its records."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar, cast

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, ModelError
from ego3d_ros.core.records import WINDOW_NS, Event, Record, Sighting, Summary, record_id
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.memory.site.upkeep import update_site
from ego3d_ros.memory.store.codec import MAX_TEXT_CHARS
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries import shared_events
from ego3d_ros.memory.summaries.agent_summary import summarise
from ego3d_ros.memory.summaries.rollups import roll_up, roll_up_backlog

_log = logging.getLogger(__name__)

_R = TypeVar('_R', bound=Record)
_TRANSACTION_S = 0.2


def consolidate(
    store: MemoryStore, vlm: Vlm | None = None, *, until_ns: int = MAX_STAMP_NS
) -> list[int]:
    """Rebuild each window that has changed and ends by `until_ns`, extractively.

    A `vlm` then rewrites their events, as far as it can.

    Returns:
        The start of each window whose events are new.
    """
    update_site(store, until_ns // WINDOW_NS * WINDOW_NS)
    rebuilt = rebuild_windows(store, until_ns)
    if vlm is not None:
        try:
            for window_ns in rebuilt:
                rewrite_events(store, window_ns, vlm, Deadline())
        except Ego3dError as error:
            _log.warning('events stay extractive: %s', error)
    return rebuilt


def rebuild_windows(store: MemoryStore, until_ns: int) -> list[int]:
    """Do the part of `consolidate` that needs neither the site map nor a VLM."""
    roll_up_backlog(store)
    stale = store.query(
        'SELECT start_ns FROM stale_windows WHERE start_ns <= ? ORDER BY start_ns DESC',
        [until_ns - WINDOW_NS],
    )
    rebuilt = []
    while stale:
        with store.turn(_TRANSACTION_S) as turn:
            while stale:
                (window_ns,) = stale.pop()
                if _rebuild(store, window_ns):
                    rebuilt.append(window_ns)
                if turn.expired:
                    break
    return rebuilt


def _rebuild(store: MemoryStore, window_ns: int) -> bool:
    store.add(summarise(store, window_ns), keep_out=())  # It is made only from what is left.
    roll_up(store, window_ns)
    store.query('DELETE FROM stale_windows WHERE start_ns = ?', [window_ns])
    summaries = _summaries(store, window_ns)
    if store.has_all([next(_event_ids(summaries))]):
        return False
    made = [shared_events.extracted(group) for group in shared_events.groups_of(summaries)]
    _replace_events(store, window_ns, summaries, made + _shared(store, window_ns, summaries))
    return bool(made)


def rewrite_events(store: MemoryStore, window_ns: int, vlm: Vlm, deadline: Deadline) -> None:
    """Have the VLM write a window's events. The store is not held while it does.

    Raises:
        Ego3dError: As `Vlm.generate` does. Events that it wrote before a `ModelError` are kept.
    """
    summaries = _summaries(store, window_ns)
    made, failure = [], None
    for group in shared_events.groups_of(summaries):
        try:
            made += shared_events.written(group, vlm, deadline)
        except ModelError as error:
            made.append(shared_events.extracted(group))
            failure = error
    with store.transaction():
        # Something may have arrived, or been forgotten, meanwhile.
        if _summaries(store, window_ns) == summaries:
            made += _shared(store, window_ns, summaries)
            _replace_events(store, window_ns, summaries, made)
    if failure:
        raise failure


def _summaries(store: MemoryStore, window_ns: int) -> list[Summary]:
    found = _starting_in(store, Summary, window_ns)
    return sorted(found, key=lambda summary: (summary.agent, summary.start_ns, summary.id))


def _starting_in(store: MemoryStore, cls: type[_R], window_ns: int) -> list[_R]:
    found = store.select(
        'kind = ? AND start_ns >= ? AND start_ns < ? ORDER BY start_ns, seq',
        [cls.kind, window_ns, window_ns + WINDOW_NS],
    )
    return cast('list[_R]', found)


def _shared(store: MemoryStore, window_ns: int, summaries: Sequence[Summary]) -> list[Event]:
    agents = {summary.agent for summary in summaries}
    if len(agents) < 2:
        return []
    seen = _starting_in(store, Sighting, window_ns)
    return shared_events.shared_sightings([s for s in seen if s.agent in agents and s.space.map_id])


def _event_ids(summaries: Sequence[Summary]) -> Iterator[str]:
    made_of = record_id([(summary.id, summary.revision) for summary in summaries])
    return (record_id('event', made_of, index) for index in count())


def _replace_events(
    store: MemoryStore, window_ns: int, summaries: Sequence[Summary], made: Sequence[Event]
) -> None:
    store.erase_events(window_ns)
    numbered = (
        replace(event, id=key, text=event.text[:MAX_TEXT_CHARS])
        for event, key in zip(made, _event_ids(summaries), strict=False)
    )
    store.add(numbered, keep_out=())
