"""Opens the SOURCE that several commands take."""

from collections.abc import Mapping
from pathlib import Path

from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.perceiver import build_perceiver


def open_source(
    source: Path,
    values: Mapping[str, object],
    *,
    scene: str | None = None,
    lidar: bool = False,
    agent: str = 'ego',
) -> tuple[Recording, Perceiver]:
    """Return the recording and a perceiver. A bad source is refused before any model is loaded."""
    inputs = InputSettings.pick(values)
    recording = open_recording(source, scene=scene, lidar=lidar, settings=inputs)
    return recording, build_perceiver(PerceptionSettings.pick(values), agent=agent)
