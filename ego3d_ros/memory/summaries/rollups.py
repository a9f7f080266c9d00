"""Rolls each window's records up into runs, from which totals are read."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

import numpy as np

from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.core.runs import STATES, RunKind, Runs
from ego3d_ros.memory.store.engine import Row
from ego3d_ros.memory.store.runs import recorded_runs
from ego3d_ros.memory.store.writer import MemoryStore

_TRANSACTION_S = 0.2
_COLUMNS = 'kind, label, window_ns, agent, sealed, first_ns, last_ns, traits, runs'
_PUT_PLACES = """INSERT INTO rollups SELECT 'place', place, ?1, agent, false,
    min(start_ns), max(end_ns),
    coalesce(max(CASE WHEN kind = 'visit' AND instr(detail, '"within":["') > 0
        THEN json_extract(detail, '$.within') END), '[]'), ?3
FROM records WHERE kind IN ('episode', 'sighting', 'visit', 'activity', 'note', 'imported',
    'summary') AND start_ns >= ?1 AND start_ns < ?2 AND place != '' GROUP BY +agent, place"""


def roll_up_backlog(store: MemoryStore) -> None:
    """Roll up the windows that an upgrade or an erasure left, newest first.

    Each commits with its removal from the backlog, so a kill loses only work.
    """
    newest = 'SELECT start_ns FROM rollup_backlog ORDER BY start_ns DESC LIMIT 1'
    while store.query(newest):
        with store.turn(_TRANSACTION_S) as turn:
            while not turn.expired and (rows := store.query(newest)):
                roll_up(store, rows[0][0])


def roll_up(store: MemoryStore, window_ns: int) -> None:
    """Make a window's rollups again, beside any of pruned records. Call it in a transaction."""
    window = Span(window_ns, window_ns + WINDOW_NS)
    store.query('DELETE FROM rollups WHERE window_ns = ? AND NOT sealed', [window_ns])
    store.query('DELETE FROM rollup_backlog WHERE start_ns = ?', [window_ns])
    store.query(_PUT_PLACES, [window.start_ns, window.end_ns, b''])
    for kind in get_args(RunKind):
        labels = STATES * (kind == 'activity')
        runs = recorded_runs(store, kind, Scope(span=window), labels, True)
        store.engine.insert('rollups', _COLUMNS, _rows(window_ns, runs))


def _rows(window_ns: int, runs: Runs) -> Iterator[Row]:
    groups = defaultdict(list)
    for number, trait in enumerate(runs.traits):
        groups[trait.agent, trait.label].append(number)
    for (agent, label), numbers in groups.items():
        own = runs.table[np.isin(runs.table['trait'], numbers)]
        own['trait'] = np.searchsorted(numbers, own['trait'])
        traits = json.dumps([runs.traits[each][2:] for each in numbers], separators=(',', ':'))
        edges_ns = int(own['start_ns'].min()), int(own['end_ns'].max())
        yield runs.kind, label, window_ns, agent, False, *edges_ns, traits, own.tobytes()
