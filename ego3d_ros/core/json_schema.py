"""A JSON schema as a language model needs it: to constrain its reply, and to read in a prompt."""

from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

_COPIED = ('$ref', 'type', 'const', 'required', 'additionalProperties', 'minItems')


def decodable(schema: Schema) -> dict[str, Any]:
    """Return a looser schema that every constrained decoder compiles. Validate the reply again.

    llguidance refuses `oneOf` unless it can prove the branches disjoint, llama.cpp an unanchored
    `pattern` and some long repetitions, and vLLM's XGrammar a `pattern` with a length. A null or an
    empty string that only repeats the default is left out too.
    """
    plain = {key: schema[key] for key in _COPIED if key in schema}
    if branches := schema.get('anyOf') or schema.get('oneOf'):
        is_idle = schema.get('default', ...) is None
        kept = [decodable(each) for each in branches if not (is_idle and each == {'type': 'null'})]
        flat = [inner for each in kept for inner in each.get('anyOf', [each])]
        return {'anyOf': flat} if flat[1:] else flat[0]
    if 'enum' in schema:
        plain['enum'] = [each for each in schema['enum'] if each or each != schema.get('default')]
    if items := schema.get('prefixItems'):
        plain |= {'items': {'anyOf': [*map(decodable, items)]}, 'maxItems': len(items)}
    elif 'items' in schema:
        plain['items'] = decodable(schema['items'])
    if 'properties' in schema:
        plain['properties'] = {name: decodable(each) for name, each in schema['properties'].items()}
    return plain


def outline(schema: Schema) -> str:
    """Return an object in few tokens, as `{required*:type other:type (description)} Purpose`."""
    fields = (
        f'{name}{"*" * (name in schema["required"])}:{_type_of(decodable(field))}'
        + (f' ({field["description"].rstrip(".")})' if 'description' in field else '')
        for name, field in schema['properties'].items()
    )
    text = f'{{{" ".join(fields)}}} {schema.get("description", "")}'
    return ' '.join(text.replace('`', '').split())


def _type_of(schema: Schema) -> str:
    if 'anyOf' in schema:
        return '|'.join(dict.fromkeys(map(_type_of, schema['anyOf'])))
    if 'items' in schema:
        return f'[{_type_of(schema["items"])}]'
    if 'const' in schema:
        return str(schema['const'])
    if 'enum' in schema:
        return '|'.join(schema['enum'])
    name: str = schema.get('$ref', schema.get('type')).rpartition('/')[2]
    return {'boolean': 'bool', 'string': 'text', 'integer': 'int', 'number': 'num'}.get(name, name)
