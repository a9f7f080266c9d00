"""Runs perception over a recording."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import shared

Tracker = Callable[[Iterable[FrameSet], str, int | None], Iterable[FrameSet]]
"""Passes frame sets through, given a name and their number, as a progress bar does."""


def count_of(recording: Recording, frames: int | None) -> int | None:
    """Return about how many frame sets `play` will yield, if that is known."""
    return min(filter(None, (frames, recording.count)), default=None)


def play(
    recording: Recording,
    perceiver: Perceiver,
    values: Mapping[str, object],
    *,
    frames: int | None = None,
    track: Tracker | None = None,
) -> Iterator[tuple[FrameSet, CognitiveMap]]:
    """Yield the first `frames` frame sets, each with its map. There is at least one."""
    site = PerceptionNodeSettings.pick(values)
    frame = site.shared_frame
    needs_tf = frame not in ('', InputSettings.pick(values).fixed_frame)
    if needs_tf and isinstance(recording, BagRecording) and not recording.has_frame(frame):
        raise InputError(f"shared_frame is '{frame}', and the TF of {recording.name} never has it")
    frame_sets: Iterable[FrameSet] = itertools.islice(recording.frame_sets(), frames)
    if track:
        frame_sets = track(frame_sets, recording.name, count_of(recording, frames))
    frame_set = None
    for frame_set in frame_sets:
        yield frame_set, _in_shared_frame(perceiver.process(frame_set), site, recording, frame_set)
    if frame_set is None:
        raise InputError(f'{recording.name} holds no frame set')


def _in_shared_frame(
    built: CognitiveMap, site: PerceptionNodeSettings, recording: Recording, frame_set: FrameSet
) -> CognitiveMap:
    frame = site.shared_frame
    if not frame:
        return built
    if built.frame_id == frame:
        return shared(built, site.map_id)
    if not isinstance(recording, BagRecording):
        raise InputError(
            f"{recording.name} is in '{built.frame_id}' and has no TF, so shared_frame cannot "
            f"be '{frame}'"
        )
    pose = recording.localisation(frame, frame_set)
    built = replace(built, shared_frame=frame, map_id=site.map_id, shared_from_fixed=pose)
    if pose is None:
        text = f"not localised: TF has no recent transform from '{built.frame_id}' to '{frame}'"
        return replace(built, warnings=(*built.warnings, Notice(NoticeCode.NOT_LOCALISED, text)))
    return built
