"""Asks generated questions of the true map and of ours, through the public path."""

from collections.abc import Iterable
from dataclasses import replace

from ego3d_benchmarks.accuracy.question_generator import (
    Generated,
    Sight,
    cuboid_in,
    generate_questions,
)
from ego3d_benchmarks.accuracy.question_scores import Outcome, break_down, score_outcomes
from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.scene import Scene
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.pipeline.truth_matching import ScoredFrame


def score_questions(
    frames: Iterable[ScoredFrame],
    scene: Scene | None = None,
    *,
    seed: int = 0,
    sight: Sight = cuboid_in,
) -> dict[str, object]:
    """Return the figures on our maps: of all questions, and of those about detected objects.

    Args:
        frames: Maps beside their truth.
        scene: The perceiver that is making them, one as each is asked for. Phrases can then be
            looked for in the images, as on a robot; otherwise the maps stand alone.
        seed: Chooses the questions.
        sight: Where each annotation is in each image.
    """
    ours, detected, true = [], [], []
    for frame in frames:
        ideal = MapScene(true_map(frame, sight))
        for asked in generate_questions(
            frame.frame_set, frame.truth, frozenset(frame.targets), seed, sight=sight
        ):
            true.append(_outcome(asked, ideal))
            ours.append(_outcome(asked, scene or MapScene(frame.map)))
            if all(name in frame.matches for name in asked.about):
                detected.append(ours[-1])
    return {
        **score_outcomes(ours),
        'where_detected': score_outcomes(detected),
        'true_map': score_outcomes(true),
        **break_down(ours),
    }


def true_map(frame: ScoredFrame, sight: Sight = cuboid_in) -> CognitiveMap:
    """Return the map that perfect perception would make: every annotation, hidden or not."""
    objects = tuple(
        MapObject(
            id=actual.id,
            label=actual.label,
            score=1.0,
            position=actual.pose.position,
            size=actual.size,
            colour=actual.colour,
            views=tuple(
                View(image.camera, seen[0])
                for image in frame.frame_set.frames
                if (seen := sight(image, actual))
            ),
        )
        for actual in frame.truth
    )
    return replace(frame.map, objects=objects, free_space=None)


def _outcome(asked: Generated, scene: Scene) -> Outcome:
    question = Question(
        text=asked.text, options=asked.options, reference_frame=asked.reference_frame
    )
    answer = build_reasoner({}, scene=scene).ask(question)
    return Outcome(asked.category, bool(asked.options), asked.answer, answer)
