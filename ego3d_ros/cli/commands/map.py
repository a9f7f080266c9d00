"""`ego3d map`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import say
from ego3d_ros.core.errors import InputError


@app.command('map')
def make_maps(
    source: Annotated[Path, typer.Argument(help='A nuScenes root or a bag.')],
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    agent: Annotated[str, typer.Option(help="The robot's name, in maps and memory.")] = 'ego',
    memory: Annotated[Path | None, typer.Option(help='Also remember it, in this file.')] = None,
    jsonl: Annotated[
        Path | None, typer.Option(help='Write every map here, one a line; - for stdout.')
    ] = None,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Build the cognitive maps of a recording, and print the last."""
    from ego3d_ros.cli.outputs import check_output, is_stdout, make_stdout_private, open_output
    from ego3d_ros.cli.progress import track
    from ego3d_ros.cli.sources import open_source
    from ego3d_ros.core.map_json import map_to_line
    from ego3d_ros.core.settings.memory import MemorySettings
    from ego3d_ros.core.text_map import text_map
    from ego3d_ros.pipeline.memory import remembering
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.playback import play

    to_stdout = jsonl is not None and is_stdout(jsonl)
    if to_stdout and as_json:
        raise InputError('--json and --jsonl - cannot both have stdout')
    values = load_parameters(params_file, overrides, profile=profile)
    settings = MemorySettings.pick(values)
    if jsonl:
        check_output('--jsonl', jsonl, source, memory, params_file, settings.places_file)
    make_stdout_private()
    with ExitStack() as stack:
        lines = stack.enter_context(open_output(jsonl)) if jsonl else None
        recording, perceiver = open_source(source, values, scene=scene, lidar=lidar, agent=agent)
        recorder = None
        if memory:
            recorder = stack.enter_context(remembering(memory, settings, scene=perceiver))
        for _, last in play(recording, perceiver, values, frames=frames, track=track):
            if recorder:
                recorder.add(last)
            if lines:
                lines.write(f'{map_to_line(last)}\n')
                lines.flush()
    for warning in last.warnings:
        say(f'warning: {warning.text}', stderr=True)
    if not to_stdout:
        say(map_to_line(last) if as_json else text_map(last))
