"""Describes every parameter. Run as a module, it prints docs/parameters.md."""

import json

from ego3d_ros.core.settings.base import Settings
from ego3d_ros.core.settings.constraints import constraints
from ego3d_ros.pipeline.parameters import settings_groups

_INTRODUCTION = """\
# Parameters

One parameter file serves every node and the `ego3d` command (`--params-file`, or `-p NAME:=VALUE`).
A name that is not on this page is refused. [robot.md](robot.md#parameters) says which node reads
which group, and links to example files.

This page is generated: `python -m tools.parameter_reference > docs/parameters.md`.
"""
_TYPES = {'boolean': 'bool', 'integer': 'int', 'number': 'double', 'string': 'string'}


def reference() -> str:
    """Return the Markdown page."""
    groups = [group for group in settings_groups() if group.__module__.startswith('ego3d_ros.')]
    groups.sort(key=lambda group: group.__name__)
    return '\n'.join([_INTRODUCTION, *map(_section, groups)])


def _section(group: type[Settings]) -> str:
    schema = group.model_json_schema()
    summary = schema['description'].partition('\n\n')[0]
    lines = [
        f'## {group.__name__}\n\n{summary}\n',
        '| Name | Type | Default | Allowed | Meaning |',
        '|---|---|---|---|---|',
    ]
    for name, field in schema['properties'].items():
        kind = _TYPES.get(field['type']) or f'{_TYPES[field["items"]["type"]]}[]'
        meaning = ' '.join(field['description'].split()).replace('|', r'\|')
        default = json.dumps(field['default'])
        lines.append(f'| `{name}` | {kind} | `{default}` | {constraints(field)} | {meaning} |')
    return '\n'.join(lines) + '\n'


if __name__ == '__main__':
    print(reference(), end='')
