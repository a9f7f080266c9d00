"""Reads MA-EgoQA (Kim et al., arXiv:2603.09827): its questions, and its agents' 30 s captions."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import Span
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.options import letters

Half = Literal['tuning', 'held-out']

_DAY_ONE_S = 1_704_067_200
"""The data names only DAY1, DAY2 and so on; this puts the first on 1 January 2024, UTC."""
_CAPTION_S = 30
_CAPTION = re.compile(r'DAY(?P<day>\d+)_(?:A\d+_)?(?P<agent>[^_]+)_(?P<clock>\d{8})', re.IGNORECASE)
_WINDOW = re.compile(r'DAY(\d+)_(\d{8})_(\d{8})')


@dataclass(frozen=True, kw_only=True)
class Item:
    """One question.

    Attributes:
        right: The indices of the true option, which a few questions list twice.
        windows: When the true evidence was; empty for the questions that do not say.
    """

    text: str
    options: tuple[str, ...]
    right: frozenset[int]
    category: str
    subcategory: str
    windows: tuple[Span, ...]

    @property
    def half(self) -> Half:
        """Which half it is in, by a hash of its words."""
        return 'held-out' if hashlib.sha256(self.text.encode()).digest()[0] % 2 else 'tuning'


def read_items(root: Path) -> list[Item]:
    """Return the questions, in the file's order."""
    path = next(iter(sorted(root.rglob('MA-EgoQA*.json'))), None)
    if path is None:
        raise InputError(f'there is no MA-EgoQA.json in {root}')
    entries = _read(path)
    if not isinstance(entries, list):
        raise InputError(f'{path} is not a list of questions')
    items = []
    for number, entry in enumerate(entries, 1):
        try:
            items.append(_item(entry))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f'{path}, question {number}: cannot read {error}') from None
    return items


def caption_lines(root: Path) -> Iterator[str]:
    """Yield each caption as a line for `ego3d memory import`."""
    paths = sorted(root.rglob('30sec/**/*.json'))
    if not paths:
        raise InputError(f'there are no captions in {root}: expected caption/30sec/*.json')
    for path in paths:
        captions = _read(path)
        if not isinstance(captions, dict):
            raise InputError(f'{path} is not an object of captions by clip name')
        for clip, text in captions.items():
            if not (found := _CAPTION.search(clip)):
                raise InputError(f"{path}: the clip name '{clip}' has no day, agent and time")
            if isinstance(text, str) and text.strip():
                start_s = _seconds(found['day'], found['clock'])
                record = {'start': start_s, 'end': start_s + _CAPTION_S, 'text': text}
                yield json.dumps({'agent': found['agent'].title(), **record}) + '\n'


def _read(path: Path) -> object:
    try:
        return json.loads(path.read_text(encoding='utf-8-sig'))
    except ValueError as error:
        raise InputError(f'{path} is not JSON: {error}') from None


def _seconds(day: str, clock: str) -> int:
    hours, minutes, seconds = (int(clock[at : at + 2]) for at in (0, 2, 4))
    return _DAY_ONE_S + (int(day) - 1) * 86_400 + hours * 3600 + minutes * 60 + seconds


def _item(entry: dict[str, Any]) -> Item:
    options, answer = tuple(map(str, entry['options'])), str(entry['answer']).strip()
    right = {index for index, option in enumerate(options) if option.strip() == answer}
    right = right or {
        index for index, letter in enumerate(letters(len(options))) if letter == answer
    }
    windows = (_WINDOW.fullmatch(str(key)) for key in entry.get('contexts') or ())
    return Item(
        text=str(entry['question']),
        options=options,
        right=frozenset(right),
        category=entry.get('category') or 'unknown',
        subcategory=entry.get('subcategory') or '',
        windows=tuple(
            Span(*(_seconds(found[1], found[end]) * NS_PER_S for end in (2, 3)))
            for found in windows
            if found
        ),
    )
