"""Lets a follow-up reuse the pictures that the model has just read, if the cameras see the same.

No two images from a real camera have the same bytes, even of a scene in which nothing stirs.
"""

from collections.abc import Sequence

import numpy as np

from ego3d_ros.models.vlm.prompt_layout import Photo

_CELL_PX = 8
_NOISE_LEVELS = 8
"""Sensor and JPEG noise average out below this in a cell; a distant traffic light does not."""


def keep_unchanged(photos: Sequence[Photo], earlier: Sequence[Photo]) -> list[Photo]:
    """Return the photos, with the earlier one in place of each that shows nothing new."""
    kept = [old if _alike(old, new) else new for old, new in zip(earlier, photos, strict=False)]
    return [*kept, *photos[len(kept) :]]


def _alike(old: Photo, new: Photo) -> bool:
    if old.image.size != new.image.size:
        return False
    before, after = (np.asarray(each.image.reduce(_CELL_PX), np.int16) for each in (old, new))
    return bool(np.abs(after - before).max() <= _NOISE_LEVELS)
