"""Serves one client on stdin and stdout."""

import os
import sys
import threading
from concurrent.futures import Future
from typing import Any, TextIO

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server


def take_stdout() -> TextIO:
    """Return stdout, and send whatever else is written to it to stderr from now on.

    The SDK does so only while it serves, and ROS and model libraries print before and after that.
    """
    wire = os.fdopen(os.dup(1), 'w', encoding='utf-8', newline='\n')
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    """Serve until stdin closes. The loop has a thread, since a signal cannot stop its read."""
    ended: Future[None] = Future()

    async def serve() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    def run() -> None:
        try:
            ended.set_result(anyio.run(serve))
        except Exception as error:
            ended.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    ended.result()
