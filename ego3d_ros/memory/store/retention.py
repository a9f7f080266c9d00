"""Keeps a store under its age and disk limits. Pruning is local: no other store hears of it."""

import math
from itertools import pairwise

from ego3d_ros.core.records import RECORD_TYPES, WINDOW_NS
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.stamps import DAY_NS, FIRST_DATED_NS, is_dated
from ego3d_ros.memory.site.erasure import prune_looks, prune_site
from ego3d_ros.memory.site.upkeep import update_site
from ego3d_ros.memory.store.engine import PRUNED
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.runs import HAS_LOST_SOURCES
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.summaries.rollups import roll_up

_RECORDED = "kind IN ('episode', 'sighting', 'visit', 'activity', 'thumbnail') AND NOT imported"
_DETAIL = f"(({_RECORDED}) OR (kind IN ('event', 'keyframe') AND NOT imported))"
_DERIVED = "kind = 'summary' AND NOT imported"
_LASTING = f"NOT ({_RECORDED}) AND kind != 'place'"
_WINDOW = f'start_ns / {WINDOW_NS} * {WINDOW_NS}'
_WIDEN = (
    'ON CONFLICT (agent) DO UPDATE SET first_ns = min(pruned.first_ns, excluded.first_ns), '
    'last_ns = max(pruned.last_ns, excluded.last_ns)'
)
# Going below the limit, rather than to it, makes pruning and the merge after it rare.
_REFILL = 0.9
_RECORDS_A_STEP = 100_000
_JUMP_NS = 30 * DAY_NS


def size_limit(store: MemoryStore, settings: StoreSettings) -> float:
    """Return how many bytes it may take. A database's size is its administrator's to watch."""
    return math.inf if isinstance(store.location, Database) else settings.max_disk_mb * 1e6


def prune(store: MemoryStore, settings: StoreSettings, now_ns: int) -> int:
    """Delete whole windows, oldest first, summarising them before; return how many records went.

    The size limit spares what a person wrote or imported, so the store may stay over it.
    """
    return _prune_by_age(store, settings, now_ns) + _prune_by_size(store, settings, now_ns)


def _prune_by_age(store: MemoryStore, settings: StoreSettings, now_ns: int) -> int:
    pruned = 0
    for tier, days in (
        (_DETAIL, settings.keep_detail_days),
        (_LASTING, settings.keep_summary_days),
    ):
        if days and (before_ns := _age_limit_ns(store, round(days * DAY_NS), now_ns)):
            if is_dated(now_ns):
                # A record with no date is as old as those that were stored around it.
                ((oldest_kept,),) = store.query(
                    'SELECT min(seq) FROM records WHERE start_ns >= ?',
                    [max(before_ns, FIRST_DATED_NS)],
                )
                tier += f' AND (start_ns >= {FIRST_DATED_NS} OR seq < {oldest_kept or 0})'
            pruned += _erase_before(store, tier, before_ns)
    return pruned


