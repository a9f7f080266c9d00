"""Checks the fields of one imported row, whichever format it came in, and makes its record."""

import difflib
from datetime import tzinfo
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import RECORD_TYPES, Imported, Record, Space, record_id
from ego3d_ros.memory.sentences import canonical
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.times import parse_time

Row = tuple[int, dict[str, Any]]
"""The line that a record starts on, and its fields under lower-case keys."""

MAX_ROW_CHARS = 2**20
REQUIRED = ('agent', 'start', 'text')
KEYS = frozenset((*REQUIRED, 'end', 'place', 'position', 'frame_id', 'map_id'))
_MAX_KEYS = 200
_IGNORED_KEPT = 1000
_POINT = TypeAdapter(list[FiniteFloat])


def build_record(document: dict[str, Any], zone: tzinfo, ignored: set[str]) -> Record:
    """Return the record that some fields describe, and add unknown keys to `ignored`."""
    whole = 'id' in document and str(document.get('kind')) in RECORD_TYPES.keys() - {'event'}
    if len(document) > _MAX_KEYS:
        raise InputError(f'it has more than the limit of {_MAX_KEYS} keys')
    if not whole:
        for key in document.keys() - KEYS - ignored:
            if close := difflib.get_close_matches(key, KEYS - document.keys(), n=1, cutoff=0.8):
                raise InputError(f"unknown key '{key}'; did you mean '{close[0]}'?")
            if len(ignored) < _IGNORED_KEPT:
                ignored.add(key[:80])
    for key in REQUIRED:
        if document.get(key) is None:
            raise InputError(f"key '{key}' is missing")
    start_ns = _time(document, 'start', zone)
    end_ns = start_ns if document.get('end') in (None, '') else _time(document, 'end', zone)
    if whole:
        return codec.from_json({**document, 'start_ns': start_ns, 'end_ns': end_ns})

    text = codec.text_field(document, 'text')
    agent, place, frame_id, map_id = (
        canonical(codec.text_field(document, key))
        for key in ('agent', 'place', 'frame_id', 'map_id')
    )
    if not agent or not text:
        raise InputError(f"key '{'text' if agent else 'agent'}' is empty")
    if map_id and not frame_id:
        raise InputError("key 'map_id' needs a 'frame_id'")
    position = _position(document.get('position'))
    record = Imported(
        id=record_id(agent, start_ns, end_ns, canonical(text), place, position, frame_id, map_id),
        agent=agent,
        start_ns=start_ns,
        end_ns=end_ns,
        text=text,
        place=place,
        position=position,
        space=Space(frame_id, map_id=map_id),
    )
    codec.check(record)
    return record


def _time(document: dict[str, Any], key: str, zone: tzinfo) -> int:
    try:
        return parse_time(document[key], zone)
    except InputError as error:
        raise InputError(f"key '{key}': {error}") from None


def _position(value: object) -> Vector | None:
    if value is None or value in ('', []):
        return None
    if isinstance(value, dict):
        value = [value.get('x'), value.get('y'), value.get('z', 0)]
    try:
        numbers = _POINT.validate_python(value)
    except ValidationError:
        numbers = []
    if len(numbers) not in (2, 3):
        raise InputError(f"key 'position' must be [x, y] or [x, y, z] in metres, not {value!r:.80}")
    x, y, z = (number + 0.0 for number in [*numbers, 0.0][:3])  # -0.0 would get another id.
    return x, y, z
