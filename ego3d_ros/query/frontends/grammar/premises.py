"""The grammar of what a question supposes: a compass, a point of view, moves and a speed."""

import math
from dataclasses import replace
from typing import Any

from ego3d_ros.query.directions import COMPASS, Way, bearing_rad, side_at
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import PHRASES
from ego3d_ros.query.ir import Check, Direction, GetsCloser, Move, Plan, Where
from ego3d_ros.query.subjects import EGO, IT, Thing, Towards

Premise = dict[str, Any]
"""Values for the fields of a plan; also `topic`, which is what "it" means."""

MOVE_VERBS = (
    '(move | moves | moved | moving | go | goes | went | going | drive | drives | drove | driving'
    '| walk | walks | walked | walking | travel | travels | travelled | traveled | travelling'
    '| traveling | shift | shifts | shifted | roll | rolls | rolled | step | steps | head | heads)'
)


def supposing(plan: Plan, premises: tuple[Premise, ...]) -> Plan | None:
    """Return the plan under the premises, or `None` if it has no use for one of them."""
    given = _merged(premises)
    if given is None:
        return None
    topic = given.pop('topic', None)
    if 'origin' not in given and 'ahead' not in given and given.get('facing') in COMPASS:
        given['ahead'] = given.pop('facing')
    if given.keys() & {'origin', 'facing', 'looking_at'}:
        plan = _seen_from(plan, given.get('origin', EGO))
    if not given.keys() & {'facing', 'looking_at'} and given.pop('viewpoint', False):
        given.update({'facing': 'own'} if isinstance(plan, Direction) else {})
    given.pop('viewpoint', None)
    if not given.keys() <= type(plan).model_fields.keys():
        return None
    if 'origin' in given and getattr(plan, 'origin', EGO) not in (EGO, IT, given['origin']):
        return None
    return _without_pronouns(plan.model_copy(update=given), topic)


def _merged(premises: tuple[Premise, ...]) -> Premise | None:
    given: Premise = {}
    for premise in premises:
        for key, value in premise.items():
            if key == 'moves':
                given[key] = given.get(key, ()) + value
            elif given.get(key, IT) == IT:
                given[key] = value
            elif value != IT and not _same(given[key], value):
                return None
    return given


def _same(first: object, again: object) -> bool:
    """Whether a second mention repeats the first, perhaps by its noun alone."""
    return first == again or (isinstance(first, Thing) and again == Thing(noun=first.noun))


def _seen_from(plan: Plan, origin: Thing) -> Plan:
    """With a point of view, "where is" and "is it on the left" ask for a direction."""
    if isinstance(plan, Where):
        return Direction(target=plan.target)
    if isinstance(plan, Check):
        ways = tuple(
            side.way
            for fit in plan.fits
            for side in fit.conditions
            if isinstance(side, Towards)
            and fit == Thing(conditions=(side,))
            and side.origin in (None, origin)
        )
        if len(ways) == len(plan.fits):
            return Direction(target=plan.target, among=ways)
    return plan


def _without_pronouns(plan: Plan, topic: Thing | None) -> Plan | None:
    moves: tuple[Move, ...] = getattr(plan, 'moves', ())
    named = [thing for move in moves for thing in (move.mover, move.goal) if thing]
    named = [thing for thing in (topic, *named) if thing and thing not in (EGO, IT)]
    meant = named[0] if named else EGO if moves else IT
    if isinstance(plan, GetsCloser):
        if not moves:
            return None
        if plan.origin == IT and moves[0].mover != IT:
            plan = plan.model_copy(update={'origin': moves[0].mover})
            meant = next((thing for thing in named if thing != moves[0].mover), IT)

    def resolved(model: Any) -> Any:
        changes = {
            name: meant if value == IT else next((t for t in named if _same(t, value)), value)
            for name, value in model
            if isinstance(value, Thing)
        }
        return None if IT in changes.values() else model.model_copy(update=changes)

    whole: Plan | None = resolved(plan)
    steps = tuple(map(resolved, moves))
    if whole is None or None in steps or (topic and topic not in dict(whole).values()):
        return None
    return whole.model_copy(update={'moves': steps}) if steps else whole


