"""What the runtimes' tests share."""

import numpy as np

from ego3d_ros.models.runtimes.plan import Runtime, RuntimePlan

PHRASES = ('car', 'person', 'traffic cone')


def pictures(count, height=90, width=160):
    """Coarse noise, which survives resizing."""
    blocks = np.random.default_rng(0).integers(0, 256, (count, 6, 8, 3), dtype=np.uint8)
    return list(blocks[:, np.arange(height) * 6 // height][:, :, np.arange(width) * 8 // width])


def plan_of(*runtimes, batch_size=3):
    contenders = tuple(Runtime(*runtime.split()) for runtime in runtimes)
    return RuntimePlan(contenders=contenders, batch_size=batch_size)


def detections(detector, images):
    """Return images x boxes x (corners, then scores)."""
    found = [look.match(PHRASES) for look in detector.look(images)]
    return np.array([np.hstack([each.boxes, each.scores]) for each in found])
