"""A map as one line of JSON. Stamps are seconds since the epoch; what is unmeasured is left out."""

import difflib
import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    create_model,
    model_validator,
)

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.cognitive_map import (
    CognitiveMap,
    FreeSpace,
    MapCamera,
    MapObject,
)
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import Notice, read_notice
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.core.text_file import LineError, reading, split_lines

MAX_LINE_BYTES = 32 * 2**20


def map_to_json(world: CognitiveMap) -> dict[str, Any]:
    """Return plain values for `json.dumps`."""
    plain: dict[str, Any] = _plain(world)
    return plain


def map_to_line(world: CognitiveMap) -> str:
    """Return one line of a map file, without its newline."""
    return json.dumps(map_to_json(world), separators=(',', ':'))


def map_from_json(document: object) -> CognitiveMap:
    """Build a map, or raise `InputError` naming the first key that is wrong."""
    if not isinstance(document, dict):
        raise InputError(f'a map is a JSON object, not {json.dumps(document)[:40]}')
    try:
        world: CognitiveMap = _map_reader().validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ''.join(f'[{p}]' if isinstance(p, int) else f'.{p}' for p in problem['loc'])[1:]
        if problem['type'] == 'missing':
            raise InputError(f"key '{key}' is missing") from None
        reason = problem['msg'].removeprefix('Value error, ')
        raise InputError(f"key '{key}': {reason}" if key else reason) from None
    return world


def read_last_map(path: Path) -> CognitiveMap:
    """Return the map on a file's last line that is not blank. Errors name the line and key."""
    with reading(path) as chunks:
        for number, text in deque(_filled_lines(chunks), maxlen=1):
            return _map_from_line(number, text)
    raise InputError(f'{path}: it holds no map')


def read_maps(chunks: Iterable[str]) -> Iterator[tuple[int, CognitiveMap]]:
    """Yield each map of a text with its line number, or raise `LineError`."""
    for number, text in _filled_lines(chunks):
        yield number, _map_from_line(number, text)


