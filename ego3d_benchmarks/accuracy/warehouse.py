"""Scores ranging and tracking in the generated warehouse aisle, from true 2D boxes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ego3d_benchmarks.accuracy.true_boxes import TrueBoxDetector
from ego3d_benchmarks.simulators.warehouse import Warehouse
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.truth_matching import ScoredFrame, match_map

CLASSES = ('box',)


def perceive_aisle(aisle: Warehouse, values: Mapping[str, object]) -> Iterator[ScoredFrame]:
    """Yield each map. The targets are the boxes that perception was given."""
    settings = PerceptionSettings.pick({**values, 'environment': 'indoor', 'tiling': False})
    detector = TrueBoxDetector()
    perceiver = Perceiver(settings, detector=detector)
    for frame_set in aisle.frame_sets():
        views = aisle.true_views(frame_set)
        shown = detector.expect(frame_set, [('box', 0.9, view) for view in views.values()])
        scored = match_map(frame_set, perceiver.process(shown), aisle.truth(frame_set), CLASSES)
        yield replace(scored, targets={name: (view,) for name, view in views.items()})
