"""Runs perception over a recording."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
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
    frame_sets: Iterable[FrameSet] = itertools.islice(recording.frame_sets(), frames)
    if track:
        frame_sets = track(frame_sets, recording.name, count_of(recording, frames))
    frame_set = None
    for frame_set in frame_sets:
        yield frame_set, _in_shared_frame(perceiver.process(frame_set), site)
    if frame_set is None:
        raise InputError(f'{recording.name} holds no frame set')


def _in_shared_frame(built: CognitiveMap, site: PerceptionNodeSettings) -> CognitiveMap:
    if not site.shared_frame:
        return built
    if built.frame_id != site.shared_frame:
        raise InputError(
            f"a recording is shared only if it is tracked in '{site.shared_frame}', not "
            f"'{built.frame_id}': pass -p fixed_frame:={site.shared_frame}"
        )
    return shared(built, site.map_id)
