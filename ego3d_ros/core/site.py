"""The lasting map of a site: objects that outlive tracks, restarts and robots, and their changes.

All that is believed of an object is worked out from the evidence that it holds, so erasing some
evidence erases what was learnt from it. The order of the fields is part of the file format.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.gaussian import Gaussian, fuse
from ego3d_ros.core.records import Space
from ego3d_ros.core.stamps import MAX_STAMP_NS

ChangeKind = Literal['appeared', 'gone', 'moved']

CONCLUSIVE = 3.0
"""The weight of misses at which a spot counts as empty."""
_BEYOND_DOUBT = 8.0
"""The weight of misses past which a like thing in the same spot is another stay."""
_LOG_ODDS_OF_STAYING = CONCLUSIVE
_LEAST_SUPPORT = 0.5
"""Seconds of detection, times their score."""
_SHARE_OF_A_RETURN = 0.3
"""What fooled the detector once fools it again, so a further pass adds less."""
_SUPPORT_A_MISS = 0.1
_LEAST_RATE = 0.4
_LONG_ENOUGH_S = 10.0
_MOST_STDDEV_M = 4.0
_SHARED_ERROR = 0.4
"""Of the best pass's variance. Robots take the same routes, and make the same errors there."""


class Pass(NamedTuple):
    """One robot's view of an object, for as long as it went by or stood there.

    Attributes:
        spot: Where it put the object.
        sides: A bit for each sector around the object from which the way was open.
        seen_s: How long it was detected, of `chance_s` in which it could have been.
        near_m: The least range at which it was detected, and `far_m` the greatest.
        tracks: Its last few ids on that robot's maps.
        episode: The last that has it.
        appearance: The detector's embedding of it, or empty.
    """

    agent: str
    start_ns: int
    end_ns: int
    label: str
    colour: str
    place: str
    spot: Gaussian
    z: float
    size: Vector | None
    score: float
    sides: int
    seen_s: float
    chance_s: float
    near_m: float
    far_m: float
    tracks: tuple[str, ...]
    episode: str
    appearance: str = ''


class Miss(NamedTuple):
    """A robot had a clear view of an object's spot, and did not detect it.

    Attributes:
        exposure_s: For how long, less for a view from afar or from an untried side.
        sides: A bit for each sector around the spot from which it looked.
    """

    agent: str
    start_ns: int
    end_ns: int
    exposure_s: float
    sides: int
    episode: str

    @property
    def weight(self) -> float:
        """The log odds against the object. What hides it for a second may hide it for ten."""
        return 2 * math.log1p(self.exposure_s)


class Origin(NamedTuple):
    """Where an object that has moved stood before, and when it was last seen there."""

    key: str
    id: str
    position: Vector
    last_seen_ns: int


