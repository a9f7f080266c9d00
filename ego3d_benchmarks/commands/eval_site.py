"""`ego3d eval site`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('site')
def eval_site(
    seed: Annotated[int, typer.Option(min=0, help="The first simulated yard's seed.")] = 0,
    yards: Annotated[int, typer.Option(min=1, max=1000, help='How many to simulate.')] = 5,
    errors: Annotated[bool, typer.Option('--errors', help='List each error on stderr.')] = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Score the site map's objects and changes, on simulated patrols."""
    from ego3d_benchmarks.accuracy.site_simulated import evaluate_yards
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.console import say
    from ego3d_ros.cli.progress import track
    from ego3d_ros.pipeline.parameters import load_parameters

    values = load_parameters(params_file, overrides)
    figures, lines = evaluate_yards(range(seed, seed + yards), values, track)
    for line in lines if errors else ():
        say(line, stderr=True)
    print_figures(figures, as_json=as_json)
