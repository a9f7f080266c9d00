"""Reads the times and positions in a spreadsheet's cells, and refuses to guess."""

import re
import unicodedata
from typing import Any

from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.times import put_year_first

TIMES = ('start', 'end')
# A spreadsheet keeps a date as days since 1900: these are 1982 to 2064.
_DAY_NUMBER = re.compile(r'[345]\d{4}(\.\d*)?')
_ROUNDED = re.compile(r'\d(\.\d{0,8})?E\+?0?9', re.IGNORECASE)
_NUMBER = re.compile(r'[-+]?\d+([.,]\d+)?(E[-+]?\d+)?', re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_TWO_READINGS = re.compile(r'[-+]?[1-9]\d{0,2},\d{3}')


def read_cells(cells: dict[str, str], day_first: bool | None) -> dict[str, Any]:
    """Return a row's fields as JSON would give them."""
    fields: dict[str, Any] = dict(cells)
    for key in TIMES:
        if key in cells:
            fields[key] = _time(cells[key], day_first)
    if 'position' in cells:
        fields['position'] = _position(cells['position'])
    elif 'x' in cells or 'y' in cells:
        axes = fields.pop('x', ''), fields.pop('y', ''), fields.pop('z', '0')
        fields['position'] = list(map(_plain_number, axes))
    return fields


def _time(cell: str, day_first: bool | None) -> str:
    text = _plain_number(cell)
    if _DAY_NUMBER.fullmatch(text):
        raise InputError(
            f"{cell[:60]!r} may be a spreadsheet's day number or epoch seconds; "
            'format the column as YYYY-MM-DD HH:MM:SS'
        )
    if _ROUNDED.fullmatch(text):
        raise InputError(f'{cell!r} may have been rounded; format the column to show every digit')
    return put_year_first(text, day_first)


def _position(cell: str) -> list[str]:
    text = cell.strip('[]() ')
    numbers = text.split(';' if ';' in text else ',' if ',' in text else None)
    return [_plain_number(number.strip()) for number in numbers]


def _plain_number(cell: str) -> str:
    """Rewrite 1.203,5 or 1,203.5 as 1203.5. What is no number stays as it is."""
    text = unicodedata.normalize('NFKC', cell).replace('\N{MINUS SIGN}', '-')
    if _TWO_READINGS.fullmatch(text):
        readings = f'{text.replace(",", ".")} or {text.replace(",", "")}'
        raise InputError(f'{text!r} is ambiguous; write {readings}')
    if not _NUMBER.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped['mark'], '')
    return text.replace(',', '.') if _NUMBER.fullmatch(text) else cell
