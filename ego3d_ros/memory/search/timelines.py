"""Keeps the agents, places and times of the searchable records in arrays."""

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.recall import Integers, Timeline
from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.memory.store.reader import MemoryReader

_SEARCHABLE_KINDS = ('episode', 'activity', 'note', 'imported', 'summary')


class Timelines:
    """Follows a memory file, reading only what changed. Call it inside the reader's `snapshot`."""

    def __init__(self, reader: MemoryReader) -> None:
        self._reader = reader
        self._names: dict[str, int] = {}
        self._columns: Integers = np.empty((7, 0), dtype=np.int64)
        self._head = self._removal = 0
        self._latest, self._built_from = self._build(), self._columns

    def latest(self, deadline: Deadline | None = None) -> Timeline:
        """Return the timeline, which is the same object for as long as nothing changes."""
        ((head, oldest, newest),) = self._reader.query(
            'SELECT head, (SELECT coalesce(min(number), 0) FROM removals), '
            '(SELECT coalesce(max(number), 0) FROM removals) FROM store'
        )
        if (head, newest) == (self._head, self._removal):
            return self._latest
        if oldest > self._removal + 1:  # The file no longer lists all that it removed.
            self._columns, self._head = self._columns[:, :0], 0
        elif self._head and newest > self._removal:
            gone = self._reader.query('SELECT seq FROM removals WHERE number > ?', [self._removal])
            self._columns = self._columns[:, ~np.isin(self._columns[0], gone)]
        self._read_after(self._head, deadline)
        self._head, self._removal = head, newest
        if self._columns is not self._built_from:
            self._latest, self._built_from = self._build(), self._columns
        return self._latest

    def _read_after(self, seq: int, deadline: Deadline | None) -> None:
        # At first, an index spares going through every sighting.
        new = 'seq > ?' if seq else f'+seq > ? AND kind IN {_SEARCHABLE_KINDS}'
        rows = self._reader.query(
            "SELECT seq, agent, place, start_ns, end_ns, length(text), kind = 'summary' "
            f'FROM records WHERE {new} AND searchable ORDER BY +seq',
            [seq],
            deadline,
        )
        if rows:
            seqs, agents, places, *rest = zip(*rows, strict=True)
            coded = (
                [self._names.setdefault(name, len(self._names)) for name in names]
                for names in (agents, places)
            )
            added = np.array([seqs, *coded, *rest], dtype=np.int64)
            self._columns = np.concatenate([self._columns, added], axis=1)

    def _build(self) -> Timeline:
        seq, agent, place, start_ns, end_ns, length, summary = self._columns
        spare = summary.astype(bool)
        if spare.any():
            window = start_ns // WINDOW_NS * len(self._names) + agent
            spare[spare] = np.isin(window[spare], window[~spare])
        return Timeline(
            names=tuple(self._names),
            seq=seq,
            agent=agent,
            place=place,
            start_ns=start_ns,
            end_ns=end_ns,
            length=length,
            spare=spare,
        )
