"""`ego3d eval batch`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('batch')
def eval_batch(
    root: Annotated[Path, typer.Argument(help='The nuScenes dataroot.')],
    scene: options.SceneOption = None,
    bags: Annotated[int, typer.Option(min=2, help='Into how many bags to cut the scene.')] = 8,
    jobs: Annotated[int, typer.Option(min=2, help='How many jobs to compare with one.')] = 2,
    frames: options.FramesOption = None,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
    overrides: options.SetOption = None,
) -> None:
    """Measure how much sooner `ego3d map --jobs` ends than one job, with one thread each."""
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.speed.batch_scaling import evaluate
    from ego3d_ros.pipeline.parameters import load_parameters

    load_parameters(None, overrides, profile=profile)
    flags = [f'--param={each}' for each in overrides or ()]
    flags += [f'--frames={frames}'] * bool(frames) + [f'--profile={profile}'] * bool(profile)
    print_figures(evaluate(root, scene, flags, bags=bags, jobs=jobs), as_json=as_json)
