"""Resolves a referring phrase to the one object, or to all the objects, that it means."""

import math
from dataclasses import replace

import numpy as np

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.nouns import KNOWN_NOUNS, ROLES, SCENERY, plural
from ego3d_ros.query.phrases import listed, placed
from ego3d_ros.query.refusal import Refusal, unchecked_refusal
from ego3d_ros.query.sources.map.candidates import Pool, look_alikes, pool_for, warn_not_tracked
from ego3d_ros.query.sources.map.coverage import Coverage
from ego3d_ros.query.sources.map.fitter import Fit, Fitter
from ego3d_ros.query.sources.map.images import Looker
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, Surroundings, bearing
from ego3d_ros.query.subjects import EGO, InPath, Near, Rank, Thing, Towards

_AS_GOOD = 0.75
"""A fit of at least this share of the best one is a tie."""
_ABSENT = 0.4
"""What a test counts for when the map cannot run it: less than a similar colour does."""
_CLEARLY_FARTHER = 1.5
_EXACT_TIE = 0.01
_FAINT_SCORE = 0.2
_FAINT_SHARE = 0.4


class Resolver:
    """Resolves the phrases of one question. Each is worked out once."""

    def __init__(self, around: Surroundings, looker: Looker) -> None:
        self._around = around
        self._looker = looker
        self.coverage = Coverage(around)
        self.fitter = Fitter(around, self.coverage, self._anchors)
        # "The person near the car" is clear enough if one person is near any of the cars.
        self._lenient = Fitter(around, self.coverage, self._any_of)
        self._ties: dict[Thing, list[Body]] = {}
        self._sets: dict[Thing, list[Body]] = {}
        self._glimpsed: list[str] = []
        self.left_out: dict[Thing, str] = {}

    def ties(self, thing: Thing) -> list[Body]:
        """Return the object that a phrase means, or all that it could mean equally well.

        Raises:
            Refusal: Nothing fits, or what fits cannot be shown to.
        """
        if thing == EGO:
            return [self._around.robot]
        if thing not in self._ties:
            self._ties[thing] = self._single_out(thing)
        return self._ties[thing]

    def every(self, thing: Thing) -> list[Body]:
        """Return all the objects that fit, nearest first.

        Raises:
            Refusal: Some of the phrase cannot be tested, so any count would be of something else.
        """
        if thing not in self._sets:
            self._sets[thing] = self._collect(thing)
        return self._sets[thing]

    def doubt(self) -> str:
        """Return a sentence if some set so far may lack members, as one look is all it rests on."""
        return f' {warn_not_tracked(self._glimpsed[0], self._around)}' if self._glimpsed else ''

    def require_complete(self, bodies: list[Body]) -> None:
        """Refuse a total or an absence that rests on such a set. `bodies` are what was found."""
        if doubt := self.doubt():
            found = f' It found {listed([*map(placed, bodies)], "and")}.' if bodies else ''
            text = f'I cannot tell.{doubt}{found} To have it tracked, add it to the vocabulary.'
            raise Refusal('no_data', text, self._around.evidence(*bodies))

    def ambiguous(self, thing: Thing, bodies: list[Body]) -> Refusal:
        """Return the refusal for a tie."""
        return Refusal(
            'ambiguous',
            f"'{thing.said}' could mean {listed([placed(body) for body in bodies], 'or')}.",
            self._around.evidence(*bodies),
        )

    def _any_of(self, thing: Thing) -> list[Body]:
        return self.every(thing) if thing.is_any else self.ties(thing)

    def _anchors(self, thing: Thing) -> list[Body]:
        bodies = self._any_of(thing)
        if len(bodies) > 1 and not thing.is_any:
            raise self.ambiguous(thing, bodies)
        return bodies

    def _collect(self, thing: Thing) -> list[Body]:
        pool = pool_for(thing, self._around, self._looker)
        if not pool.searched:
            raise Refusal('no_data', self._not_looked_for(thing))
        self._glimpsed += pool.glimpsed
        fits = self._fits(pool.bodies, thing)
        unchecked = (*pool.unchecked, *thing.details)
        if fits and unchecked:
            raise self._unconfirmed(thing, list(fits), unchecked)
        self._refuse_if_only_possible(thing, pool, fits)
        sure = [body for body, fit in fits.items() if fit.holds and not fit.marginal]
        if aside := [placed(body) for body, fit in fits.items() if fit.holds and fit.marginal]:
            self._around.warn(
                NoticeCode.CLOSE_CALL, f'Too far aside to count: {listed(aside, "and")}.'
            )
        if unknown := [fit.absent[0] for fit in fits.values() if fit.absent]:
            if len(unknown) == len(fits) and not self._has_some(pool, unknown[0], thing):
                raise Refusal('no_data', f'The map does not give their {unknown[0]}.')
            text = f'The {unknown[0]} of {len(unknown)} more is not known, so they are left out.'
            self.left_out[thing] = f' {text}'
            self._around.warn(NoticeCode.UNVERIFIED, text)
        if similar := [body for body, fit in fits.items() if fit.off_colour and not fit.absent]:
            names = listed([placed(body) for body in similar], 'and')
            self._around.warn(
                NoticeCode.SIMILAR_COLOUR, f'Not {thing.colour}, but close to it: {names}.'
            )
        for near in thing.conditions:
            if isinstance(near, Near):
                self._around.warn(
                    NoticeCode.ASSUMED, f"I took '{near.said}' as within {near.within_m:g} m."
                )
        if thing.rank is None:
            return self._ordered(sure, thing, Rank('distance'))
        first = max(thing.rank.nth - 1, 0)
        return self._ordered(sure, thing, thing.rank)[first : first + (thing.number or 1)]

    def _has_some(self, pool: Pool, absent: str, thing: Thing) -> bool:
        """Whether the map holds a field for most of the class, so that a count is worth giving."""
        lacking = sum(absent in self.fitter.fit(body, thing).absent for body in pool.bodies)
        return lacking < len(pool.bodies) / 2

    def _single_out(self, thing: Thing) -> list[Body]:
        pool = pool_for(thing, self._around, self._looker)
        if pool.bodies:
            thing = self._without_unmapped_landmarks(thing)
        fits = self._fits(pool.bodies, thing, self.fitter if thing.rank else self._lenient)
        unchecked = (*pool.unchecked, *thing.details)
        if not fits and not thing.rank and (fits := self._second_opinion(thing, pool)):
            unchecked = (*thing.kind, thing.noun, *thing.details)
        self._refuse_if_only_possible(thing, pool, fits)
        if not fits:
            raise self._not_found(thing, pool)
        is_placed = bool(thing.view or thing.colour or thing.conditions)
        unexplained = [word for word in unchecked if word in thing.kind and not is_placed]
        if unexplained or ROLES.intersection(unchecked) or (unchecked and thing.rank):
            raise self._unconfirmed(thing, list(fits), unchecked)
        bodies = self._best(thing, self._believable(thing, fits))
        if thing.number:
            bodies = self._group(thing, bodies)
        elif len(bodies) > 1 and not thing.rank:
            bodies = self._nearest_if_meant(thing, bodies)
            if len(bodies) > 1 and unchecked:
                phrase = ' '.join((thing.colour, thing.name, *thing.details)).strip()
                picked = self._looker.pick(phrase, bodies, pointed_at=bool(thing.view))
                bodies = [picked] if picked else bodies
        self._say_what_is_unsure(thing, [fits[b] for b in bodies if b in fits], bodies, unchecked)
        return bodies

    def _fits(
        self, bodies: list[Body], thing: Thing, fitter: Fitter | None = None
    ) -> dict[Body, Fit]:
        fits = {body: (fitter or self.fitter).fit(body, thing) for body in bodies}
        return {body: fit for body, fit in fits.items() if fit.score > 0}

    def _second_opinion(self, thing: Thing, pool: Pool) -> dict[Body, Fit]:
        """A van may be labelled a car. Trust that where the phrase leaves little else."""
        alike = self._fits(look_alikes(thing, self._around), thing)
        vocabulary = self._around.world.vocabulary
        if vocabulary and thing.noun not in vocabulary and thing.view and thing.colour:
            return alike
        return {body: alike[body] for body in self._looker.passing_for(thing.noun, list(alike))}

    def _without_unmapped_landmarks(self, thing: Thing) -> Thing:
        """Turn "near the junction" into a detail, since no map of objects can test it."""
        for near in thing.conditions:
            if not isinstance(near, Near) or near.origin is None:
                continue
            noun = near.origin.noun
            if not (noun in SCENERY or (thing.view and noun not in KNOWN_NOUNS)):
                continue
            tracked = {body.item.id for body in self._around.bodies}
            landmarks = pool_for(near.origin, self._around, self._looker).bodies
            anywhere = replace(near, origin=replace(near.origin, kind=(), plural=True))
            others = tuple(each for each in thing.conditions if each is not near)
            if any(body.item.id in tracked for body in landmarks) or (landmarks and not thing.view):
                thing = replace(thing, conditions=(*others, anywhere))
            else:
                thing = replace(thing, conditions=others, details=(*thing.details, near.said))
        return thing

    def _believable(self, thing: Thing, fits: dict[Body, Fit]) -> dict[Body, Fit]:
        """Pass over what is only remembered in a view, and faint detections beside a sure one."""
        if thing.view and any(body.item.views for body in fits):
            fits = {body: fit for body, fit in fits.items() if body.item.views}
        if thing.number or (thing.rank and thing.rank.measure == 'distance'):
            return fits  # The nearest is no less near for being faint.
        best = max(fit.score for fit in fits.values())
        surest = max(body.item.score for body, fit in fits.items() if fit.score == best)
        floor = min(_FAINT_SCORE, _FAINT_SHARE * surest)
        if faint := [body for body in fits if body.item.score < floor]:
            text = f'I passed over {listed([*map(placed, faint)], "and")}: only faintly detected.'
            self._around.warn(NoticeCode.PASSED_OVER, text)
        return {body: fit for body, fit in fits.items() if body not in faint}

    def _best(self, thing: Thing, fits: dict[Body, Fit]) -> list[Body]:
        if thing.rank:
            sure = [body for body, fit in fits.items() if fit.holds and not fit.marginal]
            known = sure or [body for body, fit in fits.items() if not fit.absent]
            if len(known) < len(fits) and any(fit.absent for fit in fits.values()):
                self._around.warn(
                    NoticeCode.UNVERIFIED, f"Not all could be tested for '{thing.said}'."
                )
            bodies = self._ranked(known, thing, thing.rank) if known else list(fits)
        else:
            scores = {body: fit.score * _ABSENT ** len(fit.absent) for body, fit in fits.items()}
            floor = _AS_GOOD * sorted(scores.values())[-min(thing.number or 1, len(scores))]
            best = [body for body, score in scores.items() if score >= floor]
            bodies = self._ordered(best, thing, Rank('distance'))
        for absent in (name for body in bodies for name in fits[body].absent):
            if thing.rank or not (thing.view or (absent == 'motion' and thing.colour)):
                text = f"The map does not give the {absent} that '{thing.said}' depends on."
                raise Refusal('no_data', text, self._around.evidence(*bodies))
        return bodies

    def _ranked(self, bodies: list[Body], thing: Thing, rank: Rank) -> list[Body]:
        ordered = self._ordered(bodies, thing, rank)
        first = max(rank.nth - 1, 0)
        if first >= len(ordered):
            text = f'I found no {thing.said}: I know of only {len(ordered)}.'
            raise Refusal('not_found', text + self.coverage.caveat(thing, found=True))
        if thing.number:
            return ordered[first : first + thing.number]
        values = {body: self._measure(body, thing, rank) for body in ordered}
        wanted = values[ordered[first]]
        tied = [body for body in ordered if abs(values[body].value - wanted.value) < _EXACT_TIE]
        if close := [b for b in ordered if b not in tied and values[b].is_close_to(wanted)]:
            self._around.warn(
                NoticeCode.CLOSE_CALL, f'The {thing.said} could also be {placed(close[0])}.'
            )
        self.coverage.caveat(thing, found=True)
        return tied

    def _ordered(self, bodies: list[Body], thing: Thing, rank: Rank) -> list[Body]:
        if rank.origin and bodies:
            origins = {origin.item.id for origin in self._anchors(rank.origin)}
            bodies = [body for body in bodies if body.item.id not in origins]
        return sorted(bodies, key=lambda b: self._measure(b, thing, rank).value, reverse=rank.more)

    def _measure(self, body: Body, thing: Thing, rank: Rank) -> Estimate:
        if rank.measure == 'leftness' and thing.view not in ('', 'any'):
            seen_at = bearing(body, self._around.robot)
            across = wrapped(seen_at.value - self.coverage.view_bearing(thing.view))
            return Estimate(math.degrees(across), seen_at.stddev and math.degrees(seen_at.stddev))
        origins = self._anchors(rank.origin) if rank.origin else [self._around.robot]
        if rank.origin and not origins:
            raise self._not_found(rank.origin, Pool([]))
        values = [self._around.measure(body, rank.measure or 'distance', o) for o in origins]
        if None in values:
            raise Refusal('no_data', f'The map does not give the {rank.measure} of {body.name}.')
        return min(filter(None, values), key=lambda estimate: estimate.value)

    def _nearest_if_meant(self, thing: Thing, bodies: list[Body]) -> list[Body]:
        """The car "in front" is the first one there, and "by the door" the one closest to it."""
        for condition in thing.conditions:
            is_in_line = isinstance(condition, Towards) and (
                condition.origin is not None or condition.way in ('front', 'back')
            )
            if not (is_in_line or isinstance(condition, Near | InPath)):
                continue
            origin = getattr(condition, 'origin', None)
            origins = self._any_of(origin) if origin else [self._around.robot]
            if origin and len(origins) > 1 and not origin.is_any:
                continue
            gaps = {b: min(self.fitter.gap_m(b, other) for other in origins) for b in bodies}
            limit_m = _CLEARLY_FARTHER * min(gaps.values()) + 0.5
            nearest = [body for body in bodies if gaps[body] <= limit_m]
            if len(nearest) == 1:
                text = f"{len(bodies)} objects fit '{thing.said}'; I took the nearest."
                self._around.warn(NoticeCode.SEVERAL_MATCHES, text)
                return nearest
        return bodies

    def _group(self, thing: Thing, bodies: list[Body]) -> list[Body]:
        if len(bodies) > thing.number:
            raise self.ambiguous(thing, bodies)
        if len(bodies) < thing.number:
            text = f"I see only {len(bodies)} of the '{thing.said}'."
            if thing.member is not None or not thing.view:
                raise Refusal('not_found', text, self._around.evidence(*bodies))
            self._around.warn(NoticeCode.UNVERIFIED, text)
        if thing.member is not None:
            return [bodies[thing.member]]
        spreads = [body.covariance for body in bodies if body.covariance is not None]
        return [
            Body(
                f'the group of {len(bodies)} {plural(thing.noun)}',
                np.mean([body.position for body in bodies], axis=0),
                tuple(body.item for body in bodies),
                np.mean(spreads, axis=0) if spreads else None,
            )
        ]

    def _say_what_is_unsure(
        self, thing: Thing, fits: list[Fit], bodies: list[Body], unchecked: tuple[str, ...]
    ) -> None:
        words = [f"'{word}'" for word in unchecked]
        words += dict.fromkeys(f'its {name}' for fit in fits for name in fit.absent)
        if words:
            self._around.warn(NoticeCode.UNVERIFIED, f'I could not check {listed(words, "or")}.')
        if len(bodies) == 1 and any(fit.off_colour for fit in fits):
            text = f'Nothing there measures as {thing.colour}; {bodies[0].name} comes closest.'
            self._around.warn(NoticeCode.SIMILAR_COLOUR, text)

    def _unconfirmed(self, thing: Thing, bodies: list[Body], unchecked: tuple[str, ...]) -> Refusal:
        words = listed([f"'{word}'" for word in unchecked], 'or')
        bodies = self._ordered(bodies, thing, Rank('distance'))
        text = (
            f'I cannot check {words}. The candidates are {listed([*map(placed, bodies)], "and")}.'
        )
        return unchecked_refusal(unchecked, text, self._around.evidence(*bodies))

    def _refuse_if_only_possible(self, thing: Thing, pool: Pool, fits: dict[Body, Fit]) -> None:
        if not fits and (possible := list(self._fits(pool.possible, thing))):
            where = listed([placed(replace(body, name='something')) for body in possible], 'or')
            text = f'I am not sure of any {thing.said}. It might be {where}.'
            raise Refusal('ambiguous', text, self._around.evidence(*possible))

    def _not_found(self, thing: Thing, pool: Pool) -> Refusal:
        self._glimpsed += pool.glimpsed
        if doubt := self.doubt():
            text = f'I found no {thing.said}, but there may be one.{doubt}'
        else:
            text = f'I see no {thing.said}.' if pool.searched else self._not_looked_for(thing)
        return Refusal('not_found', text + self.coverage.caveat(thing, found=False))

    def _not_looked_for(self, thing: Thing) -> str:
        return f'The map has no {thing.name}, but nothing was looking for one.'
