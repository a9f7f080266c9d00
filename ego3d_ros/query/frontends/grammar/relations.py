"""The rules that place a thing by direction, distance or rank, from the robot or another."""

import math
import re
from functools import partial
from typing import Any

from ego3d_ros.query.directions import Side, Way, bearing_rad, wrapped
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.grammar.phrases import IT, having
from ego3d_ros.query.nouns import KNOWN_NOUNS, SCENERY, head_of
from ego3d_ros.query.subjects import (
    EGO,
    ROBOT,
    Alike,
    Between,
    Bound,
    Events,
    InPath,
    InSector,
    Measure,
    Near,
    Rank,
    Selector,
    Stacked,
    Subject,
    Towards,
    combine,
)

_SECTOR_RAD = math.radians(30)
_ABOUT = 0.25
_HOUR_RAD = math.tau / 12

_Order = tuple[Measure, bool]


def _anchor(origin: Subject | None) -> Subject | None:
    return None if origin == EGO else origin


def _landmark(thing: Subject, known: Lexicon) -> Subject | None:
    """Refuse an anchor that swallows what is said after it, unless a map could hold it."""
    if not isinstance(thing, Selector):
        return thing
    noun = head_of(thing.noun)
    trailing = thing.view or thing.relations or thing.details or thing.motion or thing.place
    is_mapped = noun in known.labels or (noun in KNOWN_NOUNS and noun not in SCENERY)
    return None if trailing and not is_mapped else thing


def _directions(grammar: Grammar) -> None:
    def towards(way: Way, said: str, origin: Subject | None = None) -> Selector:
        # "To the front" names a sector, and "ahead of" a thing goes by the way of travel.
        is_sector = way in ('front', 'back') and re.match(
            r'((to|and) )?the (front|back|rear)', said
        )
        is_ahead = way == 'front' and _anchor(origin) and 'ahead' in said
        is_sector = is_sector or 'immediate' in said.split()
        half_rad = _SECTOR_RAD if is_sector else math.pi / 2 - 1e-6 if is_ahead else None
        return having(Towards(way, _anchor(origin), half_rad))

    def of_scenery(way: Way, origin: Subject) -> Selector | None:
        is_scenery = getattr(origin, 'noun', '') in ('road', 'street', 'lane', 'aisle', 'room')
        return having(Towards(way)) if is_scenery else None

    grammar.add('landmark', '<thing:spot>', _landmark)
    at = '(on | to | at | in | off to | over to | over on | toward | towards)'
    grammar.add_each('along', {
        'front': '[straight | dead | up] ahead | in front | out front', 'back': 'behind | in back',
    })  # fmt: skip
    grammar.add(
        'bearing',
        f'<way:along> | {at} [<my>] [immediate] <way:way> [hand] [side]'
        '| (right | immediately) <way:along>',
    )
    grammar.add('bearing', 'of [the] <way:sideways> side', cost=0.5)
    grammar.add(
        'bearing',
        f'<x:along> [[of] <ego>] [and] {at} <my> <y:sideways> [side]',
        lambda x, y: f'{x} {y}',
        cost=-0.05,
    )
    grammar.add('direction', '<way:bearing>', towards)
    grammar.add(
        'direction', '(<way:bearing> | [[and] the] <way:way>) of <origin:landmark>', towards
    )
    grammar.add('direction', '<way:bearing> of <origin:landmark>', of_scenery, cost=-0.1)
    grammar.add('direction', 'in the <way:sideways> [hand] lane', towards)
    ways: dict[Way, str] = {'back': '[right] behind', 'front': 'before'}
    for way, words in ways.items():
        grammar.add(
            'direction', f'{words} <origin:landmark>', partial(towards, way), 0.9 * (way == 'front')
        )
    grammar.add(
        'direction',
        '(in | blocking | obstructing) <my> (way | path | lane) [ahead] | blocking <ego>',
        having(InPath()),
    )