def _moves(grammar: Grammar) -> None:
    def step(metres: float, way: Way = 'front') -> Move:
        return Move(distance_m=metres, way=way)

    def moved(steps: tuple[Move, ...], mover: Thing = EGO) -> Premise:
        return {'moves': tuple(step.model_copy(update={'mover': mover}) for step in steps)}

    grammar.add(
        'course',
        '[straight] <way:way> | (to | toward | towards | in) [<my> | its] <way:way> [direction]',
    )
    far = '[by | for] [about | another] <metres:length>'
    grammar.add('step', f'{far} <way:course> | <way:course> {far}', step)
    for sign, words in (
        (1, '[straight] (toward | towards | closer to | in the direction of)'),
        (-1, 'away from'),
    ):
        grammar.add(
            'step',
            f'{far} {words} <goal:thing> | {words} <goal:thing> {far}',
            lambda metres, goal, sign=sign: Move(distance_m=sign * metres, goal=goal),
        )
    grammar.add('leg', f'{MOVE_VERBS} <step:step>')
    advance = '(advance | advances | advanced | advancing | proceed | proceeds | proceeded)'
    grammar.add('leg', f'{advance} {far}', step)
    grammar.add('leg', f'{advance} <step:step>')
    grammar.add(
        'leg',
        '(reverse | reverses | reversed | reversing | (back | backs | backed | backing) up)' + far,
        lambda metres: step(metres, 'back'),
    )
    grammar.add('next_leg', '[and] [then] (<step:leg> | <step:step>)')
    grammar.add(
        'fact',
        '[<mover:thing> [(were | was) to | is | were | was]] <first:leg> <rest:next_leg>*',
        lambda first, rest, mover=EGO: moved((first, *rest), mover),
    )
    grammar.add(
        'fact',
        '([all] [the] other (objects | things) | everything else | all else | the rest | others)'
        '(remain | remains | stay | stays | <be> | keep | keeps | remaining | staying)'
        '(stationary | still | static | fixed | put | in place | where (it is | they are))'
        '| nothing else moves',
        {},
    )


def _viewpoints(grammar: Grammar) -> None:
    def facing(gaze: Premise, who: Thing = EGO) -> Premise:
        return gaze if who == EGO else {**gaze, 'origin': who}

    def turned(side: Way, angle: float = math.pi / 2) -> Premise | None:
        bearing = math.copysign(angle, bearing_rad(side))
        is_a_side = abs(math.remainder(bearing, math.pi / 4)) < 1e-3
        return {'facing': side_at(bearing)} if is_a_side else None

    def viewpoint(origin: Thing = IT) -> Premise:
        return {} if origin == EGO else {'origin': origin, 'viewpoint': True}

    look = (
        '(facing | faces | face | looking | looks | look | pointing | points | heading | oriented)'
    )
    same = '[in] the same (way | direction) as <ego> [<be> | do | does]'
    grammar.add('gaze', f'{look} <way:course>', lambda way: {'facing': way})
    grammar.add('gaze', f'{look} {same}', {'facing': 'front'})
    grammar.add(
        'gaze', f'{look} [at | toward | towards] <at:thing>', lambda at: {'looking_at': at}, 0.1
    )
    grammar.add('fact', '[<who:thing> [<be> | were | was] | (which | who) is] <gaze:gaze>', facing)
    turn = '[<ego>] (turn | turns | turned | turning)'
    grammar.add(
        'fact', f'{turn} [<angle:angle>] [to the] <side:sideways> [[by] <angle:angle>]', turned
    )
    grammar.add('fact', f'{turn} (around | round | 180 degrees)', {'facing': 'back'})
    grammar.add(
        'fact',
        '(<ego> (stand | stood | (<be> | were | was) [standing | located]) | standing)'
        '((at | by | beside | next to) <origin:thing> | where <origin:thing> <be>)',
        lambda origin: {'origin': origin},
    )
    grammar.add(
        'premise',
        '(if | suppose | imagine | pretend | assume) [that] <ego> (<be> | were | was)'
        '<origin:described>',
        viewpoint,
        cost=0.2,
    )
    outlook = '(perspective | point of view | viewpoint | standpoint | pov | position | view)'
    grammar.add(
        'premise',
        f"[[as] seen] from (the {outlook} of <origin:thing> | <origin:thing> 's {outlook}"
        f'| its {outlook})',
        viewpoint,
        cost=-0.1,
    )
    grammar.add('premise', '[as] (seen | viewed) (from | by) <origin:thing>', viewpoint, 0.1)
    grammar.add('premise', f'from (my | our | your) {outlook}', {})
    grammar.add(
        'premise',
        '(relative to | with respect to | in relation to | from) <origin:thing>',
        lambda origin: {} if origin == EGO else {'origin': origin},
        cost=0.3,
    )


def _build() -> Grammar:
    grammar = Grammar(PHRASES)
    _moves(grammar)
    _viewpoints(grammar)
    front = '[<my>] (front | forward | [straight] ahead) [view | camera | direction]'
    grammar.add(
        'fact',
        f'{front} (corresponds to | is | faces | points [to] | is facing | looks | as) [the]'
        f'<point:compass> [direction] | <point:compass> is {front}',
        lambda point: {'ahead': point},
    )
    grammar.add(
        'fact',
        f'[[<ego> [<be>] | it] {MOVE_VERBS}] [at | with] [a | the] [constant | steady] [speed of]'
        '<speed:speed> | [<my>] speed is <speed:speed>',
        lambda speed: {'speed_mps': speed},
    )
    grammar.add(
        'premise',
        '[and] [if | suppose | supposing | assume | assuming | imagine | say | given | when'
        '| after | should | take | while | taking | let us say] [that] <fact:fact> [then]',
    )
    grammar.add(
        'premise',
        '(there is | <ego> [can] see | look at | consider) <topic:described> [and]',
        lambda topic: {'topic': replace(topic, indefinite=False)},
        cost=0.5,
    )
    return grammar


PREMISES = _build()
