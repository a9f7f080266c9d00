"""Opens whatever kind of recording a path holds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.datasets.bag import Bag, storage_files
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.nuscenes import NuScenes, version_folders
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.sensors.class_names import with_class_names
from ego3d_ros.sensors.rig import DETECTIONS


def open_recording(
    path: Path | str,
    *,
    scene: str | None = None,
    lidar: bool = False,
    settings: InputSettings | None = None,
    files: Sequence[Path] = (),
) -> Recording:
    """Open a nuScenes root, or a bag's folder or storage file.

    Args:
        path: Where it is.
        scene: Which scene of a nuScenes root; by default the first. A bag has only one.
        lidar: Include LiDAR scans, as `settings` also may ask.
        settings: Which of a bag's topics and frames to use; by default they are discovered.
        files: A bag's storage files, if they are not simply those at `path`.
    """
    path = Path(path).expanduser()
    settings = settings or InputSettings()
    settings = settings.model_copy(update={'use_lidar': lidar or settings.asks_for_lidar})
    if version_folders(path):
        _check_detections(path, settings, {})
        return NuScenes(path).scene(scene, lidar=settings.use_lidar)
    bag = Bag(path, files) if files else open_bag(path)
    _check_detections(path, settings, bag.topics)
    return BagRecording(bag, with_class_names(settings))


def _check_detections(path: Path, settings: InputSettings, topics: Mapping[str, str]) -> None:
    """On a robot a detector may yet start, but a recording has all that it will ever have."""
    listed = [f'/{topic.lstrip("/")}' for topic in settings.detection_topics]
    if listed and topics.keys().isdisjoint(listed):
        found = ', '.join(topic for topic, kind in topics.items() if kind == DETECTIONS)
        raise InputError(
            f"{path} has no messages on {', '.join(listed)}, which 'detection_topics' lists; "
            + (f'it has {found}' if found else f'it has no {DETECTIONS}')
        )


def open_bag(path: Path) -> Bag:
    """Open a path that is not a nuScenes root."""
    if not path.exists():
        raise InputError(f'{path} does not exist')
    if path.name == 'metadata.yaml':
        path = path.parent
    if storage_files(path):
        return Bag(path)
    raise InputError(
        f'{path} is neither a nuScenes root (with v1.0-*/scene.json) '
        'nor a bag (with a .db3, .mcap or .bag file)'
    )
