"""`ego3d eval fleet`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('fleet')
def eval_fleet(
    seed: Annotated[int, typer.Option(min=0, help='Seeds what is generated.')] = 0,
    robots: Annotated[int, typer.Option(min=2, max=100)] = 6,
    hours: Annotated[float, typer.Option(min=0.1, max=168)] = 24.0,
    each: Annotated[int, typer.Option(min=1, help='Questions of each kind.')] = 25,
    _no_vlm: Annotated[
        bool, typer.Option('--no-vlm', help='Changes nothing: these figures never use a VLM.')
    ] = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Simulate a fleet's day from true tracks, and score seeded questions about it."""
    from ego3d_benchmarks.accuracy.fleet import evaluate
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.pipeline.parameters import load_parameters

    values = load_parameters(params_file, overrides)
    figures = evaluate(values, track, seed=seed, robots=robots, hours=hours, each=each)
    print_figures(figures, as_json=as_json)