@dataclass(frozen=True, kw_only=True)
class SiteObject:
    """One thing's stay at one spot.

    Attributes:
        key: Of this stay.
        passes: In order of their start. Those of a long stay are thinned out.
        before: The misses that precede the first pass, and `after` those that follow the last.
        mistaken: Misses that a later pass proved wrong. Something hides it from their sides.
        moved_to: The key of the same thing's next stay, or empty.
    """

    key: str
    space: Space
    passes: tuple[Pass, ...]
    before: tuple[Miss, ...] = ()
    after: tuple[Miss, ...] = ()
    mistaken: tuple[Miss, ...] = ()
    origin: Origin | None = None
    moved_to: str = ''

    @property
    def id(self) -> str:
        """The thing's lasting id, which it keeps if it is known to have moved."""
        return self.origin.id if self.origin else self.key

    @cached_property
    def label(self) -> str:
        """By vote."""
        return _elected((each.label, each) for each in self.passes)

    @cached_property
    def colour(self) -> str:
        """By vote; empty if it was never measured."""
        return _elected((each.colour, each) for each in self.passes if each.colour)

    @cached_property
    def spot(self) -> Gaussian:
        """Where it stands on the ground."""
        return fuse([each.spot for each in self.passes], least_share=_SHARED_ERROR)

    @cached_property
    def best(self) -> Pass:
        """The pass that came nearest."""
        return min(reversed(self.passes), key=lambda each: each.near_m)

    @cached_property
    def latest(self) -> Pass:
        """The pass that ends last."""
        return max(reversed(self.passes), key=lambda each: each.end_ns)

    @property
    def position(self) -> Vector:
        """Its centre, in `space`."""
        return round(self.spot.x, 2), round(self.spot.y, 2), self.best.z

    @property
    def first_seen_ns(self) -> int:
        """When."""
        return self.passes[0].start_ns

    @property
    def last_seen_ns(self) -> int:
        """When."""
        return self.latest.end_ns

    @property
    def agents(self) -> tuple[str, ...]:
        """The robots that have seen it."""
        return tuple(sorted({each.agent for each in self.passes}))

    @cached_property
    def reaches_m(self) -> dict[str, float]:
        """The greatest range at which each of those has detected it."""
        return {e.agent: e.far_m for e in sorted(self.passes, key=lambda each: each.far_m)}

    @property
    def appearance(self) -> str:
        """The embedding from the nearest view that gave one, or empty."""
        described = (each for each in self.passes if each.appearance)
        return min(described, key=lambda each: each.near_m, default=self.best).appearance

    @cached_property
    def detection_rate(self) -> float:
        """The share of the time in view for which the detector finds it."""
        missed_s = sum(miss.exposure_s for miss in self.mistaken)
        chance_s = sum(max(each.chance_s, each.seen_s) for each in self.passes) + missed_s
        return (sum(each.seen_s for each in self.passes) + 0.5) / (chance_s + 0.5)

    @cached_property
    def is_confirmed(self) -> bool:
        """Whether it has been seen too well to be a ghost, and near enough to be placed."""
        returns = len(self.passes) - 1
        supports = [each.score * each.seen_s for each in self.passes]
        support = max(supports) + _SHARE_OF_A_RETURN * (sum(supports) - max(supports))
        if support < 3 * _LEAST_SUPPORT:
            doubt = sum(
                min(miss.weight, 2 * CONCLUSIVE) for miss in (*self.before[-1:], *self.after[:1])
            )
            if support - _SUPPORT_A_MISS * doubt < _LEAST_SUPPORT:
                return False
        is_long = sum(each.seen_s for each in self.passes) >= _LONG_ENOUGH_S
        is_steady = is_long or self.detection_rate >= _LEAST_RATE / (1 + returns)
        return is_steady and min(each.spot.stddev_m for each in self.passes) <= _MOST_STDDEV_M

    @property
    def probability(self) -> float:
        """That it is still there, going by the looks since it was last seen."""
        against = sum(miss.weight for miss in self.after)
        return 1 / (1 + math.exp(against - _LOG_ODDS_OF_STAYING))

    @cached_property
    def found_gone(self) -> Miss | None:
        """The look that settled that it had gone."""
        return conclusive(self.after)

    @cached_property
    def found_empty(self) -> Miss | None:
        """The last look that settles that it was not there yet."""
        return conclusive(self.before[::-1])

    @property
    def gone_ns(self) -> int:
        """When it was first known to be gone; the end of time if it is not."""
        return self.found_gone.start_ns if self.found_gone else MAX_STAMP_NS

    @cached_property
    def open_ns(self) -> int:
        """No sighting before this can be of it."""
        miss = conclusive(self.before[::-1], _BEYOND_DOUBT)
        return max(miss.end_ns if miss else -1, self.origin.last_seen_ns - 1 if self.origin else -1)

    @cached_property
    def closed_ns(self) -> int:
        """No sighting after this can be of it."""
        miss = conclusive(self.after, CONCLUSIVE if self.moved_to else _BEYOND_DOUBT)
        return miss.start_ns if miss else MAX_STAMP_NS

    def is_there_at(self, stamp_ns: int) -> bool:
        """Whether it had been seen by then, and not been found gone."""
        return self.first_seen_ns <= stamp_ns < self.gone_ns


def conclusive(misses: Iterable[Miss], weight: float = CONCLUSIVE) -> Miss | None:
    """Return the miss with which the weights add up to enough."""
    for miss in misses:
        weight -= miss.weight
        if weight <= 0:
            return miss
    return None


def _elected(votes: Iterable[tuple[str, Pass]]) -> str:
    tally: dict[str, float] = defaultdict(float)
    for name, view in votes:
        tally[name] += view.score * (1 + min(view.seen_s, 5)) * (1 + 10 / (5 + view.near_m))
    return max(tally, key=tally.__getitem__, default='')


@dataclass(frozen=True)
class SiteChange:
    """Something that happened to an object between two looks."""

    kind: ChangeKind
    object: SiteObject
    earliest_ns: int
    latest_ns: int

    @property
    def finder(self) -> str:
        """The robot that looked at `latest_ns`."""
        miss = self.object.found_gone if self.kind == 'gone' else None
        return (miss or self.object.passes[0]).agent


def changes_of(objects: Iterable[SiteObject]) -> list[SiteChange]:
    """Return what happened to some objects, in order of when it was found out."""
    changes = []
    for each in objects:
        if each.origin:
            changes.append(SiteChange('moved', each, each.origin.last_seen_ns, each.first_seen_ns))
        elif empty := each.found_empty:
            changes.append(SiteChange('appeared', each, empty.end_ns, each.first_seen_ns))
        if each.found_gone and not each.moved_to:
            changes.append(SiteChange('gone', each, each.last_seen_ns, each.gone_ns))
    return sorted(changes, key=lambda change: (change.latest_ns, change.object.key))


def site_of(space: Space, agent: str) -> str:
    """Return a name for all the positions that compare with one another; empty if none do."""
    if space.map_id:
        return f'{space.frame_id}\n{space.map_id}'
    return f'{space.frame_id}\n\n{agent}\n{space.epoch}' if space.epoch else ''
