"""Requests about which things there are, and what they are like."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.clauses import Parts, dated
from ego3d_ros.query.frontends.grammar.phrases import IT, having
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS, like
from ego3d_ros.query.subjects import EGO, Alike, InPath, Selector, combine


def _fitting(
    kind: Any, thing: Selector | None = None, fits: Selector | None = None, **more: Any
) -> Any:
    subject = combine(thing or Selector(plural=True), fits or Selector())
    return kind(subject=subject, **more) if subject else None


def any_of(
    thing: Selector, fits: Selector | None = None, bounds: tuple[int, int | None] | None = None
) -> Any:
    """Return the query of whether there are some things that fit."""
    low, high = bounds or (thing.number or 1, None)
    query = _fitting(ir.Exists, replace(thing, number=0), fits, at_least=low, at_most=high)
    # That is about free space, which the known objects cannot vouch for.
    if query and (low, high) == (1, None) and query.subject.bare == having(InPath()):
        return ir.Clear(asks='blocked')
    return query


def statement(
    thing: Selector,
    fits: Selector,
    others: tuple[Selector, ...] = (),
    bounds: tuple[int, int | None] | None = None,
) -> Any:
    """Return the query of whether a thing, or any such thing, is as it is said to be."""
    is_open = (
        thing.article == 'any'
        or bounds
        or fits.place
        or fits == Selector(view='any')
        and thing.plural
    )
    if is_open and not others:
        return any_of(thing, fits, bounds)
    return ir.Check(subject=thing, fits=(fits, *others))


def add_sets(grammar: Grammar) -> None:
    """Add the rules for counting, finding and checking."""

    def outnumber(more: str, first: Selector, second: Selector) -> ir.Outnumber | None:
        # What follows the second noun is meant for both, or is a reading that we cannot tell.
        shared = replace(second, noun=first.noun, colour=first.colour)
        if (
            first.relations
            or first.view
            or first.place
            or not (second.relations or second.view or second.place)
        ):
            shared = first
        pair = (shared, second) if more == 'more' else (second, shared)
        return ir.Outnumber(subject=pair[0], other=pair[1])

    def changed(
        more: str, thing: Selector, then: Parts | None = None, now: Parts | None = None
    ) -> Any:
        first, second = (dated(thing, parts) if parts else thing for parts in (now, then))
        pair = (first, second) if more == 'more' else (second, first)
        return (
            ir.Outnumber(subject=pair[0], other=pair[1])
            if pair[0] and pair[1] and first != second
            else None
        )

    def alike(first: Selector, attribute: Any, second: Selector) -> ir.Check:
        return ir.Check(subject=first, fits=(having(Alike(attribute, like(second, first))),))

    def find(thing: Selector | None = None, fits: Selector | None = None) -> Any:
        query = _fitting(ir.Listing, thing, fits)
        return None if query is None or _asks_more(query.subject) else query

    see = '(see | detect | spot | count | have)'
    grammar.add(
        'sensed',
        f'(<be> (there | their) | there <be> | (do | does | can) <ego> {see} | <ego> {see})',
    )
    rest = '([<be>] <fits:predicate> | <sensed> [<fits:predicate>] | <be> <fits:detail> | exist | (has | have) <fits:likeness>)'
    grammar.add(
        'request',
        f'([count] how many [of] | count | ({WHAT_IS} | count the | what) [total] (number | count) of)'
        f'<thing:described> [{rest}] | <thing:described> count',
        partial(_fitting, ir.Count),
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
        '| <be> <bounds:how_many> <thing:described> <fits:predicate>'
        '| <bounds:how_many> <thing:described> <be> <fits:predicate>',
        any_of,
    )
    grammar.add(
        'request',
        '<thing:described> [<be> <fits:predicate>]',
        lambda thing, said, fits=None: any_of(thing, fits) if said.startswith('any') else None,
    )
    grammar.add(
        'request',
        '<be> <thing:described> (there | here)',
        lambda thing: any_of(thing) if thing.article == 'any' else None,
    )
    grammar.add(
        'request',
        '(<be> [there] | there <be>) <thing:nobody> <fits:predicate> | <thing:nobody> <be> <fits:predicate>',
        partial(any_of, bounds=(0, 0)),
    )
    grammar.add_each(
        'nobody',
        {Selector(noun='person', article='any'): 'nobody', Selector(article='any'): 'nothing'},
    )
    grammar.add('amount', 'more | fewer | less')
    grammar.add(
        'request', '<sensed> <more:amount> <first:described> than <second:described>', outnumber
    )
    grammar.add(
        'request',
        '<be> there <more:amount> <thing:described> [<now:when>] than ([there <be>] <then:when> | now)',
        changed,
    )
    grammar.add(
        'request',
        '(do | does | <be>) <first:thing> and <second:thing> [have | in | of] the same <attribute:quality>'
        '| (does | do) <first:thing> have the same <attribute:quality> as <second:thing>'
        '| <be> the <attribute:quality> of <first:thing> the same as <second:thing>',
        alike,
    )
    grammar.add('or_predicate', 'or <fits:predicate>')
    grammar.add(
        'request',
        '<be> <thing:thing> <fits:predicate> <others:or_predicate>*'
        '| (does | do) <thing:thing> (appear | lie | sit | stand | come) <fits:predicate>'
        '| <thing:thing> <be> <fits:predicate> <others:or_predicate>*',
        statement,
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
        lambda fits: None if fits.place else _fitting(ir.Listing, Selector(noun='person'), fits),
    )
    grammar.add(
        'request',
        'what <be> <thing:described> | <thing:thing> <be> what | what (is | are) <thing:it>',
        find,
        cost=0.3,
    )
    grammar.add(
        'request',
        '[(what | which | who) [(kind | type | sort) of (object | thing | vehicle)] <be>]'
        '<thing:described> [<be>]',
        lambda thing: (
            ir.Listing(subject=thing)
            if (thing.rank or thing.id) and not _asks_more(thing)
            else None
        ),
        cost=-0.1,
    )


def _asks_more(thing: Selector) -> bool:
    """In "what is the nearest truck carrying", the last word is the question, and no detail."""
    dangles = any(each.endswith('ing') and ' ' not in each for each in thing.details)
    return dangles and bool(thing.rank or thing.id or not thing.plural)


def add_attributes(grammar: Grammar) -> None:
    """Add the rules for attributes."""

    def attribute(name: Any, subject: Selector = EGO, exactly: Any = None) -> ir.Attribute | None:
        is_consistent = exactly is None or name in ('size', exactly)
        return ir.Attribute(subject=subject, name=exactly or name) if is_consistent else None

    grammar.add_each('attribute', {
        'colour': 'colour | color | colours | colors', 'speed': 'speed | velocity', 'heading': 'heading | course',
        'motion': '[motion | moving] (status | state)', 'length': 'length',
        'height': 'height | vertical (size | dimension | dimensions | extent)',
        'width': 'width | horizontal (size | dimension | dimensions | extent)',
        'size': 'size | dimensions | [(length | size) of the] (longest | largest) (dimension | side) [length width or height]',
    })  # fmt: skip
    grammar.add_each('degree', {
        'speed': 'fast | quickly | quick', 'height': 'tall | high', 'length': 'long',
        'width': 'wide', 'size': 'big | large',
    })  # fmt: skip
    grammar.add_each('extent', {'height': 'vertically', 'width': 'horizontally'})
    grammar.add('terms', 'in terms of <it:attribute>')
    grammar.add(
        'request',
        'how much (space | room) does <subject:thing> (occupy | take up) <name:extent>'
        '| <subject:thing> <be> [in] (what | which) <name:attribute>'
        '| [in] (what | which) <name:attribute> <be> <subject:thing> in',
        attribute,
    )
    grammar.add(
        'request',
        '<be> <subject:thing> (tall or short | short or tall)',
        partial(attribute, 'height'),
    )
    grammar.add('request', f'{WHAT_IS} its <name:attribute>', partial(attribute, subject=IT))
    going = '(moving | going | driving | travelling | traveling | walking | heading | headed)'
    grammar.add(
        'request',
        f'(how <name:degree> | [at] (what | which) <name:attribute>) (<be> | does | do)'
        f'<subject:thing> [{going} [at] | have | move | go | doing] [<exactly:terms>]'
        '| (how <name:degree> | what <name:attribute>) <subject:thing> <be>'
        f'[{going}] | {WHAT_IS} <name:attribute> of <subject:thing> [<exactly:terms>]'
        f"| {WHAT_IS} <subject:thing> 's [current] <name:attribute>"
        '| [what <be>] (my | our | your) [current] <name:attribute>',
        attribute,
        cost=-0.05,
    )
    grammar.add(
        'request',
        'how (fast | quickly) <be> (<subject:described> (approaching | closing [in] | coming)'
        '[<ego>] | <ego> (approaching | closing in on) <subject:described>)'
        f'| {WHAT_IS} closing (speed | rate) (of | with) <subject:described>',
        lambda subject: attribute('closing', subject),
        cost=-0.1,
    )
    grammar.add(
        'request',
        f'(where | [in] (which | what) (way | direction)) <be> <subject:thing> {going} [in | to]',
        lambda subject: attribute('heading', subject),
        cost=-0.1,
    )
