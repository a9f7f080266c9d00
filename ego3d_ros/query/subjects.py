"""What a referring phrase says: a noun, and conditions that may refer to other things."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Literal

from ego3d_ros.query.directions import Way
from ego3d_ros.query.nouns import ANYTHING

Measure = Literal['distance', 'speed', 'height', 'length', 'width', 'size', 'leftness']
Movement = Literal['', 'moving', 'still', 'approaching', 'receding']


@dataclass(frozen=True)
class Towards:
    """In one direction from `origin`, or from the robot, along the robot's axes."""

    way: Way
    origin: Thing | None = None


@dataclass(frozen=True)
class Near:
    """Close to `origin`, or to the robot. `said` stands in if the map has no such landmark."""

    origin: Thing | None
    within_m: float
    said: str = field(default='', compare=False)


@dataclass(frozen=True)
class Between:
    """Close to the line between two things."""

    first: Thing
    second: Thing


@dataclass(frozen=True)
class InPath:
    """In the corridor that the robot would sweep by driving straight on."""


@dataclass(frozen=True)
class InSector:
    """Within an angle of a bearing from the robot, which is anticlockwise from straight ahead."""

    middle_rad: float
    half_rad: float


@dataclass(frozen=True)
class Closing:
    """Getting nearer to another thing, or `away` from it."""

    origin: Thing
    away: bool


@dataclass(frozen=True)
class Bound:
    """A measure that is `more`, or else less, than an SI value or than another thing's."""

    measure: Measure
    more: bool
    limit: float | Thing
    origin: Thing | None = None


@dataclass(frozen=True)
class Excluding:
    """Not also this."""

    other: Thing


Condition = Towards | Near | Between | InPath | InSector | Closing | Bound | Excluding


@dataclass(frozen=True)
class Rank:
    """A place in an order, which starts from the largest if `more`. Zero is an unsaid first."""

    measure: Measure | None = None
    more: bool = False
    nth: int = 0
    origin: Thing | None = None


@dataclass(frozen=True, kw_only=True)
class Thing:
    """A referring phrase. Whatever is empty was not said.

    Attributes:
        noun: The head noun, in the singular.
        other_nouns: Those that would do as well, as in "cars or trucks".
        kind: The words before the noun that no map holds, such as a make.
        shade: `dark` or `light`.
        worn: The colour is that of a person's clothes.
        view: A side, a camera's name, or `any`.
        details: The clauses after the noun that no map holds.
        number: How many are meant, as in "the two cones".
        member: Which one of those.
        indefinite: Any such thing will do.
    """

    noun: str = ANYTHING
    other_nouns: tuple[str, ...] = ()
    kind: tuple[str, ...] = ()
    colour: str = ''
    shade: str = ''
    worn: bool = False
    view: str = ''
    movement: Movement = ''
    id: str = ''
    conditions: tuple[Condition, ...] = ()
    rank: Rank | None = None
    details: tuple[str, ...] = ()
    plural: bool = False
    number: int = 0
    member: int | None = None
    indefinite: bool = field(default=False, compare=False)
    said: str = field(default='', compare=False)

    @property
    def name(self) -> str:
        """The noun with the words of its kind, such as `pallet truck`."""
        return ' '.join((*self.kind, self.noun))

    @property
    def is_any(self) -> bool:
        """Whether it stands for all that fit, rather than for one in particular."""
        return self.indefinite or (self.plural and self.member is None)


EGO = Thing(noun='robot', id='ego', said='robot')
IT = Thing(noun='it', said='it')


def things_in(value: object) -> Iterator[Thing]:
    """Yield each phrase in a tuple or a phrase, and the phrases inside those."""
    if isinstance(value, Thing):
        yield value
    if is_dataclass(value):
        value = tuple(getattr(value, item.name) for item in fields(value))
    for part in value if isinstance(value, tuple) else ():
        yield from things_in(part)


def combine(*parts: Thing) -> Thing | None:
    """Return all that the parts say about one thing, or `None` if they contradict each other."""
    whole: Thing | None = parts[0]
    for part in parts[1:]:
        if whole is not None and whole.colour and part.colour not in ('', whole.colour):
            # One colour is measured, so a second can only be a detail.
            part = replace(part, colour='', shade='', details=(*part.details, part.colour))
        whole = _merged(whole, part)
    return whole


def _merged(first: Any, second: Any) -> Any:
    if first is None:
        return None
    changes = {}
    for item in fields(first):
        mine, theirs = getattr(first, item.name), getattr(second, item.name)
        if theirs == item.default or item.name == 'said':
            continue
        if mine in (item.default, theirs):
            changes[item.name] = theirs
        elif isinstance(mine, tuple):
            changes[item.name] = mine + theirs
        elif isinstance(mine, Rank) and (rank := _merged(mine, theirs)):
            changes[item.name] = rank
        else:
            return None
    return replace(first, **changes)
