"""`ego3d bench`."""

import importlib.util
import logging
import tempfile
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ego3d_ros.cli import options
from ego3d_ros.cli.groups import app
from ego3d_ros.core.errors import InputError

if TYPE_CHECKING:
    from ego3d_benchmarks.speed.benchmark import Ros

_log = logging.getLogger(__name__)

_BUDGET = 0.5


class Part(str, Enum):
    """What can be measured alone."""

    MAPPING = 'mapping'
    TRANSPORT = 'transport'
    FRAME_RATE = 'frame_rate'
    RECORDING = 'recording'
    CUDA = 'cuda'
    SIMULATED_GPU = 'simulated_gpu'
    NEW_PHRASE = 'new_phrase'
    VLM = 'vlm'
    LIVE = 'live'


@app.command('bench')
def bench(
    source: Annotated[
        Path | None, typer.Argument(help='A nuScenes root or a rosbag2; else a generated street.')
    ] = None,
    scene: options.SceneOption = None,
    profile: options.ProfileOption = None,
    frames: Annotated[int, typer.Option(min=1, help='Stop after this many frame sets.')] = 48,
    budget: Annotated[
        float | None,
        typer.Option(help=f'The compute budget; else `compute_budget` if given, or {_BUDGET}.'),
    ] = None,
    only: Annotated[
        list[Part] | None, typer.Option(help='Measure just this part. Repeat it for several.')
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help='How often to run each slow baseline.')
    ] = 3,
    window_seconds: Annotated[
        int, typer.Option(min=1, max=3600, help='How long to count each detection rate for.')
    ] = 15,
    transport_seconds: Annotated[
        int, typer.Option(min=1, max=86400, help='How long to send raw images, and JPEGs.')
    ] = 10,
    no_vlm: options.NoVlmOption = False,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Measure speed on this machine, beside the same models run the stock way."""
    from ego3d_benchmarks.figures import print_figures
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.inputs import InputSettings
    from ego3d_ros.datasets.recording import Recording
    from ego3d_ros.datasets.source import open_recording
    from ego3d_ros.demo.street import Street
    from ego3d_ros.pipeline.parameters import load_parameters

    values = load_parameters(params_file, overrides, profile=profile, compute_budget=budget)
    values.setdefault('compute_budget', _BUDGET)
    if scene and not source:
        raise InputError('--scene needs a nuScenes root as the SOURCE')
    recording: Recording = Street()
    if source:
        recording = open_recording(source, scene=scene, settings=InputSettings.pick(values))

    from ego3d_benchmarks.speed.benchmark import Benchmark, Effort

    effort = Effort(
        frames=frames, repeats=repeats, window_s=window_seconds, transport_s=transport_seconds
    )
    with tempfile.TemporaryDirectory(prefix='ego3d-bench-') as folder:
        ros = _find_ros(Path(folder))
        benchmark = Benchmark(
            recording, values, effort, ros=ros, with_vlm=not no_vlm, progress=track
        )
        figures = benchmark.run([part.value for part in only or ()])
    print_figures(figures, as_json=as_json)


def _find_ros(folder: Path) -> 'Ros | None':
    from ego3d_benchmarks.speed.benchmark import Ros

    try:
        for module in ('rclpy', 'ego3d_ros.msg'):
            if importlib.util.find_spec(module) is None:
                raise ImportError(f'there is no module {module}')
        from ego3d_benchmarks.ros.isolation import isolate

        isolate(folder)
        from ego3d_benchmarks.ros.robot import robot_of_nodes
        from ego3d_benchmarks.ros.transport import measure_transport
        from ego3d_ros.ros.conversions.maps import map_to_msg
    except ImportError as error:
        _log.info('Measuring in process, without ROS: %s', error)
        return None
    return Ros(to_message=map_to_msg, robot=robot_of_nodes, transport=measure_transport)
