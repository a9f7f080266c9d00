"""`ego3d eval warehouse`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('warehouse')
def eval_warehouse(
    seed: Annotated[int, typer.Option(help='Seeds the racks and the depth noise.')] = 0,
    frames: Annotated[int, typer.Option(min=1, help='How many frame sets.')] = 20,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Score the map of a generated aisle: one RGB-D camera, identical boxes, true 2D boxes."""
    from ego3d_benchmarks.accuracy.map_scores import score_maps
    from ego3d_benchmarks.accuracy.warehouse import CLASSES, perceive_aisle
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.simulators.warehouse import Warehouse
    from ego3d_ros.cli.progress import track
    from ego3d_ros.pipeline.parameters import load_parameters

    run = perceive_aisle(Warehouse(seed, frames), load_parameters(params_file, overrides))
    figures = score_maps(track(run, 'warehouse', frames), CLASSES)
    print_figures({**figures, 'models': {'detector': 'true 2D boxes'}}, as_json=as_json)
