"""Many objects as one array for each of their fields, so that arithmetic runs over all at once."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Indices

Objects = NDArray[np.object_]
_T = TypeVar('_T', bound='Table')


class Table:
    """The base of a frozen dataclass whose fields are arrays, or tables, with a row an object.

    A `cached_property` is one more such column, and stays with its rows.
    """

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(next(iter(vars(self).values())))

    def __getitem__(self: _T, rows: Any) -> _T:
        """Return some rows, as NumPy would. A single row has scalars in place of arrays."""
        return self._like({name: column[rows] for name, column in vars(self).items()})

    def join(self: _T, *others: _T) -> _T:
        """Return these rows, followed by those of the others."""
        parts = [vars(each) for each in (self, *others) if len(each)] or [vars(self)]
        names = set(parts[0]).intersection(*parts)
        return self._like({name: _join([part[name] for part in parts]) for name in names})

    def _like(self: _T, columns: dict[str, Any]) -> _T:
        table = object.__new__(type(self))
        vars(table).update(columns)
        return table


def objects(values: Collection[object]) -> Objects:
    """Return a column of Python objects, even of tuples, which `np.array` would take apart."""
    return np.fromiter(values, dtype=object, count=len(values))


def numbered(values: Iterable[Hashable]) -> Indices:
    """Return a number for each value, the same for equal ones, counting from 0 as they come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in values], np.intp)


def _join(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return parts[0].join(*parts[1:]) if isinstance(parts[0], Table) else np.concatenate(parts)
