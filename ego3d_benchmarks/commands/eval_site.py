"""`ego3d eval site`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options
from ego3d_ros.core.errors import InputError


@eval_app.command('site')
def eval_site(
    source: Annotated[
        Path | None, typer.Argument(help='A nuScenes root or a rosbag2; by default, a simulation.')
    ] = None,
    scene: options.SceneOption = None,
    truth: Annotated[Path | None, typer.Option(help="A bag's annotations, as JSON.")] = None,
    profile: options.ProfileOption = None,
    cache: options.CacheOption = True,
    seed: Annotated[int, typer.Option(min=0, help="The first simulated yard's seed.")] = 0,
    yards: Annotated[int, typer.Option(min=1, max=1000, help='How many to simulate.')] = 5,
    speed: Annotated[
        bool, typer.Option('--speed', help='Only time the updating of a large site map.')
    ] = False,
    rate: Annotated[float, typer.Option(min=1, max=30, help='Maps a second, for --speed.')] = 10,
    errors: Annotated[bool, typer.Option('--errors', help='List each error on stderr.')] = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Score the site map's objects and changes, on simulated patrols or on a recording."""
    from ego3d_benchmarks.accuracy.site_simulated import evaluate_yards
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.speed.site_update import measure_site_update
    from ego3d_ros.cli.printing import say
    from ego3d_ros.cli.progress import track
    from ego3d_ros.pipeline.parameters import load_parameters

    if source and speed:
        raise InputError('--speed makes a site of its own, and takes no SOURCE')
    if not source and (scene or truth):
        raise InputError('--scene and --truth need a SOURCE')
    values = load_parameters(params_file, overrides, profile=profile)
    if source:
        figures, lines = _evaluate_recording(source, scene, truth, values, cache=cache)
    elif speed:
        figures, lines = measure_site_update(track, rate_hz=rate), []
    else:
        figures, lines = evaluate_yards(range(seed, seed + yards), values, track)
    for line in lines if errors else ():
        say(line, stderr=True)
    print_figures(figures, as_json=as_json)


def _evaluate_recording(
    source: Path,
    scene: str | None,
    truth: Path | None,
    values: Mapping[str, object],
    *,
    cache: bool,
) -> tuple[dict[str, object], list[str]]:
    from ego3d_benchmarks.accuracy.annotations import annotate
    from ego3d_benchmarks.accuracy.site_recorded import map_variants, score_variants
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.inputs import InputSettings
    from ego3d_ros.core.settings.perception import PerceptionSettings
    from ego3d_ros.datasets.source import open_recording
    from ego3d_ros.pipeline.perceiver import build_perceiver

    recording = open_recording(source, scene=scene, lidar=True, settings=InputSettings.pick(values))
    frames = annotate(recording, truth)
    perceiver = build_perceiver(PerceptionSettings.pick(values), cache=cache)
    figures, lines = score_variants(map_variants(recording, perceiver, track), frames, values)
    return {**figures, 'models': perceiver.models}, lines
