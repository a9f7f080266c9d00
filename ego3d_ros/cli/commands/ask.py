"""`ego3d ask`."""

import os
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.cli.targets import Target
from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.store.location import locate


@app.command('ask')
def ask(
    text: Annotated[
        str | None,
        typer.Argument(metavar='[QUESTION]', help='In plain English. With none, a prompt opens.'),
    ] = None,
    query: Annotated[
        str | None,
        typer.Option(
            metavar='JSON',
            help='In place of QUESTION; `ego3d schema` has its form. @FILE reads it, and - stdin.',
        ),
    ] = None,
    source: options.SourceOption = None,
    map_file: options.MapOption = None,
    live: options.LiveOption = False,
    namespace: options.NamespaceOption = '',
    memory: options.MemoryOption = None,
    now: Annotated[
        str | None,
        typer.Option(metavar='TIME', help="ISO 8601 or epoch seconds; else the data's last stamp."),
    ] = None,
    choices: Annotated[
        list[str] | None, typer.Option('--option', help='An answer to choose from. Repeat it.')
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option('--agent', help='Ask only this robot. Repeat it for several.'),
    ] = None,
    reference_frame: Annotated[
        str, typer.Option(help='Measure from this frame or camera, not from the base frame.')
    ] = '',
    mode: Annotated[str, typer.Option(help='auto, ego3d_vlm or egomas.')] = 'auto',
    timeout: Annotated[
        float | None, typer.Option(metavar='SECONDS', min=0, help='How long an answer may take.')
    ] = None,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    no_vlm: options.NoVlmOption = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Answer questions about a recording, a map, a memory or a running robot."""
    from ego3d_ros.cli.answers import print_answer
    from ego3d_ros.cli.askers import ask_in_process, ask_the_nodes
    from ego3d_ros.cli.outputs import make_stdout_private
    from ego3d_ros.cli.prompt import ask_showing_progress, converse
    from ego3d_ros.core.answer import Answer, Question
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.query_text import query_to_text
    from ego3d_ros.query.ir_json import read_query
    from ego3d_ros.query.limits import MODES, what_is_wrong

    if live and now:
        raise InputError('--now does not go with --live: the nodes have their own')
    target = Target(
        live=live, namespace=namespace, source=source, map_file=map_file,
        memory=locate(memory) if memory else None,
        scene=scene, lidar=lidar, frames=frames, profile=profile, no_vlm=no_vlm,
    )  # fmt: skip
    is_prompt = text is None and query is None
    if is_prompt and (choices or as_json):
        raise InputError('--option and --json need a QUESTION or --query')
    if query is not None and text is not None:
        raise InputError('give either a QUESTION or --query, not both')
    if query is not None and mode != 'auto':
        raise InputError("--mode does not go with --query: give it as the query's op")
    if mode not in MODES:
        raise InputError(f"--mode is '{mode[:40]}'; use {', '.join(MODES)}")
    values = load_parameters(params_file, overrides, profile=profile)
    zone = HistorySettings.pick(values).zone
    question = Question(
        text=text or '',
        query=_read_query_argument(query or ''),
        options=tuple(choices or ()),
        agents=tuple(name.strip() for names in agents or () for name in names.split(',')),
        reference_frame=reference_frame,
        mode=mode,
        timeout_s=timeout,
        now_ns=None if now is None else _read_now(now, zone),
    )
    choices, agents = list(question.options), list(question.agents)
    try:
        if query is not None:
            given = read_query(query_to_text(question.query), zone)
            choices, agents = choices or list(given.options), agents or list(given.agents)
        if not is_prompt and (problem := what_is_wrong(question)):
            raise InputError(problem)
    except InputError as error:
        # Said before any perception is paid for, in the form that the service gives.
        print_answer(Answer(status='invalid', text=error.sentence), (), zone, as_json=as_json)
        return

    make_stdout_private()
    with (
        ask_the_nodes(question, namespace)
        if live
        else ask_in_process(question, values, target, agents)
    ) as asker:
        if is_prompt:
            converse(asker, zone)
        else:
            answer = ask_showing_progress(asker, question.text)
            print_answer(answer, choices, zone, as_json=as_json)


def _read_query_argument(argument: str) -> str:
    """Return the JSON that `--query` gives or names. Reading stops once it is over the limit."""
    from ego3d_ros.core.text_file import reading
    from ego3d_ros.query.limits import MAX_QUERY_CHARACTERS

    if argument != '-' and not argument.startswith('@'):
        return argument
    if argument == '@':
        raise InputError('--query @FILE needs the name of a file')
    path = Path('/dev/stdin' if argument == '-' else argument[1:])
    text = ''
    with reading(Path(os.path.expanduser(path))) as chunks:  # noqa: PTH111  Path's own may raise.
        for chunk in chunks:
            text += chunk
            if len(text) > MAX_QUERY_CHARACTERS:
                break
    return text


def _read_now(text: str, zone: tzinfo) -> int:
    from ego3d_ros.memory.times import parse_time

    try:
        return parse_time(text, zone)
    except InputError as error:
        raise InputError(f'--now: {error}') from None
