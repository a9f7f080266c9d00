"""Opens the SOURCE that several commands take."""

import logging
from collections.abc import Mapping
from pathlib import Path

from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.bag import Bag
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.perceiver import build_perceiver, require_a_detector
from ego3d_ros.sensors.rig import POINT_CLOUD

_log = logging.getLogger(__name__)


def open_source(
    source: Path,
    values: Mapping[str, object],
    *,
    scene: str | None = None,
    lidar: bool = False,
    agent: str = 'ego',
) -> tuple[Recording, Perceiver]:
    """Return the recording and a perceiver. A bad source is refused before any model is loaded."""
    recording, settings = check_source(source, values, scene, lidar)
    return recording, build_perceiver(settings, agent=agent)


def check_source(
    source: Path, values: Mapping[str, object], scene: str | None, lidar: bool
) -> tuple[Recording, PerceptionSettings]:
    """Return the recording, and the settings of its perceiver."""
    inputs = InputSettings.pick(values)
    recording = open_recording(source, scene=scene, lidar=lidar, settings=inputs)
    if isinstance(recording, BagRecording) and not recording.rig.lidars:
        _mention_lidars(recording.bag, inputs)
    settings = PerceptionSettings.pick(values)
    require_a_detector(settings, inputs)
    return recording, settings


def _mention_lidars(bag: Bag, inputs: InputSettings) -> None:
    if 'use_lidar' in inputs.model_fields_set or POINT_CLOUD not in bag.topics.values():
        return
    if topics := [each.topic for each in BagRecording(bag, inputs).rig.lidars]:
        _log.info('The bag has a LiDAR (%s), which is used only with --lidar', ', '.join(topics))
