"""Where objects are and how they move: a Kalman filter for "still" and one for "moving", mixed.

A camera measures bearing well and range badly. If an object is still, the robot's own motion
triangulates it, but a single constant-velocity filter would explain that parallax away as speed.
So two models compete (an interacting multiple model filter), and their odds say whether it moves.

The state is x, y, vx, vy in the fixed frame, then each cue's bias in units of its own deviation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Places
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import CUE_NAMES
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.perception.ranging.sightings import Fixes, Sightings
from ego3d_ros.perception.table import Table

_SIZE = 4 + len(CUE_NAMES)
_MOVING = 1
_BIAS_LASTS_S = np.array([{'size': 60.0}.get(name, 4.0) for name in CUE_NAMES])
_SWITCHES_PER_S = 0.04
_DRIFT_M2_PER_S = 0.04
"""Of odometry, and of the seen centre as the viewpoint changes."""
_SWERVE = 0.15
"""The density of acceleration, for each metre a second of usual speed."""
_PULLING_AWAY = 0.3
"""Of its usual speed: what a thing may have reached, when it is first suspected of moving."""
_OWN_MOTION = 0.1
"""A change in range up to this share is left for the models to explain."""
_OUTLIER = 4.0
"""The squared Mahalanobis distance past which a measurement counts for less."""
_TAIL = 5.0
"""Degrees of freedom of the Student's t that weighs the models, so that one bad box cannot."""


@dataclass(frozen=True, eq=False)
class Estimates(Table):
    """Each object's position and velocity, the covariance of the one and variance of the other."""

    place: Places
    velocity: Places
    covariance: Floats
    velocity_variance: Floats


