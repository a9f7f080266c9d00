"""Requests that compare things, or the present with an imagined move."""

from dataclasses import replace

from ego3d_ros.query import ir as plans
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.premises import supposing
from ego3d_ros.query.frontends.grammar.requests.shared import WILL, Order, like
from ego3d_ros.query.nouns import ANYTHING
from ego3d_ros.query.subjects import EGO, Rank, Thing, combine


def _gets_closer(origin: Thing, target: Thing, farther: bool | str) -> plans.GetsCloser:
    asked = farther if isinstance(farther, bool) else None
    return plans.GetsCloser(origin=origin, target=target, farther=asked)


def add_comparisons(grammar: Grammar) -> None:
    """Add the rules for comparisons."""

    def compare(first: Thing, order: Order, second: Thing, origin: Thing = EGO) -> plans.Compare:
        second = like(second, first)
        return plans.Compare(
            first=first, second=second, measure=order[0], more=order[1], origin=origin
        )

    def choose(
        order: Order, among: tuple[Thing, ...] = (), origin: Thing = EGO, of: Thing | None = None
    ) -> plans.Choose | None:
        if of and replace(of, noun=ANYTHING, plural=False) != Thing():
            return None
        among = tuple(
            like(thing, of if of and of.noun != ANYTHING else among[0]) for thing in among
        )
        return plans.Choose(among=among, measure=order[0], more=order[1], origin=origin)

    def best(of: Thing, order: Order, origin: Thing = EGO) -> plans.Find | None:
        target = combine(of, Thing(rank=Rank(*order, origin=None if origin == EGO else origin)))
        return plans.Find(target=replace(target, plural=False)) if target else None

    be = '(<be> | will | would)'
    origin = '[(to | from) <origin:thing>]'
    grammar.add(
        'request',
        f'{be} <first:thing> [be] <order:comparative> {origin} (than | compared (to | with))'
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
        lambda **slots: compare(**slots).model_copy(update={'by_how_much': True}),
    )
    grammar.add('or_thing', '[or | and] <thing:thing>', cost=0.05)
    grammar.add(
        'among',
        '<first:thing> <rest:or_thing>* (or | and | vs | versus) <last:thing>',
        lambda first, rest, last: (first, *rest, last),
    )
    grammar.add('order', '[the] (<order:comparative> | <order:superlative>) [one]')
    which = '(which | what | who) [of (these | them | the two | the following)] [<of:described>]'
    grammar.add(
        'request',
        f'{which} {be} [be] <order:order> {origin} <among:among>'
        f'| (which of | of | between | among | out of) <among:among> [{which}] <be> <order:order>'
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
    grammar.add('request', f'{which} {be} [be] <order:order> {origin}', choose, cost=-0.1)
    grammar.add('request', f'which [of] <of:described> <be> <order:order> {origin}', best, 0.05)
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
        '[any] <farther:change> <target:thing> [than before | than now]',
        _gets_closer,
        cost=0.5,
    )
    grammar.add(
        'request',
        f'{WILL} <fact:fact> (bring | take | put | get) <origin:thing> <farther:change>'
        '<target:thing>',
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
        f'{WILL} <origin:thing> approach <target:thing>',
        lambda origin, target: plans.GetsCloser(origin=origin, target=target),
    )
