"""Typed plans: what code can work out from a map. The grammar or a VLM makes them."""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)

from ego3d_ros.query.directions import Compass, Way
from ego3d_ros.query.subjects import EGO, Measure, Thing


def _read_phrase(value: object, info: ValidationInfo) -> Thing:
    """Take a thing, or words and the validation context's function for reading them."""
    thing = info.context(value) if isinstance(value, str) and info.context else value
    if not isinstance(thing, Thing):
        raise ValueError(f'{value!r} is not a phrase that can be understood')
    return thing


def _brief(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_brief(item) for item in value]
    if not is_dataclass(value):
        return value
    said = {f.name: v for f in fields(value) if (v := getattr(value, f.name)) != f.default}
    tag = {} if isinstance(value, Thing) else {'is': type(value).__name__.lower()}
    return tag | {name: _brief(item) for name, item in said.items()}


Phrase = Annotated[
    Thing,
    PlainValidator(_read_phrase),
    PlainSerializer(_brief),
    WithJsonSchema({'type': 'string', 'maxLength': 160}),
]
"""In a plan's JSON schema, words copied from the question."""


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra='forbid', allow_inf_nan=False)


class Move(_Model):
    """An imagined step in one direction, or towards a thing; away from it if negative."""

    mover: Phrase = EGO
    distance_m: float
    way: Way | None = None
    goal: Phrase | None = None


class Plan(_Model):
    """`ahead` is the compass point that the question gives to the robot's front."""

    ahead: Compass | None = None
    say_in: str = ''


class Imagined(Plan):
    """A plan that can be run after imagined moves. Phrases mean what they mean before them."""

    moves: tuple[Move, ...] = ()


class Distance(Imagined):
    """How far the target is from the origin."""

    kind: Literal['distance'] = 'distance'
    target: Phrase
    origin: Phrase = EGO
    along: Way | Literal['side'] | None = None
    gap: bool = False


class TravelTime(Imagined):
    """How long it takes from the origin to the target at a speed."""

    kind: Literal['travel_time'] = 'travel_time'
    target: Phrase
    origin: Phrase = EGO
    speed_mps: float | None = None
    within_s: float | None = None
    """Makes it a question of yes or no."""


class Direction(Imagined):
    """In which direction the target lies, seen from the origin."""

    kind: Literal['direction'] = 'direction'
    target: Phrase
    origin: Phrase = EGO
    facing: Way | Literal['own'] | None = None
    looking_at: Phrase | None = None
    among: tuple[Way, ...] = ()
    """One direction makes it a question of yes or no; several make it a choice."""


class Where(Imagined):
    """Where the target is."""

    kind: Literal['where'] = 'where'
    target: Phrase


class Goal(Plan):
    """Where the robot should stand to be at the target."""

    kind: Literal['goal'] = 'goal'
    target: Phrase


class Compare(Imagined):
    """Whether the first has more, or else less, of a measure than the second."""

    kind: Literal['compare'] = 'compare'
    first: Phrase
    second: Phrase
    measure: Measure
    more: bool
    origin: Phrase = EGO
    by_how_much: bool = False


class Choose(Imagined):
    """Which has the most, or else the least, of a measure."""

    kind: Literal['choose'] = 'choose'
    among: tuple[Phrase, ...] = Field(max_length=26)
    measure: Measure
    more: bool
    origin: Phrase = EGO


class GetsCloser(Imagined):
    """Whether the moves bring origin and target closer, or else farther apart."""

    kind: Literal['gets_closer'] = 'gets_closer'
    target: Phrase
    origin: Phrase = EGO
    farther: bool | None = False
    """`None` asks which of the two it is."""


class Count(Plan):
    """How many things fit the target."""

    kind: Literal['count'] = 'count'
    target: Phrase


class Exists(Plan):
    """Whether any things fit the target."""

    kind: Literal['exists'] = 'exists'
    target: Phrase
    at_least: int = 1
    at_most: int | None = None


class Outnumber(Plan):
    """Whether there are more of the first than of the second."""

    kind: Literal['outnumber'] = 'outnumber'
    first: Phrase
    second: Phrase


class Find(Plan):
    """Which things fit the target."""

    kind: Literal['find'] = 'find'
    target: Phrase


class Check(Plan):
    """Whether the target also fits a description; or, given several, which one it fits."""

    kind: Literal['check'] = 'check'
    target: Phrase
    fits: tuple[Phrase, ...]


class Attribute(Plan):
    """One property of the target."""

    kind: Literal['attribute'] = 'attribute'
    target: Phrase
    name: Literal['colour', 'speed', 'closing', 'heading', 'height', 'length', 'width', 'size']


class Contact(Plan):
    """How soon the robot and the target touch, if both keep their velocity."""

    kind: Literal['contact'] = 'contact'
    target: Phrase
    whether: bool = False


class Clear(Plan):
    """Whether the robot's way is clear in one direction, or how far."""

    kind: Literal['clear'] = 'clear'
    way: Way = 'front'
    distance_m: float | None = None
    asks: Literal['clear', 'blocked', 'how far'] = 'clear'
