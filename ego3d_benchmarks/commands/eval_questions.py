"""`ego3d eval questions`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options
from ego3d_ros.core.errors import InputError


@eval_app.command('questions')
def eval_questions(
    folder: Annotated[Path, typer.Argument(help='It holds sets/*.jsonl, and the files they name.')],
    sets: Annotated[list[str] | None, typer.Argument(help='Names of sets; else all.')] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help='Ask only so many, spread over the sets.')
    ] = None,
    grammar: Annotated[
        bool, typer.Option(help='Without it, every question goes to the model.')
    ] = True,
    no_vlm: options.NoVlmOption = False,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Count the right, refused and wrong answers to sets of questions, with any model or none."""
    from ego3d_benchmarks.accuracy.question_sets import SetAsker, read_sets, score_sets
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.vlm import VlmSettings
    from ego3d_ros.models.vlm.loader import describe_vlm
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.reasoner import local_vlm

    values = load_parameters(params_file, overrides, profile=profile)
    vlm = None if no_vlm else local_vlm(values)
    if not (grammar or vlm):
        raise InputError('--no-grammar needs a VLM')
    rows = read_sets(folder, sets or ())
    with closing(SetAsker(folder, values, vlm, skip_grammar=not grammar)) as asker:
        figures = score_sets(rows, asker, track, limit)
    model = describe_vlm(VlmSettings.pick(values)) if vlm else 'none'
    print_figures({**figures, 'models': {'vlm': model}}, as_json=as_json)
