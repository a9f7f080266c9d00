"""Requests for somewhere to go: to a thing, beside it, or to where something happened."""

from dataclasses import replace
from functools import partial
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import IT, having
from ego3d_ros.query.subjects import EGO, Selector, Subject, Towards, combine, is_robots

_GO = (
    '(go | going | drive | driving | navigate | move | head | heading | come | get | walk | return)'
)
_TAKE = '(take | bring | lead | guide | drive | get) (me | us)'
_HALT = (
    '(park | parking | stop | stopping | wait | stand | pull (up | over | in | in to) | slow down'
    '| (drop | let) (me | us) [get] [off | out] | find [a (spot | place | space)] to (park | stop))'
)


def add_goals(grammar: Grammar) -> None:
    """Add the rules for goals."""

    def goal(subject: Subject, side: Any = '') -> ir.Goal | None:
        return None if subject == EGO else ir.Goal(subject=subject, side=side)

    def halt(subject: Subject, side: Any = 'beside', way: Any = None) -> ir.Goal | None:
        """Whoever is told to stop by a thing stops at the first that they come to."""
        if isinstance(subject, Selector) and subject != IT and not is_robots(subject):
            article = 'that' if subject.article == 'the' else subject.article
            whole = combine(
                replace(subject, article=article), having(Towards(way)) if way else Selector()
            )
            return goal(whole, side) if whole else None
        return None if way else goal(subject, side)

    grammar.add_each('goal_side', {
        'beside': '[right] (next to | beside | alongside | near [to] | close to | by | at | closer to)',
        'back': '[right] behind | after', 'front': '[right] in front of | ahead of | before',
        'left': '[to | on] [the] left [side] of', 'right': '[to | on] the right [side] of',
    })  # fmt: skip
    grammar.add(
        'request',
        f'(({_GO} | {_TAKE}) [over | up | back | straight] (to | toward | towards) | approach'
        '| where (should | do) <ego> (go | stand | stop) to (reach | get to)'
        '| [a] [navigation | nav2] goal [pose] (for | near | at)) <subject:spot>',
        goal,
    )
    grammar.add('request', f'({_GO} | {_TAKE}) [over | back] there', partial(goal, IT))
    grammar.add('request', f'({_GO} | {_TAKE}) [back] <subject:where_spot>', goal)
    grammar.add(
        'halting',
        f'{_HALT} [for a (second | moment | minute) | in (this | that | the) (spot | space)] [and]',
    )
    grammar.add(
        'request',
        f'(<halting>+ | {_GO} [up | in] | {_TAKE}) [<way:bearing>] (<side:goal_side> <subject:spot> | <subject:where_spot>)'
        '| <halting>* (pick up <subject:thing> | pick <subject:thing> up)',
        halt,
        cost=0.05,
    )
