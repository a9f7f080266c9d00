"""Matches what a site map says with what was so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from ego3d_ros.core.site import SiteChange, SiteObject
from ego3d_ros.core.stamps import MAX_STAMP_NS

_NO_MATCH = 1e6


@dataclass(frozen=True)
class Claim:
    """That a thing is `present`, or has `appeared` or is `gone` between two times."""

    kind: str
    label: str
    xy: tuple[float, float]
    earliest_ns: int = 0
    latest_ns: int = MAX_STAMP_NS
    note: str = ''

    def __str__(self) -> str:
        """Return a line for a list of errors."""
        return f'{self.kind} {self.label} at {self.xy[0]:.1f} {self.xy[1]:.1f} ({self.note})'


@dataclass(frozen=True)
class TrueClaim:
    """What a site map should say.

    Attributes:
        claim: A change has its true time as both ends.
        tolerance_m: How far off a right claim may be.
        is_required: False if the robots got only a glimpse. Saying it is then neither right nor
            wrong.
    """

    claim: Claim
    tolerance_m: float
    is_required: bool = True

    def distance_m(self, said: Claim) -> float:
        """Return how far off a claim is; infinite if it is not a claim of this."""
        true = self.claim
        distance_m = math.dist(said.xy, true.xy)
        is_timely = said.earliest_ns <= true.earliest_ns and true.latest_ns <= said.latest_ns
        is_alike = (said.kind, said.label) == (true.kind, true.label)
        return distance_m if is_alike and is_timely and distance_m <= self.tolerance_m else math.inf


@dataclass
class Marks:
    """The claims that were right, wrong and not made."""

    right: list[Claim] = field(default_factory=list)
    false: list[Claim] = field(default_factory=list)
    missed: list[Claim] = field(default_factory=list)

    def __add__(self, other: 'Marks') -> 'Marks':
        """Pool two runs."""
        return Marks(self.right + other.right, self.false + other.false, self.missed + other.missed)

    @property
    def f1(self) -> float:
        """It is 1 if there was nothing to say and nothing was said."""
        wrong = len(self.false) + len(self.missed)
        return 2 * len(self.right) / (2 * len(self.right) + wrong) if wrong else 1.0

    def figures(self) -> dict[str, float]:
        """Return the F1 and the counts."""
        return {'f1': self.f1, **{name: len(claims) for name, claims in vars(self).items()}}

    def errors(self) -> list[str]:
        """Return a line for each."""
        return [f'false: {c}' for c in self.false] + [f'missed: {c}' for c in self.missed]


def mark(said: Sequence[Claim], truth: Sequence[TrueClaim]) -> Marks:
    """Pair them one to one: as many as can be, required ones first, and then the nearest."""
    costs = np.reshape(
        [[true.distance_m(each) + 1e3 * (not true.is_required) for true in truth] for each in said],
        (len(said), len(truth)),
    ).clip(max=_NO_MATCH)
    pairs = {
        int(row): int(column)
        for row, column in zip(*linear_sum_assignment(costs), strict=True)
        if costs[row, column] < _NO_MATCH
    }
    found = set(pairs.values())
    return Marks(
        right=[said[row] for row, column in pairs.items() if truth[column].is_required],
        false=[each for row, each in enumerate(said) if row not in pairs],
        missed=[t.claim for column, t in enumerate(truth) if t.is_required and column not in found],
    )


def presence_claims(objects: Sequence[SiteObject]) -> list[Claim]:
    """Return a claim for each object that is there as far as anyone knows."""
    return [
        Claim('present', each.label, each.position[:2], note=_describe(each))
        for each in objects
        if each.is_there_at(MAX_STAMP_NS - 1)
    ]


def change_claims(changes: Sequence[SiteChange]) -> list[Claim]:
    """Return a claim for each change. A move is two: it is gone here, and has appeared there."""
    claims = []
    for change in changes:
        thing, times = change.object, (change.earliest_ns, change.latest_ns)
        kind, note = 'gone' if change.kind == 'gone' else 'appeared', _describe(thing)
        if change.kind == 'moved' and thing.origin:
            note = f'moved; {note}'
            claims.append(Claim('gone', thing.label, thing.origin.position[:2], *times, note))
        claims.append(Claim(kind, thing.label, thing.position[:2], *times, note))
    return claims


def _describe(thing: SiteObject) -> str:
    return f'{thing.id}; {len(thing.passes)} passes; nearest {thing.best.near_m:.0f} m'
