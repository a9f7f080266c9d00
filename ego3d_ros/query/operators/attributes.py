"""What one object is like, and whether it fits a description."""

import math
from dataclasses import replace
from typing import Any

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, KNOWN_NOUNS, canonical, head_of, labels_for
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import side_at
from ego3d_ros.query.operators.sets import exists
from ego3d_ros.query.phrases import MEASURE_UNITS, capitalised, name_and_range, noun_phrase
from ego3d_ros.query.refusal import Refusal, unchecked_refusal
from ego3d_ros.query.result import Result, about
from ego3d_ros.query.sources.rows import Body, bodies_of
from ego3d_ros.query.subjects import Alike, Closing, Selector, Towards, combine
from ego3d_ros.query.units import Estimate


def _bodies(context: Context, thing: Selector) -> list[Body]:
    """Return the one that a selector means, or each of them if it is in the plural."""
    if not (thing.plural and not thing.number and context.is_on_map(thing)):
        return [context.one(thing)]
    rows = context.map.rows(thing)
    if not rows:
        error = Refusal('not_found', f'I see no {noun_phrase(thing)}.')
        return [context.records.body_of(each) for each in context.instead(thing, error)]
    context.map.require_complete(rows)
    return bodies_of(rows)


def check(context: Context, query: ir.Check) -> Result:
    """Say whether the subject fits a description, or which of several it fits."""
    subject = query.subject
    if not all(map(context.is_on_map, (subject, *query.fits))):
        both = combine(subject, *query.fits) if len(query.fits) == 1 else None
        if both is None:
            raise Refusal('unsupported', 'A memory can check only one description at a time.')
        return exists(context, ir.Exists(subject=both))
    bodies = _bodies(context, subject)
    holding = [fit for fit in query.fits if all(_holds(context, b, subject, fit) for b in bodies)]
    if not holding:
        context.map.require_complete([])
    told = tuple(_traits(context, body, query.fits) for body in bodies)
    result = Result(facts=told, bodies=bodies, at=bodies[0])
    if len(query.fits) == 1:
        return result.judged(holding)
    words = tuple(map(noun_phrase, holding))
    said = [capitalised(each.replace(ANYTHING, '').strip()) for each in words]
    return replace(result, words=words).led_by(facts.Names(said or ['None of those']))


def _holds(context: Context, body: Body, subject: Selector, claim: Selector) -> bool:
    if claim.or_nouns:
        each = (replace(claim, noun=noun, or_nouns=()) for noun in (claim.noun, *claim.or_nouns))
        return any(_holds(context, body, subject, one) for one in each)
    if claim.rank or claim.id:
        noun = subject.noun if canonical(claim.noun) == ANYTHING else claim.noun
        return body.item.id == context.now(replace(claim, noun=noun)).item.id
    world = context.around.world
    # Any other word may be a make or a model, which the label neither confirms nor rules out.
    classes = {*KNOWN_NOUNS, *world.vocabulary, *(each.label for each in world.objects)}
    labels, unchecked = labels_for(claim.noun, [body.item.label])
    if not labels and head_of(claim.noun) in classes:
        return False
    unchecked = (*(unchecked if labels else [claim.noun]), *claim.details)
    fit = context.map.fitter.fit(body, claim)
    if fit.score and unchecked:
        text = f"I cannot check '{unchecked[0]}' for {name_and_range(body)}."
        raise unchecked_refusal(unchecked, text, context.around.evidence(body))
    if fit.score and fit.absent:
        raise Refusal('no_data', f'The map does not give the {fit.absent[0]} of {body.name}.')
    if fit.score and fit.off_colour:
        text = f'{body.item.colour.capitalize()} is easily taken for {claim.colour}.'
        context.notices.warn(NoticeCode.SIMILAR_COLOUR, text)
    return fit.holds


def _traits(context: Context, body: Body, claims: tuple[Selector, ...]) -> facts.Traits:
    relations = [each for claim in claims for each in claim.relations]
    motions = {claim.motion for claim in claims} - {''}
    names = {'motion'} if motions or any(isinstance(each, Alike) for each in relations) else set()
    if any(isinstance(each, Towards) and not each.origin for each in relations):
        names.add('side')
    origins = [
        (each, context.now(origin))
        for each in relations
        if (origin := getattr(each, 'origin', None)) and not getattr(origin, 'is_any', False)
    ]
    closers = [other for each, other in origins if isinstance(each, Closing)]
    closers += [context.around.robot] * bool(motions & {'approaching', 'receding'})
    rates = [rate for other in closers if (rate := context.around.closing_speed(body, other))]
    return facts.Traits(body, names, rates, [other for _, other in origins if other.objects])


def attribute(context: Context, query: ir.Attribute) -> Result:
    """Give a colour, a state of motion, a speed, a heading or a size."""
    bodies = _bodies(context, query.subject)
    results = [_property(context, body, query.name) for body in bodies]
    if len(results) == 1:
        return results[0]
    words = {result.words for result in results}
    told = tuple(fact for result in results for fact in result.facts)
    return Result(facts=told, bodies=bodies, words=words.pop() if len(words) == 1 else ())


def _property(context: Context, body: Body, name: str) -> Result:
    def lacking(what: str) -> Refusal:
        source = 'The records do' if body.source else 'The map does'
        return Refusal('no_data', f'{source} not give the {what} of {body.name}.')

    if name in ('colour', 'motion') or (name == 'heading' and body.is_moving is False):
        motion = {True: 'moving', False: 'still', None: ''}[body.is_moving]
        word = body.item.colour if name == 'colour' else motion
        if not word:
            raise lacking(name)
        return replace(about(facts.Property(body, name, word=word), body), words=(word,))
    if name == 'heading':
        speed = context.measure(body, 'speed')
        if body.velocity is None or not body.is_moving:
            raise lacking(name)
        spread = speed.stddev and min(speed.stddev / (speed.value or 1.0), math.pi)
        heading = Estimate(math.atan2(body.velocity[1], body.velocity[0]), spread)
        result = about(facts.Property(body, name, [speed], side_at(heading.value)), body)
        return replace(result, bearing=(heading, 0.0)).valued(heading, 'rad')
    if name == 'closing':
        closing = context.around.closing_speed(body)
        if closing is None:
            raise lacking('velocity')
        return about(facts.Property(body, name, [closing]), body).valued(closing, 'm/s')
    measures: Any = ('length', 'width', 'height') if name == 'size' else (name,)
    values = [context.measure(body, each) for each in measures]
    result = about(facts.Property(body, name, values), body)
    return result.valued(
        max(values, key=lambda each: each.value), MEASURE_UNITS.get(measures[0], 'm')
    )
