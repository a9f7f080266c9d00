"""How the ground rises and falls around the robot, as shown by where things stand on it."""

import numpy as np

from ego3d_ros.core.arrays import Floats

_WAVES = np.arange(5)[:, None]
_SHARES = np.sqrt([0.15, 0.45, 0.2, 0.12, 0.08])[:, None]
"""Of the slope, by how often it rises and falls around the robot. Once is a plane."""
_BENDS_M = 40.0
_ROUGH = 0.3
"""The part of the slope's deviation that neighbours do not share."""
_OUTLIER_SIGMAS = 2.0


def slopes_by_others(
    bearing_rad: Floats, range_m: Floats, slopes: Floats, stddevs: Floats, usual_stddev: float
) -> tuple[Floats, Floats]:
    """Return the ground's rise over run to each object, by the others alone, and its deviation.

    Args:
        bearing_rad: Of each object.
        range_m: Of each, roughly.
        slopes: Up to where each would stand at its usual size; NaN if that says nothing.
        stddevs: Of those.
        usual_stddev: Of the slope, before any object is seen.
    """
    waves = usual_stddev * _SHARES * np.exp(1j * _WAVES * bearing_rad)
    waves = np.vstack([waves.real, waves.imag[1:]])
    bend = np.clip(np.nan_to_num(range_m) / _BENDS_M, 0, 2) - 0.5
    basis, rough = np.vstack([waves, waves * bend]), _ROUGH * usual_stddev
    told = np.isfinite(slopes + stddevs)
    slopes, plain = np.where(told, slopes, 0), np.where(told, 1 / (stddevs**2 + rough**2), 0)
    others, variances = np.zeros_like(slopes), np.full_like(slopes, usual_stddev**2)
    for _ in range(2):
        misfits = (slopes - others) ** 2 * plain / (variances * plain + 1)
        weights = plain / np.maximum(misfits / _OUTLIER_SIGMAS**2, 1) ** 2
        gains = np.linalg.solve(np.eye(len(basis)) + (basis * weights) @ basis.T, basis)
        variances = (basis * gains).sum(axis=0)
        fitted = (basis @ (weights * slopes)) @ gains
        # In a linear fit, each one's own say can be taken out again without fitting anew.
        own = weights * variances
        others, variances = (fitted - own * slopes) / (1 - own), variances / (1 - own)
    return others, np.sqrt(variances + rough**2)
