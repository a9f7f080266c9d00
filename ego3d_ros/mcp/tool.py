"""What the tools have in common: how one is declared, its arguments, and what it works with."""

import inspect
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone, tzinfo
from typing import Annotated, Any, ClassVar, Literal

from mcp import types
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)
from pydantic.alias_generators import to_snake

from ego3d_ros.backend.protocol import Backend
from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.records import MAX_NAME_CHARS
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.mcp.reply import Reply
from ego3d_ros.mcp.schemas import slim
from ego3d_ros.memory.times import parse_time
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.query.limits import MAX_QUESTION_CHARACTERS

Name = Annotated[str, StringConstraints(max_length=MAX_NAME_CHARS)]
Sentence = Annotated[str, StringConstraints(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]
Robot = Annotated[Name, Field(description='Leave out unless there are several.')]
Offset = Annotated[int, Field(ge=0, lt=2**31, description='For the next page, as a reply says.')]
PAGE_ROWS = 25
_MOST_NAMES = 50


def _readable(time: object) -> object:
    try:
        if time != '':
            parse_time(time, timezone.utc)
    except InputError as error:
        raise ValueError(f'{error.sentence} The tool ask takes times in words') from None
    return time


Time = Annotated[Name | float, BeforeValidator(_readable)]


@dataclass(frozen=True)
class Call:
    """What one client's tool call works with.

    Attributes:
        handle: What the client must give to go on with `conversation`, if it has no session.
    """

    backend: Backend
    zone: tzinfo
    conversation: Conversation
    handle: str = ''

    def robot(self, name: str) -> str:
        """Return the robot of a name or, with none, the only one that can be meant."""
        name = name.strip('/')
        if (own := self.backend.own_robot()) and name in ('', own):
            return own
        names = [each.name for each in self.backend.robots() if not each.is_base]
        if not names:
            raise UnavailableError(f'no robot is known yet. {self.backend.connection().advice}')
        fits = [each for each in names if name in ('', each)]
        if len(fits) != 1:
            raise InputError(f"give 'robot' as one of: {some(names)}")
        return fits[0]

    def stamp_ns(self, time: Time) -> int | None:
        """Read a time that a model gave, if it gave one."""
        return None if time == '' else parse_time(time, self.zone)

    def when(self, stamp_ns: int) -> str:
        """Return a local time that can be given back."""
        return datetime.fromtimestamp(stamp_ns // NS_PER_S, self.zone).isoformat(' ')


class Tool(BaseModel):
    """A subclass's name, docstring and fields are what a model reads. An instance is one call."""

    model_config = ConfigDict(
        extra='forbid',
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )
    effect: ClassVar[Literal['reads', 'adds', 'removes']] = 'reads'
    awaits_recording: ClassVar[bool] = True

    @classmethod
    def declaration(cls) -> types.Tool:
        """Return its entry in `tools/list`."""
        schema = slim(cls.model_json_schema())
        del schema['description']
        return types.Tool(
            name=to_snake(cls.__name__),
            description=' '.join((inspect.getdoc(cls) or '').split()),
            input_schema=schema,
            annotations=types.ToolAnnotations(
                read_only_hint=cls.effect == 'reads',
                destructive_hint=cls.effect == 'removes',
                open_world_hint=False,
            ),
        )

    @classmethod
    def read(cls, arguments: Mapping[str, Any]) -> 'Tool':
        """Return a call, or raise an `InputError` that says what to change."""
        given = {name: value for name, value in arguments.items() if value is not None}
        for name, value in given.items():
            if isinstance(value, str) and '\0' in value:  # A ROS message would end the text there.
                raise InputError(f'take the NUL character out of {name[:40]!r}')
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
        name = str(fault['loc'][0] if fault['loc'] else '')[:40]
        if fault['type'] in ('missing', 'extra_forbidden') and len(fault['loc']) == 1:
            verb = 'give' if fault['type'] == 'missing' else 'leave out'
            raise InputError(f'{verb} {name!r}: the arguments are {", ".join(cls.model_fields)}')
        cause = fault['msg'].removeprefix('Value error, ')
        raise InputError(f'change {name!r}: {cause[:1].lower()}{cause[1:]}')

    @abstractmethod
    def run(self, call: Call) -> Reply:
        """Block until it is done, or raise an `Ego3dError`."""


def some(names: Sequence[str]) -> str:
    """List names, or the first of very many."""
    more = f' and {len(names) - _MOST_NAMES} more' * (len(names) > _MOST_NAMES)
    return ', '.join(names[:_MOST_NAMES]) + more or 'none'


def spot(position: Sequence[float], frame: str, place: str = '') -> str:
    """Say where something is."""
    return f'({position[0]:.1f}, {position[1]:.1f}) in {frame}' + f', {place}' * bool(place)