def _stacks(grammar: Grammar) -> None:
    def stacked(how: Any, origin: Subject, said: str, known: Lexicon) -> Selector | None:
        noun = head_of(getattr(origin, 'noun', ROBOT))
        is_thing = noun in known.labels or (noun in KNOWN_NOUNS - SCENERY) or origin == IT
        return having(Stacked(origin, how)) if is_thing or 'top' in said.split() else None

    def beside(origin: Subject, known: Lexicon) -> Selector | None:
        is_mapped = getattr(origin, 'noun', '') in known.labels
        return having(Near(origin, 'beside')) if is_mapped else None

    grammar.add_each('stack', {
        'on': 'on | [up] on top of | upon | atop', 'above': 'above | over',
        'under': 'under | below | beneath | underneath',
    })  # fmt: skip
    grammar.add('relation', '<how:stack> <origin:landmark>', stacked, cost=0.1)
    grammar.add('relation', '(at | around) <origin:landmark>', beside, cost=-0.05)
    grammar.add(
        'relation',
        '(at | in | inside | within | on) <name:place>',
        lambda name: Selector(place=name),
        -0.1,
    )
    grammar.add_each('quality', {
        'colour': 'colour | color', 'motion': 'status | state | motion', 'label': 'kind | type | class | sort',
    })  # fmt: skip
    grammar.add(
        'likeness',
        'the same <attribute:quality> as <origin:landmark>',
        lambda attribute, origin: having(Alike(attribute, origin)),
    )
    grammar.add('relation', '[in | of | with | having] <it:likeness>')
    grammar.add(
        'after',
        '(with | (that | which) (has | have)) <origin:described> (beside | next to | near | by) it',
        lambda origin: having(Near(origin)),
    )
    grammar.add(
        'after',
        '(with | (that | which) (has | have)) <origin:described> on [top of] it',
        lambda origin: having(Stacked(origin, 'under')),
    )


def _sectors(grammar: Grammar) -> None:
    def around(half_rad: float, way: Side = 'front') -> Selector:
        return having(InSector(bearing_rad(way), half_rad))

    def clockwise(first: float, last: float) -> Selector:
        hours = (last - first) % 12
        return having(InSector(wrapped(-(first + hours / 2) * _HOUR_RAD), hours / 2 * _HOUR_RAD))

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
                lambda way: having(Towards(way)))  # fmt: skip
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
    def near(how: Any, said: str, origin: Subject | None = None) -> Selector | None:
        if origin and said == ('around ' if origin == EGO else 'by ') + said.split()[-1]:
            return None  # "Around me" is anywhere, and "by road" is no place.
        return having(Near(_anchor(origin), how))

    def bound(
        order: _Order, limit: float | Selector, origin: Selector | None = None
    ) -> Selector | None:
        is_usable = (order[0] == 'distance' or origin is None) and not isinstance(limit, Events)
        return having(Bound(*order, limit, _anchor(origin))) if is_usable else None

    def band(low: float, high: float, origin: Subject | None) -> Selector:
        low, high = sorted((low, high))
        origin = _anchor(origin)
        return having(Bound('distance', True, low, origin), Bound('distance', False, high, origin))

    for how, pattern in (
        ('near', '(near [to] | close to | around) <origin:landmark> | nearby | close [by] | near'),
        ('beside', '([right] next to | beside | by | adjacent to | alongside) <origin:landmark>'),
    ):
        grammar.add('relation', pattern, partial(near, how))
    grammar.add(
        'relation',
        '[in] between <first:landmark> and <second:landmark>',
        lambda first, second: having(Between(first, second)),
    )
    grammar.add_each('limit', {
        False: 'within | inside | under | below | (less | closer | nearer) than | at most | up to'
        '| (no | not) (more | farther | further) than | in',
        True: 'beyond | over | above | outside | (more | farther | further) [away] than | at least'
        '| exceeding',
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
    def measured_from(rank: Selector, origin: Subject) -> Selector | None:
        by_distance = rank.rank is not None and rank.rank.measure == 'distance'
        return combine(rank, Selector(rank=Rank(origin=_anchor(origin)))) if by_distance else None

    grammar.add('ranking', '[the] <rank:rank> [one]')
    grammar.add('ranking', '[the] <rank:rank> [one] (to | from) <origin:landmark>', measured_from)
    grammar.add('ranking', '[the] <rank:rank> <origin:landmark>', measured_from, cost=0.4)
    grammar.add(
        'after',
        '(to | from) <origin:landmark>',
        lambda origin: Selector(rank=Rank(origin=_anchor(origin))),
        cost=0.5,
    )
    grammar.add(
        'after',
        'from the <side:sideways>',
        lambda side: Selector(rank=Rank('leftness', more=side == 'left')),
    )


def add_relations(grammar: Grammar) -> None:
    """Add the rules `direction`, `relation` and `ranking`."""
    _directions(grammar)
    _stacks(grammar)
    _sectors(grammar)
    _distances(grammar)
    _ranks(grammar)
