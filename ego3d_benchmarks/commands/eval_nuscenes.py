"""`ego3d eval nuscenes`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import QuestionsOption, SeedOption, eval_app
from ego3d_ros.cli import options


@eval_app.command('nuscenes')
def eval_nuscenes(
    root: Annotated[Path, typer.Argument(help='A nuScenes root with annotations.')],
    scenes: Annotated[
        list[str] | None, typer.Option('--scene', help='A scene to score; all by default.')
    ] = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    seed: SeedOption = 0,
    questions: QuestionsOption = True,
    cache: options.CacheOption = True,
    _no_vlm: Annotated[
        bool, typer.Option('--no-vlm', help='Changes nothing: these figures never use a VLM.')
    ] = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Score the map, and questions generated from the annotations."""
    from ego3d_benchmarks.accuracy.nuscenes import evaluate_scenes
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.perception import PerceptionSettings
    from ego3d_ros.datasets.nuscenes import NuScenes
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.perceiver import build_perceiver

    settings = PerceptionSettings.pick(load_parameters(params_file, overrides, profile=profile))
    chosen = NuScenes(root).scenes(scenes or None, lidar=lidar)
    perceiver = build_perceiver(settings, cache=cache)
    figures = evaluate_scenes(
        chosen, perceiver, track, frames=frames, seed=seed, questions=questions
    )
    print_figures(figures, as_json=as_json)
