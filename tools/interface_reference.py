"""Describes every public topic, service, action and launch argument, from their definitions.

Run as a module in a checkout, it prints docs/interfaces.md. It needs no ROS.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

_INTRODUCTION = """\
# Interfaces

Names are relative to the robot's namespace, or to `/fleet` at the base, which has the questions,
watches, places, the site's topics and `forget`. Every node also publishes `/diagnostics` once a
second. Markers of the map, detections and images are made only while someone subscribes. Names
under `ego3d/internal/` are how the nodes talk to each other: do not build on them.

This page is generated: `python -m tools.interface_reference > docs/interfaces.md`.
"""
_LAUNCH_FILES = ('robot.launch.py', 'nuscenes.launch.py', 'fleet.launch.py')
_PARTS = {'msg': ('',), 'srv': ('Request', 'Response'), 'action': ('Goal', 'Result', 'Feedback')}


def reference(root: Path) -> str:
    """Return the Markdown page, for the checkout in `root`."""
    named = list(_public_names(root / 'ego3d_ros/ros/names.py'))
    rows = [(f'`{name}`', _linked(kind), meaning) for name, kind, meaning in named]
    sections = [_INTRODUCTION, _table(('Name', 'Type', 'Meaning'), rows)]
    sections.append('## Launch arguments\n\nAn empty one leaves the choice to `params_file`.\n')
    for file in _LAUNCH_FILES:
        rows = list(_launch_arguments(root / 'launch' / file))
        sections += [f'### {file}\n', _table(('Name', 'Default', 'Meaning'), rows)]
    sections.append('## Types\n')
    kinds = [kind.partition('/')[2] for _, kind, _ in named if kind.startswith('ego3d_ros/')]
    for kind in kinds:  # It grows by the messages that each one holds.
        folder = kind.partition('/')[0]
        text = (root / f'{kind}.{folder}').read_text(encoding='utf-8')
        held = dict.fromkeys(re.findall(r'^([A-Z]\w*)[\[ ]', text, re.MULTILINE))
        kinds += [f'msg/{name}' for name in held if f'msg/{name}' not in kinds]
        sections += _definition(kind, text, _PARTS[folder])
    return '\n'.join(sections)


def _public_names(file: Path) -> Iterator[tuple[str, str, str]]:
    """Yield each name that has a docstring, with the type and the meaning that this gives."""
    for name, docstring in pairwise(ast.parse(file.read_text(encoding='utf-8')).body):
        if isinstance(name, ast.Assign) and isinstance(docstring, ast.Expr):
            kind, _, meaning = ast.literal_eval(docstring.value).partition(': ')
            yield ast.literal_eval(name.value), kind, meaning


def _linked(kind: str) -> str:
    package, folder, name = kind.split('/')
    return f'[`{kind}`](#{folder}{name.lower()})' if package == 'ego3d_ros' else f'`{kind}`'


def _launch_arguments(file: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the name, default and meaning of each. Running the file would need ROS."""
    for call in ast.walk(ast.parse(file.read_text(encoding='utf-8'))):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == 'DeclareLaunchArgument':
            given = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
            default = given.get('default_value')
            shown = 'required' if default is None else default and f'`{default}`'
            yield f'`{ast.literal_eval(call.args[0])}`', shown, given['description']


def _definition(kind: str, text: str, parts: Sequence[str]) -> Iterator[str]:
    summary, _, body = text.partition('\n\n')
    yield f'### {kind}\n\n{_words(summary)}\n'
    for part, fields in zip(parts, body.split('---\n'), strict=True):
        found = re.findall(r'((?:^#.*\n)*)^([^#\s]\S*) (.*)', fields, re.MULTILINE)
        rows = [(f'`{name}`', f'`{held}`', _words(comment)) for comment, held, name in found]
        yield _table((part or 'Field', 'Type', 'Meaning'), rows)


def _words(comment: str) -> str:
    return ' '.join(comment.replace('#', '').split())


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [heading, ['---'] * len(heading), *rows]
    return ''.join(f'| {" | ".join(cells)} |\n' for cells in lines)


if __name__ == '__main__':
    print(reference(Path(__file__).parents[1]), end='')
