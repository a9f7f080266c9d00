"""Reads a table as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.text_file import LineError, split_lines
from ego3d_ros.memory.exchange.csv_cells import TIMES, read_cells
from ego3d_ros.memory.exchange.record_fields import MAX_ROW_CHARS, REQUIRED, Row
from ego3d_ros.memory.times import is_either_order, shows_day_first

_MAX_TITLE_LINES = 100
_MAX_SEPARATORS_TRIED = 10
_MAX_ROWS_AHEAD = 100_000
_SEPARATOR = re.compile(r'[^\w"\n\0]')
_PADDING = ' \t\n\xa0\ufeff\x1a'


def read_csv_rows(chunks: Iterable[str]) -> Iterator[Row]:
    """Yield the rows under the header, without their empty cells."""
    rows = _rows(split_lines(chunks, MAX_ROW_CHARS))
    ahead, day_first = _find_date_order(rows)
    for number, cells in chain(ahead, rows):
        try:
            yield number, read_cells(cells, day_first)
        except InputError as error:
            raise LineError(number, error) from None


def _find_date_order(rows: Iterator[Row]) -> tuple[list[Row], bool | None]:
    """Read on until a date such as 3/14/2026 shows how to read those such as 3/4/2026."""
    ahead = []
    for row in islice(rows, _MAX_ROWS_AHEAD):
        ahead.append(row)
        dates = [row[1].get(key, '') for key in TIMES]
        for day_first in map(shows_day_first, dates):
            if day_first is not None:
                return ahead, day_first
        if not any(map(is_either_order, dates)):
            break
    return ahead, None


def _rows(lines: Iterator[str]) -> Iterator[Row]:
    header_line, separator, names = _find_header(lines)
    # Unless it is strict, a quote that is never closed takes the rest of the file for one cell.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != ' ', strict=True)
    named = max(index for index, name in enumerate(names, 1) if name)
    number, width = header_line + 1, 0
    try:
        for padded in reader:
            cells = [cell.strip(_PADDING) for cell in padded]
            # Some programs end every row but the header with a separator.
            width = width or (max(len(names), len(cells)) if any(cells) else 0)
            if any(cells[named:]) or (len(cells) > width and any(cells)):
                raise LineError(
                    number, f'more cells than the header has; quote text that holds {separator!r}'
                )
            row = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
            # Tables that were joined end to end repeat their header.
            if row and any(row.get(name, '').lower() != name for name in REQUIRED):
                yield number, row
            number = header_line + reader.line_num + 1
    except csv.Error as error:
        raise LineError(number, f'not a row of CSV ({error}); check its quotes') from None


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Return the line, separator and names of the first row that names the required columns."""
    nearest = 1, list(REQUIRED)
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), 1):
        counts = Counter(_SEPARATOR.findall(line)).most_common(_MAX_SEPARATORS_TRIED)
        # Spaces come last, since they also pad other separators.
        for separator in sorted(dict(counts), key=' '.__eq__):
            names = _names(line, separator)
            missing = [name for name in REQUIRED if name not in names]
            if not missing:
                for name, count in Counter(filter(None, names)).most_common(1):
                    if count > 1:
                        raise LineError(number, f"column '{name[:40]}' is given twice")
                return number, separator, names
            if len(missing) < len(nearest[1]):
                nearest = number, missing
    raise LineError(
        nearest[0],
        f'neither JSON nor the header of a CSV table: no column is named {" or ".join(nearest[1])}',
    )


def _names(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != ' '))
    except csv.Error:
        return []
    return [re.sub(r'[\s-]+', '_', cell.strip(_PADDING).lower()) for cell in cells]
