"""`ego3d eval console`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options
from ego3d_ros.cli.live import needing_ros
from ego3d_ros.cli.targets import require_extra
from ego3d_ros.core.errors import InputError

_KEPT_SETS = 8


@eval_app.command('console')
def eval_console(
    source: Annotated[
        Path | None, typer.Argument(help='A nuScenes root or a bag, to play into real nodes.')
    ] = None,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    objects: Annotated[int, typer.Option(min=1, max=100_000, help='On the large site.')] = 10_000,
    robots: Annotated[int, typer.Option(min=1, max=200, help='On the large site.')] = 50,
    window_seconds: Annotated[
        int, typer.Option(min=1, max=3600, help='How long to count each detection rate for.')
    ] = 50,
    rounds: Annotated[int, typer.Option(min=1, max=100, help='How many of each window.')] = 3,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Time the console in Chromium: on a large site or, with a SOURCE, beside running nodes."""
    import importlib.util
    import itertools
    import tempfile

    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.sources import check_source
    from ego3d_ros.pipeline.parameters import load_parameters

    require_extra('console', 'nicegui')
    if importlib.util.find_spec('selenium') is None:
        raise InputError('this drives a browser: pip install selenium')
    if source is None:
        from ego3d_benchmarks.speed.console_site import measure_large_site

        print_figures(measure_large_site(objects, robots), as_json=as_json)
        return

    from ego3d_benchmarks.speed.footage import Footage

    values = load_parameters(params_file, overrides, profile=profile)
    recording, _ = check_source(source, values, scene, lidar=False)
    footage = Footage.of(list(itertools.islice(recording.frame_sets(), _KEPT_SETS)))
    with tempfile.TemporaryDirectory(prefix='ego3d-bench-') as folder:
        with needing_ros('a SOURCE'):
            from ego3d_benchmarks.ros.isolation import isolate

            isolate(Path(folder))
            from ego3d_benchmarks.ros.console import measure_live_console
        figures = measure_live_console(values, footage, window_seconds, rounds)
    print_figures(figures, as_json=as_json)
