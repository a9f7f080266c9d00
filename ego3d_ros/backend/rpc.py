"""Calls the public methods of an object in another process. Their annotations are the format."""

import inspect
import json
import zlib
from collections.abc import Callable
from functools import cache
from types import GenericAlias, SimpleNamespace
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError, validate_call

from ego3d_ros.core.errors import InputError, UnavailableError

_T = TypeVar('_T')
_MOST_REQUEST_BYTES = 64_000
_JSON = ConfigDict(ser_json_bytes='base64', val_json_bytes='base64', ser_json_inf_nan='constants')


def remote(kind: type[_T], send: Callable[[bytes], bytes]) -> _T:
    """Return a stand-in for an instance. `send` carries each request to `respond`."""

    def forwarding(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object, **keywords: object) -> Any:
            given = inspect.signature(method).bind(None, *arguments, **keywords).arguments
            del given['self']
            reply = send(json.dumps([name, given]).encode())
            try:
                return _reply_format(method).validate_json(zlib.decompress(reply))[0]
            except (ValidationError, zlib.error):
                raise UnavailableError('the nodes are of another release than this') from None

        return call

    return cast('_T', SimpleNamespace(**{k: forwarding(k, v) for k, v in _methods(kind).items()}))


def respond(target: object, request: bytes) -> bytes:
    """Carry out a request, or raise an `Ego3dError`."""
    if len(request) > _MOST_REQUEST_BYTES:
        raise InputError(f'the request is over the limit of {_MOST_REQUEST_BYTES} bytes')
    try:
        name, given = json.loads(request)
        method = _methods(target.__class__)[name]
        inspect.signature(method).bind(target, **given)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError('the request is not one that this release knows') from None
    try:
        result = _checked(method)(target, **given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"'{fault['loc'][0]}': {fault['msg']}") from None
    return zlib.compress(_reply_format(method).dump_json((result,)), 1)


def _methods(kind: type) -> dict[str, Callable[..., Any]]:
    return {k: v for k, v in vars(kind).items() if inspect.isfunction(v) and k[0] != '_'}


@cache
def _checked(method: Callable[..., Any]) -> Callable[..., Any]:
    return validate_call(method)


@cache
def _reply_format(method: Callable[..., Any]) -> TypeAdapter[tuple[Any]]:
    # In a tuple, since pydantic takes no configuration for a dataclass itself.
    reply: Any = GenericAlias(tuple, get_type_hints(method)['return'])
    return TypeAdapter(reply, config=_JSON)
