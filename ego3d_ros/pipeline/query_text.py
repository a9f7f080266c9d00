"""A caller's query as the JSON text that a `Question` carries."""

import json
from collections.abc import Mapping
from typing import Any

from ego3d_ros.core.answer import Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.query.limits import MAX_QUERY_CHARACTERS, MAX_QUERY_DEPTH
from ego3d_ros.query.request import request_fields


def query_to_text(query: Mapping[str, object] | str) -> str:
    """Return text that can be sent, or raise `InputError`. The query's fields are not checked."""
    encoder = json.JSONEncoder(ensure_ascii=False, separators=(',', ':'), default=_as_dict)
    text = ''
    try:
        # Piece by piece, since a small dict that shares its parts can stand for endless text.
        for piece in [query] if isinstance(query, str) else encoder.iterencode(query):
            text += piece
            if len(text) > MAX_QUERY_CHARACTERS:
                raise InputError(
                    f'the query is over the limit of {MAX_QUERY_CHARACTERS} characters'
                )
        text.encode()  # Half of a surrogate pair cannot go into a message.
    except RecursionError:
        raise InputError(f'the query is nested over the limit of {MAX_QUERY_DEPTH} deep') from None
    except (TypeError, ValueError) as error:
        raise InputError(f'the query is not JSON: {error}') from None
    if not text.strip():
        raise InputError('the query is empty; `ego3d schema` prints what it may be')
    return text


def with_request(query: Mapping[str, Any], request: Question) -> dict[str, Any]:
    """Return a valid query with what a request gives beside it, for `ego3d/run_query`."""
    given = request_fields(request)
    given.pop('now', None)  # A running node goes by its own clock.
    if query.get('then'):
        given['then'] = with_request(query['then'], request)
    return {**query, **given}


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f'it holds a value of type {type(value).__name__}')
    return dict(value)
