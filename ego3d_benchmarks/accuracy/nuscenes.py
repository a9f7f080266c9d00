"""Scores maps, and questions about them, on the scenes of a nuScenes root."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ego3d_benchmarks.accuracy.map_scores import score_maps
from ego3d_benchmarks.accuracy.spatial_questions import score_questions
from ego3d_ros.datasets.recording import AnnotatedRecording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.truth_matching import ScoredFrame, perceive

Progress = Callable[[Iterable[ScoredFrame], str, int | None], Iterator[ScoredFrame]]


def evaluate_scenes(
    scenes: Sequence[AnnotatedRecording],
    perceiver: Perceiver,
    progress: Progress,
    *,
    frames: int | None = None,
    seed: int = 0,
    questions: bool = True,
) -> dict[str, object]:
    """Return the figures over all scenes, then those of the questions and of each scene."""
    runs: dict[str, list[ScoredFrame]] = {scene.name: [] for scene in scenes}

    def as_they_are_made() -> Iterator[ScoredFrame]:
        """Questions may look at the images again, which the perceiver keeps only briefly."""
        for scene in scenes:
            total = min(filter(None, (frames, scene.count)), default=None)
            run = perceive(scene, perceiver, frames=frames)
            for frame in progress(run, scene.name, total):
                runs[scene.name].append(frame)
                yield frame

    asked = (frame for frame in as_they_are_made() if questions)
    answers = score_questions(asked, perceiver, seed=seed)
    everything = [frame for run in runs.values() for frame in run]
    return {
        **score_maps(everything),
        'accuracy': answers['accuracy'],
        'frames': len(everything),
        **({'questions': answers} if questions else {}),
        'scenes': {name: score_maps(run) for name, run in runs.items()},
        'models': perceiver.models,
    }
