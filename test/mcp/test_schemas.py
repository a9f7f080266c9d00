"""The tools' schemas are small, and refuse no valid query."""

import json
import re

import jsonschema
import pytest

from ego3d_ros.mcp.asking import Query
from ego3d_ros.query.ir_json import query_schema
from test.mcp.test_replies import serving

SCHEMA = Query.declaration().input_schema
WHOLE = query_schema()


def samples(schema, depth=0):
    """Yield values of a part of the whole schema: each alternative, and each field with each."""
    if '$ref' in schema:
        yield from samples(WHOLE['$defs'][schema['$ref'].rpartition('/')[2]], depth)
    elif branches := schema.get('anyOf') or schema.get('oneOf'):
        yield from (value for each in branches for value in samples(each, depth))
    elif 'enum' in schema or 'const' in schema:
        yield from schema.get('enum') or [schema['const']]
    elif 'properties' in schema:
        fields = schema['properties']
        least = {name: next(samples(fields[name], 9)) for name in schema.get('required', ())}
        yield least
        for name in fields if depth < 1 else ():
            yield from (least | {name: each} for each in samples(fields[name], depth + 1))
    elif schema['type'] == 'array':
        for each in samples(schema.get('items') or schema['prefixItems'][0], depth):
            yield [each] * schema.get('minItems', 1)
    else:
        plain = {'string': 'a', 'number': 1.5, 'integer': 1, 'boolean': True, 'null': None}
        yield plain[schema['type']]


@pytest.mark.slow
def test_every_value_of_every_field_is_allowed():
    count = 0
    for name, whole in WHOLE['$defs'].items():
        if fields := whole.get('properties'):
            name = 'Query' if 'op' in fields else 'Relation' if 'relation' in fields else name
            part = {'$defs': SCHEMA['$defs'], '$ref': f'#/$defs/{name}'}
            validator = jsonschema.Draft202012Validator(part)
            for value in samples(whole):
                validator.validate(value)
                count += 1
    assert count > 1000


def test_references_resolve_and_nonsense_is_refused():
    assert set(re.findall(r'#/\$defs/(\w+)', json.dumps(SCHEMA))) == set(SCHEMA['$defs'])
    validator = jsonschema.Draft202012Validator(SCHEMA)
    assert validator.is_valid({'query': {'op': 'count', 'subject': {'noun': 'car'}}})
    for query in ({}, {'op': 'drive'}, {'op': 'count', 'subject': {'name': 'car'}}):
        assert not validator.is_valid({'query': query})


def test_the_list_of_tools_stays_small():
    with serving() as agent:
        tools = agent.tools()
    for each in tools.values():
        jsonschema.Draft202012Validator.check_schema(each.input_schema)
    sizes = {k: len(v.model_dump_json(by_alias=True, exclude_none=True)) for k, v in tools.items()}
    assert sizes.pop('query') < 18_000
    assert sum(sizes.values()) < 6500
