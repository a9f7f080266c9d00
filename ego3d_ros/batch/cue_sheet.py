"""Notes where in a bag each stamp is. Stamps are the robot's, and offsets the recorder's."""

from collections.abc import Iterable, Iterator, Sequence

from ego3d_ros.batch.task import BagTask
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.records import BagCue, Episode
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.datasets.bag_recording import BagRecording

_MOST_EARLY_NS, _MOST_LATE_NS = NS_PER_S // 4, NS_PER_S // 20
"""How far before an image, and after it, a player may start for want of a newer cue."""


class CueSheet:
    """Takes a new cue for another file, and whenever the two clocks have drifted apart."""

    def __init__(self, task: BagTask, recording: BagRecording) -> None:
        self._recording = recording
        self._cues: list[BagCue] = []
        spans = recording.bag.spans
        if task.bag.plays_whole:
            self._starts = [(min(each.start_ns for each in spans.values()), str(task.bag.path), '')]
        else:
            filmed = {camera.topic for camera in recording.rig.cameras}
            self._starts = sorted(
                (spans[file].start_ns, str(file), digest)
                for file, digest in zip(task.bag.files, task.digests, strict=True)
                if file in spans and spans[file].cameras & filmed
            )

    @property
    def cues(self) -> tuple[BagCue, ...]:
        """In order of their stamps."""
        return tuple(sorted(self._cues, key=lambda cue: cue.stamp_ns))

    def follow(self, frame_sets: Iterable[FrameSet]) -> Iterator[FrameSet]:
        """Pass the recording's frame sets through, as they are read."""
        for frame_set in frame_sets:
            self._note(frame_set.stamp_ns, self._recording.recorded_ns(frame_set))
            yield frame_set

    def _note(self, stamp_ns: int, recorded_ns: int) -> None:
        begun = (each for each in reversed(self._starts) if each[0] <= recorded_ns)
        start_ns, path, digest = next(begun, self._starts[0])
        cue = BagCue(stamp_ns, path, recorded_ns - start_ns, digest)
        if self._cues and (last := self._cues[-1]).path == path:
            late_ns = last.offset_ns + stamp_ns - last.stamp_ns - cue.offset_ns
            if -_MOST_EARLY_NS <= late_ns <= _MOST_LATE_NS:
                return
        self._cues.append(cue)


def cues_of(episode: Episode, cues: Sequence[BagCue]) -> tuple[BagCue, ...]:
    """Return those of a bag's cues that hold during an episode."""
    earlier = [cue for cue in cues if cue.stamp_ns <= episode.start_ns]
    return (*earlier[-1:], *(c for c in cues if episode.start_ns < c.stamp_ns <= episode.end_ns))
