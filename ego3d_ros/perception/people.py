"""Finds the people in an image, whatever the vocabulary, and blurs their heads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.geometry.boxes import share_inside
from ego3d_ros.perception.tiling import Shot

_BODIES = ('person', 'person walking', 'person sitting')
_HEADS = ('human face', 'human head')
# Of the detector's threshold. A blur too many costs little, and small people score low.
_POSSIBLE = 0.2
_LIKELY = 0.4
_HEAD_SHARE = 0.3
_MARGIN = 0.15
_CELLS = 3
"""Across what is blurred, of which a face is at most a half."""


@dataclass(frozen=True, eq=False)
class People:
    """Boxes in fractions of the upright image.

    Attributes:
        bodies: Of whoever is likely to be there, and `scores` the detector's for each.
        heads: Of whoever may be there.
    """

    bodies: Floats
    scores: Floats
    heads: Floats

    def are_in(self, boxes: Floats) -> Bools:
        """Return which boxes are mostly a person, or a part of one."""
        return np.asarray((share_inside(boxes, self.bodies) > 0.5).any(axis=1))


def find_people(shot: Shot, threshold: float, tracked: Sequence[Floats]) -> People:
    """`tracked` are the boxes of the map's people, in pixels of the upright image."""
    found = replace(shot, mask=None).match((*_BODIES, *_HEADS), _POSSIBLE * threshold)
    boxes = np.vstack([found.boxes, *tracked])
    ones = np.ones(len(tracked))
    as_body = np.concatenate([found.scores[:, : len(_BODIES)].max(axis=1), ones])
    as_head = np.concatenate([found.scores[:, len(_BODIES) :].max(axis=1), 0 * ones])
    scores, size = np.maximum(as_body, as_head), np.tile(shot.bounds[2:], 2)

    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    heads = boxes.copy()
    # Of someone who sits, or is half hidden, the head takes up more of the box.
    tall = np.minimum(np.maximum(_HEAD_SHARE * height, 0.8 * width), height)
    heads[:, 3] = boxes[:, 1] + np.where(as_head > as_body, height, tall)
    heads += _MARGIN * np.tile(heads[:, 2:] - heads[:, :2], 2) * (-1, -1, 1, 1)
    likely = np.argsort(-scores, kind='stable')[: (scores >= _LIKELY * threshold).sum()]
    return People((boxes[likely] / size).clip(0, 1), scores[likely], (heads / size).clip(0, 1))


def blur_heads(picture: Image.Image, heads: Floats) -> None:
    """Shrink each to a few pixels and enlarge it again, which cannot be undone as a blur can."""
    pixels = heads * np.tile(picture.size, 2)
    corners = np.hstack([np.floor(pixels[:, :2]), np.ceil(pixels[:, 2:])]).astype(int)
    for left, top, right, bottom in corners.tolist():
        if left < right and top < bottom:
            part = picture.crop((left, top, right, bottom))
            cells = [min(_CELLS, max(side // 4, 1)) for side in part.size]
            coarse = part.resize((cells[0], cells[1]), Image.Resampling.BOX)
            picture.paste(coarse.resize(part.size, Image.Resampling.BILINEAR), (left, top))
