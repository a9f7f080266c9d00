"""Prints an evaluation's figures, for a person or as JSON."""

import json
from collections.abc import Iterator, Mapping

from ego3d_ros.cli.printing import say


def print_figures(figures: Mapping[str, object], *, as_json: bool) -> None:
    """Print nested figures on stdout."""
    say(json.dumps(figures, indent=2) if as_json else '\n'.join(_lines(figures, '')))


def _lines(figures: Mapping[str, object], indent: str) -> Iterator[str]:
    width = max((len(name) for name in figures), default=0)
    for name, value in figures.items():
        if isinstance(value, Mapping):
            yield f'{indent}{name}'
            yield from _lines(value, indent + '  ')
        else:
            yield f'{indent}{name:<{width}}  {_shown(value)}'


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return ', '.join(map(_shown, value))
    if isinstance(value, float):
        return f'{value:.3f}'
    return '-' if value is None else str(value)
