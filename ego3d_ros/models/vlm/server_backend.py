"""A VLM behind the OpenAI chat API: llama-server, vLLM, Ollama and the like.

Requests go to the configured address alone: no proxy is consulted and no redirect followed.
"""

import hashlib
import http.client
import json
import os
import re
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, Ego3dError, ModelError, UnavailableError
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm.backend import POLL_S, ContextOverflowError, OnText
from ego3d_ros.models.vlm.prompt_layout import Part, Photo, as_content

_CONNECT_S = 5.0
_LONGEST_LINE = 1 << 20
_MOST_CHARACTERS_A_TOKEN = 64
# Estimates on the high side: each digit and sign is a token, and a picture has 28 px patches.
_TOKEN = re.compile(r'[A-Za-z]{1,4}|[^ ]')
_TEMPLATE_TOKENS = 48
_PIXELS_A_TOKEN = 28 * 28
_LEAST_PICTURE_TOKENS = 264
_SIZE_IN_NAME = re.compile(r'(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])', re.IGNORECASE)
_TOO_LONG = re.compile(r'context[ _](size|length|window)|maximum model length', re.IGNORECASE)


class ServerBackend:
    """Streams chat completions. Nothing is sent before the first prompt."""

    def __init__(self, settings: VlmSettings) -> None:
        self.context_tokens = settings.vlm_context_tokens
        self._url = urlsplit(settings.vlm_url)
        self._name = f'the VLM server at {settings.vlm_url}'
        self._model = settings.vlm_model
        self._silence_s = settings.vlm_hang_s
        self._headers = {'Content-Type': 'application/json'}
        if variable := settings.vlm_api_key_variable:
            key = os.environ.get(variable, '').strip()
            if not key or not (key.isascii() and key.isprintable()):
                raise ModelError(f'the variable {variable} (vlm_api_key_variable) holds no key')
            self._headers['Authorization'] = f'Bearer {key}'

    def count_parameters(self, deadline: Deadline) -> float | None:
        """Return the size that the server lists, as llama-server does, or that a name states.

        It is asked each time, since a server can be restarted with another model.
        """
        name = ''
        with (
            suppress(ModelError, ValueError, LookupError, TypeError),  # The list is optional.
            self._sent('models', None, deadline) as response,
        ):
            models = json.loads(response.read(_LONGEST_LINE))['data']
            [listed] = models if len(models) == 1 else [m for m in models if m['id'] == self._model]
            name = listed['id']
            return float(listed['meta']['n_params'])
        size = _SIZE_IN_NAME.search(f'{self._model} {name}')
        return float(size[1]) * (1e9 if size[2] in 'bB' else 1e6) if size else None

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Estimate the tokens in the message, since the API has no way to count them."""
        return _TEMPLATE_TOKENS + sum(
            max(_LEAST_PICTURE_TOKENS, part.image.width * part.image.height // _PIXELS_A_TOKEN)
            if isinstance(part, Photo)
            else len(_TOKEN.findall(part))
            for part in parts
        )

    def reply(
        self, parts: Sequence[Part], prompt: Prompt, deadline: Deadline, on_text: OnText
    ) -> None:
        """Stream the reply. At the deadline the connection is closed, which stops the server."""
        text = ''
        with self._sent('chat/completions', self._request(parts, prompt), deadline) as response:
            for piece in self._pieces(response):
                deadline.check()
                text += piece
                if len(text) > _MOST_CHARACTERS_A_TOKEN * (prompt.max_tokens + _TEMPLATE_TOKENS):
                    raise ModelError(f'{self._name} ignores max_tokens')
                if not prompt.choices:
                    on_text(piece)
        if prompt.choices:
            with suppress(ValueError, LookupError, TypeError):
                text = str(json.loads(text)['answer'])
            on_text(text)

    def _request(self, parts: Sequence[Part], prompt: Prompt) -> dict[str, Any]:
        content = [
            {'type': 'image_url', 'image_url': {'url': part.data_url}}
            if isinstance(part, Photo)
            else {'type': 'text', 'text': part}
            for part in as_content(parts)
        ]
        prefix = (part.encoded if isinstance(part, Photo) else part.encode() for part in parts[:-1])
        request: dict[str, Any] = {
            'messages': [{'role': 'user', 'content': content}],
            'max_tokens': prompt.max_tokens,
            'temperature': 0,
            'stream': True,
            # Servers reuse a prefix by themselves; this sends a follow-up to where it is cached.
            'prompt_cache_key': hashlib.sha256(b''.join(prefix)).hexdigest(),
        }
        if self._model:
            request['model'] = self._model
        schema = prompt.schema
        if prompt.choices:
            # A schema is the one constraint that all servers share, and some want an object.
            schema = {
                'type': 'object',
                'properties': {'answer': {'type': 'string', 'enum': list(prompt.choices)}},
                'required': ['answer'],
                'additionalProperties': False,
            }
            request['max_tokens'] += _TEMPLATE_TOKENS
        if schema is None:
            request['frequency_penalty'] = 0.3
        else:
            named = {'name': 'reply', 'schema': dict(schema)}
            request['response_format'] = {'type': 'json_schema', 'json_schema': named}
        return request

    @contextmanager
    def _sent(
        self, route: str, request: Mapping[str, Any] | None, deadline: Deadline
    ) -> Iterator[http.client.HTTPResponse]:
        secure = self._url.scheme == 'https'
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connect_s = max(POLL_S, min(_CONNECT_S, deadline.remaining_s))
        try:
            with closing(connect(self._url.netloc, timeout=connect_s)) as connection:
                connection.connect()
                connection.sock.settimeout(self._silence_s)
                with _cut_at(deadline, connection.sock):
                    method, body = ('POST', json.dumps(request)) if request else ('GET', None)
                    connection.request(method, f'{self._url.path}/{route}', body, self._headers)
                    with connection.getresponse() as response:
                        if response.status != HTTPStatus.OK:
                            raise self._refusal(response.status, response.read(4096))
                        yield response
        except (OSError, http.client.HTTPException) as error:
            deadline.check()
            raise UnavailableError(f'no reply from {self._name}: {error}') from error

    def _pieces(self, response: http.client.HTTPResponse) -> Iterator[str]:
        """Read server-sent events."""
        finished = False
        while line := response.readline(_LONGEST_LINE):
            field, _, data = line.strip().partition(b':')
            if field != b'data':
                continue
            if data.strip() == b'[DONE]':
                return
            try:
                event = json.loads(data)
                if 'error' in event:
                    raise self._refusal(HTTPStatus.INTERNAL_SERVER_ERROR, data)
                choice = event['choices'][0] if event['choices'] else {}
                piece = str(choice.get('delta', {}).get('content') or '')
                finished |= bool(choice.get('finish_reason'))
            except (ValueError, LookupError, TypeError, AttributeError):
                raise ModelError(f'{self._name} sent {data[:80]!r}, not a completion') from None
            yield piece
        if not finished:
            raise ConnectionError('the stream ended before the reply did')

    def _refusal(self, status: int, body: bytes) -> Ego3dError:
        reason = body.decode(errors='replace')
        with suppress(ValueError, LookupError, TypeError):
            reason = str(json.loads(reason)['error']['message'])
        message = f'{self._name} answered {int(status)}: {" ".join(reason.split())[:200]}'
        if _TOO_LONG.search(reason):
            return ContextOverflowError(f'{message}; lower vlm_context_tokens')
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return BusyError(message)
        if status in (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE):
            return UnavailableError(message)
        return ModelError(message)


@contextmanager
def _cut_at(deadline: Deadline, connection: socket.socket) -> Iterator[None]:
    """Wake a blocked read when the deadline passes or is cancelled."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(POLL_S):
            if deadline.expired:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                return

    threading.Thread(target=watch, name='vlm-deadline', daemon=True).start()
    try:
        yield
    finally:
        over.set()
