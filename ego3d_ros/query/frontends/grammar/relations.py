"""The rules that place a thing by direction, distance or rank, from the robot or another."""

import math
from functools import partial

from ego3d_ros.query.directions import Side, Way, bearing_rad, wrapped
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.nouns import KNOWN_NOUNS, SCENERY
from ego3d_ros.query.subjects import (
    EGO,
    IT,
    Between,
    Bound,
    Condition,
    InPath,
    InSector,
    Measure,
    Near,
    Rank,
    Thing,
    Towards,
    combine,
)

NEAR_M = 10.0
_BESIDE_M = 5.0
_ABOUT = 0.25
_HOUR_RAD = math.tau / 12

_Order = tuple[Measure, bool]


def where(*conditions: Condition) -> Thing:
    """Return the part of a phrase that sets conditions."""
    return Thing(conditions=conditions)


def _anchor(origin: Thing | None) -> Thing | None:
    return None if origin == EGO else origin


def _landmark(thing: Thing) -> Thing | None:
    """Refuse an anchor that swallows what is said after it, unless a map could hold it."""
    trailing = thing.view or thing.conditions or thing.details or thing.movement or thing.worn
    is_scenery = thing.noun in SCENERY or thing.noun not in KNOWN_NOUNS
    return None if thing == IT or (trailing and is_scenery) else thing


def _directions(grammar: Grammar) -> None:
    def towards(way: Way, origin: Thing | None = None) -> Thing:
        return where(Towards(way, _anchor(origin)))

    grammar.add('landmark', '<thing:thing>', _landmark)
    at = '(on | to | at | in | off to | over to | toward | towards)'
    grammar.add_each('along', {
        'front': '[straight | dead | up] ahead | in front | out front', 'back': 'behind | in back',
    })  # fmt: skip
    grammar.add('bearing', f'<way:along> | {at} [<my>] <way:way> [hand] [side]')
    grammar.add('bearing', '(right | immediately) <way:along>')
    grammar.add(
        'bearing',
        f'<x:along> [[of] <ego>] [and] {at} <my> <y:sideways> [side]',
        lambda x, y: f'{x} {y}',
        cost=-0.05,
    )
    grammar.add('direction', '<way:bearing>', towards)
    grammar.add('direction', '(<way:bearing> | <way:way>) of <origin:landmark>', towards)
    grammar.add('direction', '[right] behind <origin:landmark>',
                lambda origin: towards('back', origin))  # fmt: skip
    grammar.add(
        'direction',
        '(in | blocking | obstructing) <my> (way | path | lane) [ahead]',
        where(InPath()),
    )


def _sectors(grammar: Grammar) -> None:
    def around(half_rad: float, way: Side = 'front') -> Thing:
        return where(InSector(bearing_rad(way), half_rad))

    def clockwise(first: float, last: float) -> Thing:
        hours = (last - first) % 12
        return where(InSector(wrapped(-(first + hours / 2) * _HOUR_RAD), hours / 2 * _HOUR_RAD))

    grammar.add(
        'axis',
        '[straight | dead | <my>] (<way:side> | <way:along>) [of] [<ego> | side]',
    )
    grammar.add('axis', '<my> (heading | course | direction of travel)', 'front')
    grammar.add(
        'direction',
        '(within | less than | up to) [plus or minus] <half_rad:angle> [(either | each) side]'
        '([of | from] <way:axis> | to (either | each) side [of <way:axis>])',
        around,
    )
    arc = '(sector | arc | cone | wedge | field of view)'
    grammar.add(
        'direction',
        f'(in | within | inside) (a | <my>) (<way:side> <whole:angle> [{arc}]'
        f'| <whole:angle> (<way:side> {arc} | {arc} [to | on | at] <way:axis>))',
        lambda whole, way: around(whole / 2, way),
    )
    grammar.add('direction', '(in | within) <my> <way:side> (sector | area | zone | region)',
                lambda way: where(Towards(way)))  # fmt: skip
    for part, half_rad in (('quadrant', math.pi / 4), ('half', math.pi / 2)):
        grammar.add('direction', f'(in | within) <my> <way:side> {part}', partial(around, half_rad))
    grammar.add('hour', '<n:number>', lambda n: n if 1 <= n <= 12 else None)
    grammar.add(
        'direction',
        '(at | on | to) [<my>] <hour:hour> oclock [position]',
        lambda hour: clockwise(hour - 0.5, hour + 0.5),
    )
    grammar.add(
        'direction',
        '(between | from) [<my>] <first:hour> [oclock] (and | to) [<my>] <last:hour> oclock',
        clockwise,
    )


