"""Requests for a distance."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.premises import MOVE_VERBS
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS, WILL, ends_of
from ego3d_ros.query.subjects import EGO, Bound, Rank, Selector, Towards, combine, is_robots


def _outwards(start: Any, end: Any) -> dict[str, Any]:
    """In "from the truck to the nearest car", nearness is to the truck."""
    if (
        getattr(end, 'rank', None) == Rank('distance')
        and not getattr(start, 'rank', None)
        and start != EGO
    ):
        end = replace(end, rank=Rank('distance', origin=start))
    return ends_of(end, start)


def _pair(both: Selector) -> dict[str, Any] | None:
    if not both.plural or is_robots(both) or both.number not in (0, 2):
        return None
    return ends_of(*(replace(both, number=2, member=member) for member in (0, 1)))


def _excess(
    ends: dict[str, Any], more: bool, metres: float = 0.0, other: dict[str, Any] | None = None
) -> ir.Query | None:
    """Compare a distance with a length, or with another distance that shares one end."""
    if other is None:
        origin = None if ends['origin'] == EGO else ends['origin']
        claim = Selector(relations=(Bound('distance', more, metres, origin),))
        return (
            ir.Check(subject=ends['subject'], fits=(claim,))
            if isinstance(ends['subject'], Selector)
            else None
        )
    shared = set(ends.values()) & set(other.values())
    if len(shared) != 1:
        return None
    first, second = (next(t for t in line.values() if t not in shared) for line in (ends, other))
    return ir.Compare(
        subject=first, other=second, measure='distance', more=more, origin=shared.pop()
    )


def add_distances(grammar: Grammar) -> None:
    """Add the rules for distances."""

    def distance(ends: dict[str, Any], along: Any = None) -> ir.Distance | None:
        subject, origin = ends['subject'], ends['origin']
        if origin == Selector(noun=getattr(origin, 'noun', ''), rank=Rank('distance')):
            ends = ends_of(subject, _outwards(subject, origin)['subject'])
        return None if subject == EGO else ir.Distance(**ends, along=along)

    def along_way(way: Way, first: Selector, second: Selector = EGO) -> ir.Distance | None:
        if way not in ('front', 'back') or second != EGO:
            return ir.Distance(subject=first, origin=second, along=way)
        subject = combine(first, Selector(relations=(Towards(way),)))
        return ir.Distance(subject=subject, along=way) if subject else None

    grammar.add('two', '<first:spot> and <second:spot>', ends_of)
    grammar.add('two', '<both:described>', _pair, cost=0.7)
    grammar.add('span', '(between | separating | that separates) <ends:two>')
    grammar.add(
        'span',
        '(to | of | from | until | till) <first:spot> [[away] from <second:spot>]'
        '| of <first:spot> to <second:spot>',
        ends_of,
    )
    grammar.add('span', 'from <start:spot> (to | and) <end:spot>', _outwards)
    grammar.add(
        'how_far',
        'how (far | close | near | distant) [away | off | out]'
        '| [at] what (distance | range) [away]'
        '| how many <length_unit> [away | off] | how much distance',
    )
    be = '(<be> | will | would)'
    grammar.add(
        'reach',
        f'{be} <first:spot> [be] [located] [away] [from <second:spot>] [away]'
        f'| (from | to) <second:spot> {be} <first:spot> [be]'
        '| <first:spot> [<be>] [away] [from <second:spot>] [<be>]',
        ends_of,
    )
    grammar.add('reach', f'{be} <first:spot> [be] to <second:spot>', ends_of, cost=0.55)
    grammar.add('reach', '[is it | <be> [there] | lie | lies] <ends:span>')
    grammar.add('reach', f'(apart {be} | separate | separates) <ends:two> [be]')
    grammar.add('reach', 'apart <ends:two> <be>')
    grammar.add('reach', f'apart {be} <first:spot> [be] from <second:spot>', ends_of)
    grammar.add('reach', f'{be} <ends:two> [be] (apart | [away] from (each other | one another))')
    grammar.add('reach', '(separate | separates) <first:spot> from <second:spot>', ends_of)
    grammar.add(
        'reach',
        f'{WILL} <second:spot> (have | need) to {MOVE_VERBS} to (reach | get to) <first:spot>',
        ends_of,
    )
    grammar.add(
        'request',
        '<how_far> [would you say | do you think] <ends:reach> [<along:axis_adverb>]',
        distance,
    )
    grammar.add_each(
        'axis_adverb',
        {'vertical': 'vertically | in height', 'ground': 'horizontally | on the ground'},
    )
    grammar.add_each('axis_adjective', {'vertical': 'vertical', 'ground': 'horizontal'})
    grammar.add(
        'request',
        f'({WHAT_IS} | how (big | large | long | great) is the)'
        '[straight line | euclidean | absolute | direct | minimum | shortest | <along:axis_adjective>]'
        '(distance [measurement] | range | separation) <ends:span> [<along:axis_adverb>]'
        f'| {WHAT_IS} <along:axis_adjective> gap <ends:span>',
        distance,
    )
    grammar.add(
        'request',
        f"{WHAT_IS} <first:spot> ['s] [<along:axis_adjective>] (distance | range) [(from | to) <second:spot>]"
        '| <first:spot> <be> <how_far> [from <second:spot>]',
        lambda first, second=EGO, along=None: distance(ends_of(first, second), along),
        cost=0.1,
    )
    grammar.add(
        'request',
        f'({WHAT_IS} | how (much | big is the | wide is the)) (clearance | gap | room | space)'
        '[is there | do <ego> have] <ends:span>',
        lambda ends: ir.Distance(**ends, gap=True),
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
        along_way,
    )
    _add_lateral(grammar)


def _add_lateral(grammar: Grammar) -> None:
    def lateral(ends: dict[str, Any]) -> ir.Distance | None:
        return None if ends['subject'] == EGO else ir.Distance(**ends, along='side')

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