def _age_limit_ns(store: MemoryStore, keep_ns: int, now_ns: int) -> int:
    """Count back along the records, from the newest that is not in the future; 0 if none is old.

    The clock alone cannot be trusted with this. A gap may be a jump of it, so it counts for
    a tenth of the limit at most, and a very long one for nothing.
    """
    rows = store.query(
        f'SELECT DISTINCT start_ns / {WINDOW_NS} * {WINDOW_NS} FROM records '
        "WHERE kind IN ('episode', 'note', 'imported', 'summary') AND start_ns <= ? "
        'ORDER BY 1 DESC',
        [now_ns],
    )
    longest_ns = max(keep_ns // 10, WINDOW_NS)
    for (later_ns,), (earlier_ns,) in pairwise(rows):
        if later_ns - earlier_ns <= _JUMP_NS:
            keep_ns -= min(later_ns - earlier_ns, longest_ns)
            if keep_ns < 0:
                return int(earlier_ns + WINDOW_NS)
    return 0


def _prune_by_size(store: MemoryStore, settings: StoreSettings, now_ns: int) -> int:
    pruned, limit = 0, size_limit(store, settings)
    # The last minutes stay, so that a robot whose disk is full still knows what has just happened.
    spared = f'start_ns NOT BETWEEN {(now_ns // WINDOW_NS - 1) * WINDOW_NS} AND {now_ns}'
    for tier in (f'{each} AND {spared}' for each in (_DETAIL, _DERIVED)):
        if store.used_bytes() <= limit:
            break
        while (excess := 1 - _REFILL * limit / store.used_bytes()) > 0:
            oldest = store.query(
                f'SELECT start_ns FROM records WHERE {tier} ORDER BY start_ns LIMIT 1 OFFSET '
                f'(SELECT CAST(count(*) * ? AS INTEGER) FROM records WHERE {tier})',
                [excess / 2],
            )
            if not oldest:
                break
            pruned += _erase_before(store, tier, (oldest[0][0] // WINDOW_NS + 1) * WINDOW_NS)
    return pruned


def _erase_before(store: MemoryStore, tier: str, before_ns: int) -> int:
    consolidate(store, until_ns=before_ns)
    count, end_ns = 0, 0
    while end_ns < before_ns:  # In steps, since nothing else is written during one.
        far = store.query(
            f'SELECT start_ns FROM records WHERE {tier} AND start_ns >= ? AND start_ns < ? '
            f'AND kind IN {tuple(RECORD_TYPES)} ORDER BY start_ns LIMIT 1 OFFSET {_RECORDS_A_STEP}',
            [end_ns, before_ns],
        )
        end_ns = min((far[0][0] // WINDOW_NS + 1) * WINDOW_NS, before_ns) if far else before_ns
        count += _erase_step(store, tier, end_ns)
    if count:
        store.scrub()
    return count


def _erase_step(store: MemoryStore, tier: str, before_ns: int) -> int:
    doomed = f'{tier} AND start_ns < {before_ns}'
    with store.transaction():
        update_site(store, before_ns)  # Something may have arrived just now.
        _seal_rollups(store, doomed)
        _note_last_traces(store, doomed)
        count = store.erase(doomed)
        if tier.startswith((_LASTING, _DERIVED)):
            _drop_rollups(store, before_ns)
            prune_site(store, before_ns)
        else:
            prune_looks(store, before_ns)
        if count:
            store.query('UPDATE store SET unscrubbed = max(unscrubbed, ?)', [PRUNED])
    return count


def _seal_rollups(store: MemoryStore, doomed: str) -> None:
    """Keep the rollups of detail that is about to go."""
    windows = store.query(
        f'SELECT DISTINCT {_WINDOW}, agent FROM records WHERE {_RECORDED} AND {doomed}'
    )
    stale = {window_ns for (window_ns,) in store.query('SELECT start_ns FROM stale_windows')}
    for window_ns in stale.intersection(window_ns for window_ns, _ in windows):
        roll_up(store, window_ns)  # Something has arrived just now.
    for window in windows:
        store.query('UPDATE rollups SET sealed = true WHERE window_ns = ? AND agent = ?', window)


def _note_last_traces(store: MemoryStore, doomed: str) -> None:
    """Note the time of which a summary that is about to go is all that is left."""
    store.query(
        'INSERT INTO pruned SELECT agent, min(start_ns), max(end_ns) FROM records '
        f"WHERE kind = 'summary' AND {doomed} AND {HAS_LOST_SOURCES} GROUP BY agent {_WIDEN}"
    )
    # Their rollups hold the names of their places.
    store.query(
        f'INSERT INTO rollup_backlog SELECT DISTINCT {_WINDOW} FROM records '
        f"WHERE kind IN ('note', 'imported', 'summary') AND {doomed} ON CONFLICT DO NOTHING"
    )


def _drop_rollups(store: MemoryStore, before_ns: int) -> None:
    """Delete the rollups of pruned detail whose summaries have gone."""
    orphans = (
        'FROM rollups WHERE sealed AND window_ns < ? AND NOT EXISTS (SELECT 1 FROM records '
        "WHERE agent = rollups.agent AND kind = 'summary' AND start_ns >= window_ns "
        f'AND start_ns < window_ns + {WINDOW_NS})'
    )
    store.query(
        f'INSERT INTO pruned SELECT agent, min(first_ns), max(last_ns) {orphans} GROUP BY agent '
        + _WIDEN,
        [before_ns],
    )
    store.query(f'DELETE {orphans}', [before_ns])
