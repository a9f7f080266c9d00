"""One robot's short drive: its maps, and the truth beside each where there is any."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.datasets.recording import AnnotatedRecording, Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.playback import Tracker
from ego3d_ros.pipeline.truth_matching import CLASSES, ScoredFrame, match_map


@dataclass(frozen=True)
class Drive:
    """What happened, oldest first."""

    name: str
    frames: tuple[ScoredFrame, ...]

    @property
    def last(self) -> ScoredFrame:
        """The moment that questions about the present are asked at."""
        return self.frames[-1]

    @property
    def agent(self) -> str:
        """The robot's name."""
        return self.last.map.agent


def drive(
    recording: Recording,
    perceiver: Perceiver,
    frames: int,
    track: Tracker,
    on_map: Callable[[CognitiveMap], object] = lambda _: None,
) -> Drive:
    """Perceive the first frame sets of a recording."""
    scored = []
    frame_sets = itertools.islice(recording.frame_sets(), frames)
    for frame_set in track(frame_sets, recording.name, min(frames, recording.count or frames)):
        built = perceiver.process(frame_set)
        on_map(built)
        truth = recording.truth(frame_set) if isinstance(recording, AnnotatedRecording) else ()
        scored.append(match_map(frame_set, built, truth, CLASSES))
    if not scored:
        raise InputError(f'{recording.name} has no frame sets')
    return Drive(recording.name, tuple(scored))


def in_sight(frame: ScoredFrame) -> list[TrueObject]:
    """Return what the cameras could really see, whether or not it was detected."""
    return [thing for thing in frame.truth if thing.id in frame.targets]