def _filled_lines(chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(split_lines(chunks, MAX_LINE_BYTES), 1):
        if text := line.strip().strip('\ufeff\x1a\x00'):
            yield number, text


def _map_from_line(number: int, text: str) -> CognitiveMap:
    try:
        return map_from_json(json.loads(text))
    except InputError as error:
        raise LineError(number, error) from None
    except (ValueError, RecursionError) as error:
        reason = getattr(error, 'msg', error)
        raise LineError(number, f'not one map in JSON on one line ({reason})') from None


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not is_dataclass(value):
        return value.item() if hasattr(value, 'item') else value
    document = {}
    for field in fields(value):
        item = getattr(value, field.name)
        if field.name in _ALWAYS or item != field.default:
            if field.name.endswith('_ns'):
                document[field.name.removesuffix('_ns')] = to_seconds(item)
            else:
                document[field.name] = _plain(item)
    return document


_ALWAYS = {'position', 'orientation', 'views', 'state'}
_DATE = TypeAdapter(datetime)


def _seconds(value: object) -> object:
    """Take an ISO 8601 date, in UTC unless it says otherwise, for a stamp."""
    if not isinstance(value, str) or '-' not in value[1:]:
        return value
    try:
        date = _DATE.validate_python(value.strip())
    except ValidationError:
        raise ValueError(f'{value!r} is neither epoch seconds nor an ISO 8601 time') from None
    return date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp()


def _plausible(seconds: float) -> float:
    if not 0 <= seconds < 1e10:
        raise ValueError(f'{seconds:.0f} is not in seconds since 1970; is it in a smaller unit?')
    return seconds


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


_Stamp = Annotated[
    float, BeforeValidator(_seconds), AfterValidator(_plausible), AfterValidator(to_ns)
]
_ONE_SPELLING = AfterValidator(lambda text: ' '.join(normalize('NFC', text).lower().split()))
_Word = Annotated[str, _ONE_SPELLING]
_Metres = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Angle = Annotated[float, Field(ge=0, le=6.3)]
_Pixels = Annotated[int, Field(ge=0)]

_CHECKED: dict[tuple[type, str], object] = {
    (MapObject, 'id'): Annotated[str, BeforeValidator(_whole)],
    (MapObject, 'label'): Annotated[str, Field(min_length=1), _ONE_SPELLING],
    (MapObject, 'score'): Annotated[float, Field(ge=0, le=1)],
    (MapObject, 'colour'): _Word,
    (MapObject, 'covariance'): Annotated[tuple[float, ...], Field(min_length=9, max_length=9)],
    (MapObject, 'velocity_stddev'): Annotated[float, Field(ge=0)],
    (MapCamera, 'horizontal_fov_rad'): _Angle,
    (MapCamera, 'vertical_fov_rad'): _Angle,
    (MapCamera, 'width'): _Pixels,
    (MapCamera, 'height'): _Pixels,
    (FreeSpace, 'free_m'): Annotated[tuple[float, ...], Field(min_length=1)],
    (Notice, 'code'): str,
    (CognitiveMap, 'vocabulary'): tuple[_Word, ...],
    (CognitiveMap, 'footprint'): tuple[tuple[_Metres, _Metres], ...],
}
"""Fields that are not read by their own type alone."""

_DEFAULTS: dict[tuple[type, str], object] = {
    (MapObject, 'score'): 1.0,
    (CognitiveMap, 'agent'): 'ego',
    (Pose, 'position'): MISSING,
    (Pose, 'orientation'): MISSING,
}
"""Where a file's default is not the class's own. `MISSING` makes a key required."""


class _JsonObject(BaseModel):
    """Null stands for absent. Unknown keys are ignored, so that newer files can be read."""

    model_config = ConfigDict(
        allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode='before')
    @classmethod
    def _tidy(cls, document: object) -> object:
        if not isinstance(document, dict):
            return document
        tidy = {str(key).strip().lower(): item for key, item in document.items()}
        if 'color' in tidy:
            tidy.setdefault('colour', tidy.pop('color'))
        for key in tidy.keys() - cls.model_fields.keys():
            # A misspelt key would otherwise read as a field that was not measured.
            absent = cls.model_fields.keys() - tidy.keys()
            if close := difflib.get_close_matches(key, absent, n=1, cutoff=0.85):
                raise ValueError(f"unknown key '{key}'; did you mean '{close[0]}'?")
        return {key: item for key, item in tidy.items() if item is not None}


def _make_pose(**values: Any) -> Pose:
    if not 1e-6 <= max(map(abs, values['orientation'])) <= 1e6:
        raise ValueError('the orientation is not a quaternion')
    return Pose(**values)


def _make_free_space(free_m: tuple[float, ...], blocked: tuple[bool, ...]) -> FreeSpace:
    if len(free_m) != len(blocked):
        raise ValueError('free_m and blocked differ in length')
    return FreeSpace(free_m, blocked)


def _make_map(**values: Any) -> CognitiveMap:
    for name, count in Counter(thing.id for thing in values['objects']).most_common(1):
        if count > 1:
            raise ValueError(f"key 'objects': {count} objects have the id '{name}'")
    return CognitiveMap(**values)


_MAKERS: dict[type, Callable[..., object]] = {
    Pose: _make_pose,
    FreeSpace: _make_free_space,
    Notice: read_notice,
    CognitiveMap: _make_map,
}


@cache
def _map_reader() -> TypeAdapter[Any]:
    return TypeAdapter(_json_type(CognitiveMap))


def _json_type(hint: Any) -> Any:
    """Return the type that checks the JSON of a field of this type, and gives its value."""
    if isinstance(hint, type) and is_dataclass(hint):
        return _object_type(hint)
    if hint == Vector:
        return tuple[_Metres, _Metres, _Metres]
    if get_origin(hint) is UnionType:  # `X | None`, and nulls are gone by now.
        return _json_type(get_args(hint)[0])
    if get_origin(hint) is tuple:
        return GenericAlias(tuple, tuple(map(_json_type, get_args(hint))))
    return hint


def _object_type(kind: type) -> Any:
    """Derive an object's keys from a dataclass, so that a new field is read as it is written."""
    hints = get_type_hints(kind)
    names = {field.name.removesuffix('_ns'): field for field in fields(kind)}
    keys: dict[str, Any] = {}
    for key, field in names.items():
        usual = _json_type(hints[key]) if key == field.name else _Stamp
        default = _DEFAULTS.get((kind, key), field.default)
        keys[key] = _CHECKED.get((kind, key), usual), ... if default is MISSING else default

    def make(checked: BaseModel) -> object:
        return _MAKERS.get(kind, kind)(**{names[key].name: value for key, value in checked})

    model = create_model(kind.__name__, __base__=_JsonObject, **keys)
    return Annotated[model, AfterValidator(make)]
