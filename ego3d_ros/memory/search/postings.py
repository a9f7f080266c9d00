"""Where each term occurs.

The memory's text index already holds this, is kept up by every insert, and is erased with its
records. Its own ranking is slow, though, as it visits each matching row. So a term's list is read
once into an array, extended as records arrive, and scored with NumPy.
"""

from collections import OrderedDict, defaultdict

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.recall import Integers
from ego3d_ros.memory.search.words import index_terms
from ego3d_ros.memory.store.engine import OFFSET_BITS
from ego3d_ros.memory.store.reader import MemoryReader

_KEPT_ENTRIES = 12_000_000
_KEPT_TERMS = 20_000
_MAX_CATCH_UP = 1000


class Postings:
    """A cache of the lists most recently used. Call it inside the reader's `snapshot`."""

    def __init__(self, reader: MemoryReader) -> None:
        self._reader = reader
        self._lists: OrderedDict[str, Integers] = OrderedDict()
        self._entries = 0
        self._head = 0

    def of(self, term: str, deadline: Deadline | None = None) -> Integers:
        """Return `seq << OFFSET_BITS | offset` of each use, sorted. Some may since be removed."""
        self._catch_up()
        if term not in self._lists:
            self._lists[term] = self._reader.engine.postings(term, deadline)
            self._entries += len(self._lists[term])
        self._lists.move_to_end(term)
        found = self._lists[term]
        while self._entries > _KEPT_ENTRIES or len(self._lists) > _KEPT_TERMS:
            self._entries -= len(self._lists.popitem(last=False)[1])
        return found

    def _catch_up(self) -> None:
        head = self._reader.head
        if head != self._head and self._lists:
            added = self._reader.query(
                'SELECT seq, text FROM searchable WHERE seq > ? ORDER BY seq LIMIT ?',
                [self._head, _MAX_CATCH_UP],
            )
            if len(added) < _MAX_CATCH_UP:
                self._extend(added)
            else:  # After a large import, reading the lists again is quicker.
                self._lists.clear()
                self._entries = 0
        self._head = head

    def _extend(self, added: list[tuple[int, str]]) -> None:
        new = defaultdict(list)
        for term, seq, offset in index_terms(added):
            if term in self._lists:
                new[term].append(seq << OFFSET_BITS | offset)
        for term, uses in new.items():
            self._lists[term] = np.concatenate([self._lists[term], uses])
            self._entries += len(uses)
