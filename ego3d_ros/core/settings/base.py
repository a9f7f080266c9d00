"""How a group of parameters is declared and checked."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ego3d_ros.core.errors import InputError

_S = TypeVar('_S', bound='Settings')


def unknown_parameter(name: str, known: Iterable[str]) -> InputError:
    """Return the error for a misspelt parameter, with the nearest real one."""
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    hint = f"; did you mean '{close[0]}'?" if close else ''
    return InputError(f'unknown parameter {name!r}{hint}')


class Settings(BaseModel):
    """A flat group of parameters. A field's name is its ROS parameter's name.

    Fields are booleans, numbers, strings or tuples of one of those, as ROS requires, and the
    docstring under each is its description.
    """

    model_config = ConfigDict(
        frozen=True, extra='forbid', allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls: type[_S], values: Mapping[str, object]) -> _S:
        """Build the group, or raise `InputError` naming the first parameter that is wrong."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem['loc'][0]) if problem['loc'] else ''
            if problem['type'] == 'extra_forbidden':
                raise unknown_parameter(name, cls.model_fields) from None
            reason = problem['msg'].removeprefix('Value error, ')
            raise InputError(
                f"parameter '{name}' is {values.get(name)!r}: {reason}" if name else reason
            ) from None

    @classmethod
    def pick(cls: type[_S], values: Mapping[str, object]) -> _S:
        """Build the group from those of `values` that belong to it."""
        return cls.parse({key: value for key, value in values.items() if key in cls.model_fields})
