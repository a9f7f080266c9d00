"""What a parameter allows, read from its JSON schema."""

from collections.abc import Mapping
from typing import Any

_COMPARISONS = {'minimum': '≥', 'exclusiveMinimum': '>', 'maximum': '≤', 'exclusiveMaximum': '<'}


def bounds(schema: Mapping[str, Any]) -> tuple[float | None, float | None]:
    """Return the lowest and highest value in a number's JSON schema."""
    return (
        schema.get('minimum', schema.get('exclusiveMinimum')),
        schema.get('maximum', schema.get('exclusiveMaximum')),
    )


def constraints(schema: Mapping[str, Any]) -> str:
    """Say in words what a field's JSON schema allows."""
    limits = [f'{sign} {schema[key]:.10g}' for key, sign in _COMPARISONS.items() if key in schema]
    if 'maxItems' in schema:
        limits.append(f'at most {schema["maxItems"]} entries')
    return ', '.join([*map(str, schema.get('enum', ())), *limits])
