"""`ego3d report`."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import say
from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.store.location import Database, locate


@app.command()
def report(
    given: Annotated[
        str,
        typer.Argument(
            metavar='SOURCE', help="A nuScenes root, a bag, or a robot's or a fleet's memory."
        ),
    ],
    out: Annotated[Path, typer.Option(help='The HTML file to write.')] = Path('ego3d-report.html'),
    questions: Annotated[
        list[str] | None,
        typer.Option('--question', '-q', help='Asked at the end of the source. Repeat it.'),
    ] = None,
    moments: Annotated[
        int, typer.Option(min=1, max=1000, help='How many stops the time slider may have.')
    ] = 60,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    lidar: options.LidarOption = False,
    frames: options.FramesOption = None,
    no_vlm: options.NoVlmOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Write one HTML file with the views, the map, the timelines, and answers with evidence."""
    from ego3d_ros.cli.outputs import check_output, open_output
    from ego3d_ros.cli.progress import track
    from ego3d_ros.cli.sources import open_source
    from ego3d_ros.core.answer import Question
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.memory.store.schema import is_memory
    from ego3d_ros.pipeline.parameters import load_parameters
    from ego3d_ros.pipeline.reasoner import build_reasoner, local_vlm
    from ego3d_ros.viz.report.page import Asked, render_report
    from ego3d_ros.viz.report.recording_moments import film

    if out.suffix.lower() not in ('.html', '.htm') or out.is_dir() or not out.parent.is_dir():
        raise InputError(f'--out must be a .html file in a folder that exists, not {out}')
    source = locate(given)
    check_output('--out', out, str(source), params_file)
    values = load_parameters(params_file, overrides, profile=profile)
    with ExitStack() as stack:
        file = stack.enter_context(open_output(out))
        title, memory, perceiver, drawn = source.name, source, None, []
        if not (isinstance(source, Database) or is_memory(source)):
            recording, perceiver = open_source(source, values, scene=scene, lidar=lidar)
            title = recording.name
            memory = Path(stack.enter_context(TemporaryDirectory()), 'memory.db')
            drawn = film(
                recording, perceiver, values, memory, frames=frames, most=moments, track=track
            )
        elif scene or lidar or frames:
            raise InputError('--scene, --lidar and --frames are for a recording, not a memory')
        vlm = None if no_vlm else local_vlm(values)
        with closing(build_reasoner(values, scene=perceiver, memory=memory, vlm=vlm)) as reasoner:
            asked = [Asked(text, reasoner.ask(Question(text=text))) for text in questions or ()]
        zone = HistorySettings.pick(values).zone
        file.write(render_report(title, memory, drawn=drawn, asked=asked, zone=zone, most=moments))
    say(f'Wrote {out}')
