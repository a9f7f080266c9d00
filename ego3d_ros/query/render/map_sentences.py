"""The sentences about measurements."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ego3d_ros.core.nouns import is_a, plural
from ego3d_ros.query import facts
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import opposite, side_at, towards
from ego3d_ros.query.phrases import (
    MEASURE_UNITS,
    SUPERLATIVES,
    capitalised,
    listed,
    name_and_range,
    tally,
)
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.surroundings import distance
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.units import Estimate, spoken


def map_sentence(context: Context, result: Result, fact: object) -> str:
    """Return the sentence for a fact, or nothing if it is not about a measurement."""
    writer = _WRITERS.get(type(fact))
    if writer is None:
        return ''
    query = context.query
    is_imagined = getattr(query, 'moves', ()) or getattr(query, 'after_s', 0) or query.turn
    voice = _Voice(result, query.say_in, 'would be' if is_imagined else 'is')
    text = writer(voice, fact)
    # A robot's name keeps its case.
    return (
        capitalised(text)
        if text.startswith(('the ', 'it ', 'no ', 'by ', 'from ', 'some'))
        else text
    )


@dataclass(frozen=True)
class _Voice:
    result: Result
    say_in: str
    be: str

    def __call__(self, value: Estimate | float | None, unit: str = 'm') -> str:
        estimate = value if isinstance(value, Estimate) else Estimate(value or 0.0)
        return spoken(abs(estimate.value), unit, estimate.stddev, self.say_in)


def _found(say: _Voice, fact: facts.OnMap) -> str:
    thing, bodies = fact
    labels = Counter(body.item.label for body in bodies)
    kinds = [f'{n} {label if n == 1 else plural(label)}' for label, n in labels.most_common()]
    among = f' ({", ".join(kinds)})' if len(labels) > 1 else ''
    return (
        f'I know of {tally(thing, len(bodies))}{among}: {listed([*map(name_and_range, bodies)])}.'
    )


def _position(say: _Voice, fact: facts.Position) -> str:
    body, robot = fact
    x, y, _ = (body.position - robot.position).tolist()
    return (
        f'{body.name} {say.be} {say(distance(body, robot))} {towards(side_at(math.atan2(y, x)))}: '
        f'{abs(x):.1f} m {"forward" if x >= 0 else "back"}, '
        f'{abs(y):.1f} m {"left" if y >= 0 else "right"}.'
    )


def _coordinates(_: _Voice, fact: facts.Coordinates) -> str:
    point = '({:.1f}, {:.1f})'.format(*fact.position)
    if fact.frame_id:
        return f'The position is {point} in {fact.frame_id}.'
    return f'The record gives the position {point}.'


def _separation(say: _Voice, fact: facts.Separation) -> str:
    body, origin, along, is_other_way = fact
    if along == 'vertical':
        where = f'{"lower" if is_other_way else "higher"} than {origin.name}, centre to centre'
    elif along == 'gap':
        where = f'clear of {origin.name}'
    elif along:
        way = towards(opposite(along) if is_other_way else along)
        where = f'{way} of {origin.name}'.replace('behind of', 'behind')
        is_negative = say.result.value and say.result.value.value < 0
        where += f', not {towards(along)}' if is_negative else ''
    else:
        where = f'from {origin.name}' if origin.objects else 'away'
    return f'{body.name} {say.be} {say(say.result.value)} {where}.'


def _bearing(say: _Voice, fact: facts.Bearing) -> str:
    body, origin, way, angle, facing = fact
    faced = facing.name if isinstance(facing, Body) else facing.replace('own', 'the way it moves')
    is_posed = faced or origin.objects
    stance = f'from {origin.name}, facing {faced or "as the robot does"}, ' if is_posed else ''
    turn = f'{say(angle, "rad")} {"left" if angle.value >= 0 else "right"} of straight on'
    return f'{stance}{body.name} {say.be} {towards(way)}, {turn}.'


def _ranking(say: _Voice, fact: facts.Ranking) -> str:
    measure, origin, entries, more = fact
    unit = MEASURE_UNITS.get(measure, 'm')
    parts = [f'{b.name} is at {spoken(v.value, unit, v.stddev, say.say_in)}' for b, v in entries]
    label = {'distance': f'distance from {origin.name}', 'leftness': 'offset to the left'}
    table = f'by {label.get(measure, measure)}, {listed(parts)}.'
    if more is None:
        return table
    return f'{entries[0][0].name} {say.be} the {SUPERLATIVES[measure][more]}: {table}'


def _change(say: _Voice, fact: facts.Change) -> str:
    body, origin, before, after = fact
    ends = f'from {origin.name} to {body.name}'
    return f'the distance {ends} would go from {say(before)} to {say(after)}.'


def _closing(say: _Voice, rate: Estimate) -> str:
    return f'{"drawing away" if rate.value < 0 else "closing"} at {say(rate, "m/s")}'


def _traits(say: _Voice, fact: facts.Traits) -> str:
    body, names, closing, others = fact
    parts = [name_and_range(body).removeprefix(body.name).strip()]
    if 'side' in names:
        y = float(body.position[1])
        parts.append(f'{abs(y):.1f} m {"left" if y >= 0 else "right"} of our line')
    if 'motion' in names and body.is_moving is not None:
        parts.append('moving' if body.is_moving else 'still')
    parts += [_closing(say, rate) for rate in closing]
    for other in others:
        x, y, _ = (body.position - other.position).tolist()
        parts.append(
            f'{say(distance(body, other))} to the {side_at(math.atan2(y, x))} of {other.name}'
        )
    return f'{body.name} is {", ".join(filter(None, parts)) or "here"}.'


def _property(say: _Voice, fact: facts.Property) -> str:
    body, name, values, word = fact
    if name == 'colour':
        return (
            f'the {body.item.label} {"wears" if is_a(body.item.label, "person") else "is"} {word}.'
        )
    if not values:
        return f'{name_and_range(body)} is {word}.'
    if name == 'heading':
        way = towards(word).replace('behind', 'backwards')
        return f"{body.name} is moving {way} in the robot's axes, at {say(values[0], 'm/s')}."
    if name == 'closing':
        return f'{name_and_range(body)} is {_closing(say, values[0])}.'
    if name == 'size':
        return f'{body.name} measures about {" by ".join(map(say, values))}.'
    return f'the {name} of {body.name} is {say(values[0], MEASURE_UNITS.get(name, "m"))}.'


def _destination(say: _Voice, fact: facts.Destination) -> str:
    sides = {'': 'towards', 'beside': 'away, beside', 'back': 'away, behind'}
    where = sides.get(fact.side, f'away, to the {fact.side} of')
    way = f'{say(say.result.value)} {where} {name_and_range(fact.body)}'
    return f'the goal is {way}. No route was checked.'


def _trip(say: _Voice, fact: facts.Trip) -> str:
    origin, body, seconds, metres, speed = fact
    return (
        f'it takes {say(seconds, "s")} from {origin.name} to {body.name}: '
        f'{say(metres)} in a straight line at {say(speed, "m/s")}.'
    )


def _collision(say: _Voice, fact: facts.Collision) -> str:
    if fact.body is None:
        return 'no known object is on a collision course.'
    if fact.seconds is None:
        return f'{name_and_range(fact.body)} is not on a collision course.'
    name = capitalised(name_and_range(fact.body))
    return f'{name} would be hit in {say(fact.seconds, "s")}, if nothing changes.'


def _corridor(say: _Voice, fact: facts.Corridor) -> str:
    way, free_m, is_blocked, blocker = fact
    if is_blocked:
        what = blocker.name if blocker else 'something'
        return f'{what} is in the way {towards(way)}, after {say(free_m)}.'
    beyond = ', and nothing is measured beyond' * (say.result.unit == 'm')
    return f'the next {say(free_m)} {towards(way)} measure as free{beyond}.'


def _opening(say: _Voice, fact: facts.Opening) -> str:
    body, sides, room, needed_m = fact
    where = f'{"between" if sides[1:] else "under"} {listed([side.name for side in sides])}'
    return f'the room {where} is {say(room)}, and {body.name} needs {say(needed_m)}.'


_WRITERS: dict[type, Callable[[_Voice, Any], str]] = {
    facts.OnMap: _found,
    facts.Position: _position,
    facts.Coordinates: _coordinates,
    facts.Separation: _separation,
    facts.Bearing: _bearing,
    facts.Ranking: _ranking,
    facts.Change: _change,
    facts.Traits: _traits,
    facts.Property: _property,
    facts.Destination: _destination,
    facts.Trip: _trip,
    facts.Collision: _collision,
    facts.Corridor: _corridor,
    facts.Opening: _opening,
}
