"""Keeps the tracks: starts, confirms, remembers and drops them."""

import itertools
from dataclasses import replace

import numpy as np

from ego3d_ros.core.arrays import Bools
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.tracking.association import associate
from ego3d_ros.perception.tracking.tracks import Tracks
from ego3d_ros.perception.tracking.visibility import Searches, chances_to_see, predicted_views

_DISPROVED = -3.0
_WORTH_REMEMBERING = 2.0
_WELL_PLACED_M = 1.8
_UNSETTLED_LASTS_S = 2.0


class Tracker:
    """The tracks of one epoch, in its fixed frame."""

    def __init__(self, id_prefix: str) -> None:
        self._ids = (f'{id_prefix}-{number}' for number in itertools.count(1))
        self._tracks: Tracks | None = None
        self._stamp_ns = 0

    def move(self, after_from_before: Pose) -> None:
        """Carry every track along with a level jump of the fixed frame."""
        if self._tracks and after_from_before != Pose():
            self._tracks = self._tracks.moved(after_from_before)

    def step(
        self,
        stamp_ns: int,
        sightings: Sightings,
        *,
        searches: Searches,
        priors: Priors,
        threshold: float,
        keep_unseen_s: float,
    ) -> Tracks:
        """Take in one frame set's sightings, and return the tracks now believed in."""
        tracks = self._tracks or Tracks.blank([], sightings[:0], stamp_ns)
        wanted = np.array([label in priors.vocabulary for label in tracks.label], bool)
        tracks = tracks[wanted & ~_gone(tracks, stamp_ns, keep_unseen_s)]
        if len(tracks):
            elapsed_s = to_seconds(stamp_ns - self._stamp_ns)
            tracks = replace(tracks, motion=tracks.motion.predicted(elapsed_s, tracks.in_view))
        matches = associate(tracks, sightings, priors, threshold)
        again, first = np.flatnonzero(matches >= 0), np.flatnonzero(matches < 0)

        new = Tracks.blank([next(self._ids) for _ in first], sightings[first], stamp_ns)
        seen = tracks[matches[again]].join(new)
        seen = seen.see(sightings[np.append(again, first)], stamp_ns, threshold, priors.open_labels)
        missed = tracks[np.delete(np.arange(len(tracks)), matches[again])]
        if len(missed):
            chances = chances_to_see(missed, searches, sightings[sightings.score >= threshold])
            missed = missed.miss(chances, predicted_views(missed, searches))
        self._tracks, self._stamp_ns = seen.join(missed), stamp_ns
        return self._tracks[_believed(self._tracks, stamp_ns, keep_unseen_s)]


def _believed(tracks: Tracks, stamp_ns: int, keep_unseen_s: float) -> Bools:
    recent = (stamp_ns - tracks.last_seen_ns) / NS_PER_S <= keep_unseen_s
    placed = (tracks.last_stddev_m < _WELL_PLACED_M) & (tracks.sightings > 1)
    remembered = recent & placed & (tracks.evidence >= _WORTH_REMEMBERING)
    return np.where(tracks.in_view, tracks.evidence >= 0, remembered)


def _gone(tracks: Tracks, stamp_ns: int, keep_unseen_s: float) -> Bools:
    """A track in view always gets the next frame set, however slow the machine is."""
    settled = (tracks.evidence >= _WORTH_REMEMBERING) & (tracks.motion.moving < 0.5)
    lasts_s = np.maximum(np.where(settled, keep_unseen_s, 0), _UNSETTLED_LASTS_S)
    forgotten = ~tracks.in_view & ((stamp_ns - tracks.last_seen_ns) / NS_PER_S > lasts_s)
    return forgotten | (tracks.evidence <= _DISPROVED)
