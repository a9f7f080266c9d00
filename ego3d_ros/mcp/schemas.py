"""JSON schemas in few tokens. They allow all that the whole ones do; the server checks the rest."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ego3d_ros.core.json_schema import Schema
from ego3d_ros.query.ir_json import query_schema

_COPIED = ('$ref', 'type', 'enum', 'required', 'additionalProperties')
_UNIONS = {'op': 'Query', 'relation': 'Relation'}
_WORTH_A_NAME = 70


def slim(schema: Schema, renamed: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Return a schema without titles, defaults and limits, and with `renamed` references."""
    short = {key: schema[key] for key in _COPIED if key in schema}
    if branches := schema.get('anyOf') or schema.get('oneOf'):
        short = _either(slim(each, renamed) for each in branches)
    elif '$ref' in schema:
        name = schema['$ref'].rpartition('/')[2]
        short = _reference((renamed or {}).get(name, name))
    elif 'const' in schema:
        short['enum'] = [schema['const']]
    elif items := schema.get('prefixItems', [schema['items']] if 'items' in schema else []):
        short['items'] = _either(slim(each, renamed) for each in items)
    elif 'properties' in schema:
        short['properties'] = {k: slim(v, renamed) for k, v in schema['properties'].items()}
    if 'description' in schema:
        short['description'] = ' '.join(schema['description'].replace('`', '').split())
    return short


def query_definitions() -> dict[str, Any]:
    """Return `ego3d schema` as `$defs`, in which `Query` is one object for all the operations."""
    whole = query_schema()['$defs']
    shared = {name: each for name, each in whole.items() if 'properties' not in each}
    kinds = {name: each for name, each in whole.items() if name not in shared}
    renamed = {
        k: _UNIONS[tag] for k, v in kinds.items() for tag in _UNIONS if tag in v['properties']
    }
    found: dict[str, Any] = {}
    for tag, union in _UNIONS.items():
        members = [slim(kinds[name], renamed) for name in kinds if renamed.get(name) == union]
        found[union] = _merged(tag, members, shared if union == 'Query' else {})
    found['Query']['properties'] |= {name: slim(each, renamed) for name, each in shared.items()}
    found |= {name: slim(each, renamed) for name, each in kinds.items() if name not in renamed}
    return found | _name_repeats([each['properties'] for each in found.values()])


def _merged(tag: str, members: Iterable[Schema], shared: Schema) -> dict[str, Any]:
    """Return one object with every member's fields. The tag's description says whose they are."""
    fields: dict[str, list[Schema]] = {tag: []}
    hints: dict[str, dict[str, list[str]]] = {}
    lines = ['Each with its fields; * is required.']
    for member in members:
        own = {name: each for name, each in member['properties'].items() if name not in shared}
        title = '|'.join(own[tag]['enum'])
        names = (name + '*' * (name in member['required']) for name in own if name != tag)
        lines.append(f'{title}({" ".join(names)}) {member["description"]}')
        for name, field in own.items():
            if hint := field.pop('description', ''):
                hints.setdefault(name, {}).setdefault(hint, []).append(title)
            fields.setdefault(name, []).append(field)
    merged = {name: _either(each) for name, each in fields.items()}
    for name, said in hints.items():
        merged[name]['description'] = ' '.join(
            hint if len(who) == len(fields[name]) else f'{", ".join(who)}: {hint}'
            for hint, who in said.items()
        )
    merged[tag]['description'] = '\n'.join(lines)
    closed = {'required': [tag], 'additionalProperties': False}
    return {'type': 'object', 'properties': merged, **closed}


def _either(schemas: Iterable[Schema]) -> dict[str, Any]:
    flat = [dict(inner) for each in schemas for inner in each.get('anyOf', [each])]
    words = [*dict.fromkeys(word for each in flat for word in each.get('enum', ()))]
    items = [each['items'] for each in flat if 'items' in each]
    kept = [each for each in flat if 'enum' not in each and 'items' not in each]
    kept = [{'type': 'string', 'enum': words}] * bool(words) + kept
    kept += [{'type': 'array', 'items': _either(items)}] if items else []
    kept = list({json.dumps(each): each for each in kept}.values())
    return {'anyOf': kept} if kept[1:] else kept[0]


def _name_repeats(objects: list[dict[str, Any]]) -> dict[str, Any]:
    """Say each field's description once, and move long types that recur into definitions."""
    fields = [(name, field) for each in objects for name, field in each.items()]
    hints = [(name, field.pop('description', '')) for name, field in fields]
    counts = Counter(json.dumps(field) for _, field in fields)
    titles: dict[str, str] = {}
    for at, (name, field) in enumerate(fields):
        if counts[text := json.dumps(field)] > 1 and len(text) > _WORTH_A_NAME:
            title = name + str(at) * (name in titles.values())
            field.clear()
            field |= _reference(titles.setdefault(text, title))
        if hints[at][1] and hints[at] not in hints[:at]:
            field['description'] = hints[at][1]
    return {title: json.loads(text) for text, title in titles.items()}


def _reference(name: str) -> dict[str, Any]:
    return {'$ref': f'#/$defs/{name}'}
