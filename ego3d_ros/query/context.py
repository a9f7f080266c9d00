"""One run of a plan, with each tied phrase taken to mean one of its candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.ir import Imagined, Plan
from ego3d_ros.query.nouns import is_a, may_be_a
from ego3d_ros.query.phrases import placed, sentence
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.render.options import strip_letters
from ego3d_ros.query.sources.map.resolver import Resolver
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, Surroundings
from ego3d_ros.query.subjects import EGO, Measure, Thing
from ego3d_ros.query.units import spoken


class SameObject(Refusal):
    """Two phrases that must differ were taken to mean one object."""


@dataclass(frozen=True)
class Run:
    """What the function for a plan works with.

    Attributes:
        picks: Which candidate each tied phrase means; by default its first.
        ties: Filled with the phrases that had several candidates.
    """

    plan: Plan
    around: Surroundings
    resolver: Resolver
    options: tuple[str, ...]
    parser: Parser
    picks: Mapping[Thing, int] = field(default_factory=dict)
    ties: dict[Thing, list[Body]] = field(default_factory=dict)

    def now(self, thing: Thing) -> Body:
        """Return what a phrase means, where it is now."""
        bodies = self.resolver.ties(thing)
        if len(bodies) > 1:
            self.ties[thing] = bodies
        return bodies[self.picks.get(thing, 0)]

    def one(self, thing: Thing) -> Body:
        """Return what a phrase means, after the moves that the question imagines."""
        moved: dict[str, Body] = {}

        def current(phrase: Thing) -> Body:
            body = self.now(phrase)
            return moved.get(body.item.id, body)

        for move in self.plan.moves if isinstance(self.plan, Imagined) else ():
            mover = current(move.mover)
            if move.goal is None:
                heading = self.around.axes(move.way or 'front')[0]
            else:
                heading = (current(move.goal).position - mover.position) * (1.0, 1.0, 0.0)
                heading = heading / (np.linalg.norm(heading) or 1.0)
            moved[mover.item.id] = mover.moved(move.distance_m * heading)
        return current(thing)

    def two(self, first: Thing, second: Thing) -> tuple[Body, Body]:
        """Return what two phrases mean, which must not be the same object."""
        one, other = self.one(first), self.one(second)
        if one.item.id == other.item.id:
            raise SameObject(
                'ambiguous', f'Both phrases mean {placed(one)}.', self.around.evidence(one)
            )
        return one, other

    def option_meaning(self, body: Body, called: Thing | None = None) -> int | None:
        """Return the one option that describes an object, or repeats what it was `called`."""
        described = [self.parser.phrase(option) for option in strip_letters(self.options)]
        if called and called in described:
            return described.index(called)
        scores = [0.0 if thing is None else self._score(body, thing) for thing in described]
        best = max(scores, default=0.0)
        return scores.index(best) if best > 0 and scores.count(best) == 1 else None

    def _score(self, body: Body, thing: Thing) -> float:
        if thing == EGO or not body.objects:
            return float(thing == EGO and not body.objects)
        if thing.rank or thing.id:
            return float(body in self.resolver.ties(thing))
        label = body.item.label
        noun = 1.0 if is_a(label, thing.noun) else 0.5 * may_be_a(label, thing.noun)
        return noun and noun * self.resolver.fitter.fit(body, thing).score

    def measure(self, body: Body, name: Measure, origin: Body | None = None) -> Estimate:
        """Return a measure, or refuse if the map does not hold it."""
        estimate = self.around.measure(body, name, origin)
        if estimate is None:
            raise Refusal('no_data', f'The map does not give the {name} of {body.name}.')
        return estimate

    def say(self, estimate: Estimate, unit: str) -> str:
        """Return a quantity in the unit that the question asked for."""
        return spoken(estimate.value, unit, estimate.stddev, self.plan.say_in)

    def answer(
        self,
        text: str,
        estimate: Estimate | None,
        unit: str,
        *bodies: Body,
        at: Body | None = None,
        choice: int | None = None,
    ) -> Answer:
        """Return an `ok` answer that rests on `bodies`, and is about the place of `at`."""
        for body in bodies[:3]:
            seen_ns = body.item.last_seen_ns
            if not body.item.views and seen_ns is not None and seen_ns < self.around.world.stamp_ns:
                age = spoken(to_seconds(self.around.world.stamp_ns - seen_ns), 's')
                text += f' {sentence(body.name)} was last seen {age} ago.'
        return Answer(
            status='ok',
            text=sentence(text),
            value=None if estimate is None else estimate.value,
            stddev=None if estimate is None else estimate.stddev,
            unit='' if estimate is None else unit,
            choice=choice,
            pose=self.around.pose_at(at.position) if at and at.objects else None,
            evidence=self.around.evidence(*bodies),
        )

    def verdict(self, truth: bool, reason: str, *bodies: Body, at: Body | None = None) -> Answer:
        """Return yes or no."""
        text = f'{"Yes" if truth else "No"}: {reason}'
        return self.answer(text, Estimate(float(truth)), 'bool', *bodies, at=at)
