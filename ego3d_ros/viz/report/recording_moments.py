"""Plays a recording for a report."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import remembering
from ego3d_ros.pipeline.playback import Tracker, count_of, play
from ego3d_ros.viz.moment import Moment
from ego3d_ros.viz.report.moments import moments_of_drive


def film(
    recording: Recording,
    perceiver: Perceiver,
    values: Mapping[str, object],
    memory: Path,
    *,
    frames: int | None,
    most: int,
    track: Tracker,
) -> list[Moment]:
    """Remember every map in `memory`, and return at most `most` moments."""

    def remembered() -> Iterator[tuple[FrameSet, CognitiveMap]]:
        with remembering(memory, MemorySettings.pick(values), scene=perceiver) as recorder:
            for frame_set, world in play(recording, perceiver, values, frames=frames, track=track):
                recorder.add(world)
                yield frame_set, world

    return moments_of_drive(remembered(), count=count_of(recording, frames), most=most)
