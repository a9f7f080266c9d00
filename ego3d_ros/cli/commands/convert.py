"""`ego3d convert`."""

import logging
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ego3d_ros.cli.groups import convert_app
from ego3d_ros.cli.options import SceneOption
from ego3d_ros.cli.progress import track

_log = logging.getLogger(__name__)


class _Storage(Enum):
    SQLITE3 = 'sqlite3'
    MCAP = 'mcap'


@convert_app.command('nuscenes')
def nuscenes(
    root: Annotated[Path, typer.Argument(help='The nuScenes dataroot.')],
    out_bag: Annotated[Path, typer.Argument(help='The folder to create.')],
    scene: SceneOption = None,
    storage: Annotated[
        _Storage, typer.Option(help='The storage plugin. Humble needs an extra package for MCAP.')
    ] = _Storage.SQLITE3,
) -> None:
    """Write one scene's cameras, LiDAR and poses as a rosbag2."""
    from ego3d_ros.cli.outputs import check_output
    from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes

    check_output('OUT_BAG', out_bag)
    convert_nuscenes(
        root,
        out_bag,
        scene=scene,
        storage=storage.value,
        progress=lambda files: track(files, 'Converting', len(files)),
    )
    _log.info('Wrote %s', out_bag)
