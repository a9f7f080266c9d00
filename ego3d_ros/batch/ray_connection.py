"""Joins a Ray cluster that is running. It never starts one."""

import importlib.util
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

from ego3d_ros.core.errors import InputError, UnavailableError

_CONNECT_S, _JOIN_S = 5.0, 45.0
_TRIAL = (
    'import sys; sys.path[:] = sys.argv[2:]; import ray; '
    'ray.init(sys.argv[1], log_to_driver=False); ray.shutdown()'
)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be a driver of the cluster at `HOST:PORT`, `ray://HOST:PORT` or `auto`."""
    if not importlib.util.find_spec('ray'):
        raise InputError("--ray needs Ray: pip install 'ego3d_ros[ray]'")
    os.environ.setdefault('RAY_USAGE_STATS_ENABLED', '0')
    if address != 'auto':
        _knock(address)
    _try_joining(address)
    import ray

    with redirect_stdout(sys.stderr):  # Ray prints its cluster's errors, and stdout is a result.
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        try:
            yield
        finally:
            ray.shutdown()


def _knock(address: str) -> None:
    try:
        parts = urlsplit(address if '://' in address else f'//{address}')
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme not in ('', 'ray'):
        raise InputError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not '{address}'")
    try:
        socket.create_connection((host, port), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, 'strerror', None) or error
        raise UnavailableError(f'no Ray cluster answers at {address}: {cause}') from error


def _try_joining(address: str) -> None:
    """In another process: when Ray cannot join, it retries for minutes, logs pages, or aborts."""
    command = [sys.executable, '-c', _TRIAL, address, *sys.path]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_JOIN_S, check=False)
    except subprocess.TimeoutExpired:
        raise UnavailableError(
            f'cannot join a Ray cluster at {address} within {_JOIN_S:.0f} s; on a machine that is '
            'not one of its nodes, give ray://HOST:10001'
        ) from None
    if done.returncode:
        lines = done.stderr.decode(errors='replace').strip().splitlines() or ['Ray gave no reason']
        # The exception's own line is the last that is not indented, and may have more below it.
        first = max((at for at, line in enumerate(lines) if line[:1].strip()), default=0)
        cause = ' '.join(' '.join(lines[first:]).split())[:400]
        raise UnavailableError(f'cannot join a Ray cluster at {address}: {cause}')
