"""Serves an ASGI application on loopback, to those who hold one token."""

import hashlib
import os
import re
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ego3d_ros.core.errors import InputError

TOKEN_VARIABLE = 'EGO3D_TOKEN'
_HOST = '127.0.0.1'
# With any port, since a tunnel may end at another.
_OWN_HOST = re.compile(r'(127\.0\.0\.1|localhost|\[::1\])(:\d+)?', re.IGNORECASE)
_COOKIE = 'ego3d'
_MOST_MESSAGE_BYTES = 1_000_000
_HEADERS = [
    # The page's framework compiles its templates in the browser.
    (
        b'content-security-policy',
        b"default-src 'self' data: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'; "
        b"form-action 'none'; base-uri 'none'",
    ),
    (b'referrer-policy', b'same-origin'),
    (b'x-content-type-options', b'nosniff'),
]


def make_token() -> str:
    """Return a random token, unless the environment gives one that outlasts a restart."""
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if not re.fullmatch(r'[\w-]{16,200}', token, re.ASCII):
        raise InputError(f'{TOKEN_VARIABLE} needs 16 to 200 letters, digits, - or _')
    return token


def home_of(token: str) -> str:
    """Return the path of a token's pages.

    A browser sends a cookie to every port of a host. Kept to a path that nobody else knows, it
    does not reach other servers on the machine.
    """
    return '/' + hashlib.sha256(token.encode()).hexdigest()[:16]


class Guard:
    """Refuses other hosts and origins with 403, and whatever lacks the token with 401.

    The token comes as `Authorization: Bearer`, or as the cookie that `/?token=` sets.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, or answer it."""

        async def send_with_headers(message: Message) -> None:
            if message['type'] == 'http.response.start':
                message = {**message, 'headers': [*message.get('headers', ()), *_HEADERS]}
            await send(message)

        instead = None if scope['type'] == 'lifespan' else self._instead(HTTPConnection(scope))
        if instead and scope['type'] == 'websocket':
            await send({'type': 'websocket.close'})  # Before the handshake, this is a 403.
        else:
            await (instead or self._app)(scope, receive, send_with_headers)

    def _instead(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get('host', '')
        if not _OWN_HOST.fullmatch(host):
            return PlainTextResponse('This server answers only as 127.0.0.1 or localhost.', 403)
        if request.headers.get('origin', f'http://{host}') != f'http://{host}':
            return PlainTextResponse('This server answers only its own pages.', 403)
        if request.scope['path'] == '/' and self._fits(request.query_params.get('token', '')):
            home = home_of(self._token) + '/'
            welcome = RedirectResponse(home, 303, {'cache-control': 'no-store'})
            welcome.set_cookie(_COOKIE, self._token, path=home, httponly=True, samesite='lax')
            return welcome
        scheme, _, bearer = request.headers.get('authorization', '').partition(' ')
        if (scheme.lower() == 'bearer' and self._fits(bearer)) or self._fits(
            request.cookies.get(_COOKIE, '')
        ):
            return None
        text = 'This needs the token that ego3d printed when it started. Open that whole address.'
        return PlainTextResponse(text, 401, {'www-authenticate': 'Bearer'})

    def _fits(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors='replace'), self._token.encode())


def listen(port: int) -> socket.socket:
    """Bind a port of loopback; with 0, any that is free."""
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f'port {port} cannot be used: {cause}. Leave --port out') from None


def serve(app: ASGIApp, listener: socket.socket, token: str, tell: Callable[[str], None]) -> None:
    """Give `tell` the server's origin, and serve until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        Guard(app, token),
        log_config=None,
        access_log=False,  # It would hold the token.
        proxy_headers=False,
        server_header=False,
        ws_max_size=_MOST_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # Most of what is sent is JPEG.
        timeout_graceful_shutdown=2,
    )
    # Uvicorn raises the signal again once it has stopped, and the caller still has to clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        tell(f'http://{_HOST}:{listener.getsockname()[1]}')
        uvicorn.Server(config).run([listener])
