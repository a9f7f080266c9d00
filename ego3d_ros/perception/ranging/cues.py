"""Range cues, and their fusion by variance.

A cue is the logarithm of the horizontal range to an object's centre, since errors in range grow
with it. Its error has two parts. Noise is new in every frame and averages away. Bias, such as this
car being taller than most, stays with the object, so the tracker estimates it and does not grow
sure merely by looking for longer.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.settings.perception import CUE_NAMES
from ego3d_ros.perception.table import Table

_OUTLIER_SIGMAS = 3.0


@dataclass(frozen=True, eq=False)
class Cue(Table):
    """One estimate of each object's range. `log_range` is NaN for an object that has none.

    `noise` and `bias` are standard deviations of that logarithm.
    """

    log_range: Floats
    noise: Floats
    bias: Floats

    @property
    def present(self) -> Bools:
        """Where there is an estimate."""
        return np.isfinite(self.log_range)

    @cached_property
    def variance(self) -> Floats:
        """Of one look at one object."""
        return np.where(self.present, self.noise**2 + self.bias**2, np.nan)

    def only(self, kept: Bools) -> Cue:
        """Return it without the other estimates."""
        return Cue(np.where(kept, self.log_range, np.nan), self.noise, self.bias)

    def unless(self, replaced: Bools, other: Cue) -> Cue:
        """Return it with some of another's estimates."""
        return Cue(
            np.where(replaced, other.log_range, self.log_range),
            np.where(replaced, other.noise, self.noise),
            np.where(replaced, other.bias, self.bias),
        )

    def sigmas_from(self, other: Cue) -> Floats:
        """Return by how many standard deviations it is farther than another."""
        return (self.log_range - other.log_range) / np.sqrt(self.variance + other.variance)


def combine(named: Mapping[str, Cue], count: int) -> Cue:
    """Return the cues of `count` objects as one, with a column for each of `CUE_NAMES`.

    Those that contradict surer ones are dropped, such as ground contact for a box on a shelf.
    """
    parts = np.full((3, count, len(CUE_NAMES)), np.nan)
    for name, cue in named.items():
        parts[..., CUE_NAMES.index(name)] = cue.log_range, cue.noise, cue.bias
    cues, rows = Cue(*parts), np.arange(count)
    weight, total = np.zeros((2, count))
    for column in np.argsort(cues.variance).T[: len(named)]:
        value, variance = cues.log_range[rows, column], cues.variance[rows, column]
        fits = (value * weight - total) ** 2 <= _OUTLIER_SIGMAS**2 * (weight + variance * weight**2)
        weight += np.where(fits, 1 / variance, 0)
        total += np.where(fits, value / variance, 0)
        parts[0, rows, column] = np.where(fits, value, np.nan)
    return Cue(*parts)


def by_name(cues: Cue) -> dict[str, Cue]:
    """Take apart what `combine` made."""
    return {name: cues[:, column] for column, name in enumerate(CUE_NAMES)}


def fuse(cues: Cue) -> tuple[Floats, Floats]:
    """Return combined cues' mean log range, weighted by inverse variance, and its variance."""
    present = cues.present
    weight = np.where(present, 1 / cues.variance, 0).sum(axis=-1)
    variance = 1 / np.where(weight > 0, weight, np.nan)
    return np.where(present, cues.log_range / cues.variance, 0).sum(axis=-1) * variance, variance


def surface_cue(surface_m: Floats, to_centre_m: Floats, noise: Floats, bias: Floats) -> Cue:
    """Build a cue from the range to a surface, and the guessed way on from there to the centre."""
    range_m = np.maximum(surface_m + to_centre_m, 0.05)
    share, guess = surface_m / range_m, 0.25 * to_centre_m / range_m
    return Cue(np.log(range_m), np.hypot(noise * share, guess), np.hypot(bias * share, guess))


def in_quadrature(*stddevs: ArrayLike) -> Floats:
    """Return the standard deviation of a sum of independent errors."""
    return np.asarray(reduce(np.hypot, stddevs))
