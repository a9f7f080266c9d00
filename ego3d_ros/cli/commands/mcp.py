"""`ego3d mcp`."""

import os
import signal
from contextlib import ExitStack, closing, suppress
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import say
from ego3d_ros.cli.targets import Target, require_extra
from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.store.location import locate


@app.command()
def mcp(
    live: options.LiveOption = False,
    namespace: options.NamespaceOption = '',
    source: options.SourceOption = None,
    map_file: options.MapOption = None,
    memory: options.MemoryOption = None,
    allow_write: Annotated[
        bool, typer.Option('--allow-write', help='Add tools for notes, places and watches.')
    ] = False,
    http: Annotated[
        bool, typer.Option('--http', help='Serve on loopback with a token, and not on stdio.')
    ] = False,
    port: options.PortOption = 0,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    no_vlm: options.NoVlmOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Give an LLM agent measured answers, as tools of the Model Context Protocol."""
    target = Target(
        live=live, namespace=namespace, source=source, map_file=map_file,
        memory=locate(memory) if memory else None,
        scene=scene, lidar=lidar, frames=frames, profile=profile, no_vlm=no_vlm,
    )  # fmt: skip
    if port and not http:
        raise InputError('--port needs --http')
    require_extra('mcp', 'mcp_types')  # The SDK's first version, which will not do, lacks it.
    from ego3d_ros.backend.web_server import listen, make_token, serve
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.mcp.server import build_server
    from ego3d_ros.mcp.stdio import serve_stdio, take_stdout
    from ego3d_ros.pipeline.parameters import load_parameters

    wire, token = take_stdout(), make_token() if http else ''
    values = load_parameters(params_file, overrides, profile=profile)
    zone = HistorySettings.pick(values).zone

    def tell(origin: str) -> None:
        say(f'The MCP server is at {origin}/mcp\nAuthorization: Bearer {token}', stderr=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(listen(port)) if http else None
        backend = stack.enter_context(closing(target.open(values, paced=False)))
        server = build_server(backend, zone, allow_write=allow_write, is_shared=http)
        if listener:
            serve(server.streamable_http_app(), listener, token, tell)
        else:
            serve_stdio(server, wire)
    # A thread may still be reading stdin or loading a model, and Python's own exit would abort.
    os._exit(0)
