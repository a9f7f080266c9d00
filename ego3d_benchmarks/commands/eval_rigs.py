"""`ego3d eval rigs`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import QuestionsOption, SeedOption, eval_app
from ego3d_ros.cli import options
from ego3d_ros.core.errors import InputError


@eval_app.command('rigs')
def eval_rigs(
    source: Annotated[
        Path, typer.Argument(help='A bag, or a folder of them, each with a NAME.truth.json.')
    ],
    truth: Annotated[
        Path | None, typer.Option(help="A bag's annotations; by default NAME.truth.json beside it.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(help='Score only these, as chair,table; by default all that are annotated.'),
    ] = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    seed: SeedOption = 0,
    questions: QuestionsOption = True,
    cache: options.CacheOption = True,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Score the maps of any rig's bags, and questions generated from their annotations."""
    from ego3d_benchmarks.accuracy.annotations import annotate_from
    from ego3d_benchmarks.accuracy.rigs import find_bags, score_rig
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.inputs import InputSettings
    from ego3d_ros.core.settings.perception import PerceptionSettings
    from ego3d_ros.datasets.source import open_recording
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.perceiver import build_perceiver
    from ego3d_ros.pipeline.playback import play

    values = load_parameters(params_file, overrides, profile=profile)
    bags = find_bags(source.expanduser(), truth)
    chosen = _choose_labels(labels or [], {name for file in bags.values() for name in file.labels})
    runs = []  # All are opened first, so that a bad one is refused before any model is loaded.
    for bag, file in bags.items():
        if not labels or chosen & file.labels:
            recording = open_recording(bag, lidar=lidar, settings=InputSettings.pick(values))
            runs.append((bag.name, file, recording, annotate_from(recording, file)))
    figures = {}
    for name, file, recording, frames in runs:
        # Each has its own, since a perceiver learns its rig.
        perceiver = build_perceiver(PerceptionSettings.pick(values), cache=cache)
        maps = play(recording, perceiver, values, track=track)
        scores = score_rig(
            maps, frames, chosen & file.labels, perceiver, seed=seed, questions=questions
        )
        figures[name] = {'annotated_frames': len(file.moments), **scores}
    print_figures({'recordings': figures, 'models': perceiver.models}, as_json=as_json)


def _choose_labels(given: list[str], annotated: set[str]) -> set[str]:
    chosen = {name.strip().lower() for each in given for name in each.split(',')} - {''}
    if given and not (chosen and chosen <= annotated):
        raise InputError(
            f"--labels: nothing is annotated as '{min(chosen - annotated, default='')}'; "
            f'there are {", ".join(sorted(annotated))}'
        )
    return chosen or annotated
