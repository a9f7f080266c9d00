"""`ego3d ask`."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.core.errors import InputError


@app.command('ask')
def ask(
    text: Annotated[
        str | None,
        typer.Argument(metavar='[QUESTION]', help='In plain English. With none, a prompt opens.'),
    ] = None,
    source: Annotated[
        Path | None, typer.Option(help='A nuScenes root or a rosbag2; its last map is asked.')
    ] = None,
    map_file: Annotated[
        Path | None, typer.Option('--map', help='A file of maps, one a line; the last is asked.')
    ] = None,
    live: Annotated[bool, typer.Option('--live', help='Ask the running nodes.')] = False,
    namespace: Annotated[
        str, typer.Option(help="With --live: the robot's namespace, or /fleet.")
    ] = '',
    memory: Annotated[Path | None, typer.Option(help="A robot's or a fleet's memory.")] = None,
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
    from ego3d_ros.cli.backends import Source, ask_in_process, ask_the_nodes
    from ego3d_ros.cli.outputs import make_stdout_private
    from ego3d_ros.cli.prompt import ask_showing_progress, converse
    from ego3d_ros.core.answer import Answer, Question
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.query.limits import MODES, what_is_wrong

    offline_only = {
        '--source': source, '--map': map_file, '--memory': memory, '--now': now, '--scene': scene,
        '--profile': profile, '--frames': frames, '--lidar': lidar, '--no-vlm': no_vlm,
    }  # fmt: skip
    _check_target([flag for flag, given in offline_only.items() if given], live, namespace)
    if text is None and (choices or as_json):
        raise InputError('--option and --json need a QUESTION')
    if mode not in MODES:
        raise InputError(f"--mode is '{mode[:40]}'; use {', '.join(MODES)}")
    values = load_parameters(params_file, overrides, profile=profile)
    zone = HistorySettings.pick(values).zone
    question = Question(
        text=text or '',
        options=tuple(choices or ()),
        agents=tuple(name.strip() for names in agents or () for name in names.split(',')),
        reference_frame=reference_frame,
        mode=mode,
        timeout_s=timeout,
        now_ns=None if now is None else _read_now(now, zone),
    )
    if text is not None and (problem := what_is_wrong(question)):
        # Said before any perception is paid for, in the form that the service gives.
        print_answer(Answer(status='invalid', text=problem), (), zone, as_json=as_json)
        return

    make_stdout_private()
    with ExitStack() as stack:
        if live:
            asker = stack.enter_context(ask_the_nodes(question, namespace))
        else:
            asker = stack.enter_context(
                ask_in_process(
                    question,
                    values,
                    source=Source(source, scene, lidar, frames) if source else None,
                    map_file=map_file,
                    memory=memory,
                    with_vlm=not no_vlm,
                )
            )
        if text is None:
            converse(asker, zone)
        else:
            answer = ask_showing_progress(asker, text)
            print_answer(answer, question.options, zone, as_json=as_json)


def _check_target(offline: Sequence[str], live: bool, namespace: str) -> None:
    if live and offline:
        raise InputError(f'{offline[0]} does not go with --live: the nodes have their own')
    if namespace and not live:
        raise InputError('--namespace needs --live')
    for flag in ('--scene', '--lidar', '--frames'):
        if flag in offline and '--source' not in offline:
            raise InputError(f'{flag} needs --source')
    if '--source' in offline and '--map' in offline:
        raise InputError('give either --source or --map, not both')
    if not (live or {'--source', '--map', '--memory'}.intersection(offline)):
        raise InputError('there is nothing to ask: give --source, --map, --memory or --live')


def _read_now(text: str, zone: tzinfo) -> int:
    from ego3d_ros.memory.times import parse_time

    try:
        return parse_time(text, zone)
    except InputError as error:
        raise InputError(f'--now: {error}') from None
