"""Requests that compare things, or the present with an imagined move."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import ONE
from ego3d_ros.query.frontends.grammar.premises import supposing
from ego3d_ros.query.frontends.grammar.requests.shared import WILL, Order, like
from ego3d_ros.query.nouns import ANYTHING
from ego3d_ros.query.subjects import EGO, Rank, Selector, Subject, combine


def _gets_closer(origin: Selector, subject: Selector, farther: bool | str) -> ir.GetsCloser:
    asked = farther if isinstance(farther, bool) else None
    return ir.GetsCloser(origin=origin, subject=subject, farther=asked)


def add_comparisons(grammar: Grammar) -> None:
    """Add the rules for comparisons."""

    def compare(
        first: Selector, order: Order, second: Selector, origin: Selector = EGO
    ) -> ir.Compare:
        second = like(second, first)
        return ir.Compare(
            subject=first, other=second, measure=order[0], more=order[1], origin=origin
        )

    def choose(
        order: Order,
        among: tuple[Selector, ...] = (),
        origin: Selector = EGO,
        of: Selector | None = None,
    ) -> ir.Choose | None:
        if of and replace(of.bare, noun=ANYTHING) != Selector():
            return None
        among = tuple(
            like(thing, of if of and of.bare.noun != ANYTHING else among[0]) for thing in among
        )
        return ir.Choose(among=among, measure=order[0], more=order[1], origin=origin)

    def unnamed(said: str, order: Order, origin: Subject = EGO, of: Selector | None = None) -> Any:
        """The options may name the candidates. If not, they are all of one kind on the map."""
        kind = of or Selector(noun='person' if said.startswith('who') else ONE)
        query = choose(order, (), origin, of)
        return query and replace(query, then=best(kind, order, origin))

    def best(of: Selector, order: Order, origin: Selector = EGO) -> ir.Listing | None:
        subject = combine(of, Selector(rank=Rank(*order, origin=None if origin == EGO else origin)))
        return ir.Listing(subject=replace(subject, plural=False)) if subject else None

    be = '(<be> | will | would | does | do)'
    posed = '[be | have | appear | lie | stand | sit | positioned | located]'
    origin = '[(to | from) <origin:thing>]'
    grammar.add(
        'request',
        f'{be} <first:thing> {posed} <order:comparative> {origin} (than | compared (to | with))'
        f'<second:thing> [<be>] | {be} <origin:thing> [be] <order:comparative> (to | from)'
        '<first:thing> than [<ego> <be> | it is] (to | from) <second:thing>'
        f'| compared (to | with) <second:thing> <be> <first:thing> <order:comparative> {origin}',
        compare,
        cost=-0.1,
    )
    grammar.add(
        'request',
        f'[by] how (much | many <length_unit>) (<order:comparative> {origin} {be} <first:thing>'
        f'[be] {origin} | {be} <first:thing> [be] <order:comparative> {origin})'
        '(than | compared (to | with)) <second:thing>',
        lambda **slots: replace(compare(**slots), by_how_much=True),
    )
    grammar.add_each('level', {True: 'above | over', False: 'below'})
    grammar.add(
        'request',
        f'({be} <first:thing> | <first:thing> <be>) {posed} <more:level> <second:thing>',
        lambda first, more, second: (
            None if first.is_any else compare(first, ('elevation', more), second)
        ),
        cost=-0.1,
    )
    grammar.add('or_thing', '[or | and] <thing:thing>', cost=0.05)
    grammar.add(
        'among',
        '<first:thing> <rest:or_thing>* (or | and | vs | versus) <last:thing>',
        lambda first, rest, last: (first, *rest, last),
    )
    grammar.add('order', '[the] (<order:comparative> | <order:superlative>) [one]')
    grammar.add_each('order', {
        ('leftness', True): '(on | to) the left [side]', ('leftness', False): '(on | to) the right [side]',
        ('elevation', True): 'above | on top', ('elevation', False): 'below | underneath',
        ('depth', False): 'in front', ('depth', True): 'behind',
    })  # fmt: skip
    grammar.add(
        'ranks',
        '(<be> | will be | would be | has | appears | stands | lies | sits) [positioned | located]',
    )
    these = 'of (these | them | the | the following) [two | objects | things | items]'
    which = f'(which | what | who) [{these}] [<of:described>]'
    grammar.add(
        'request',
        f'{which} <ranks> <order:order> {origin} <among:among>'
        f'| (which | who) [one] {these} <among:among> <ranks> <order:order> {origin}'
        f'| (which of | of | between | among | out of) <among:among> [{which}] <ranks> <order:order>'
        f'{origin} | <be> <among:among> <order:order> {origin}'
        f'| {be} <origin:thing> [be] <order:comparative> (to | from) <among:among>',
        choose,
    )
    grammar.add(
        'request',
        f'{be} <origin:thing> [be] <order:comparative> (to | from) <a:thing>'
        'or (to | from) <b:thing>',
        lambda origin, order, a, b: choose(order, (a, b), origin),
    )
    grammar.add('ordered', '[the] (<order:comparative> | <order:superlative>) [one]')
    grammar.add('request', f'{which} <ranks> <order:ordered> {origin}', unnamed, cost=-0.1)
    grammar.add('request', f'which [of] <of:described> <be> <order:ordered> {origin}', best, 0.05)
    grammar.add_each('change', {
        False: 'closer [to] | nearer [to]', True: '(farther | further) [away] [from]',
    })  # fmt: skip
    grammar.add('change', '<change_word> or <change_word>', 'either')
    grammar.add('change_word', '(closer | nearer) [to] | (farther | further) [away] [from]')
    become = '(get | be | come | end up | move | become)'
    grammar.add(
        'request',
        f'({WILL} <origin:thing> {become} | <be> <origin:thing> [getting]'
        f'| {WILL} (that | this | it) (bring | take | put) <origin:thing>)'
        '[any] <farther:change> <subject:thing> [than before | than now]',
        _gets_closer,
        cost=0.5,
    )
    grammar.add(
        'request',
        f'{WILL} <fact:fact> (bring | take | put | get) <origin:thing> <farther:change>'
        '<subject:thing>',
        lambda fact, **rest: supposing(_gets_closer(**rest), (fact,)),
    )
    grammar.add_each('trend', {
        False: 'decrease | shrink | get (smaller | shorter) | go down',
        True: 'increase | grow | get (larger | bigger | longer) | go up',
    })  # fmt: skip
    grammar.add('trend', 'increase or decrease | decrease or increase', 'either')
    grammar.add(
        'request',
        f'{WILL} (<my> | its) distance <ends:span> <farther:trend>',
        lambda ends, farther: _gets_closer(**ends, farther=farther),
    )
    grammar.add(
        'request',
        f'{WILL} <origin:thing> approach <subject:thing>',
        lambda origin, subject: ir.GetsCloser(origin=origin, subject=subject),
    )
