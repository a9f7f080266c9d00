"""`ego3d eval tools`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options
from ego3d_ros.cli.targets import require_extra
from ego3d_ros.core.errors import InputError


@eval_app.command('tools')
def eval_tools(
    tuning: Annotated[
        bool, typer.Option('--tuning', help='Ask the set that the descriptions were written with.')
    ] = False,
    without: Annotated[
        list[str] | None, typer.Option(help='A tool to leave out, such as the large `query`.')
    ] = None,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Count how often the model at `vlm_url` picks the right tool of `ego3d mcp`."""
    require_extra('mcp', 'mcp')

    from ego3d_benchmarks.accuracy.tool_choice import ToolChooser, read_questions, score_choices
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.vlm import VlmSettings
    from ego3d_ros.pipeline.parameters import load_parameters

    settings = VlmSettings.pick(load_parameters(params_file, overrides))
    if not settings.vlm_url:
        raise InputError("give the model's server, such as -p vlm_url:=http://127.0.0.1:8080/v1")
    chooser = ToolChooser(settings, without or ())
    questions = read_questions('tuning' if tuning else 'held_out')
    print_figures(score_choices(track(questions, 'Asking'), chooser), as_json=as_json)