@dataclass(frozen=True, eq=False)
class Motions(Table):
    """The filters of N objects at one moment. After N, an array has one row a model.

    Attributes:
        speeds: The usual speed of each object's kind.
        odds: The probability of each model.
    """

    speeds: Floats
    odds: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def vague(cls, sightings: Sightings) -> Motions:
        """Return filters that are ready to be updated by these first sightings."""
        speeds, fix = sightings.prior.speed, sightings.fix
        means, variances = np.zeros((len(speeds), 2, _SIZE)), np.ones((len(speeds), 2, _SIZE))
        means[..., 0], means[..., 1] = fix.place.real[:, None], fix.place.imag[:, None]
        variances[..., :2] = (3 * fix.range_m[:, None, None]) ** 2
        variances[..., 2:4] = np.outer((0.6 * speeds) ** 2, (0, 1))[..., None]
        odds = np.where(speeds[:, None] > 0, (0.7, 0.3), (1.0, 0.0))
        return cls(speeds, odds, means, variances[..., None] * np.eye(_SIZE))

    @property
    def moving(self) -> Floats:
        """The probability that each moves."""
        return self.odds[:, _MOVING]

    @property
    def places(self) -> Places:
        """Where each model puts each object."""
        return self.means[..., 0] + 1j * self.means[..., 1]

    @cached_property
    def estimate(self) -> Estimates:
        """Over both models."""
        mixed = _mix(self.odds[:, None], self.means[..., :4], self.covariances[..., :4, :4])
        (x, y, vx, vy), spread = mixed[0][:, 0].T, mixed[1][:, 0]
        velocity_variance = (spread[:, 2, 2] + spread[:, 3, 3]) / 2
        return Estimates(x + 1j * y, vx + 1j * vy, spread[:, :2, :2], velocity_variance)

    def moved(self, after_from_before: Pose) -> Motions:
        """Return the filters after a level jump of the fixed frame."""
        turn = np.eye(_SIZE)
        turn[:2, :2] = turn[2:4, 2:4] = after_from_before.rotation[:2, :2]
        means = self.means @ turn.T
        means[..., :2] += after_from_before.translation[:2]
        return replace(self, means=means, covariances=turn @ self.covariances @ turn.T)

    def predicted(self, dt: float, watched: Bools) -> Motions:
        """Return the filters `dt` seconds later. Only what is `watched` can start or stop."""
        free = (self.speeds > 0) & watched
        switch = free[:, None, None] * (1 - math.exp(-2 * _SWITCHES_PER_S * dt)) / 2
        joint = (np.eye(2) * (1 - 2 * switch) + switch) * self.odds[:, None] + 1e-30
        odds = joint.sum(axis=2)
        means, covariances = _mix(joint / odds[..., None], self.means, self.covariances)

        kept = np.exp(-dt / _BIAS_LASTS_S)
        step = np.array([np.diag([1, 1, moves, moves, *kept]) for moves in (0, 1)])
        step[_MOVING, (0, 1), (2, 3)] = dt
        covariances = step @ covariances @ step.swapaxes(1, 2).copy()
        covariances += np.diag([*[_DRIFT_M2_PER_S * dt] * 2, 0, 0, *(1 - kept**2)])
        started = joint[:, _MOVING, 0] / odds[:, _MOVING] * (_PULLING_AWAY * self.speeds) ** 2
        covariances[:, _MOVING, 2:4, 2:4] += started[:, None, None] * np.eye(2)
        swerve = np.zeros((4, 4))
        swerve[::2, ::2] = swerve[1::2, 1::2] = (dt**3 / 3, dt**2 / 2), (dt**2 / 2, dt)
        covariances[:, _MOVING, :4, :4] += _SWERVE * self.speeds[:, None, None] * swerve
        return Motions(self.speeds, odds, (step @ means[..., None])[..., 0], covariances)

    def updated(self, sightings: Sightings, stamp_ns: int) -> Motions:
        """Return the filters after one sighting of each object: its bearing and every cue."""
        # Their noises are independent, so they go in one at a time, and no matrix is inverted.
        before = self._doubted(sightings.fix)
        shifts, covariances = np.zeros_like(self.means), before.copy()
        distances, fits = np.zeros((2, *self.odds.shape))
        for residual, jacobian, noise in self._linearised(sightings, stamp_ns):
            projected = np.einsum('nmij,nmj->nmi', covariances, jacobian)
            variance = np.einsum('nmi,nmi->nm', projected, jacobian) + noise[:, None] ** 2
            surprise = residual - np.einsum('nmi,nmi->nm', shifts, jacobian)
            gains = projected / variance[..., None]
            shifts += gains * surprise[..., None]
            covariances -= np.einsum('nmi,nmj->nmij', gains, projected)
            distances += surprise**2 / variance
            fits -= np.log(variance) / 2

        measured = 1 + sightings.cues.present.sum(axis=1, keepdims=True)
        fits -= (_TAIL + measured) / 2 * np.log1p(distances / _TAIL)
        odds = self.odds * np.maximum(np.exp(fits - fits.max(axis=1, keepdims=True)), 1e-12)
        trust = 1 / np.maximum(distances / _OUTLIER, 1)[..., None]
        covariances = before + trust[..., None] * (covariances - before)
        return Motions(
            self.speeds,
            odds / odds.sum(axis=1, keepdims=True),
            self.means + trust * shifts,
            (covariances + covariances.swapaxes(2, 3)) / 2,
        )

    def _doubted(self, fix: Fixes) -> Floats:
        """Return the covariances, widened along the ray where a sighting alone says otherwise.

        A first box that was half hidden, or a car that creeps, would else be held to for seconds.
        """
        offsets = self.places - fix.viewpoint[:, None]
        apart = np.abs(np.log(np.abs(offsets) / fix.range_m[:, None] + 1e-9))
        usual = np.maximum(np.sqrt(fix.log_range_variance), _OWN_MOTION)
        astray = offsets * np.maximum(apart - usual[:, None], 0)
        along = np.stack([astray.real, astray.imag], axis=-1)
        covariances = self.covariances.copy()
        covariances[..., :2, :2] += along[..., None] * along[..., None, :]
        return covariances

    def _linearised(
        self, sightings: Sightings, stamp_ns: int
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Yield each measurement's residual, Jacobian and noise. An absent cue has no effect."""
        fix, lags_s = sightings.fix, (sightings.stamp_ns - stamp_ns)[:, None] / NS_PER_S
        places = self.places + lags_s * (self.means[..., 2] + 1j * self.means[..., 3])
        slopes = 1 / (places - fix.viewpoint[:, None] - 1e-9)
        # The logarithm of a place is log range and bearing, and this is its derivative.
        derivative = np.zeros(self.means.shape, complex)
        derivative[..., 0], derivative[..., 1] = slopes, 1j * slopes
        derivative[..., 2:4] = lags_s[..., None] * derivative[..., :2]
        ratios = fix.ray[:, None] * slopes
        yield np.angle(ratios), derivative.imag, fix.bearing_stddev_rad

        for column in np.flatnonzero(sightings.cues.present.any(axis=0)):
            cue, jacobian = sightings.cues[:, column], derivative.real.copy()
            jacobian[..., 4 + column] = cue.bias[:, None]
            expected = cue.bias[:, None] * self.means[..., 4 + column] - np.log(np.abs(ratios))
            residual, absent = cue.log_range[:, None] - expected, ~cue.present
            residual[absent] = jacobian[absent] = 0
            yield residual, jacobian, np.where(absent, 1, cue.noise)


def _mix(weights: Floats, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """Return one Gaussian for each row of each object's weights over the two models."""
    apart, shape = means[:, 1] - means[:, 0], covariances.shape[2:]
    between = np.einsum('ni,nj->nij', apart, apart)[:, None]
    parts = np.concatenate([covariances, between], axis=1).reshape(-1, 3, math.prod(shape))
    shares = np.concatenate([weights, weights[..., :1] * weights[..., 1:]], axis=2)
    return weights @ means, (shares @ parts).reshape(*weights.shape[:2], *shape)
