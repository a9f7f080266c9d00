"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

SceneOption = Annotated[
    str | None, typer.Option('--scene', help='Which scene of a nuScenes root, by name.')
]
ProfileOption = Annotated[
    str | None, typer.Option('--profile', help='Which models: auto, cpu, jetson, gpu or paper.')
]
ParamsOption = Annotated[
    Path | None, typer.Option('--params-file', help='A ROS parameter file, as the nodes take.')
]
SetOption = Annotated[
    list[str] | None, typer.Option('--param', '-p', help='One parameter, as NAME:=VALUE.')
]
LidarOption = Annotated[bool, typer.Option('--lidar', help="Also range with the source's LiDAR.")]
FramesOption = Annotated[
    int | None, typer.Option('--frames', min=1, help='Stop after this many frame sets.')
]
CacheOption = Annotated[bool, typer.Option(help="Keep the networks' outputs on disk.")]
JsonOption = Annotated[bool, typer.Option('--json', help='Print one JSON document.')]
NoVlmOption = Annotated[bool, typer.Option('--no-vlm', help='Do not load a VLM.')]
LiveOption = Annotated[bool, typer.Option('--live', help='Use the running nodes.')]
NamespaceOption = Annotated[
    str, typer.Option('--namespace', help="With --live: the robot's namespace, or /fleet.")
]
SourceOption = Annotated[Path | None, typer.Option('--source', help='A nuScenes root or a bag.')]
MapOption = Annotated[
    Path | None, typer.Option('--map', help='A file of maps, one a line; the last is used.')
]
MemoryOption = Annotated[
    str | None,
    typer.Option('--memory', metavar='DB', help='A memory: a file, or postgresql://...'),
]
RequiredMemoryOption = Annotated[
    str, typer.Option('--memory', metavar='DB', help='A memory: a file, or postgresql://...')
]
PortOption = Annotated[
    int, typer.Option('--port', min=0, max=65535, help='On 127.0.0.1; 0 for any that is free.')
]
