"""Records as rows and as JSON, and the checks on any that come from outside."""

import base64
import binascii
import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import (
    MAX_NAME_CHARS,
    RECORD_TYPES,
    Activity,
    Episode,
    Keyframe,
    Record,
    Thumbnail,
    Visit,
)
from ego3d_ros.core.stamps import MAX_STAMP_NS

MAX_TEXT_CHARS = 20_000
MAX_DETAIL_CHARS = 500_000
MAX_JPEG_BYTES = 200_000
MAX_REGIONS = 64
MAX_DIMENSIONS = 2048
_MAX_SIDE_PX = 100_000
_FARTHEST_M = 1e9

_PLAIN = ('seq', 'id', 'revision', 'agent', 'start_ns', 'end_ns', 'place', 'label', 'text')
COLUMNS = ', '.join((*_PLAIN, 'kind', 'detail', 'jpeg'))
"""What `from_row` takes and `to_row` gives."""
_BINARY = ('jpeg', 'embeddings')
"""They share the column `jpeg`, in this order, so that `detail` stays quick to read."""
_NOT_DETAIL = {*_PLAIN, *_BINARY}
_JSON: TypeAdapter[Any] = TypeAdapter(Any)


@cache
def _adapter(kind: str) -> TypeAdapter[tuple[Any]]:
    # A dataclass takes no configuration from an adapter, but does from a type around it.
    wrapped: Any = tuple[RECORD_TYPES[kind]]  # type: ignore[valid-type]
    return TypeAdapter(wrapped, config=ConfigDict(allow_inf_nan=False))


def _dump(record: Record, exclude: set[str]) -> dict[str, Any]:
    fields: dict[str, Any] = _adapter(record.kind).dump_python(
        (record,), exclude={0: exclude}, exclude_defaults=True
    )[0]
    return fields


def is_searchable(record: Record) -> bool:
    """Whether a record's text says something that no other record's does."""
    if isinstance(record, Activity):
        return record.label in ('speech', 'action')
    return record.kind in ('episode', 'note', 'imported', 'summary')


def has_embeddings(frame: Keyframe) -> bool:
    """Whether a keyframe can be searched by appearance."""
    return frame.dimensions > 0 and frame.threshold > 0


def check(record: Record) -> None:
    """Raise `InputError` unless the record is within the format's limits."""
    if not record.agent or not record.id:
        raise InputError('a record needs an agent and an id')
    for name in ('id', 'agent', 'place', 'label'):
        if len(getattr(record, name)) > MAX_NAME_CHARS:
            raise InputError(f'{name} is longer than the limit of {MAX_NAME_CHARS} characters')
    if not all(0 < len(name) <= MAX_NAME_CHARS for name in _other_places(record)):
        raise InputError(f"a place's name must have 1 to {MAX_NAME_CHARS} characters")
    if isinstance(record, Episode) and not 0 <= (record.battery or 0) <= 1:
        raise InputError('battery must be from 0 to 1')
    if len(record.text) > MAX_TEXT_CHARS:
        raise InputError(f'text is longer than the limit of {MAX_TEXT_CHARS:,} characters')
    if record.end_ns < record.start_ns:
        raise InputError('it ends before it starts')
    if record.start_ns < 0 or record.end_ns > MAX_STAMP_NS:
        raise InputError('its time is not between the years 1970 and 2116')
    if not 0 <= record.revision < 2**31:
        raise InputError('its revision is out of range')
    if isinstance(record, Thumbnail | Keyframe):
        _check_picture(record)
    try:
        (record.id + record.agent + record.place + record.label + record.text).encode()
    except UnicodeEncodeError:
        raise InputError('its text is not valid Unicode') from None


