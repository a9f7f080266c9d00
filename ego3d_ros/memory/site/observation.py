"""What the site map is made from: an episode with its sightings."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.records import Episode, Record, Sighting
from ego3d_ros.core.site import Pass, site_of
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.keyframes.embeddings import appearances_of
from ego3d_ros.memory.site.sightlines import Sightlines
from ego3d_ros.memory.store.reader import MemoryReader

_LOCALISATION_M = 0.2
_JITTER_M = 1.0
_JITTER_M_S = 0.3
"""A track that is said to move, and gets no farther or faster than these, stood still."""
# Walkers hide nothing for long, and are most of a busy memory.
_SIGHTINGS = (
    "agent = ? AND kind IN ('sighting', 'keyframe') AND start_ns BETWEEN ? AND ? "
    """AND NOT (+label = 'person' AND instr(detail, '"motion":"moving"') > 0) """
    'ORDER BY kind, start_ns, seq'
)


@dataclass(frozen=True)
class Observation:
    """One episode.

    Attributes:
        appearances: The detector's embeddings of some of its objects, by track id.
    """

    episode: Episode
    sightings: tuple[Sighting, ...]
    appearances: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def among(cls, episode: Episode, records: Iterable[Record]) -> 'Observation':
        """Pick an episode's own out of some records."""
        own = [each for each in records if each.episode == episode.id]
        sightings = tuple(s for s in own if isinstance(s, Sighting) and s.position)
        return cls(episode, sightings, appearances_of(own))

    @classmethod
    def read(cls, reader: MemoryReader, episode_id: str) -> 'Observation | None':
        """Return a stored episode, unless it has been pruned or erased."""
        with reader.snapshot():
            for episode in reader.select('id = ?', [episode_id]):
                if isinstance(episode, Episode):
                    within = episode.agent, episode.start_ns, episode.end_ns
                    return cls.among(episode, reader.select(_SIGHTINGS, within))
        return None

    @cached_property
    def site(self) -> str:
        """Empty if its positions compare with nothing."""
        return site_of(self.episode.space, self.episode.agent) if self.episode.path else ''

    @cached_property
    def sightlines(self) -> Sightlines:
        """Where its cameras were."""
        return Sightlines(self.episode)

    @cached_property
    def moving(self) -> list[Sighting]:
        """The sightings of what went somewhere."""
        return [each for each in self.sightings if _has_moved(each)]

    @cached_property
    def standing(self) -> list[Pass]:
        """A pass for each sighting of what may be a site object, the most precise first."""
        passes = (
            self._pass(each)
            for each in self.sightings
            if not wanders(each.label) and not _has_moved(each)
        )
        return sorted(passes, key=lambda each: (each.spot.determinant, each.start_ns, each.tracks))

    def _pass(self, seen: Sighting) -> Pass:
        assert seen.position is not None
        x, y, z = seen.position
        robots = [self.sightlines.position_at(at) for at in (seen.start_ns, seen.end_ns)]
        ranges_m = [math.hypot(x - rx, y - ry) for rx, ry in robots]
        if seen.covariance:
            spot = Gaussian(x, y, *seen.covariance)
        else:
            spot = Gaussian.seen_from(robots[1], x, y, seen.stddev_m or 0.0)
        return Pass(
            agent=seen.agent,
            start_ns=seen.start_ns,
            end_ns=seen.end_ns,
            label=seen.label,
            colour=seen.colour,
            place=seen.place,
            spot=spot.widened(_LOCALISATION_M**2, 0.0, _LOCALISATION_M**2),
            z=z,
            size=seen.size,
            score=max(seen.score, 0.01),
            sides=0,
            seen_s=0.0,
            chance_s=0.0,
            near_m=round(min(seen.range_m or math.inf, *ranges_m), 1),
            far_m=round(max(ranges_m), 1),
            tracks=(seen.object_id,),
            episode=seen.episode,
            appearance=self.appearances.get(seen.object_id, ''),
        )


def _has_moved(seen: Sighting) -> bool:
    if seen.motion != 'moving':
        return False
    if not seen.path or seen.end_ns == seen.start_ns:
        return True
    went_m = max(math.dist(seen.path[0][1:3], point[1:3]) for point in seen.path)
    lasted_s = to_seconds(seen.end_ns - seen.start_ns)
    return went_m > min(_JITTER_M + (seen.stddev_m or 0.0), _JITTER_M_S * lasted_s)
