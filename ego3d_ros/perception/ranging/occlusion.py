"""Which of an image's boxes stand in front of which."""

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats


def find_occluders(boxes: Floats, scores: Floats, on_ground: Bools) -> tuple[Bools, Floats]:
    """Return which boxes stand in front of each box, and how much of its lower edge they cover.

    Of two things on the ground, the one that reaches lower in the image is the nearer.
    """
    left, top, right, bottom = (side[:, None] for side in boxes.T)
    shared = np.clip(np.minimum(right, right.T) - np.maximum(left, left.T), 0, None)
    slack = 0.1 * (bottom - top)
    in_front = (shared > 0) & (bottom + slack < bottom.T) & (bottom + slack > top.T)
    in_front &= (scores[None] > 0.5 * scores[:, None]) & on_ground[None]
    covered = (shared * in_front).sum(axis=1) / np.maximum(right - left, 1e-6)[:, 0]
    return in_front, np.minimum(covered, 1)
