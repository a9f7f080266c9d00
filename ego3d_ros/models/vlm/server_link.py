"""HTTP to a VLM's server.

Requests go to the configured host and port alone: no proxy is consulted and no redirect followed.
"""

import http.client
import json
import os
import re
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, Ego3dError, ModelError, UnavailableError
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.models.vlm.backend import POLL_S, ContextOverflowError

LONGEST_LINE = 1 << 20

_CONNECT_S = 5.0
_TOO_LONG = re.compile(r'context[ _](size|length|window)|maximum model length', re.IGNORECASE)


class ServerLink:
    """Makes one connection for each request.

    Attributes:
        name: What to call the server in an error.
        path: That of `vlm_url`.
    """

    def __init__(self, settings: VlmSettings) -> None:
        self._url = urlsplit(settings.vlm_url)
        self.name, self.path = f'the VLM server at {settings.vlm_url}', self._url.path
        self._silence_s = settings.vlm_hang_s
        self._headers = {'Content-Type': 'application/json'}
        if variable := settings.vlm_api_key_variable:
            key = os.environ.get(variable, '').strip()
            if not key or not (key.isascii() and key.isprintable()):
                raise ModelError(f'the variable {variable} (vlm_api_key_variable) holds no key')
            self._headers['Authorization'] = f'Bearer {key}'

    @contextmanager
    def sent(
        self, path: str, request: Mapping[str, Any] | None, deadline: Deadline
    ) -> Iterator[http.client.HTTPResponse]:
        """POST the request, or with none GET, and yield a response that is OK."""
        secure = self._url.scheme == 'https'
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connect_s = max(POLL_S, min(_CONNECT_S, deadline.remaining_s))
        try:
            with closing(connect(self._url.netloc, timeout=connect_s)) as connection:
                connection.connect()
                connection.sock.settimeout(self._silence_s)
                with _cut_at(deadline, connection.sock):
                    method, body = ('POST', json.dumps(request)) if request else ('GET', None)
                    connection.request(method, path, body, self._headers)
                    with connection.getresponse() as response:
                        if response.status != HTTPStatus.OK:
                            raise self.refusal(response.status, response.read(4096))
                        yield response
        except (OSError, http.client.HTTPException) as error:
            deadline.check()
            raise UnavailableError(f'no reply from {self.name}: {error}') from error

    def refusal(self, status: int, body: bytes) -> Ego3dError:
        """Return the error that a server's complaint comes to."""
        reason = body.decode(errors='replace')
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(reason)['error']
            reason = str(error if isinstance(error, str) else error['message'])
        message = f'{self.name} answered {int(status)}: {" ".join(reason.split())[:200]}'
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
