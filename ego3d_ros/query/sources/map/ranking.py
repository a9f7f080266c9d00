"""Orders the objects that fit a selector, and weighs how surely each one is there."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.phrases import listed, name_and_range, noun_phrase
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map import chances
from ego3d_ros.query.sources.map.chances import Presence, Rival
from ego3d_ros.query.sources.map.coverage import CameraCoverage
from ego3d_ros.query.sources.map.fitter import Fit
from ego3d_ros.query.sources.map.surroundings import Surroundings, bearing
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import Rank, Selector, Subject
from ego3d_ros.query.units import Estimate

AS_GOOD = 0.75
"""A fit of at least this share of the best one is a tie."""
_EXACT_TIE = 0.01
_DOUBTFUL = 0.7
"""Of the chance that the surest candidate is there."""


class Ranking:
    """Warns of what it passes over.

    Attributes:
        rivals: What else each selector of one object may well mean, the likeliest first.
    """

    def __init__(
        self,
        around: Surroundings,
        coverage: CameraCoverage,
        anchors: Callable[[Subject], list[Body]],
        not_found: Callable[[Selector], Refusal],
    ) -> None:
        """`anchors` gives what an order is measured from, and `not_found` why there is none."""
        self._around = around
        self._coverage = coverage
        self._anchors = anchors
        self._not_found = not_found
        self._presence = Presence(around)
        self.rivals: dict[Subject, list[Rival]] = {}

    def ordered(self, bodies: list[Body], thing: Selector, rank: Rank) -> list[Body]:
        """Return them in an order, without what it is measured from."""
        if rank.origin and bodies:
            origins = {origin.item.id for origin in self._anchors(rank.origin)}
            bodies = [body for body in bodies if body.item.id not in origins]
        return sorted(bodies, key=lambda b: self._measure(b, thing, rank).value, reverse=rank.more)

    def ranked(self, bodies: list[Body], thing: Selector, rank: Rank) -> list[Body]:
        """Return those at the place in an order that a selector asks for."""
        ordered = self.ordered(bodies, thing, rank)
        first = max(rank.nth - 1, 0)
        if first >= len(ordered):
            text = f'I found no {noun_phrase(thing)}: I know of only {len(ordered)}.'
            self._coverage.check(thing, found=True)
            raise Refusal('not_found', text)
        if thing.number:
            return ordered[first : first + thing.number]
        values = {body: self._measure(body, thing, rank) for body in ordered}
        shares = chances.of_place(self._presences(thing, ordered), [*values.values()], first)
        at = int(shares.argmax())
        if rank.measure in ('distance', None):  # The nearest is no less near for being faint.
            seen = [n for n, body in enumerate(ordered) if body.item.views or not thing.view]
            at = seen[first] if first < len(seen) else first
        self._say_passed_over(thing, ordered[first:at])
        wanted = values[ordered[at]]
        tied = [body for body in ordered if abs(values[body].value - wanted.value) < _EXACT_TIE]
        rivals = [each for each in map(Rival, ordered, shares.tolist()) if each.body not in tied]
        self.rivals[thing] = _likely([*rivals, *self._undetected(thing, rank, ordered[at], wanted)])
        if close := [b for b in ordered if b not in tied and values[b].is_close_to(wanted)]:
            self._around.warn(
                NoticeCode.CLOSE_CALL,
                f'The {noun_phrase(thing)} could also be {name_and_range(close[0])}.',
            )
        self._coverage.check(thing, found=True)
        return tied

    def believable(self, thing: Selector, fits: dict[Body, Fit]) -> dict[Body, Fit]:
        """Pass over what is doubtful beside a surer one. An order weighs that by itself."""
        if thing.number and thing.view and any(body.item.views for body in fits):
            return {body: fit for body, fit in fits.items() if body.item.views}
        if thing.number or thing.rank:
            return fits
        presences = dict(zip(fits, self._presences(thing, fits), strict=True))
        best = max(fit.score for fit in fits.values())
        surest = max(presences[body] for body, fit in fits.items() if fit.score == best)
        faint = [body for body in fits if presences[body] < _DOUBTFUL * surest]
        self._say_passed_over(thing, faint)
        alike = [body for body, fit in fits.items() if fit.score >= AS_GOOD * best]
        shares = chances.of_being_alone(self._presences(thing, alike))
        rivals = map(Rival, alike, shares.tolist())
        self.rivals[thing] = _likely(each for each in rivals if each.body in faint)
        return {body: fit for body, fit in fits.items() if body not in faint}

    def _undetected(self, thing: Selector, rank: Rank, taken: Body, at: Estimate) -> list[Rival]:
        """The farther right the leftmost of a view is, the likelier that one was missed."""
        if rank.measure != 'leftness' or rank.nth > 1 or thing.view in ('', 'any') or not at.stddev:
            return []
        half_rad, sign = self._coverage.half_view_rad(thing.view), 1 if rank.more else -1
        edge_rad = max(half_rad - sign * math.radians(at.value), 0.0)
        room = edge_rad / (2 * half_rad)
        return [chances.undetected_beside(taken, sign * edge_rad, room, self._around)]

    def _measure(self, body: Body, thing: Selector, rank: Rank) -> Estimate:
        if rank.measure == 'leftness' and thing.view not in ('', 'any'):
            seen_at = bearing(body, self._around.robot)
            across = wrapped(seen_at.value - self._coverage.view_bearing(thing.view))
            return Estimate(math.degrees(across), seen_at.stddev and math.degrees(seen_at.stddev))
        origins = self._anchors(rank.origin) if rank.origin else [self._around.robot]
        if isinstance(rank.origin, Selector) and not origins:
            raise self._not_found(rank.origin)
        values = [self._around.measure(body, rank.measure or 'distance', o) for o in origins]
        if None in values:
            raise Refusal('no_data', f'The map does not give the {rank.measure} of {body.name}.')
        return min(filter(None, values), key=lambda estimate: estimate.value)

    def _presences(self, thing: Selector, bodies: Iterable[Body]) -> Floats:
        return np.array([self._presence.of(body, in_view=bool(thing.view)) for body in bodies])

    def _say_passed_over(self, thing: Selector, bodies: list[Body]) -> None:
        if faint := [body for body in bodies if body.item.views or not thing.view]:
            text = f'I passed over {named(faint)}: less surely detected.'
            self._around.warn(NoticeCode.PASSED_OVER, text)


def named(bodies: list[Body], conjunction: str = 'and') -> str:
    """List some objects, each with its range."""
    return listed([*map(name_and_range, bodies)], conjunction)


def _likely(rivals: Iterable[Rival]) -> list[Rival]:
    likely = (each for each in rivals if each.chance >= chances.LIKELY)
    return sorted(likely, key=lambda each: -each.chance)
