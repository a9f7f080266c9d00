"""Scores the base's site map of a simulated yard, through the real recorder and replication."""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.accuracy.site_memory import record_runs
from ego3d_benchmarks.accuracy.site_scores import (
    Claim,
    Marks,
    TrueClaim,
    change_claims,
    mark,
    presence_claims,
)
from ego3d_benchmarks.simulators.camera_errors import ErringPerception, Quirks
from ego3d_benchmarks.simulators.patrol import STEP_S, Patrol, change_ns
from ego3d_benchmarks.simulators.yard import PATROLS, WALL, lay_out_yard
from ego3d_ros.core.cognitive_map import CognitiveMap

_LOOK_S = 2.0
_UNSEEN, _GLIMPSE, _LOOK = range(3)


class PatrolledYard:
    """A yard and its patrols, and what could be known from them.

    A patrol *looks* at a spot if it has it in view for 2 s. What a look would show must be said,
    and what only a glimpse would show may be.
    """

    def __init__(self, seed: int) -> None:
        """Lay it out and drive the patrols."""
        self._seed = seed
        generator = np.random.default_rng(seed)
        self.stays = lay_out_yard(generator)
        self.patrols = [Patrol(number, self.stays, generator) for number in range(PATROLS)]
        self._quirks = Quirks.drawn(len(self.patrols[0].labels), generator)
        self._sight = np.array(
            [
                np.where(p.is_in_view.sum(axis=0) * STEP_S >= _LOOK_S, _LOOK, p.is_glimpsed.any(0))
                for p in self.patrols
            ]
        )
        self._nearest_m = np.array(
            [np.where(p.is_glimpsed, p.range_m, np.inf).min(axis=0) for p in self.patrols]
        )

    def maps(self, patrol: Patrol) -> Iterator[CognitiveMap]:
        """Yield a patrol's maps, the same each time."""
        generator = np.random.default_rng([self._seed, patrol.number + 1])
        return ErringPerception(patrol, self._quirks, generator).maps()

    def truth(self) -> list[TrueClaim]:
        """Return what is present at the end as far as anyone can know, and what changed."""
        truth = []
        for index, stay in enumerate(self.stays):
            sight = self._sight[:, index]
            twins = [s for s in self.stays if (s.x, s.y) == (stay.x, stay.y)]
            since = max((s.end for s in twins if s.end <= stay.first), default=0)
            until = min((s.first for s in twins if s.first >= stay.end), default=PATROLS)
            before, during, after, ever_after = (
                sight[a:b].max(initial=_UNSEEN)
                for a, b in (
                    (since, stay.first), (stay.first, stay.end), (stay.end, until),
                    (stay.end, PATROLS),
                )
            )  # fmt: skip
            if stay.label == WALL or not during:
                continue
            seen = ''.join('-gL'[each] for each in sight)
            note = f'{stay.colour}; there on patrols {stay.first} to {stay.end - 1}; sight {seen}'
            spot, tolerance_m = (stay.x, stay.y), self._tolerance_m(index)
            if ever_after < _LOOK:
                claim = Claim('present', stay.label, spot, note=note)
                truth.append(TrueClaim(claim, tolerance_m, during == _LOOK and not ever_after))
            for kind, empty, patrol in (
                ('appeared', before, stay.first),
                ('gone', after, stay.end),
            ):
                if empty:
                    claim = Claim(
                        kind, stay.label, spot, change_ns(patrol), change_ns(patrol), note
                    )
                    truth.append(TrueClaim(claim, tolerance_m, min(empty, during) == _LOOK))
        return truth

    def is_unfounded(self, gone: Claim) -> bool:
        """Whether a true thing was called gone by a patrol that got no glimpse of its spot."""
        started = [p for p in self.patrols if p.stamps_ns[0] <= gone.latest_ns]
        last_seen = sum(p.stamps_ns[0] <= gone.earliest_ns for p in self.patrols) - 1
        candidates = [
            (distance_m, index)
            for index, stay in enumerate(self.stays)
            if stay.label == gone.label
            and stay.is_there_on(last_seen)
            and (distance_m := math.dist(gone.xy, (stay.x, stay.y))) <= self._tolerance_m(index)
        ]
        if not candidates:  # A ghost, which counts as a false change.
            return False
        index = min(candidates)[1]
        # Once it has been seen, the robot drives on past it. That is no look for a later patrol.
        witnesses = started[last_seen + 1 :] or started[-1:]
        return not any(
            p.is_glimpsed[p.stamps_ns > gone.earliest_ns, index].any() for p in witnesses
        )

    def _tolerance_m(self, index: int) -> float:
        """Half its length, or 1 m, and a tenth of the least range from which it was seen."""
        stay = self.stays[index]
        nearest_m = float(self._nearest_m[stay.first : stay.end, index].min())
        return max(1.0, stay.size[0] / 2) + (0.1 * nearest_m if nearest_m < math.inf else 0)


def score_claims(yard: PatrolledYard, said: Sequence[Claim]) -> tuple[Marks, Marks, list[Claim]]:
    """Return the marks of objects and of changes, and what was called gone where nobody looked."""
    truth = yard.truth()
    objects, changes = (
        mark(
            [each for each in said if each.kind in kinds],
            [each for each in truth if each.claim.kind in kinds],
        )
        for kinds in (('present',), ('appeared', 'gone'))
    )
    return objects, changes, [c for c in said if c.kind == 'gone' and yard.is_unfounded(c)]


def evaluate_yards(
    seeds: Sequence[int], values: Mapping[str, object], track: Track
) -> tuple[dict[str, object], list[str]]:
    """Return the figures, pooled and of each seed, and a line for each error."""
    all_objects, all_changes, all_unfounded = Marks(), Marks(), 0
    by_seed, errors = {}, []
    for seed in track(seeds, 'Yards', len(seeds)):
        yard = PatrolledYard(seed)
        with tempfile.TemporaryDirectory() as folder:
            site = record_runs(map(yard.maps, yard.patrols), Path(folder), values)
        said = presence_claims(site.objects) + change_claims(site.changes)
        objects, changes, unfounded = score_claims(yard, said)
        all_objects, all_changes = all_objects + objects, all_changes + changes
        all_unfounded += len(unfounded)
        by_seed[f'seed {seed}'] = {
            'objects_f1': objects.f1,
            'changes_f1': changes.f1,
            'gone_where_nobody_looked': len(unfounded),
        }
        lines = objects.errors() + changes.errors() + [f'nobody looked: {c}' for c in unfounded]
        errors += [f'seed {seed}, {line}' for line in lines]
    return {
        'objects': all_objects.figures(),
        'changes': all_changes.figures(),
        'gone_where_nobody_looked': all_unfounded,
        'seeds': by_seed,
    }, errors
