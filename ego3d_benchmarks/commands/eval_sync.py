"""`ego3d eval sync`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('sync')
def eval_sync(
    robots: Annotated[int, typer.Option(min=2, max=200, help='How many robots to simulate.')] = 50,
    hours: Annotated[float, typer.Option(min=0.1, max=48, help='How long they work.')] = 1.0,
    live_s: Annotated[
        int,
        typer.Option(
            '--live-seconds', min=5, help='How many of the last seconds run in real time.'
        ),
    ] = 120,
    seed: Annotated[int, typer.Option(min=0, help='Seeds the simulation and the questions.')] = 0,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Measure sync lag, bytes an agent-hour and query time on a simulated fleet."""
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.speed.sync_load import evaluate
    from ego3d_ros.cli.progress import track
    from ego3d_ros.pipeline.parameters import load_parameters

    values = load_parameters(params_file, overrides)
    figures = evaluate(values, track, seed=seed, agents=robots, hours=hours, live_s=live_s)
    print_figures(figures, as_json=as_json)
