"""A map as one line of JSON. Stamps are seconds since the epoch; what is unmeasured is left out."""

import difflib
import json
from collections import Counter
from dataclasses import fields, is_dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import (
    CameraState,
    CognitiveMap,
    FreeSpace,
    MapCamera,
    MapObject,
    Motion,
    View,
)
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import read_notice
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
        return _Map.model_validate(document).build()
    except ValidationError as error:
        problem = error.errors()[0]
        key = ''.join(f'[{p}]' if isinstance(p, int) else f'.{p}' for p in problem['loc'])[1:]
        if problem['type'] == 'missing':
            raise InputError(f"key '{key}' is missing") from None
        reason = problem['msg'].removeprefix('Value error, ')
        raise InputError(f"key '{key}': {reason}" if key else reason) from None


def read_last_map(path: Path) -> CognitiveMap:
    """Return the map on a file's last line that is not blank. Errors name the line and key."""
    with reading(path) as chunks:
        last = None
        for number, line in enumerate(split_lines(chunks, MAX_LINE_BYTES), 1):
            if text := line.strip().strip('\ufeff\x1a\x00'):
                last = number, text
        if last is None:
            raise InputError(f'{path}: it holds no map')
        number, text = last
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


_Stamp = Annotated[float, BeforeValidator(_seconds), AfterValidator(_plausible)]
_Word = Annotated[
    str, AfterValidator(lambda text: ' '.join(normalize('NFC', text).lower().split()))
]
_Metres = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Vector = tuple[_Metres, _Metres, _Metres]


class _Json(BaseModel):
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


class _Pose(_Json):
    position: _Vector
    orientation: tuple[float, float, float, float]

    @model_validator(mode='after')
    def _is_rotation(self) -> '_Pose':
        if not 1e-6 <= max(map(abs, self.orientation)) <= 1e6:
            raise ValueError('the orientation is not a quaternion')
        return self

    def build(self) -> Pose:
        return Pose(self.position, self.orientation)


class _View(_Json):
    camera: str
    box: Box
    predicted: bool = False


class _Object(_Json):
    id: Annotated[str, BeforeValidator(_whole)]
    label: _Word = Field(min_length=1)
    score: float = Field(1.0, ge=0, le=1)
    position: _Vector
    views: tuple[_View, ...] = ()
    colour: _Word = ''
    covariance: tuple[float, ...] | None = Field(None, min_length=9, max_length=9)
    size: _Vector | None = None
    velocity: _Vector | None = None
    velocity_stddev: float | None = Field(None, ge=0)
    motion: Motion = 'unknown'
    first_seen: _Stamp | None = None
    last_seen: _Stamp | None = None
    cues: tuple[str, ...] = ()
    clearance_m: float | None = None

    def build(self) -> MapObject:
        values = dict(self)
        for name in ('first_seen', 'last_seen'):
            seconds = values.pop(name)
            values[f'{name}_ns'] = None if seconds is None else to_ns(seconds)
        values['views'] = tuple(View(**dict(view)) for view in self.views)
        return MapObject(**values)


class _Camera(_Json):
    name: str
    state: CameraState = 'ok'
    frame_id: str = ''
    pose: _Pose | None = None
    horizontal_fov_rad: float = Field(0.0, ge=0, le=6.3)
    vertical_fov_rad: float = Field(0.0, ge=0, le=6.3)
    width: int = Field(0, ge=0)
    height: int = Field(0, ge=0)

    def build(self) -> MapCamera:
        return MapCamera(**{**dict(self), 'pose': self.pose.build() if self.pose else None})


class _FreeSpace(_Json):
    free_m: tuple[float, ...] = Field(min_length=1)
    blocked: tuple[bool, ...]

    @model_validator(mode='after')
    def _is_paired(self) -> '_FreeSpace':
        if len(self.free_m) != len(self.blocked):
            raise ValueError('free_m and blocked differ in length')
        return self


class _Notice(_Json):
    code: str
    text: str


class _Map(_Json):
    stamp: _Stamp
    observed: _Stamp | None = None
    frame_id: str
    agent: str = 'ego'
    ego: _Pose
    objects: tuple[_Object, ...]
    base_frame: str = 'base_link'
    epoch: str = ''
    ego_velocity: _Vector | None = None
    cameras: tuple[_Camera, ...] = ()
    vocabulary: tuple[_Word, ...] = ()
    footprint: tuple[tuple[_Metres, _Metres], ...] = ()
    free_space: _FreeSpace | None = None
    shared_frame: str = ''
    map_id: str = ''
    shared_from_fixed: _Pose | None = None
    warnings: tuple[_Notice, ...] = ()

    @model_validator(mode='after')
    def _ids_differ(self) -> '_Map':
        for name, count in Counter(thing.id for thing in self.objects).most_common(1):
            if count > 1:
                raise ValueError(f"key 'objects': {count} objects have the id '{name}'")
        return self

    def build(self) -> CognitiveMap:
        values = dict(self)
        observed = values.pop('observed')
        values.update(
            observed_ns=None if observed is None else to_ns(observed),
            stamp_ns=to_ns(values.pop('stamp')),
            ego=self.ego.build(),
            objects=tuple(thing.build() for thing in self.objects),
            cameras=tuple(camera.build() for camera in self.cameras),
            free_space=FreeSpace(**dict(self.free_space)) if self.free_space else None,
            shared_from_fixed=self.shared_from_fixed.build() if self.shared_from_fixed else None,
            warnings=tuple(read_notice(**dict(notice)) for notice in self.warnings),
        )
        return CognitiveMap(**values)
