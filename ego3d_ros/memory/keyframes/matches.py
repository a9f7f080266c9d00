"""A region that scores for a phrase, and whether two such are of one thing."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.nouns import LOOK_ALIKES, head_of, is_a, may_be_a
from ego3d_ros.core.records import Keyframe, Region
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.keyframes.embeddings import unit_rows

SAME_PASS_NS = 10 * NS_PER_S
_LEVEL = 0.9
"""Of the rival's score: what a thing's own name gets, against another word that fits it as well."""
_LEAD = 1.25
"""The same for a kind of the rival. Any car scores nearly as well for "police car" as for "car"."""
_MOST_LEAD = 3.0
_GATE = 6.0
"""Of the squared distance: 19 in 20 pairs of views of one thing are within it."""
_GATE_ALONE = 9.0
_RANGE_ERROR = 0.12
_ALIKE, _VERY_ALIKE = 0.6, 0.8


@dataclass(frozen=True, eq=False)
class RegionMatch:
    """One region of a keyframe, which is held without its picture.

    Attributes:
        score: The detector's, for the phrase.
        lead: See `lead_over`.
    """

    keyframe: Keyframe
    index: int
    score: float
    lead: float

    @property
    def holds(self) -> bool:
        """Whether the phrase fits the region as well as the common noun that fits it best."""
        return self.lead >= 0

    @property
    def region(self) -> Region:
        """Its box and position."""
        return self.keyframe.regions[self.index]

    @property
    def strength(self) -> float:
        """The score, in the detector's thresholds."""
        return self.score / self.keyframe.threshold

    @cached_property
    def embedding(self) -> NDArray[np.float32]:
        """A unit vector."""
        size, start = self.keyframe.dimensions, self.index * self.keyframe.dimensions
        return np.asarray(unit_rows(self.keyframe.embeddings[start : start + size], size)[0])

    @cached_property
    def spot(self) -> Gaussian | None:
        """Where the thing is on the ground, if it was ranged."""
        if (position := self.region.position) is None:
            return None
        (x, y, _), (from_x, from_y, _) = position, self.keyframe.pose.position
        range_m, lens = math.hypot(x - from_x, y - from_y), self.keyframe.lens
        sides = lens.width / lens.fx, lens.height / lens.fy
        width_m = (
            range_m * (self.region.box[2] - self.region.box[0]) * sides[self.keyframe.turns % 2]
        )
        across_m = 0.05 + 0.015 * range_m + min(width_m, range_m) / 8
        along_m = math.hypot(max(self.region.stddev_m or 0.0, _RANGE_ERROR * range_m), across_m)
        return Gaussian.along(x, y, math.atan2(y - from_y, x - from_x), along_m, across_m)


def lead_over(rival: Region, phrase: str, score: float) -> float:
    """Return the log of a phrase's score over what it needs against a region's own noun."""
    needed = _share_needed(phrase, rival.label) * rival.score
    return math.log(score / max(needed, score / _MOST_LEAD))


@lru_cache(maxsize=4096)
def _share_needed(phrase: str, label: str) -> float:
    if is_a(label, phrase):
        return 0.0
    head = head_of(phrase)
    is_qualified = head != phrase and (is_a(label, head) or label in LOOK_ALIKES.get(head, ()))
    is_kind = is_qualified or may_be_a(label, phrase)
    return _LEAD if is_kind else _LEVEL


def by_thing(matches: Iterable[RegionMatch]) -> list[list[RegionMatch]]:
    """Return the matches of each physical thing. Both are in order of strength."""
    things: list[list[RegionMatch]] = []
    tracks: dict[tuple[str, str], list[RegionMatch]] = {}
    ordered = sorted(matches, key=lambda each: -each.strength)
    crowds = Counter(each.keyframe.id for each in ordered)
    for match in ordered:
        # Among many of a kind, what is near enough may well be the next one.
        gate = _GATE_ALONE / math.sqrt(crowds[match.keyframe.id])
        track = match.keyframe.agent, match.region.object_id
        thing = tracks.get(track)
        if thing is None:
            near = [(cost, each) for each in things if (cost := _cost(each[0], match)) < gate]
            free = (each for _, each in sorted(near, key=lambda pair: pair[0]))
            thing = next((each for each in free if not _is_beside(each, match)), None)
        if thing is None:
            things.append(thing := [])
        thing.append(match)
        if match.region.object_id:
            tracks[track] = thing
    return things


def is_outvoted(thing: Sequence[RegionMatch], doubted: Iterable[RegionMatch]) -> bool:
    """Whether its keyframes, taken together, have a thing for something else than was asked."""
    against = [each for each in doubted if _cost(thing[0], each) < _GATE]
    votes = {
        each.keyframe.id: each.lead for each in sorted([*thing, *against], key=lambda m: m.lead)
    }
    return sum(votes.values()) < 0


def _is_beside(thing: list[RegionMatch], match: RegionMatch) -> bool:
    """Whether one picture shows both, apart. A box on another is a part of the same thing."""
    left, top, right, bottom = match.region.box
    x, y = (left + right) / 2, (top + bottom) / 2
    boxes = [each.region.box for each in thing if each.keyframe is match.keyframe]
    return bool(boxes) and not any(b[0] < x < b[2] and b[1] < y < b[3] for b in boxes)


def _cost(one: RegionMatch, other: RegionMatch) -> float:
    a, b = one.keyframe, other.keyframe
    if one.spot and other.spot and a.space.matches(b.space):
        cost = one.spot.squared_distance(other.spot)
        return cost if cost >= _GATE_ALONE or _cosine(one, other) >= _ALIKE else math.inf
    is_one_pass = a.agent == b.agent and abs(a.start_ns - b.start_ns) <= SAME_PASS_NS
    return _GATE * (1 - _cosine(one, other)) / (1 - _VERY_ALIKE) if is_one_pass else math.inf


def _cosine(one: RegionMatch, other: RegionMatch) -> float:
    """Of two detectors' embeddings nothing can be said, so they count as alike."""
    a, b = one.keyframe, other.keyframe
    is_comparable = (a.detector, a.dimensions) == (b.detector, b.dimensions)
    return float(one.embedding @ other.embedding) if is_comparable else _ALIKE
