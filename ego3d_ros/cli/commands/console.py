"""`ego3d console`."""

from contextlib import closing

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import say
from ego3d_ros.cli.targets import Target, require_extra
from ego3d_ros.memory.store.location import locate


@app.command()
def console(
    live: options.LiveOption = False,
    namespace: options.NamespaceOption = '',
    source: options.SourceOption = None,
    map_file: options.MapOption = None,
    memory: options.MemoryOption = None,
    port: options.PortOption = 0,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    no_vlm: options.NoVlmOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Watch, ask and name places in a browser on this machine. It prints the address."""
    target = Target(
        live=live, namespace=namespace, source=source, map_file=map_file,
        memory=locate(memory) if memory else None,
        scene=scene, lidar=lidar, frames=frames, profile=profile, no_vlm=no_vlm,
    )  # fmt: skip
    require_extra('console', 'nicegui')
    from ego3d_ros.backend.web_server import home_of, listen, make_token, serve
    from ego3d_ros.console.app import build_app
    from ego3d_ros.pipeline.parameters import load_parameters

    values, token = load_parameters(params_file, overrides, profile=profile), make_token()

    def tell(origin: str) -> None:
        say(f'The console is at {origin}/?token={token}', flush=True)

    with listen(port) as listener, closing(target.open(values)) as backend:
        serve(build_app(backend, home_of(token)), listener, token, tell)
