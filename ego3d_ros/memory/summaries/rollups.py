"""Rolls each window's records up into runs, from which totals are read."""

import json
from collections import defaultdict
from typing import get_args

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.core.runs import STATES, RunKind, Runs
from ego3d_ros.memory.store.runs import recorded_runs
from ego3d_ros.memory.store.writer import MemoryStore

_TRANSACTION_S = 0.2
_PUT = 'INSERT INTO rollups VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?)'
_PUT_PLACES = """INSERT INTO rollups SELECT 'place', place, ?1, agent, 0,
    min(start_ns), max(end_ns),
    coalesce(max(CASE WHEN kind = 'visit' AND instr(detail, '"within":["')
        THEN json_extract(detail, '$.within') END), '[]'), x''
FROM records WHERE kind IN ('episode', 'sighting', 'visit', 'activity', 'note', 'imported',
    'summary') AND start_ns >= ?1 AND start_ns < ?2 AND place != '' GROUP BY +agent, place"""


def roll_up_backlog(store: MemoryStore) -> None:
    """Roll up the windows that an upgrade or an erasure left, newest first.

    Each commits with its removal from the backlog, so a kill loses only work.
    """
    newest = 'SELECT start_ns FROM rollup_backlog ORDER BY start_ns DESC LIMIT 1'
    while store.query(newest):
        turn = Deadline(_TRANSACTION_S)  # One commit for many windows, yet writers get their turn.
        with store.transaction():
            while not turn.expired and (rows := store.query(newest)):
                roll_up(store, rows[0][0])


def roll_up(store: MemoryStore, window_ns: int) -> None:
    """Make a window's rollups again, beside any of pruned records. Call it in a transaction."""
    window = Span(window_ns, window_ns + WINDOW_NS)
    store.query('DELETE FROM rollups WHERE window_ns = ? AND NOT sealed', [window_ns])
    store.query('DELETE FROM rollup_backlog WHERE start_ns = ?', [window_ns])
    store.query(_PUT_PLACES, [window.start_ns, window.end_ns])
    for kind in get_args(RunKind):
        labels = STATES * (kind == 'activity')
        _put(store, window_ns, recorded_runs(store, kind, Scope(span=window), labels, True))


def _put(store: MemoryStore, window_ns: int, runs: Runs) -> None:
    groups = defaultdict(list)
    for number, trait in enumerate(runs.traits):
        groups[trait.agent, trait.label].append(number)
    for (agent, label), numbers in groups.items():
        own = runs.table[np.isin(runs.table['trait'], numbers)]
        own['trait'] = np.searchsorted(numbers, own['trait'])
        traits = json.dumps([runs.traits[each][2:] for each in numbers], separators=(',', ':'))
        edges_ns = int(own['start_ns'].min()), int(own['end_ns'].max())
        store.query(_PUT, [runs.kind, label, window_ns, agent, *edges_ns, traits, own.tobytes()])
