"""A query as JSON: its schema, and reading and writing one."""

import json
import re
from dataclasses import fields, is_dataclass
from datetime import tzinfo
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ego3d_ros.core.errors import InputError
from ego3d_ros.query import ir, subjects
from ego3d_ros.query.ir import AnyQuery, Query
from ego3d_ros.query.limits import MAX_QUERY_CHARACTERS, MAX_QUERY_DEPTH, MAX_QUERY_PARTS
from ego3d_ros.query.subjects import Node

_TAGS = ('op', 'relation')


@cache
def _adapter() -> TypeAdapter[Query]:
    return TypeAdapter(AnyQuery)


def query_schema() -> dict[str, Any]:
    """Return the JSON schema of a query."""
    schema = _adapter().json_schema()
    classes, shared = vars(ir) | vars(subjects), {}
    for title, each in schema['$defs'].items():
        bases: list[Any] = [b for b in classes[title].__mro__[1:] if is_dataclass(b)]
        for name, field in each['properties'].items():
            field.pop('title', None)
            for base in bases:
                field |= _descriptions(base).get(name, {})
            if 'op' in each['properties'] and name in vars(Query):  # Said once, not for each op.
                shared[name], each['properties'][name] = field, {'$ref': f'#/$defs/{name}'}
            if name in _TAGS:
                field.pop('default', None)
                each['required'] = list(dict.fromkeys([name, *each.get('required', [])]))
            elif isinstance(field.get('default'), dict):
                del field['default']
    schema['$defs'] |= shared
    return {'$schema': 'https://json-schema.org/draft/2020-12/schema', 'title': 'Query', **schema}


@cache
def _descriptions(cls: type) -> dict[str, dict[str, str]]:
    """Return those of a class's own fields, which pydantic leaves out of its subclasses."""
    schema = TypeAdapter(cls).json_schema()
    own = schema['$defs'][cls.__name__]['properties'] if '$ref' in schema else schema['properties']
    return {k: {'description': v['description']} for k, v in own.items() if 'description' in v}


def read_query(text: str, zone: tzinfo) -> Query:
    """Return the query in some JSON, or raise an `InputError` that names the field at fault."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f'the query is over the limit of {MAX_QUERY_CHARACTERS} characters')
    try:
        document = json.loads(text)
    except RecursionError:
        raise InputError(f'the query is nested over the limit of {MAX_QUERY_DEPTH} deep') from None
    except ValueError as error:
        raise InputError(f'the query is not JSON: {error}') from None
    _check_size(document)
    try:
        return _adapter().validate_python(document, context=zone)
    except ValidationError as error:
        raise InputError(_fault(error, document)) from None


def query_to_json(query: Query) -> str:
    """Return a query without what it leaves unsaid."""
    return json.dumps(_said(query), ensure_ascii=False, separators=(',', ':'))


def _said(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_said(item) for item in value]
    if not isinstance(value, Node):
        return value
    own: Any = value
    given = [f.name for f in fields(own) if f.name in _TAGS or getattr(value, f.name) != f.default]
    given.sort(key=lambda name: (name not in _TAGS, name in vars(Query)))
    return {name: _said(getattr(value, name)) for name in given}


def _check_size(document: object) -> None:
    level, parts = [document], 0
    for _ in range(MAX_QUERY_DEPTH + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        parts += sum(isinstance(each, dict) for each in level)
        if parts > MAX_QUERY_PARTS:
            raise InputError(f'the query is over the limit of {MAX_QUERY_PARTS} JSON objects')
        if not level:
            return
        level = [part for each in level for part in _values(each)]
    raise InputError(f'the query is nested over the limit of {MAX_QUERY_DEPTH} deep')


def _values(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


def _fault(error: ValidationError, document: Any) -> str:
    first = max(error.errors(), key=lambda each: len(each['loc']))
    path = []
    step: Any
    for at, step in enumerate(first['loc'], 1):  # It also holds the names of unions' members.
        is_missing = first['type'] == 'missing' and at == len(first['loc'])
        if isinstance(document, list) or (isinstance(document, dict) and step in document):
            document = None if is_missing else document[step]
        elif not is_missing:
            continue
        path.append(str(step))
    why = re.sub(r'or an instance of \w+', '', first['msg']).strip()
    why = why.replace('valid tuple', 'list').replace('dictionary', 'JSON object')
    if first['type'].startswith('union_tag'):
        path.append(first['ctx']['discriminator'].strip("'"))
        expected = first['ctx'].get('expected_tags')
        why = f'it must be one of {expected}' if expected else 'Field required'
    elif first['type'] == 'unexpected_keyword_argument':
        why = 'there is no such field here; see `ego3d schema`'
    if not path:
        return 'the query must be a JSON object with an op'
    return f"the query's field {'.'.join(path)[:200]!r} is not valid: {why}"
