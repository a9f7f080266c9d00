"""What a database engine does for a store. Every query that is not here is written once.

Those queries are in the SQL that SQLite and PostgreSQL share, with `?` and `?1` for values, and:

- `x IN ?` takes a list or a tuple.
- `+column` and `INDEXED BY` steer SQLite's planner, and mean nothing to PostgreSQL's.
- `instr`, `group_concat`, `min` and `max` of two, `json_valid`, `json_extract` of one path, and
  `json_each` with a path are as SQLite has them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Record

OFFSET_BITS = 16
"""No record has as many words as these can count."""
PRUNED, FORGOTTEN = 1, 2
"""The values of `store.unscrubbed`."""
NO_LIMIT = 2**62

Row = Sequence[object]
PhraseVector = Callable[[str], NDArray[np.float32] | None]
"""From a detector's name to its unit vector for some phrase, if it can be had."""
ESCAPE = '\uffff'
"""Unicode keeps this code point for a program's own use."""


def without_nul(text: str) -> str:
    """Return a text in a form that can be undone, for where a NUL would end it."""
    return text.replace(ESCAPE, f'{ESCAPE}1').replace('\0', f'{ESCAPE}0')


class Engine(ABC):
    """One connection, for one thread at a time. Whatever fails raises `StoreError`."""

    @abstractmethod
    def query(self, sql: str, values: Row = (), deadline: Deadline | None = None) -> list[Any]:
        """Run one statement, and return its rows. A deadline that passes stops it."""

    @abstractmethod
    def change(self, sql: str, rows: Iterable[Row]) -> int:
        """Run a statement once for each row of values, and return how many rows that changed."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Iterable[Row]) -> None:
        """Add rows in the quickest way. Call it inside a transaction."""

    @abstractmethod
    def pages(self, sql: str, size: int) -> Iterator[list[Any]]:
        """Yield a result that may not fit in RAM. Call it inside a transaction."""

    @abstractmethod
    def begin(self, *, writing: bool, deadline: Deadline | None = None) -> None:
        """Begin to read one moment; or to write, which only one connection does at a time."""

    @abstractmethod
    def end(self, *, commit: bool) -> None:
        """End the transaction, if there is one. A rollback never fails."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool:
        """Whether `begin` was called last, and not `end`."""

    @abstractmethod
    def close(self) -> None:
        """Release the memory."""

    @property
    @abstractmethod
    def format(self) -> int:
        """Which tables it has. A reader may be given an old one."""

    @abstractmethod
    def columns(self, table: str) -> list[str]:
        """Return the names of a table's columns; none if there is no such table."""

    @property
    @abstractmethod
    def detached(self) -> bool:
        """Whether it may no longer be the memory that was opened, and caches of it be wrong."""

    @abstractmethod
    def check_attached(self) -> None:
        """Say why the memory cannot be reached, if it cannot."""

    @abstractmethod
    def data_version(self) -> object:
        """Return a value that differs once another connection has committed."""

    @abstractmethod
    def used_bytes(self) -> int:
        """Return what the memory takes on disk."""

    @abstractmethod
    def scrub(self) -> bool:
        """Remove what traces it can of erased records, and return whether that is done."""

    @abstractmethod
    def index(self, records: Mapping[int, Record]) -> None:
        """Make records that were just inserted searchable. They are given by `seq`."""

    @abstractmethod
    def matching(self, groups: Sequence[Sequence[str]]) -> tuple[str, str]:
        """Return a condition on `records`, and its value, for texts with a phrase of each group.

        A phrase has only letters, digits and spaces, and matches in any inflection.
        """

    @abstractmethod
    def has_match(self, groups: Sequence[Sequence[str]]) -> bool:
        """Whether any record meets `matching`."""

    @abstractmethod
    def postings(self, term: str, deadline: Deadline | None) -> Integers:
        """Return `seq << OFFSET_BITS | offset` of each use of a term, sorted. For readers."""

    def is_awaited(self) -> bool:
        """Whether another connection is known to be waiting to write."""
        return False

    def views_lacking(
        self, seqs: Sequence[int], phrase: PhraseVector, deadline: Deadline
    ) -> set[int]:
        """Return those of some keyframes that need not be read, as no region fits a phrase."""
        return set()

    def views_near(self, position: Vector, reach_m: float) -> list[int]:
        """Of all that `views_lacking` might give, return those that were taken near a spot."""
        return []
