"""`ego3d map`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.core.errors import InputError


@app.command('map')
def make_maps(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar='SOURCE...', help='Bags and folders of them, or a nuScenes root.'),
    ],
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    every: Annotated[
        float | None, typer.Option(metavar='SECONDS', help='Take one frame set in this time.')
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            help="The robot's name; ego by default. {bag} in it stands for a bag's name, and "
            '{folder} for that of the folder that it is in.'
        ),
    ] = None,
    memory: Annotated[
        str | None, typer.Option(help='Also remember it, in this file or postgresql:// database.')
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help='Map this many bags at once, on this machine.')
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar='ADDRESS', help='Map the bags on this Ray cluster.')
    ] = None,
    jsonl: Annotated[
        Path | None, typer.Option(help='Write every map here, one a line; - for stdout.')
    ] = None,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Build the cognitive maps of a recording and print the last, or remember many bags."""
    from ego3d_ros.batch.task import Recipe
    from ego3d_ros.cli.map_many import map_many
    from ego3d_ros.cli.map_one import is_one_recording, map_one
    from ego3d_ros.cli.outputs import check_output, is_stdout
    from ego3d_ros.core.settings.memory import MemorySettings
    from ego3d_ros.memory.store.location import locate
    from ego3d_ros.pipeline.memory import places_of
    from ego3d_ros.pipeline.parameters import load_parameters

    if jsonl is not None and is_stdout(jsonl) and as_json:
        raise InputError('--json and --jsonl - cannot both have stdout')
    if jobs and ray is not None:
        raise InputError('give --jobs or --ray, not both')
    if every is not None and not 0 < every < math.inf:
        raise InputError('--every must be a number of seconds above 0')
    values = load_parameters(params_file, overrides, profile=profile)
    settings = MemorySettings.pick(values)
    location = None if memory is None else locate(memory)
    if jsonl:
        file = location if isinstance(location, Path) else None
        check_output('--jsonl', jsonl, *sources, file, params_file, settings.places_file)
    drawn = places_of(settings) if location and settings.places_file else None
    recipe = Recipe(values=values, lidar=lidar, frames=frames, every_s=every or 0.0, drawn=drawn)
    is_alone = len(sources) == 1 and not jobs and ray is None
    if is_alone and is_one_recording(sources[0], may_divide=bool(location) and not jsonl):
        map_one(sources[0], recipe, agent, location, scene=scene, jsonl=jsonl, as_json=as_json)
    elif jsonl or scene:
        raise InputError('--jsonl and --scene take one recording, and neither --jobs nor --ray')
    else:
        map_many(sources, recipe, agent, location, jobs=jobs or 1, ray=ray, as_json=as_json)
