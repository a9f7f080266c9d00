"""The prior of each of many boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.table import Objects, Table, numbered, objects


@dataclass(frozen=True, kw_only=True, eq=False)
class PriorRows(Table):
    """See `Prior`.

    Attributes:
        size: NaN for what could be any size, and so is all that is worked out from it.
        group: See `Priors.group`.
        has_kin: Whether other labels may be in that group.
    """

    size: Floats
    spread: Floats
    speed: Floats
    on_ground: Bools
    group: Objects
    has_kin: Bools
    colour_band: Floats

    @classmethod
    def of(cls, labels: Sequence[str], priors: Priors) -> PriorRows:
        """Return a row for each label."""
        distinct = dict.fromkeys(labels)
        kinds = [priors[label] for label in distinct]
        return cls(
            size=np.array([each.size or (math.nan,) * 3 for each in kinds]).reshape(-1, 3),
            spread=np.array([each.spread for each in kinds]),
            speed=np.array([each.speed for each in kinds]),
            on_ground=np.array([each.on_ground for each in kinds], bool),
            group=objects([priors.group(label) for label in distinct]),
            has_kin=np.array([each.group != '' for each in kinds], bool),
            colour_band=np.array([each.colour_band for each in kinds]).reshape(-1, 2),
        )[numbered(labels)]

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
