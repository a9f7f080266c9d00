"""Requests for a place or a direction."""

from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import IT
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS
from ego3d_ros.query.frontends.sentence import DETERMINERS
from ego3d_ros.query.subjects import EGO, Near, Selector, Subject


def add_places(grammar: Grammar) -> None:
    """Add the rules for places."""

    def where(subject: Subject) -> ir.Query:
        return ir.Where(subject=subject)

    def together(things: tuple[Selector, ...], said: str) -> ir.Query | None:
        """A spot is known by the things that are there."""
        if 'and' not in said.split():
            return None
        first, *others = (replace(each, article='any', number=0, plural=False) for each in things)
        return ir.Where(subject=replace(first, relations=(*first.relations, *map(Near, others))))

    def direction(subject: Selector, origin: Selector = EGO, **more: Any) -> ir.Direction:
        return ir.Direction(subject=subject, origin=origin, **more)

    def listed(first: Way, rest: tuple[Way, ...], last: Way) -> tuple[Way, ...]:
        return (first, *rest, last)

    grammar.add(
        'request',
        'where (<be> | will | would | (can | could | will | would | do) <ego> (find | see | get) | <ego> (can | could) find)'
        '<subject:spot> [be] [located | positioned | situated | at | kept | stored | parked]'
        '| where <subject:spot> <be> [located]'
        f'| (find [me] | locate | show [me] | point to | look for | search for) (<subject:described> | <subject:it>)'
        f'| {WHAT_IS} [last known] ((position | location | coordinates | pose) of <subject:thing>'
        "| <subject:thing> 's (position | location | coordinates | pose)"
        '| (range | distance) and (bearing | direction) (to | of) <subject:thing>)',
        where,
    )
    grammar.add('it', 'it', IT)
    grammar.add(
        'and_thing',
        '[and] <it:described>',
        lambda it, said: it if said.split()[0] in DETERMINERS | {'and', 'two', 'one'} else None,
    )
    grammar.add('things', '<first:described> <rest:and_thing>+', lambda first, rest: (first, *rest))
    grammar.add(
        'request',
        'where (is | can <ego> find) [(the | a | an) (room | area | place | spot) (with | (that | which) has)] <things:things>'
        '| <ego> ([can] see | am (seeing | looking at)) <things:things> <opening>*'
        'where (am i | i am | [might | could] i [might | could] be) [located]',
        together,
        cost=0.3,
    )
    # The answer to "where" holds the object, its range and its direction.
    grammar.add(
        'also',
        'and (<how_far> | where | [in] (which | what) (direction | way))'
        '[<be> (it | he | she | they | that)] [away] [from <ego>]',
    )
    grammar.add(
        'request',
        '(where | <how_far> | [in] (which | what) (direction | way))'
        '(<be> <subject:described> <also> | <also> <be> <subject:described>)',
        lambda subject: None if subject.is_any else ir.Where(subject=subject),
    )
    grammar.add(
        'request',
        '(what | which | who) <be> <subject:described> <also>',
        lambda subject: ir.Where(subject=subject) if subject.rank else None,
    )
    of = '[(of | from | to) <origin:thing>]'
    grammar.add(
        'request',
        f'[in | on | at | to] (which | what) (direction | way | side | bearing | angle) {of}'
        '[(<be> | will | would) [it to] | does | to] <subject:spot> [be | lie | lies | <be>]'
        '[located] [on | in | at] [from <origin:thing>]'
        f'| {WHAT_IS} (direction | bearing | angle | azimuth | heading)'
        '[from <origin:thing>] (to | of) <subject:thing> [from <origin:thing>]'
        f"| {WHAT_IS} <subject:thing> 's (bearing | direction)"
        '| ((which | what) (direction | way) | how many degrees) (should | do | must | would) <ego>'
        '[(have | need) to] (turn | look) to (face | see) <subject:thing>'
        '| ([to | in] (which | what) (direction | way | side) | where) (should | do | must | would | can) <ego>'
        '[(have | need) to] (turn | look | face | go | walk | head | move | drive)'
        '([in order | if <ego> (want | wanted | need)] to (face | see | watch | reach | find | use | (get | go | walk) to)'
        '| for) <subject:spot>',
        direction,
    )
    grammar.add('one_way', '<way:bearing> [[of] (<ego> | it)] | [its | <my>] <way:way> [of <ego>]')
    grammar.add('one_way', '(<way:bearing> | <way:way>) of', cost=0.2)
    grammar.add('one_way', '(on | to) its <way:way> [side]')
    grammar.add(
        'request',
        '<be> <subject:thing> (on | to) its <way:side> [side]',
        lambda subject, way: direction(subject, IT, facing='own', among=(way,)),
    )
    grammar.add('more_ways', '[or] <way:one_way>', cost=-0.1)
    # "Left, right, front" must not be read as "left, right front".
    grammar.add('ways', '<first:one_way> <rest:more_ways>* or <last:one_way>', listed)
    grammar.add(
        'request', '(<be> | will | would) <subject:thing> [be] <among:ways> [[of] <origin:thing>]',
        direction, cost=-0.1,
    )  # fmt: skip
    grammar.add(
        'request',
        "<be> <subject:thing> (on | to | at) <origin:described> 's"
        '(<way:side> | <among:ways>) [side]',
        lambda subject, origin, way=None, among=(): direction(
            subject, origin, facing='own', among=among or (way,)
        ),
    )
