"""The names of a detector's numbered classes, from a list or from the file that came with it."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import MAX_CLASSES, InputSettings
from ego3d_ros.core.text_file import LineError, reading
from ego3d_ros.core.yaml_file import read_yaml_mapping

_MAX_FILE_BYTES = 2**20
_LONGEST_LABEL = 60
_TEXT, _YAML = ('.txt', '.names', '.labels'), ('.yaml', '.yml')
_NUMBERED = re.compile(r'(\d{1,9})(?:\s*[:,;=]\s*|\s+)(\S.*)')
_COCO = (
    'person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, '
    'fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, '
    'bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard, '
    'sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, '
    'bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, '
    'carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, '
    'tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, '
    'refrigerator, book, clock, vase, scissors, teddy bear, hair drier, toothbrush'
)


def tidy_label(name: str) -> str:
    """Return a class's name as lower-case words, with nothing that is not a letter or a digit."""
    text = unicodedata.normalize('NFKC', name.strip()[:_LONGEST_LABEL]).lower()[:_LONGEST_LABEL]
    return ' '.join(
        ''.join(c if unicodedata.category(c)[0] in 'LMN' else ' ' for c in text).split()
    )


def class_names(entries: Sequence[str]) -> tuple[str, ...]:
    """Return the label of each number that `detection_classes` gives, with gaps left empty.

    Raises:
        InputError: It names a file that cannot be read, or that is no list of names.
    """
    if len(entries) == 1:
        path = Path(entries[0]).expanduser()
        if entries[0].lower() == 'coco':
            entries = _COCO.split(', ')
        elif path.suffix or '/' in entries[0]:
            try:
                entries = _read_file(path)
            except InputError as error:
                raise InputError(f"parameter 'detection_classes': {error}") from None
    return tuple(map(tidy_label, entries))


def with_class_names(settings: InputSettings) -> InputSettings:
    """Return the settings with their file of names read, so that a bad one is refused at once."""
    names = class_names(settings.detection_classes)
    return settings.model_copy(update={'detection_classes': names})


def _read_file(path: Path) -> list[str]:
    if path.suffix.lower() not in (*_TEXT, *_YAML):
        raise InputError(f'{path} is none of {", ".join((*_TEXT, *_YAML))}')
    if not path.is_file():
        raise InputError(f'there is no file at {path}')
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f'{path} is larger than the limit of {_MAX_FILE_BYTES >> 20} MiB')
    names = _read_yaml(path) if path.suffix.lower() in _YAML else _read_lines(path)
    if not any(names.values()):
        raise InputError(f'{path} names no class')
    if max(names) >= MAX_CLASSES:
        raise InputError(f'{path} has class {max(names)}; the limit is {MAX_CLASSES - 1}')
    return [names.get(number, '') for number in range(max(names) + 1)]


def _read_yaml(path: Path) -> dict[int, str]:
    """Read Ultralytics' `names`, which is a list, or a mapping from numbers."""
    names = read_yaml_mapping(path, ['names']).get('names')
    if isinstance(names, list):
        names = dict(enumerate(names))
    if not isinstance(names, dict):
        raise InputError(f'{path} has no \'names\', as a list or as "number: name" pairs')
    for number, name in names.items():
        if not re.fullmatch(r'\d{1,9}', str(number)) or not isinstance(name, str):
            raise InputError(f'{path}: "{number}: {name}" is not a number and a name in quotes')
    return {int(number): name for number, name in names.items()}


def _read_lines(path: Path) -> dict[int, str]:
    """Read a name a line, each after its number or none. DeepStream has one line, with `;`."""
    with reading(path) as chunks:
        lines = [line.strip() for line in ''.join(chunks).split('\n')]
        rows = [(at, line) for at, line in enumerate(lines, 1) if line and line[0] != '#']
        numbered = [(at, found) for at, line in rows if (found := _NUMBERED.fullmatch(line))]
        if rows and 2 * len(numbered) > len(rows):
            return _numbered_names(rows)
        if len(rows) == 1:
            return dict(enumerate(re.split('[;,]', rows[0][1])))
        # Some readers count an empty line as a class, and others do not.
        for at in range(rows[0][0], rows[-1][0]) if rows else ():
            if not lines[at - 1]:
                raise LineError(at, 'it is empty; delete it, or name the class that it stands for')
        return dict(enumerate(line for _, line in rows))


def _numbered_names(rows: Sequence[tuple[int, str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for at, line in rows:
        if not (found := _NUMBERED.fullmatch(line)):
            raise LineError(at, 'it is not a number and a name, as the other lines are')
        if int(found[1]) in names:
            raise LineError(at, f'class {found[1]} is given twice')
        names[int(found[1])] = found[2]
    return names