def _check_picture(frame: Thumbnail | Keyframe) -> None:
    if len(frame.jpeg) > MAX_JPEG_BYTES:
        raise InputError(f'its picture is larger than the limit of {MAX_JPEG_BYTES:,} bytes')
    if isinstance(frame, Thumbnail):
        return
    if max(len(frame.regions), len(frame.people)) > MAX_REGIONS:
        raise InputError(f'it has more than the limit of {MAX_REGIONS} boxes')
    if not 0 <= frame.dimensions <= MAX_DIMENSIONS or (
        len(frame.embeddings) != frame.dimensions * len(frame.regions)
    ):
        raise InputError('its embeddings do not fit its regions')
    for left, top, right, bottom in (*frame.people, *(each.box for each in frame.regions)):
        if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
            raise InputError('a box must be in fractions of the picture')
    lens = frame.lens
    is_sized = all(0 < side <= _MAX_SIDE_PX for side in (lens.width, lens.height))
    if not is_sized or min(lens.fx, lens.fy) <= 0 or frame.turns not in range(4):
        raise InputError("its lens is not a camera's")
    if frame.position is None or not 0.5 < math.hypot(*frame.orientation) < 2:
        raise InputError("it needs its camera's position, and a unit quaternion")
    lengths = [*frame.position, frame.reach_m]
    lengths += [n for each in frame.regions for n in (*(each.position or ()), each.stddev_m or 0.0)]
    if not all(abs(each) < _FARTHEST_M for each in lengths):
        raise InputError('a position in it is not on Earth')
    if max(len(frame.detector), len(frame.camera)) > MAX_TEXT_CHARS:
        raise InputError(f'a name is longer than the limit of {MAX_TEXT_CHARS:,} characters')


def _other_places(record: Record) -> Sequence[str]:
    if isinstance(record, Episode):
        return [name for each in record.site_places or () for name in (each.name, *each.within)]
    return record.within or () if isinstance(record, Visit) else ()


def text_field(document: Mapping[str, object], key: str, wanted: str = 'text') -> str:
    """Return a value of a person's file as text. `wanted` names it in the refusal."""
    value = document.get(key)
    if isinstance(value, dict | list | bool):
        raise InputError(f"key '{key}' must be {wanted}")
    return '' if value is None else str(value).strip()


def to_row(record: Record, seq: int) -> tuple[Any, ...]:
    """Return the values of `COLUMNS`."""
    detail = _dump(record, _NOT_DETAIL)
    return (
        seq,
        *(getattr(record, name) for name in _PLAIN[1:]),
        record.kind,
        json.dumps(detail, separators=(',', ':')) if detail else '',
        b''.join(_binary(record).values()) if isinstance(record, Thumbnail | Keyframe) else None,
    )


def _binary(record: Record) -> dict[str, bytes]:
    return {name: getattr(record, name) for name in _BINARY if hasattr(record, name)}


def from_row(row: Sequence[Any]) -> Record:
    """Build a record from the values of `COLUMNS`."""
    kind, detail, jpeg = row[-3:]
    if not detail:
        return RECORD_TYPES[kind](**dict(zip(_PLAIN, row, strict=False)))
    # Decoding is most of an answer's time, hence pydantic's parser and its bare validators.
    try:
        fields = _JSON.validator.validate_json(detail)
    except ValidationError:  # It refuses half a surrogate pair, which `to_row` can write.
        fields = json.loads(detail)
    if not isinstance(fields, dict):
        raise TypeError('the detail is not a JSON object')
    fields.update(zip(_PLAIN, row, strict=False), jpeg=jpeg)
    if kind == 'keyframe':
        end = len(jpeg) - fields.get('dimensions', 0) * len(fields.get('regions', ()))
        fields.update(jpeg=jpeg[:end], embeddings=jpeg[end:])
    record: Record = _adapter(kind).validator.validate_python((fields,))[0]
    return record


def to_json(record: Record) -> dict[str, Any]:
    """Return `kind` and every field that differs from its default."""
    encoded = {name: base64.b64encode(data).decode() for name, data in _binary(record).items()}
    return {'kind': record.kind, **_dump(record, {'seq', *_BINARY}), **encoded}


def from_json(fields: object) -> Record:
    """Build a record from what `to_json` gave, trusting none of it."""
    kind = fields.get('kind') if isinstance(fields, Mapping) else None
    if not isinstance(fields, Mapping) or not isinstance(kind, str) or kind not in RECORD_TYPES:
        raise InputError(f'{str(kind)[:40]!r} is not a kind of record')
    try:
        if kind in ('thumbnail', 'keyframe'):
            decoded = {key: base64.b64decode(fields.get(key, ''), validate=True) for key in _BINARY}
            fields = {**fields, **decoded}
        record: Record = _adapter(kind).validate_python((fields,))[0]
    except ValidationError as error:
        problem = error.errors()[0]
        name = '.'.join(map(str, problem['loc'][1:]))
        raise InputError(f'{name}: {problem["msg"]}') from None
    except (binascii.Error, TypeError, ValueError):
        raise InputError('jpeg or embeddings is not base64') from None
    check(record)
    if len(json.dumps(_dump(record, _NOT_DETAIL))) > MAX_DETAIL_CHARS:
        raise InputError(f'its detail is longer than the limit of {MAX_DETAIL_CHARS:,} characters')
    return record
