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
from ego3d_ros.core.stages import Job, finish, overlap
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import shared

Tracker = Callable[[Iterable[FrameSet], str, int | None], Iterable[FrameSet]]
"""Passes frame sets through, given a name and their number, as a progress bar does."""
_Share = Callable[[CognitiveMap], CognitiveMap]
_JITTER = 0.05
"""Of `every_s`. Without it, a frame set that is a millisecond early would be left out."""


def count_of(recording: Recording, frames: int | None, every_s: float = 0.0) -> int | None:
    """Return about how many frame sets `play` will yield, if that is known."""
    thinned = None
    if every_s and isinstance(recording, BagRecording):
        thinned = int(to_seconds(recording.bag.end_ns - recording.bag.start_ns) / every_s) + 1
    return min(filter(None, (frames, recording.count, thinned)), default=None)


def play(
    recording: Recording,
    perceiver: Perceiver,
    values: Mapping[str, object],
    *,
    frames: int | None = None,
    every_s: float = 0.0,
    track: Tracker | None = None,
    ahead: bool = True,
) -> Iterator[tuple[FrameSet, CognitiveMap]]:
    """Yield the first `frames` frame sets, `every_s` apart, with their maps: at least one.

    With `ahead`, the next few are decoded and looked at meanwhile, so nothing else may give the
    perceiver a frame set until the iterator ends.
    """
    site = PerceptionNodeSettings.pick(values)
    frame = site.shared_frame
    needs_tf = frame not in ('', InputSettings.pick(values).fixed_frame)
    if needs_tf and isinstance(recording, BagRecording) and not recording.has_frame(frame):
        raise InputError(f"shared_frame is '{frame}', and the TF of {recording.name} never has it")
    frame_sets: Iterable[FrameSet] = _thinned(recording.frame_sets(), every_s)
    frame_sets = itertools.islice(frame_sets, frames)
    if track:
        frame_sets = track(frame_sets, recording.name, count_of(recording, frames, every_s))
    jobs = (_job(each, perceiver, _sharing(site, recording, each)) for each in frame_sets)
    played = None
    for played in overlap(jobs) if ahead else map(finish, jobs):
        yield played
    if played is None:
        raise InputError(f'{recording.name} holds no frame set')


def _thinned(frame_sets: Iterable[FrameSet], every_s: float) -> Iterator[FrameSet]:
    kept_ns = None
    for each in frame_sets:
        if kept_ns is None or not 0 <= to_seconds(each.stamp_ns - kept_ns) < every_s * (
            1 - _JITTER
        ):
            kept_ns = each.stamp_ns
            yield each


def _job(
    frame_set: FrameSet, perceiver: Perceiver, share: _Share
) -> Job[tuple[FrameSet, CognitiveMap]]:
    return frame_set, share((yield from perceiver.in_stages(frame_set)))


def _sharing(site: PerceptionNodeSettings, recording: Recording, frame_set: FrameSet) -> _Share:
    """Return what puts a set's map in the shared frame. TF is asked now, before it reads on."""
    frame = site.shared_frame
    if not frame:
        return lambda built: built
    if frame_set.frame_id == frame:
        return lambda built: shared(built, site.map_id)
    if not isinstance(recording, BagRecording):
        raise InputError(
            f"{recording.name} is in '{frame_set.frame_id}' and has no TF, so shared_frame cannot "
            f"be '{frame}'"
        )
    pose = recording.localisation(frame, frame_set)
    text = f"not localised: TF has no recent transform from '{frame_set.frame_id}' to '{frame}'"
    lost = () if pose else (Notice(NoticeCode.NOT_LOCALISED, text),)
    return lambda built: replace(
        built,
        shared_frame=frame,
        map_id=site.map_id,
        shared_from_fixed=pose,
        warnings=(*built.warnings, *lost),
    )
