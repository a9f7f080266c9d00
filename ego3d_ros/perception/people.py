"""Finds the people in an image, whatever the vocabulary, and blurs their heads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.geometry.boxes import areas
from ego3d_ros.perception.tiling import Shot

_BODIES = ('person', 'person walking', 'person sitting')
_HEADS = ('human face', 'human head')
_LOOK_ALIKES = ('car', 'motorcycle', 'bicycle', 'chair', 'traffic cone', 'tree', 'sign')
_OF_LOOK_ALIKE = 0.25
# Of the detector's threshold. Small people score low, and a blur too many of their size costs
# little, so the floor rises with the side of the box.
_POSSIBLE = 0.1
_POSSIBLE_PER_SIDE = 0.8
_PROBABLE = 0.6
_LIKELY = 0.2
_HEAD_SHARE, _MOST_HEAD_SHARE = 0.3, 0.65
_HEAD_OF_WIDTH = 0.55
_FILLED = 0.35
_GRID = (np.indices((8, 8)).reshape(2, -1).T + 0.5) / 8
_MARGIN = 0.15
_CELLS = 3
"""Across what is blurred, of which a face is at most a half."""


@dataclass(frozen=True, eq=False)
class People:
    """Boxes in fractions of the upright image.

    Attributes:
        bodies: Of whoever is likely to be there, and `scores` how likely.
        heads: Of whoever may be there.
    """

    bodies: Floats
    scores: Floats
    heads: Floats

    def are_in(self, boxes: Floats) -> Bools:
        """Return which boxes are a person, a part of one, or largely filled with people."""
        points = boxes[:, None, :2] + _GRID * (boxes[:, None, 2:] - boxes[:, None, :2])
        each = points[:, :, None]
        within = np.all((each >= self.bodies[:, :2]) & (each <= self.bodies[:, 2:]), axis=3)
        return np.asarray(np.mean(np.any(within, axis=2), axis=1) > _FILLED)


def find_people(shot: Shot, threshold: float, tracked: Sequence[Floats]) -> People:
    """`tracked` are the boxes of the map's people, in pixels of the upright image."""
    found = replace(shot, mask=None).match(
        (*_BODIES, *_HEADS, *_LOOK_ALIKES), _POSSIBLE * threshold
    )
    groups = np.split(found.scores / threshold, np.cumsum([len(_BODIES), len(_HEADS)]), axis=1)
    as_body, as_head, as_other = (each.max(axis=1) for each in groups)
    scores = np.maximum(as_body, as_head)
    sides = np.sqrt(areas(found.boxes)) / shot.bounds[2:].min()
    floors = np.maximum(_POSSIBLE + _POSSIBLE_PER_SIDE * sides, _OF_LOOK_ALIKE * as_other)
    kept = scores >= np.minimum(floors, _PROBABLE)

    boxes = np.vstack([found.boxes[kept], *tracked])
    scores = np.concatenate([scores[kept], np.ones(len(tracked))])
    is_head = np.concatenate([(as_head > as_body)[kept], np.zeros(len(tracked), dtype=bool)])
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    # Of someone who sits, or is half hidden, the head takes up more of the box.
    tall = np.clip(_HEAD_OF_WIDTH * width, _HEAD_SHARE * height, _MOST_HEAD_SHARE * height)
    heads = boxes.copy()
    heads[:, 3] = boxes[:, 1] + np.where(is_head, height, tall)
    heads += _MARGIN * np.tile(heads[:, 2:] - heads[:, :2], 2) * (-1, -1, 1, 1)
    likely, size = scores >= _LIKELY, np.tile(shot.bounds[2:], 2)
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
