"""Reads JSON objects that follow one another or stand in an array, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.text_file import LineError
from ego3d_ros.memory.exchange.record_fields import MAX_ROW_CHARS, Row

# Files that were joined end to end can have a byte order mark or a DOS end mark on any line.
_GAP = re.compile(r'[\s,\ufeff\x1a]*')
_TOO_LONG = 'longer than the limit of 1 MiB'


def read_json_rows(chunks: Iterator[str]) -> Iterator[Row]:
    """Yield each object. An array may be of any size, even on one line."""
    text, at, number, in_array = '', 0, 1, False
    while True:
        while len(text) - at <= MAX_ROW_CHARS and (chunk := next(chunks, None)) is not None:
            text, at = text[at:] + chunk, 0
        if at == len(text):
            break
        if (gap := _GAP.match(text, at)) and gap.end() > at:
            end = gap.end()
        elif text[at] == (']' if in_array else '['):
            end, in_array = at + 1, not in_array
        else:
            try:
                document, end = _decode(text, at, number)
            except InputError as error:
                raise LineError(number, error) from None
            yield number, document
        number += text.count('\n', at, end)
        at = end
    if in_array:
        raise LineError(number, "the array has no closing ']'; is the file cut short?")


def _decode(text: str, at: int, number: int) -> tuple[dict[str, Any], int]:
    try:
        document, end = _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        reached = len(text) if error.msg.startswith('Unterminated') else error.pos
        if reached - at > MAX_ROW_CHARS:
            raise InputError(_TOO_LONG) from None
        number += text.count('\n', at, error.pos)
        reason = error.msg.removesuffix(' at')
        raise InputError(f'not one JSON object ({reason} at line {number})') from None
    except (ValueError, RecursionError):
        raise InputError('not one JSON object (too deep or long)') from None
    if end - at > MAX_ROW_CHARS:
        raise InputError(_TOO_LONG)
    if not isinstance(document, dict):
        raise InputError('not a JSON object, as each record must be')
    return document, end


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = {key.strip().lower(): value for key, value in pairs}
    if len(document) < len(pairs):
        keys = [key.strip().lower() for key, _ in pairs]
        twice = next(
            key for key, first in zip(keys, [*document, None], strict=False) if key != first
        )
        raise InputError(f"key '{twice[:40]}' is given twice")
    return document


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
