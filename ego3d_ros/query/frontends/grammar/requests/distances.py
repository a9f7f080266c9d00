"""Requests for a distance."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir as plans
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.premises import MOVE_VERBS
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS, WILL, ends_of
from ego3d_ros.query.subjects import EGO, Bound, Rank, Thing, Towards, combine


def _outwards(start: Thing, end: Thing) -> dict[str, Any]:
    """In "from the truck to the nearest car", nearness is to the truck."""
    if end.rank == Rank('distance') and not start.rank and start != EGO:
        end = replace(end, rank=Rank('distance', origin=start))
    return ends_of(end, start)


def _pair(both: Thing) -> dict[str, Any] | None:
    if not both.plural or both.number not in (0, 2):
        return None
    return ends_of(*(replace(both, number=2, member=member) for member in (0, 1)))


def _excess(
    ends: dict[str, Any], more: bool, metres: float = 0.0, other: dict[str, Any] | None = None
) -> plans.Plan | None:
    """Compare a distance with a length, or with another distance that shares one end."""
    if other is None:
        origin = None if ends['origin'] == EGO else ends['origin']
        claim = Thing(conditions=(Bound('distance', more, metres, origin),))
        return plans.Check(target=ends['target'], fits=(claim,))
    shared = set(ends.values()) & set(other.values())
    if len(shared) != 1:
        return None
    first, second = (next(t for t in line.values() if t not in shared) for line in (ends, other))
    return plans.Compare(
        first=first, second=second, measure='distance', more=more, origin=shared.pop()
    )


def add_distances(grammar: Grammar) -> None:
    """Add the rules for distances."""

    def distance(ends: dict[str, Any]) -> plans.Distance | None:
        target, origin = ends['target'], ends['origin']
        if origin == Thing(noun=origin.noun, rank=Rank('distance')):
            ends = ends_of(target, _outwards(target, origin)['target'])
        return None if target == EGO else plans.Distance(**ends)

    def along(way: Way, first: Thing, second: Thing = EGO) -> plans.Distance | None:
        if way not in ('front', 'back') or second != EGO:
            return plans.Distance(target=first, origin=second, along=way)
        target = combine(first, Thing(conditions=(Towards(way),)))
        return plans.Distance(target=target, along=way) if target else None

    grammar.add('two', '<first:thing> and <second:thing>', ends_of)
    grammar.add('two', '<both:described>', _pair, cost=0.7)
    grammar.add('span', '(between | separating | that separates) <ends:two>')
    grammar.add(
        'span',
        '(to | of | from | until | till) <first:thing> [[away] from <second:thing>]'
        '| of <first:thing> to <second:thing>',
        ends_of,
    )
    grammar.add('span', 'from <start:thing> (to | and) <end:thing>', _outwards)
    grammar.add(
        'how_far',
        'how (far | close | near | distant) [away | off | out]'
        '| [at] what (distance | range) [away]'
        '| how many <length_unit> [away | off] | how much distance',
    )
    be = '(<be> | will | would)'
    grammar.add(
        'reach',
        f'{be} <first:thing> [be] [located] [away] [from <second:thing>] [away]'
        f'| (from | to) <second:thing> {be} <first:thing> [be]'
        '| <first:thing> [<be>] [away] [from <second:thing>] [<be>]',
        ends_of,
    )
    grammar.add('reach', f'{be} <first:thing> [be] to <second:thing>', ends_of, cost=0.55)
    grammar.add('reach', '[is it | <be> [there] | lie | lies] <ends:span>')
    grammar.add('reach', f'(apart {be} | separate | separates) <ends:two> [be]')
    grammar.add('reach', 'apart <ends:two> <be>')
    grammar.add('reach', f'apart {be} <first:thing> [be] from <second:thing>', ends_of)
    grammar.add('reach', f'{be} <ends:two> [be] (apart | [away] from (each other | one another))')
    grammar.add('reach', '(separate | separates) <first:thing> from <second:thing>', ends_of)
    grammar.add(
        'reach',
        f'{WILL} <second:thing> (have | need) to {MOVE_VERBS} to (reach | get to) <first:thing>',
        ends_of,
    )
    grammar.add('request', '<how_far> [would you say | do you think] <ends:reach>', distance)
    grammar.add(
        'request',
        f'({WHAT_IS} | how (big | large | long | great) is the)'
        '[straight line | euclidean | absolute] (distance | range | separation) <ends:span>',
        distance,
    )
    grammar.add(
        'request',
        f"{WHAT_IS} <first:thing> ['s] (distance | range) [(from | to) <second:thing>]"
        '| <first:thing> <be> <how_far> [from <second:thing>]',
        lambda first, second=EGO: distance(ends_of(first, second)),
        cost=0.1,
    )
    grammar.add(
        'request',
        f'({WHAT_IS} | how (much | big is the | wide is the)) (clearance | gap | room | space)'
        '[is there | do <ego> have] <ends:span>',
        lambda ends: plans.Distance(**ends, gap=True),
    )
    grammar.add_each('excess', {
        True: '(more | greater | larger | bigger | longer) than | over | above | at least',
        False: '(less | smaller | shorter) than | under | below | within | at most',
    })  # fmt: skip
    grammar.add(
        'request',
        '<be> <my> distance <ends:span> <more:excess>'
        '(<metres:length> | (<my> distance | that) <other:span>)'
        '| <be> <ends:two> <more:excess> <metres:length> (apart | from each other)',
        _excess,
    )
    grammar.add(
        'request',
        '<how_far> (<way:bearing> | <way:way>) [[of] <second:thing>] <be> <first:thing>',
        along,
    )
    _add_lateral(grammar)


def _add_lateral(grammar: Grammar) -> None:
    def lateral(ends: dict[str, Any]) -> plans.Distance | None:
        return None if ends['target'] == EGO else plans.Distance(**ends, along='side')

    aside = '([off | out | over] to (the | one | my | our) side | sideways | laterally)'
    grammar.add(
        'request',
        f'<how_far> {aside} [(of | from) <second:thing>] <be> <first:thing>'
        f'| <how_far> {aside} <be> <first:thing> from <second:thing>'
        f'| <how_far> <be> <first:thing> {aside} [(of | from) <second:thing>]'
        f'| <how_far> <be> <first:thing> from <second:thing> {aside}',
        lambda first, second=EGO: lateral(ends_of(first, second)),
    )
    grammar.add(
        'request',
        f'{WHAT_IS} (lateral | sideways) (distance | offset | separation) <ends:span>',
        lateral,
    )
