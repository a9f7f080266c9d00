"""Plans about which objects there are, and what they are like."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import ir as plans
from ego3d_ros.query.context import Run
from ego3d_ros.query.directions import side_at, towards
from ego3d_ros.query.nouns import (
    ANYTHING,
    KNOWN_NOUNS,
    canonical,
    is_a,
    may_be_a,
    plural,
)
from ego3d_ros.query.operators.geometry import direction_option
from ego3d_ros.query.phrases import listed, placed
from ego3d_ros.query.refusal import Refusal, unchecked_refusal
from ego3d_ros.query.render.options import choose_text, strip_letters
from ego3d_ros.query.sources.map.fitter import colour_fit
from ego3d_ros.query.sources.map.surroundings import Body, Estimate, distance
from ego3d_ros.query.subjects import EGO, Bound, Closing, InPath, Near, Thing, Towards, things_in


def _tally(bodies: list[Body], thing: Thing) -> str:
    """Return `2 matching cars`, or `no cars`."""
    noun = ANYTHING if thing.other_nouns or canonical(thing.noun) == ANYTHING else thing.name
    is_bare = replace(thing, plural=False, colour='') == Thing(noun=thing.noun, kind=thing.kind)
    words = (
        '' if is_bare else 'matching',
        thing.colour,
        noun if len(bodies) == 1 else plural(noun),
    )
    if canonical(noun) == 'person' and thing.colour:
        words = (words[0], words[2], f'in {thing.colour}')
    return ' '.join(filter(None, (str(len(bodies) or 'no'), *words)))


def _seen(run: Run, thing: Thing) -> tuple[list[Body], str]:
    bodies = run.resolver.every(thing)
    caveat = run.resolver.coverage.caveat(thing, found=bool(bodies))
    names = f': {listed([placed(body) for body in bodies], "and")}' if bodies else ''
    unknown = run.resolver.left_out.get(thing, '')
    doubt = run.resolver.doubt()
    return bodies, f'I know of {_tally(bodies, thing)}{names}.{doubt}{unknown}{caveat}'


def count(run: Run, plan: plans.Count) -> Answer:
    """Count what fits."""
    bodies, text = _seen(run, plan.target)
    run.resolver.require_complete(bodies)
    return run.answer(text, Estimate(float(len(bodies))), 'count', *bodies)


def exists(run: Run, plan: plans.Exists) -> Answer:
    """Say whether the count lies within the bounds."""
    bodies, text = _seen(run, plan.target)
    if not bodies and (walls := _unnamed_obstacles(run, plan.target)):
        if plan.at_least > 1 or plan.at_most:
            raise Refusal('no_data', f'I cannot count what is unnamed, such as {placed(walls[0])}.')
        return run.verdict(plan.at_most is None, f'a range sensor finds {placed(walls[0])}.')
    most = math.inf if plan.at_most is None else plan.at_most
    truth = plan.at_least <= len(bodies) <= most
    if len(bodies) < plan.at_least or len(bodies) <= most < math.inf:  # More would change it.
        run.resolver.require_complete(bodies)
    return run.verdict(truth, text, *bodies, at=bodies[0] if bodies else None)


def _unnamed_obstacles(run: Run, thing: Thing) -> list[Body]:
    """Return what is in the way or close, nearest first, if any thing will do: a wall, too."""
    world, space = run.around.world, run.around.world.free_space
    is_close = any(
        isinstance(each, InPath | Near)
        or (isinstance(each, Bound) and each.measure == 'distance' and not each.more)
        for each in thing.conditions
    )
    bare = replace(thing, noun=canonical(thing.noun), plural=False, conditions=())
    if bare != Thing() or not is_close or set(things_in(thing.conditions)) - {EGO}:
        return []
    if space is None or not any(space.free_m):
        if not world.vocabulary:
            return []
        text = 'Nothing of the vocabulary is there, but only a depth camera or LiDAR sees the rest.'
        raise Refusal('no_data', text)
    walls = []
    for sector in sorted(np.flatnonzero(space.blocked), key=space.free_m.__getitem__):
        angle = sector * math.tau / len(space.free_m)
        way = np.array([math.cos(angle), math.sin(angle), 0.0])
        range_m = space.free_m[sector]
        position = as_vector(world.ego.apply(range_m * way))
        gap_m = max(range_m - run.around.nose_m(way), 0.0)
        item = MapObject(id='?', label='obstacle', score=1, position=position, clearance_m=gap_m)
        walls.append(replace(run.around.body(item), name='an obstacle'))
    return [wall for wall in walls if run.resolver.fitter.fit(wall, thing).holds]


def outnumber(run: Run, plan: plans.Outnumber) -> Answer:
    """Compare two counts."""
    first, second = run.resolver.every(plan.first), run.resolver.every(plan.second)
    run.resolver.require_complete(first + second)
    caveat = run.resolver.coverage.caveat(plan.first, found=bool(first or second))
    text = f'I know of {_tally(first, plan.first)} and {_tally(second, plan.second)}.{caveat}'
    return run.verdict(len(first) > len(second), text, *first, *second)


def find(run: Run, plan: plans.Find) -> Answer:
    """Name what fits."""
    thing = plan.target
    if (thing.rank or thing.id) and not thing.number:
        bodies = [run.one(thing)]
        text = f'it is {placed(bodies[0])}.'
        if thing.rank and thing.rank.origin and not thing.rank.origin.is_any:
            origin = run.one(thing.rank.origin)
            metres = distance(bodies[0], origin)
            text = f'{text[:-1]}, {run.say(metres, "m")} from {origin.name}.'
            choice = run.option_meaning(bodies[0])
            return run.answer(text, metres, 'm', bodies[0], origin, at=bodies[0], choice=choice)
    else:
        bodies, text = _seen(run, thing)
    if not bodies:
        raise Refusal('not_found', text)
    if len(bodies) == 1:
        metres = distance(bodies[0], run.around.robot)
        choice = run.option_meaning(bodies[0])
        return run.answer(text, metres, 'm', *bodies, at=bodies[0], choice=choice)
    labels = Counter(body.item.label for body in bodies)
    if len(labels) > 1:
        kinds = [f'{n} {label if n == 1 else plural(label)}' for label, n in labels.most_common()]
        text = text.replace(': ', f' ({", ".join(kinds)}): ', 1)
    choices = {run.option_meaning(body) for body in bodies} - {None}
    choice = choices.pop() if len(choices) == 1 else None
    total = None if run.resolver.doubt() else Estimate(float(len(bodies)))
    return run.answer(text, total, 'count', *bodies, choice=choice)


def check(run: Run, plan: plans.Check) -> Answer:
    """Say whether the target fits a description, or which of several it fits."""
    if plan.target.plural and not plan.target.number:
        bodies = run.resolver.every(plan.target)
        caveat = run.resolver.coverage.caveat(plan.target, found=bool(bodies))
        run.resolver.require_complete(bodies)
        if not bodies:
            raise Refusal('not_found', f'I see no {plan.target.said}.{caveat}')
    else:
        bodies = [run.one(plan.target)]
    holding = [fit for fit in plan.fits if all(_holds(run, b, plan.target, fit) for b in bodies)]
    if not holding:
        run.resolver.require_complete([])
    facts = listed([_facts(run, body, plan.fits) for body in bodies], 'and')
    if len(plan.fits) == 1:
        return run.verdict(bool(holding), f'{facts}.', *bodies, at=bodies[0])
    claims = [run.parser.phrase(option, 'predicate') for option in strip_letters(run.options)]
    matching = [index for index, claim in enumerate(claims) if claim in holding]
    choice = matching[0] if len(matching) == 1 else choose_text(run.options, facts)
    return run.answer(f'{facts}.', None, '', *bodies, at=bodies[0], choice=choice)


def _holds(run: Run, body: Body, target: Thing, claim: Thing) -> bool:
    if claim.rank or claim.id:
        noun = target.noun if claim.noun == ANYTHING else claim.noun
        return body.item.id == run.now(replace(claim, noun=noun, said=claim.said or noun)).item.id
    label, world = body.item.label, run.around.world
    # Any other word may be a make or a model, which the label neither confirms nor rules out.
    classes = {*KNOWN_NOUNS, *world.vocabulary, *(each.label for each in world.objects)}
    if is_a(label, claim.name):
        unchecked = claim.details
    elif is_a(label, claim.noun) or may_be_a(label, claim.noun) or claim.noun not in classes:
        unchecked = (claim.name, *claim.details)
    else:
        return False
    fit = run.resolver.fitter.fit(body, claim)
    if fit.score and unchecked:
        text = f"I cannot check '{unchecked[0]}' for {placed(body)}."
        raise unchecked_refusal(unchecked, text, run.around.evidence(body))
    if fit.score and fit.absent:
        raise Refusal('no_data', f'The map does not give the {fit.absent[0]} of {body.name}.')
    if fit.score and fit.off_colour:
        text = f'{body.item.colour.capitalize()} is easily taken for {claim.colour}.'
        run.around.warn(NoticeCode.SIMILAR_COLOUR, text)
    return fit.holds


def _facts(run: Run, body: Body, claims: tuple[Thing, ...]) -> str:
    """Return what the map says about the matters that the claims raise."""
    y = float(body.position[1])
    facts = [placed(body).replace(body.name, f'{body.name} is', 1)] if body.objects else []
    if any(isinstance(c, Towards) and not c.origin for claim in claims for c in claim.conditions):
        facts.append(f'{abs(y):.1f} m {"left" if y >= 0 else "right"} of our line')
    movements = {claim.movement for claim in claims}
    if movements - {''} and body.is_moving is not None:
        facts.append('moving' if body.is_moving else 'still')
    if movements & {'approaching', 'receding'} and (closing := run.around.closing_speed(body)):
        facts.append(_closing(run, closing))
    for claim in claims:
        for each in claim.conditions:
            if isinstance(each, Closing) and not each.origin.is_any:
                rate = run.around.closing_speed(body, run.now(each.origin))
                facts += [_closing(run, rate)] if rate else []
    origins = (getattr(each, 'origin', None) for claim in claims for each in claim.conditions)
    for thing in dict.fromkeys(filter(None, origins)):
        if not thing.is_any and thing != EGO:
            other = run.now(thing)
            x, y, _ = (body.position - other.position).tolist()
            way = towards(side_at(math.atan2(y, x))).replace('behind', 'to the back')
            facts.append(f'{run.say(distance(body, other), "m")} {way} of {other.name}')
    return ', '.join(facts if body.objects else [f'{body.name} is {", ".join(facts) or "here"}'])


def _closing(run: Run, closing: Estimate) -> str:
    rate = run.say(Estimate(abs(closing.value), closing.stddev), 'm/s')
    return f'{"drawing away" if closing.value < 0 else "closing"} at {rate}'


def attribute(run: Run, plan: plans.Attribute) -> Answer:
    """Give a colour, a speed, a heading or a size."""
    body = run.one(plan.target)
    if plan.name == 'colour':
        return _colour(run, body)
    if plan.name == 'heading':
        speed = run.measure(body, 'speed')
        if body.velocity is None or not body.is_moving:
            return run.answer(f'{body.name} is not seen to move.', None, '', body, at=body)
        spread = speed.stddev and min(speed.stddev / (speed.value or 1.0), math.pi)
        heading = Estimate(math.atan2(body.velocity[1], body.velocity[0]), spread)
        way = towards(side_at(heading.value)).replace('behind', 'backwards')
        text = f"{body.name} is moving {way} in the robot's axes, at {run.say(speed, 'm/s')}."
        choice = direction_option(run, heading, 0.0)
        return run.answer(text, heading, 'rad', body, at=body, choice=choice)
    if plan.name == 'closing':
        closing = run.around.closing_speed(body)
        if closing is None:
            raise Refusal('no_data', f'The map does not give the velocity of {body.name}.')
        return run.answer(f'{placed(body)} is {_closing(run, closing)}.', closing, 'm/s', body)
    if plan.name == 'size':
        sides = [run.measure(body, name) for name in ('length', 'width', 'height')]
        text = f'{body.name} measures about {" by ".join(run.say(side, "m") for side in sides)}.'
        return run.answer(text, max(sides, key=lambda side: side.value), 'm', body, at=body)
    value, unit = run.measure(body, plan.name), 'm/s' if plan.name == 'speed' else 'm'
    text = f'the {plan.name} of {body.name} is {run.say(value, unit)}.'
    return run.answer(text, value, unit, body, at=body)


def _colour(run: Run, body: Body) -> Answer:
    colour = body.item.colour
    if not colour:
        raise Refusal('no_data', f'The map does not give the colour of {body.name}.')
    words = [option.lower().strip('. ').split()[-1:] for option in strip_letters(run.options)]
    fits = [colour_fit(w[0], '', colour) if w and w[0] in COLOUR_WORDS else 0.0 for w in words]
    best, verb = max(fits, default=0.0), 'wears' if is_a(body.item.label, 'person') else 'is'
    choice = fits.index(best) if best and fits.count(best) == 1 else None
    return run.answer(
        f'the {body.item.label} {verb} {colour}.', None, '', body, at=body, choice=choice
    )
