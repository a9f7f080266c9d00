"""`ego3d eval ma-egoqa`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('ma-egoqa')
def eval_ma_egoqa(
    root: Annotated[Path, typer.Argument(help='The folder with MA-EgoQA.json and caption/30sec.')],
    mode: Annotated[str, typer.Option(help='auto or egomas.')] = 'auto',
    split: Annotated[str, typer.Option(help='all, tuning or held-out.')] = 'all',
    limit: Annotated[
        int | None, typer.Option(min=1, help='Ask only so many, spread over the split.')
    ] = None,
    no_vlm: options.NoVlmOption = False,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Import the captions, and score the answers and the evidence that they cite."""
    from ego3d_benchmarks.accuracy.ma_egoqa import evaluate
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.vlm import VlmSettings
    from ego3d_ros.models.vlm.loader import describe_vlm
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.reasoner import local_vlm

    values = load_parameters(params_file, overrides, profile=profile)
    vlm = None if no_vlm else local_vlm(values)
    figures = evaluate(root, values, vlm, track, mode=mode, split=split, limit=limit)
    used = 'vlm' in figures['methods']
    figures['models']['vlm'] = describe_vlm(VlmSettings.pick(values)) if used else 'none'
    print_figures(figures, as_json=as_json)