def _distances(grammar: Grammar) -> None:
    def near(within_m: float, said: str, origin: Thing | None = None) -> Thing | None:
        if origin and said == ('around ' if origin == EGO else 'by ') + said.split()[-1]:
            return None  # "Around me" is anywhere, and "by road" is no place.
        return where(Near(_anchor(origin), within_m, said))

    def bound(order: _Order, limit: float | Thing, origin: Thing | None = None) -> Thing | None:
        is_usable = order[0] == 'distance' or origin is None
        return where(Bound(*order, limit, _anchor(origin))) if is_usable else None

    def band(low: float, high: float, origin: Thing | None) -> Thing:
        low, high = sorted((low, high))
        origin = _anchor(origin)
        return where(Bound('distance', True, low, origin), Bound('distance', False, high, origin))

    for within_m, pattern in (
        (NEAR_M, '(near [to] | close to | around) <origin:landmark> | nearby | close [by] | near'),
        (_BESIDE_M, '([right] next to | beside | by | adjacent to | alongside) <origin:landmark>'),
    ):
        grammar.add(
            'relation', pattern, lambda said, origin=None, m=within_m: near(m, said, origin)
        )
    grammar.add(
        'relation',
        '[in] between <first:landmark> and <second:landmark>',
        lambda first, second: where(Between(first, second)),
    )
    grammar.add_each('limit', {
        False: 'within | inside | under | below | (less | closer | nearer) than | at most | up to'
        '| (no | not) (more | farther | further) than | in',
        True: 'beyond | over | above | outside | (more | farther | further) [away] than | at least',
    })  # fmt: skip
    origin = '[away] [(of | from | to | around) <origin:landmark>]'
    grammar.add(
        'relation',
        '<more:limit> [a] [(range | radius | distance) of] <limit:length> [range | radius]'
        + origin,
        lambda more, limit, origin=None: bound(('distance', more), limit, origin),
    )
    grammar.add(
        'relation',
        '[between | from | within] <low:number> [<low_unit:length_unit>] (and | to) <high:number>'
        '<unit:length_unit>' + origin,
        lambda low, high, unit, low_unit=None, origin=None: band(
            low * (low_unit or unit), high * unit, origin
        ),
    )
    grammar.add(
        'relation',
        '[at] [about | around] <metres:length>' + origin,
        lambda metres, origin=None: band(metres * (1 - _ABOUT), metres * (1 + _ABOUT), origin),
    )
    grammar.add(
        'relation',
        '<order:comparative> [(to | from) <origin:landmark>] than <limit:landmark> [<be>]',
        bound,
    )
    grammar.add(
        'relation',
        '<order:comparative> than <limit:length>',
        lambda order, limit: None if order[0] in ('speed', 'size') else bound(order, limit),
    )
    grammar.add(
        'relation',
        '<order:comparative> than <limit:speed>',
        lambda order, limit: bound(order, limit) if order[0] == 'speed' else None,
    )
    grammar.add(
        'relation',
        '[moving | going | driving] [at] <more:limit> <limit:speed>',
        lambda more, limit: bound(('speed', more), limit),
    )


def _ranks(grammar: Grammar) -> None:
    def measured_from(rank: Thing, origin: Thing) -> Thing | None:
        by_distance = rank.rank is not None and rank.rank.measure == 'distance'
        return combine(rank, Thing(rank=Rank(origin=_anchor(origin)))) if by_distance else None

    grammar.add('ranking', '[the] <rank:rank> [one]')
    grammar.add('ranking', '[the] <rank:rank> [one] (to | from) <origin:landmark>', measured_from)
    grammar.add('ranking', '[the] <rank:rank> <origin:landmark>', measured_from, cost=0.4)
    grammar.add(
        'after',
        '(to | from) <origin:landmark>',
        lambda origin: Thing(rank=Rank(origin=_anchor(origin))),
        cost=0.5,
    )
    grammar.add(
        'after',
        'from the <side:sideways>',
        lambda side: Thing(rank=Rank('leftness', more=side == 'left')),
    )


def add_relations(grammar: Grammar) -> None:
    """Add the rules `direction`, `relation` and `ranking`."""
    _directions(grammar)
    _sectors(grammar)
    _distances(grammar)
    _ranks(grammar)
