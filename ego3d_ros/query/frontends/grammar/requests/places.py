"""Requests for a place or a direction."""

from typing import Any

from ego3d_ros.query import ir as plans
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS
from ego3d_ros.query.subjects import EGO, IT, Thing


def add_places(grammar: Grammar) -> None:
    """Add the rules for places."""

    def where(target: Thing) -> plans.Plan:
        if target.plural and not target.number:
            return plans.Find(target=target)
        return plans.Where(target=target)

    def direction(target: Thing, origin: Thing = EGO, **more: Any) -> plans.Direction:
        return plans.Direction(target=target, origin=origin, **more)

    def listed(first: Way, rest: tuple[Way, ...], last: Way) -> tuple[Way, ...]:
        return (first, *rest, last)

    grammar.add(
        'request',
        'where (<be> | will | would | can <ego> (find | see)) <target:thing> [be]'
        '[located | positioned | situated | at] | where <target:thing> <be> [located]'
        f'| (find [me] | locate | show [me] | point to) <target:described>'
        f'| {WHAT_IS} ((position | location | coordinates | pose) of <target:thing>'
        "| <target:thing> 's (position | location | coordinates | pose)"
        '| (range | distance) and (bearing | direction) (to | of) <target:thing>)',
        where,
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
        '(<be> <target:described> <also> | <also> <be> <target:described>)',
        lambda target: None if target.is_any else plans.Where(target=target),
    )
    grammar.add(
        'request',
        '(what | which | who) <be> <target:described> <also>',
        lambda target: plans.Where(target=target) if target.rank else None,
    )
    of = '[(of | from | to) <origin:thing>]'
    grammar.add(
        'request',
        f'[in | on | at | to] (which | what) (direction | way | side | bearing | angle) {of}'
        '[(<be> | will | would) [it to] | does | to] <target:thing> [be | lie | lies | <be>]'
        '[located] [on | in | at] [from <origin:thing>]'
        f'| {WHAT_IS} (direction | bearing | angle | azimuth | heading)'
        '[from <origin:thing>] (to | of) <target:thing> [from <origin:thing>]'
        f"| {WHAT_IS} <target:thing> 's (bearing | direction)"
        '| ((which | what) (direction | way) | how many degrees) (should | do | must | would) <ego>'
        '[(have | need) to] (turn | look) to (face | see) <target:thing>',
        direction,
    )
    grammar.add('one_way', '<way:bearing> [[of] (<ego> | it)] | [its | <my>] <way:way> [of <ego>]')
    grammar.add('one_way', '(<way:bearing> | <way:way>) of', cost=0.2)
    grammar.add('one_way', '(on | to) its <way:way> [side]')
    grammar.add(
        'request',
        '<be> <target:thing> (on | to) its <way:side> [side]',
        lambda target, way: direction(target, IT, facing='own', among=(way,)),
    )
    grammar.add('more_ways', '[or] <way:one_way>', cost=-0.1)
    # "Left, right, front" must not be read as "left, right front".
    grammar.add('ways', '<first:one_way> <rest:more_ways>* or <last:one_way>', listed)
    grammar.add(
        'request', '(<be> | will | would) <target:thing> [be] <among:ways> [[of] <origin:thing>]',
        direction, cost=-0.1,
    )  # fmt: skip
    grammar.add(
        'request',
        "<be> <target:thing> (on | to | at) <origin:described> 's"
        '(<way:side> | <among:ways>) [side]',
        lambda target, origin, way=None, among=(): direction(
            target, origin, facing='own', among=among or (way,)
        ),
    )
    grammar.add(
        'request',
        '((go | drive | navigate | move | head | take me | bring me) to | approach'
        '| where should <ego> (go | stand | stop) to (reach | get to)'
        '| [a] [navigation | nav2] goal [pose] (for | near | at)) <target:described>',
        lambda target: plans.Goal(target=target),
    )
