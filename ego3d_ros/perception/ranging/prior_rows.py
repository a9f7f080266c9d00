"""The prior of each of many boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.table import Objects, Table, numbered, objects

_GROWTH = np.array([0.5, 0.3, 1])
"""How length, width and height grow with the height, from one kind to another."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PriorRows(Table):
    """See `Prior`.

    Attributes:
        size: NaN for what could be any size, and so is all that is worked out from it.
        by_look: Whether that size is of the kind that it looks like, and not of its label.
        group: See `Priors.group`.
        has_kin: Whether other labels may be in that group.
    """

    size: Floats
    by_look: Bools
    spread: Floats
    speed: Floats
    on_ground: Bools
    group: Objects
    has_kin: Bools
    colour_band: Floats

    @classmethod
    def of(cls, detections: Sequence[Detection], priors: Priors) -> PriorRows:
        """Return a row for each detection."""
        labels = [each.label for each in detections]
        distinct, numbers = dict.fromkeys(labels), numbered(labels)
        kinds = [priors[label] for label in distinct]
        rows = cls(
            size=np.array([each.size or (math.nan,) * 3 for each in kinds]).reshape(-1, 3),
            by_look=np.zeros(len(kinds), bool),
            spread=np.array([each.spread for each in kinds]),
            speed=np.array([each.speed for each in kinds]),
            on_ground=np.array([each.on_ground for each in kinds], bool),
            group=objects([priors.group(label) for label in distinct]),
            has_kin=np.array([each.group != '' for each in kinds], bool),
            colour_band=np.array([each.colour_band for each in kinds]).reshape(-1, 2),
        )[numbers]
        heights_m = np.full(len(labels), np.nan)
        for number, prior in enumerate(kinds):
            if prior.kinds:
                own = np.flatnonzero(numbers == number).tolist()
                scores = [[detections[i].scores.get(kind, 0) for kind in prior.kinds] for i in own]
                heights_m[own] = prior.heights_by_look(np.array(scores))
        ratios = np.nan_to_num(heights_m / rows.height_m, nan=1)[:, None]
        return replace(rows, size=rows.size * ratios**_GROWTH, by_look=np.isfinite(heights_m))

    @property
    def sized(self) -> Bools:
        """Which have a usual size."""
        return np.isfinite(self.height_m)

    @property
    def height_m(self) -> Floats:
        """The usual height."""
        return self.size[..., 2]

    @property
    def diagonal_m(self) -> Floats:
        """Of the usual footprint, from corner to corner."""
        return np.hypot(self.size[..., 0], self.size[..., 1])

    @property
    def seen_spread(self) -> Floats:
        """The spread of a size as a box shows it, which is only roughly."""
        return np.hypot(self.spread, 0.12)
