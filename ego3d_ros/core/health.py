"""How a part of a node is doing, as it tells `/diagnostics` and as a console hears it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ego3d_ros.core.notice import Notice

Level = Literal['ok', 'warn', 'error']

NOT_COPIED = 'not_copied'
"""The code of why the base cannot copy a robot's memory."""


@dataclass(frozen=True)
class Health:
    """The state of one part of a node. A value under a warning's code is one of its causes."""

    name: str
    level: Level
    message: str
    values: Mapping[str, object] = field(default_factory=dict)


def causes(notices: Iterable[Notice]) -> dict[str, str]:
    """Return the texts of some warnings, by code."""
    texts: dict[str, set[str]] = {}
    for notice in notices:
        texts.setdefault(str(notice.code), set()).add(notice.text)
    return {code: '; '.join(sorted(own)) for code, own in texts.items()}
