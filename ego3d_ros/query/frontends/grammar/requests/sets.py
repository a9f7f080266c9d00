"""Requests about which things there are, and what they are like."""

import math
from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir as plans
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS
from ego3d_ros.query.nouns import canonical
from ego3d_ros.query.subjects import EGO, InPath, Thing, combine


def add_sets(grammar: Grammar) -> None:
    """Add the rules for counting, finding and checking."""

    def fitting(kind: Any, **more: Any) -> Any:
        def build(thing: Thing | None = None, fits: Thing | None = None, **bounds: Any) -> Any:
            target = combine(thing or Thing(plural=True), fits or Thing())
            return kind(target=target, **more, **bounds) if target else None

        return build

    def exists(
        thing: Thing, fits: Thing | None = None, bounds: tuple[int, int | None] | None = None
    ) -> Any:
        low, high = bounds or (thing.number or 1, None)
        plan = fitting(plans.Exists, at_least=low, at_most=high)(replace(thing, number=0), fits)
        if plan and (low, high) == (1, None) and _is_anything_in_the_way(plan.target):
            return plans.Clear(way='front', distance_m=None, asks='blocked')
        return plan

    def check(target: Thing, fits: Thing, others: tuple[Thing, ...]) -> Any:
        if target.indefinite and not others:
            return exists(target, fits)
        return plans.Check(target=target, fits=(fits, *others))

    def outnumber(more: str, first: Thing, second: Thing) -> plans.Outnumber | None:
        # What follows the second noun is meant for both, or is a reading that we cannot tell.
        shared = replace(second, noun=first.noun, colour=first.colour, kind=first.kind)
        if first.conditions or first.view or not (second.conditions or second.view):
            shared = first
        pair = (shared, second) if more == 'more' else (second, shared)
        return plans.Outnumber(first=pair[0], second=pair[1])

    def find(thing: Thing | None = None, fits: Thing | None = None) -> Any:
        plan = fitting(plans.Find)(thing, fits)
        return None if plan is None or _asks_more(plan.target) else plan

    see = '(see | detect | spot | count | have)'
    grammar.add(
        'sensed',
        f'(<be> (there | their) | there <be> | (do | does | can) <ego> {see} | <ego> {see})',
    )
    rest = '([<be>] <fits:predicate> | <sensed> [<fits:predicate>] | <be> <fits:detail> | exist)'
    grammar.add(
        'request',
        f'([count] how many [of] | count | ({WHAT_IS} | count the) [total] (number | count) of)'
        f'<thing:described> [{rest}]',
        fitting(plans.Count),
    )
    for pattern, bounds in {
        'more than | over': lambda n: (math.floor(n) + 1, None),
        'at least': lambda n: (math.ceil(n), None),
        '(fewer | less) than | under': lambda n: (0, math.ceil(n) - 1),
        'at most | no more than': lambda n: (0, math.floor(n)),
        'exactly | only': lambda n: (math.ceil(n), math.floor(n)),
    }.items():
        grammar.add('how_many', f'({pattern}) <n:number>', bounds)
    grammar.add('how_many', 'no', (0, 0))
    grammar.add(
        'request',
        '<sensed> [<bounds:how_many>] <thing:described> [<fits:predicate>]'
        '| <be> <bounds:how_many> <thing:described> <fits:predicate>',
        exists,
    )
    grammar.add(
        'request',
        '<thing:described> [<be> <fits:predicate>]',
        lambda thing, said, fits=None: exists(thing, fits) if said.startswith('any') else None,
    )
    grammar.add(
        'request',
        '<be> <thing:described> (there | here)',
        lambda thing: exists(thing) if thing.indefinite else None,
    )
    grammar.add(
        'request',
        '(<be> [there] | there <be>) <noun:nobody> <fits:predicate>',
        lambda noun, fits: exists(Thing(noun=noun, indefinite=True, said=noun), fits, (0, 0)),
    )
    grammar.add_each('nobody', {'person': 'nobody', 'thing': 'nothing'})
    grammar.add('amount', 'more | fewer | less')
    grammar.add(
        'request', '<sensed> <more:amount> <first:described> than <second:described>', outnumber
    )
    grammar.add('or_predicate', 'or <fits:predicate>')
    grammar.add(
        'request',
        '<be> <target:thing> <fits:predicate> <others:or_predicate>*'
        '| <target:thing> <be> <fits:predicate> <others:or_predicate>*',
        check,
    )
    grammar.add(
        'request',
        f'(what | which) [kinds of | kind of | type of | types of] [of] [<thing:described>] {rest}'
        '| (list | name | identify | show [me]) <thing:described>',
        find,
    )
    grammar.add(
        'request',
        'who <be> <fits:predicate>',
        lambda fits: fitting(plans.Find)(Thing(noun='person'), fits),
    )
    grammar.add(
        'request',
        '[(what | which | who) [(kind | type | sort) of (object | thing | vehicle)] <be>]'
        '<thing:described> [<be>]',
        lambda thing: (
            plans.Find(target=thing) if (thing.rank or thing.id) and not _asks_more(thing) else None
        ),
        cost=-0.1,
    )


def _is_anything_in_the_way(thing: Thing) -> bool:
    """That is about free space, which the known objects cannot vouch for."""
    bare = replace(thing, noun=canonical(thing.noun), plural=False)
    return bare == Thing(conditions=(InPath(),))


def _asks_more(thing: Thing) -> bool:
    """In "what is the nearest truck carrying", the last word is the question, and no detail."""
    dangles = any(each.endswith('ing') and ' ' not in each for each in thing.details)
    return dangles and bool(thing.rank or thing.id)


def add_attributes(grammar: Grammar) -> None:
    """Add the rules for attributes."""

    def attribute(name: Any, target: Thing = EGO) -> plans.Attribute:
        return plans.Attribute(target=target, name=name)

    grammar.add_each('attribute', {
        'colour': 'colour | color', 'speed': 'speed | velocity', 'heading': 'heading | course',
        'height': 'height', 'length': 'length', 'width': 'width', 'size': 'size | dimensions',
    })  # fmt: skip
    grammar.add_each('degree', {
        'speed': 'fast | quickly | quick', 'height': 'tall | high', 'length': 'long',
        'width': 'wide', 'size': 'big | large',
    })  # fmt: skip
    going = '(moving | going | driving | travelling | traveling | walking | heading | headed)'
    grammar.add(
        'request',
        f'(how <name:degree> | [at] (what | which) <name:attribute>) (<be> | does | do)'
        f'<target:thing> [{going} [at] | have | move | go | doing]'
        '| (how <name:degree> | what <name:attribute>) <target:thing> <be>'
        f'[{going}] | {WHAT_IS} <name:attribute> of <target:thing>'
        f"| {WHAT_IS} <target:thing> 's [current] <name:attribute>"
        '| [what <be>] (my | our | your) [current] <name:attribute>',
        attribute,
        cost=-0.05,
    )
    grammar.add(
        'request',
        'how (fast | quickly) <be> (<target:described> (approaching | closing [in] | coming)'
        '[<ego>] | <ego> (approaching | closing in on) <target:described>)'
        f'| {WHAT_IS} closing (speed | rate) (of | with) <target:described>',
        lambda target: attribute('closing', target),
        cost=-0.1,
    )
    grammar.add(
        'request',
        f'(where | [in] (which | what) (way | direction)) <be> <target:thing> {going} [in | to]',
        lambda target: attribute('heading', target),
        cost=-0.1,
    )
