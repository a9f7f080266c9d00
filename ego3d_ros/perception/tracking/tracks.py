"""Everything believed about each object, and how much it is believed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Bools, Floats, Indices
from ego3d_ros.core.cognitive_map import MapObject, Motion, View
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import CUE_NAMES
from ego3d_ros.perception.colour import name_colour
from ego3d_ros.perception.footprint import Footprint, gaps_m
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.table import Objects, Table, objects
from ego3d_ros.perception.tracking.kalman import Motions

_MOST_EVIDENCE = 4.0
_FOR_COMING_BACK = 0.9
_AGAINST_A_MISS = 0.7
_BY_LOOK = 10.0
"""What a sighting that tells its kind says of its height, against one with only a label."""
_RARE_VOTE = 4.0
_LEAST_SIGHTINGS_FOR_MOTION = 3
_MOTIONS: tuple[Motion, ...] = 'unknown', 'still', 'moving'
_SHAPE_DOUBT = 0.12
"""Of its size: however long it is watched, its exact shape and so its centre stay a guess."""
_MIXED_UP = 0.3
"""Of one sighting's variance: the filter knows nothing of boxes that are partly a neighbour's."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracks(Table):
    """The objects that are followed from one frame set to the next.

    Attributes:
        votes: The sum of the scores of each label that it has had. `label` has the most.
        evidence: The log odds that it exists. A box at the threshold starts it at zero, so a strong
            box is believed at once, and a weak one only after it has kept coming back.
        log_height: Of the usual height of what its sightings took it for, with the weight `looks`.
        last: Its latest sighting. The next three are as they were after that.
        views: Where it is in the current frame set, seen or predicted, as a tuple of `View`.
        colours: The weight of each colour, over its sightings.
    """

    id: Objects
    label: Objects
    votes: Objects
    evidence: Floats
    looks: Floats
    log_height: Floats
    score: Floats
    motion: Motions
    z_m: Floats
    size: Floats
    sightings: Indices
    first_seen_ns: NDArray[np.int64]
    last: Sightings
    last_seen_ns: NDArray[np.int64]
    last_range_m: Floats
    last_stddev_m: Floats
    views: Objects
    colours: Floats

    @classmethod
    def blank(cls, ids: Sequence[str], first: Sightings, stamp_ns: int) -> Tracks:
        """Return new tracks, which have yet to `see` their first sightings."""
        zeros, stamps_ns = np.zeros(len(ids)), np.full(len(ids), stamp_ns)
        return cls(
            id=objects(ids),
            label=objects([''] * len(ids)),
            votes=objects([{}] * len(ids)),
            evidence=zeros,
            looks=zeros,
            log_height=zeros,
            score=zeros,
            motion=Motions.vague(first),
            z_m=zeros,
            size=np.zeros((len(ids), 3)),
            sightings=np.zeros(len(ids), np.intp),
            first_seen_ns=stamps_ns,
            last=first,
            last_seen_ns=stamps_ns,
            last_range_m=zeros,
            last_stddev_m=zeros,
            views=first.views,
            colours=np.zeros_like(first.colours),
        )

    @property
    def position(self) -> Floats:
        """Each centre, in the fixed frame."""
        place = self.motion.estimate.place
        return np.array([place.real, place.imag, self.z_m]).T

    @property
    def in_view(self) -> Bools:
        """Which have a view."""
        return self.views.astype(bool)

    def see(
        self, seen: Sightings, stamp_ns: int, threshold: float, rare: Collection[str] = ()
    ) -> Tracks:
        """Return the tracks after one more sighting of each.

        Only some images are searched for the `rare` labels, so a vote for one counts for more.
        """
        look = np.maximum(seen.score, 1e-9) * np.where(seen.prior.by_look, _BY_LOOK, 1)
        looks, assumed = self.looks + look, np.nan_to_num(np.log(seen.prior.height_m))
        log_height = self.log_height + (assumed - self.log_height) * look / looks
        motion, fix = self.motion.updated(seen.taller_by(log_height - assumed), stamp_ns), seen.fix
        alone = 2 * np.log(np.maximum(seen.score, 1e-6) / threshold)
        gain = np.maximum(alone / 2 + _FOR_COMING_BACK, 0)
        again = np.minimum(self.evidence + gain, _MOST_EVIDENCE)
        labels = [each.label for each in seen.detection]
        votes = [
            {**old, label: old.get(label, 0.0) + score * (_RARE_VOTE if label in rare else 1)}
            for old, label, score in zip(self.votes, labels, seen.score.tolist(), strict=True)
        ]
        range_m = np.abs(motion.estimate.place - fix.viewpoint)
        z_m = seen.outline.fixed_origin[:, 2] + range_m * fix.rise
        weight = np.maximum(1 / (self.sightings + 1), 0.3)
        # Near, clear views show colour best.
        clarity = seen.outline.height_slope**2 * (1.1 - seen.hidden)
        return replace(
            self,
            label=objects([max(each, key=each.__getitem__) for each in votes]),
            votes=objects(votes),
            evidence=np.where(self.sightings, again, alone),
            score=self.score + weight * (seen.score - self.score),
            motion=motion,
            looks=looks,
            log_height=log_height,
            z_m=self.z_m + weight * (z_m - self.z_m),
            size=self.size + weight[:, None] * (seen.size_at(range_m) - self.size),
            sightings=self.sightings + 1,
            last=seen,
            last_seen_ns=np.full(len(self), stamp_ns),
            last_range_m=range_m,
            last_stddev_m=np.sqrt(np.maximum(motion.estimate.covariance.trace(0, 1, 2), 0)),
            views=seen.views,
            colours=self.colours + clarity[:, None] * seen.colours,
        )

    def miss(self, chances: Floats, predicted: Sequence[tuple[View, ...]]) -> Tracks:
        """Return the tracks after they were not detected, given the `chances` that they could be.

        `predicted` is where each lies in the cameras that were skipped. That is reported only if it
        was in view until now.
        """
        views = np.where(self.in_view, objects(predicted), self.views)
        return replace(self, views=views, evidence=self.evidence - _AGAINST_A_MISS * chances)

    def moved(self, after_from_before: Pose) -> Tracks:
        """Return the tracks after a level jump of the fixed frame."""
        outline = replace(
            self.last.outline,
            fixed_origin=after_from_before.apply(self.last.outline.fixed_origin),
            fixed_rotation=after_from_before.rotation @ self.last.outline.fixed_rotation,
        )
        return replace(
            self,
            motion=self.motion.moved(after_from_before),
            z_m=self.z_m + after_from_before.position[2],
            last=replace(self.last, outline=outline),
        )

    def describe(
        self, footprint: Footprint, ego: Pose, *, has_odometry: bool = True
    ) -> list[MapObject]:
        """Return them as objects of the map. With no odometry, nobody knows which one moves."""
        estimate, position = self.motion.estimate, self.position
        clearances_m = np.full(len(self), None)
        if footprint:
            outside_m = gaps_m(np.array(footprint), ego.inverse.apply(position)[:, :2])
            clearances_m = np.maximum(outside_m - self.last.extent.radius_m, 0)
        moving = (self.motion.moving > 0.75) & (np.abs(estimate.velocity) > 0.3)
        can_tell = has_odometry & (self.sightings >= _LEAST_SIGHTINGS_FOR_MOTION)
        variances = self.last.cues.variance
        # Python's own numbers are quicker to read one by one, and are what a map must hold.
        scores, positions, covariances, sizes, velocities, stddevs, has_velocity = (
            column.tolist()
            for column in (
                self.score,
                position,
                self._covariances().reshape(-1, 9),
                self.size,
                estimate.velocity,
                np.sqrt(np.maximum(estimate.velocity_variance, 0)),
                self.sightings > 1,
            )
        )
        motions = (can_tell * ((self.motion.moving < 0.25) + 2 * moving)).tolist()
        cues = np.where(np.isnan(np.sort(variances)), -1, np.argsort(variances)).tolist()
        return [
            MapObject(
                id=self.id[row],
                label=self.label[row],
                score=scores[row],
                position=tuple(positions[row]),
                views=self.views[row],
                colour=name_colour(self.colours[row]),
                covariance=tuple(covariances[row]),
                size=tuple(sizes[row]),
                velocity=(velocity.real, velocity.imag, 0.0) if has_velocity[row] else None,
                velocity_stddev=stddevs[row] if has_velocity[row] else None,
                motion=_MOTIONS[motions[row]],
                first_seen_ns=self.first_seen_ns.item(row),
                last_seen_ns=self.last_seen_ns.item(row),
                cues=_cue_names(*cues[row]),
                clearance_m=clearances_m.item(row),
            )
            for row, velocity in enumerate(velocities)
        ]

    def _covariances(self) -> Floats:
        estimate, fix = self.motion.estimate, self.last.fix
        offset, (length, _, height) = estimate.place - fix.viewpoint, self.size.T
        ray = np.array([offset.real, offset.imag])
        shape = (_SHAPE_DOUBT * np.maximum(length, 0.7 * height)) ** 2
        along = (_MIXED_UP * fix.log_range_variance * ray * ray[:, None]).T
        covariances = np.zeros((len(self), 3, 3))
        covariances[:, :2, :2] = estimate.covariance + along + shape[:, None, None] * np.eye(2)
        from_above = (fix.rise * fix.range_m) ** 2 * fix.log_range_variance
        covariances[:, 2, 2] = (0.1 * height) ** 2 + (0.01 * np.abs(offset)) ** 2 + from_above
        return covariances


@cache
def _cue_names(*columns: int) -> tuple[str, ...]:
    return tuple(CUE_NAMES[column] for column in columns if column >= 0)
