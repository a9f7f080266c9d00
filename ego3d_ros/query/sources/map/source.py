"""The pinned map as a source: the one object, or all the objects, that a selector means."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import KNOWN_NOUNS, PART_OF, SCENERY, head_of, plural
from ego3d_ros.query.phrases import listed, name_and_range, name_of, noun_phrase, relation_phrase
from ego3d_ros.query.refusal import NotLookedFor, Refusal, unchecked_refusal
from ego3d_ros.query.sources.map.candidates import Pool, look_alikes, pool_for, warn_not_tracked
from ego3d_ros.query.sources.map.coverage import CameraCoverage
from ego3d_ros.query.sources.map.fitter import Fit, Fitter
from ego3d_ros.query.sources.map.images import Images
from ego3d_ros.query.sources.map.ranking import AS_GOOD, Ranking, named
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Absence, Body, Row, bodies_of
from ego3d_ros.query.subjects import (
    EGO,
    InPath,
    Near,
    Rank,
    Selector,
    Stacked,
    Subject,
    Towards,
    is_the_point,
)
from ego3d_ros.query.units import spoken

_ABSENT = 0.4
"""What a test counts for when the map cannot run it: less than a similar colour does."""
_CLEARLY_FARTHER = 1.5


class MapSource:
    """Resolves the selectors of one question. Each is worked out once.

    Attributes:
        rivals: See `Ranking`.
    """

    def __init__(
        self,
        around: Surroundings,
        images: Images,
        remembered: Callable[[Subject], list[Body] | None] = lambda _: None,
    ) -> None:
        """`remembered` gives the bodies of an inner subject, if it is not on the map."""
        self._around = around
        self._images = images
        self._remembered = remembered
        self.coverage = CameraCoverage(around)
        self.fitter = Fitter(around, self.coverage, self._anchors)
        # "The person near the car" is clear enough if one person is near any of the cars.
        self._lenient = Fitter(around, self.coverage, self._any_of)
        self._ties: dict[Subject, list[Body]] = {EGO: [around.robot]}
        self._sets: dict[Subject, list[Body]] = {}
        self._glimpsed: list[str] = []
        self._ranking = Ranking(
            around, self.coverage, self._anchors, lambda thing: self._not_found(thing, Pool([]))
        )
        self.rivals = self._ranking.rivals

    def rows(self, subject: Subject) -> list[Row]:
        """See `Source`."""
        assert isinstance(subject, Selector)
        bodies, world = self.every(subject), self._around.world
        self.coverage.check(subject, found=bool(bodies))
        self.is_complete()
        return [Row(world.agent, world.stamp_ns, world.stamp_ns, body=body) for body in bodies]

    def absence(self, subject: Subject) -> Absence:
        """See `Source`."""
        return Absence(subject)

    def ties(self, subject: Subject) -> list[Body]:
        """See `Source`."""
        if subject not in self._ties:
            assert isinstance(subject, Selector)
            self._ties[subject] = self._single_out(subject)
        return self._ties[subject]

    def every(self, thing: Selector) -> list[Body]:
        """Return all the objects that fit, nearest first, or refuse if that cannot be tested."""
        if thing not in self._sets:
            self._sets[thing] = self._collect(thing)
        return self._sets[thing]

    def is_complete(self) -> bool:
        """Whether no set so far rests on just one look by the detector. Warns if one does."""
        if self._glimpsed:
            warn_not_tracked(self._glimpsed[0], self._around)
        return not self._glimpsed

    def require_complete(self, rows: list[Row]) -> None:
        """See `Source`."""
        if not self.is_complete():
            bodies = bodies_of(rows)
            found = f' I found {named(bodies)}.' if bodies else ''
            text = f'I cannot tell.{found} To have it tracked, add it to the vocabulary.'
            raise Refusal('no_data', text, self._around.evidence(*bodies))

    def ambiguous(self, subject: Subject, bodies: list[Body]) -> Refusal:
        """Return the refusal for a tie."""
        text = f"'{name_of(subject)}' could mean {named(bodies, 'or')}."
        return Refusal('ambiguous', text, self._around.evidence(*bodies))

    def _any_of(self, subject: Subject) -> list[Body]:
        bodies = self._remembered(subject)
        if bodies is not None:
            return bodies
        assert isinstance(subject, Selector)
        return self.every(subject) if subject.is_any else self.ties(subject)

    def _anchors(self, subject: Subject) -> list[Body]:
        bodies = self._any_of(subject)
        if len(bodies) > 1 and isinstance(subject, Selector) and not subject.is_any:
            raise self.ambiguous(subject, bodies)
        return bodies

    def _collect(self, thing: Selector) -> list[Body]:
        pool = pool_for(thing, self._around, self._images)
        if not pool.searched:
            raise NotLookedFor(thing.noun)
        self._glimpsed += pool.glimpsed
        fits = self._fits(pool.bodies, thing)
        unchecked = (*pool.unchecked, *thing.details)
        if fits and unchecked:
            raise self._unconfirmed(thing, list(fits), unchecked)
        self._refuse_if_only_possible(thing, pool, fits)
        sure = [body for body, fit in fits.items() if fit.holds and not fit.marginal]
        if aside := [name_and_range(b) for b, fit in fits.items() if fit.holds and fit.marginal]:
            self._around.warn(NoticeCode.CLOSE_CALL, f'Too far aside to count: {listed(aside)}.')
        if unknown := [fit.absent[0] for fit in fits.values() if fit.absent]:
            if len(unknown) == len(fits) and not self._has_some(pool, unknown[0], thing):
                raise Refusal('no_data', f'The map does not give their {unknown[0]}.')
            text = f'The {unknown[0]} of {len(unknown)} more is not known, so they are left out.'
            self._around.warn(NoticeCode.UNVERIFIED, text)
        if similar := [body for body, fit in fits.items() if fit.off_colour and not fit.absent]:
            text = f'Not {thing.colour}, but close to it: {named(similar)}.'
            self._around.warn(NoticeCode.SIMILAR_COLOUR, text)
        self._say_how_near(thing, pool)
        if thing.rank is None:
            return self._ranking.ordered(sure, thing, Rank('distance'))
        first = max(thing.rank.nth - 1, 0)
        return self._ranking.ordered(sure, thing, thing.rank)[first : first + (thing.number or 1)]

    def _say_how_near(self, thing: Selector, pool: Pool) -> None:
        for near in thing.relations:
            if isinstance(near, Near) and pool.bodies:
                for other in self._anchors(near.origin or EGO)[:1]:
                    reach = spoken(self.fitter.reach_m(near, other, other), 'm')
                    text = f"I took '{near.relation}' as within about {reach} of {other.name}."
                    self._around.warn(NoticeCode.ASSUMED, text)

    def _has_some(self, pool: Pool, absent: str, thing: Selector) -> bool:
        """Whether the map holds a field for most of the class, so that a count is worth giving."""
        lacking = sum(absent in self.fitter.fit(body, thing).absent for body in pool.bodies)
        return lacking < len(pool.bodies) / 2

    def _single_out(self, thing: Selector) -> list[Body]:
        pool = pool_for(thing, self._around, self._images)
        if pool.bodies:
            thing = self._without_unmapped_landmarks(thing)
        fits = self._fits(pool.bodies, thing, self.fitter if thing.rank else self._lenient)
        unchecked = (*pool.unchecked, *thing.details)
        if not fits and len(pool.bodies) > 1:
            fits = self._fits(pool.bodies, _told_apart(thing), self._lenient)
        if not fits and not thing.rank and (fits := self._second_opinion(thing, pool)):
            unchecked = (*thing.noun.split(), *thing.details)
        self._refuse_if_only_possible(thing, pool, fits)
        if not fits:
            raise self._not_found(thing, pool)
        is_placed = bool(thing.view or thing.colour or thing.relations)
        if is_the_point(thing, unchecked, is_placed) or (
            unchecked and thing.rank and len(fits) > 1
        ):
            raise self._unconfirmed(thing, list(fits), unchecked)
        bodies = self._best(thing, self._ranking.believable(thing, fits))
        if thing.number:
            bodies = self._group(thing, bodies)
        elif len(bodies) > 1 and not thing.rank:
            bodies = self._nearest_if_meant(thing, bodies)
            if len(bodies) > 1 and unchecked:
                phrase = ' '.join((thing.colour, thing.noun, *thing.details)).strip()
                picked = self._images.pick(phrase, bodies, pointed_at=bool(thing.view))
                bodies = [picked] if picked else bodies
            is_any = thing.article == 'any' and not unchecked
            if len(bodies) > 1 and (is_any or thing.article == 'that'):
                bodies = self._clearly_nearest(thing, bodies, [self._around.robot], is_any)
        self._say_what_is_unsure(thing, [fits[b] for b in bodies if b in fits], bodies, unchecked)
        return bodies

    def _fits(
        self, bodies: list[Body], thing: Selector, fitter: Fitter | None = None
    ) -> dict[Body, Fit]:
        fits = {body: (fitter or self.fitter).fit(body, thing) for body in bodies}
        return {body: fit for body, fit in fits.items() if fit.score > 0}

    def _second_opinion(self, thing: Selector, pool: Pool) -> dict[Body, Fit]:
        """A van may be labelled a car. Trust that where the phrase leaves little else."""
        alike = self._fits(look_alikes(thing, self._around), thing)
        vocabulary = self._around.world.vocabulary
        head = head_of(thing.noun)
        if vocabulary and head not in vocabulary and thing.colour:
            return {body: fit for body, fit in alike.items() if thing.view or fit.holds}
        if parts := {
            body: fit for body, fit in alike.items() if PART_OF.get(body.item.label) == head
        }:
            return parts
        return {body: alike[body] for body in self._images.passing_for(head, list(alike))}

    def _without_unmapped_landmarks(self, thing: Selector) -> Selector:
        """Turn "near the junction" into a detail, since no map of objects can test it."""
        for each in thing.relations:
            if not isinstance(each, Near | Stacked | Towards) or each.origin in (None, EGO):
                continue
            if not isinstance(each.origin, Selector) or self._remembered(each.origin) is not None:
                continue
            noun, pool = (
                head_of(each.origin.noun),
                pool_for(each.origin, self._around, self._images),
            )
            if pool.searched and noun not in SCENERY and (noun in KNOWN_NOUNS or not thing.view):
                continue
            others = tuple(other for other in thing.relations if other is not each)
            tracked = {body.item.id for body in self._around.bodies}
            if any(b.item.id in tracked or not thing.view for b in pool.bodies):
                anywhere = replace(each, origin=replace(each.origin, noun=noun, plural=True))
                thing = replace(thing, relations=(*others, anywhere))
            else:
                thing = replace(
                    thing, relations=others, details=(*thing.details, relation_phrase(each))
                )
        return thing

    def _best(self, thing: Selector, fits: dict[Body, Fit]) -> list[Body]:
        if thing.rank:
            sure = [body for body, fit in fits.items() if fit.holds and not fit.marginal]
            known = sure or [body for body, fit in fits.items() if not fit.absent]
            if len(known) < len(fits) and any(fit.absent for fit in fits.values()):
                self._around.warn(
                    NoticeCode.UNVERIFIED, f"Not all could be tested for '{noun_phrase(thing)}'."
                )
            bodies = self._ranking.ranked(known, thing, thing.rank) if known else list(fits)
        else:
            scores = {body: fit.score * _ABSENT ** len(fit.absent) for body, fit in fits.items()}
            floor = AS_GOOD * sorted(scores.values())[-min(thing.number or 1, len(scores))]
            best = [body for body, score in scores.items() if score >= floor]
            bodies = self._ranking.ordered(best, thing, Rank('distance'))
        for absent in (name for body in bodies for name in fits[body].absent):
            if thing.rank or not (thing.view or (absent == 'motion' and thing.colour)):
                text = f"The map does not give the {absent} that '{noun_phrase(thing)}' depends on."
                raise Refusal('no_data', text, self._around.evidence(*bodies))
        return bodies

    def _nearest_if_meant(self, thing: Selector, bodies: list[Body]) -> list[Body]:
        """The car "in front" is the first one there, and "by the door" the one closest to it."""
        for each in thing.relations:
            is_in_line = isinstance(each, Towards) and (
                each.origin is not None or each.way in ('front', 'back')
            )
            if len(bodies) > 1 and (is_in_line or isinstance(each, Near | InPath)):
                origin = getattr(each, 'origin', None) or EGO
                origins = self._any_of(origin)
                if len(origins) == 1 or getattr(origin, 'is_any', True):
                    bodies = self._clearly_nearest(thing, bodies, origins)
        return bodies

    def _clearly_nearest(
        self, thing: Selector, bodies: list[Body], origins: list[Body], is_any: bool = False
    ) -> list[Body]:
        gaps = {b: min(self.fitter.gap_m(b, other) for other in origins) for b in bodies}
        first, second = sorted(bodies, key=gaps.__getitem__)[:2]
        if not is_any and gaps[second] <= _CLEARLY_FARTHER * gaps[first] + 0.5:
            return bodies
        text = f"{len(bodies)} objects fit '{noun_phrase(thing)}'; I took the nearest."
        self._around.warn(NoticeCode.SEVERAL_MATCHES, text)
        return [first]

    def _group(self, thing: Selector, bodies: list[Body]) -> list[Body]:
        if len(bodies) > thing.number:
            raise self.ambiguous(thing, bodies)
        if len(bodies) < thing.number:
            text = f"I see only {len(bodies)} of the '{noun_phrase(thing)}'."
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
        self, thing: Selector, fits: list[Fit], bodies: list[Body], unchecked: tuple[str, ...]
    ) -> None:
        words = [f"'{word}'" for word in unchecked]
        words += dict.fromkeys(f'its {name}' for fit in fits for name in fit.absent)
        if words:
            self._around.warn(NoticeCode.UNVERIFIED, f'I could not check {listed(words, "or")}.')
        if len(bodies) == 1 and any(fit.off_colour for fit in fits):
            text = f'Nothing there measures as {thing.colour}; {bodies[0].name} comes closest.'
            self._around.warn(NoticeCode.SIMILAR_COLOUR, text)

    def _unconfirmed(
        self, thing: Selector, bodies: list[Body], unchecked: tuple[str, ...]
    ) -> Refusal:
        words = listed([f"'{word}'" for word in unchecked], 'or')
        bodies = self._ranking.ordered(bodies, thing, Rank('distance'))
        text = f'I cannot check {words}. The candidates are {named(bodies)}.'
        return unchecked_refusal(unchecked, text, self._around.evidence(*bodies))

    def _refuse_if_only_possible(self, thing: Selector, pool: Pool, fits: dict[Body, Fit]) -> None:
        if not fits and (possible := list(self._fits(pool.possible, thing))):
            where = listed(
                [name_and_range(replace(body, name='something')) for body in possible], 'or'
            )
            text = f'I am not sure of any {noun_phrase(thing)}. It might be {where}.'
            raise Refusal('ambiguous', text, self._around.evidence(*possible))

    def _not_found(self, subject: Selector, pool: Pool) -> Refusal:
        self._glimpsed += pool.glimpsed
        self.coverage.check(subject, found=False)
        said = noun_phrase(
            subject if subject.rank and subject.rank.nth else replace(subject, rank=None)
        )
        if not self.is_complete():
            return Refusal('not_found', f'I found no {said}, but there may be one.')
        if not pool.searched:
            return NotLookedFor(subject.noun)
        return Refusal('not_found', f'I see no {said}.')


def _told_apart(thing: Selector) -> Selector:
    """Of several things ahead, the one "on the left" need only be left of straight on."""
    sides = (Towards('left'), Towards('right'))
    wide = (Towards(r.way, half_rad=math.pi / 2) if r in sides else r for r in thing.relations)
    return replace(thing, relations=tuple(wide))
