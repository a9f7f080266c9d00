"""The grammar of what a question supposes: a compass, a point of view, moves and a speed."""

import math
from dataclasses import replace
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.directions import COMPASS, Way, bearing_rad, side_at
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import HIM, IT, having
from ego3d_ros.query.subjects import EGO, InSector, Selector, Towards, rewritten, subjects_in

Premise = dict[str, Any]
"""Values for the fields of a query; also `topic`, which is what "it" means."""

MOVE_VERBS = (
    '(move | moves | moved | moving | go | goes | went | going | drive | drives | drove | driving'
    '| walk | walks | walked | walking | travel | travels | travelled | traveled | travelling'
    '| traveling | shift | shifts | shifted | roll | rolls | rolled | step | steps | head | heads)'
)


def supposing(query: ir.Query, premises: tuple[Premise, ...]) -> ir.Query | None:
    """Return the query under the premises, or `None` if it has no use for one of them."""
    if not premises:
        return None if isinstance(query, ir.GetsCloser) and not query.moves else query
    given = _merged(premises)
    if given is None:
        return None
    topic, is_imagined = given.pop('topic', None), given.pop('imagined', False)
    facing = given.get('facing')
    if 'origin' not in given and 'ahead' not in given and facing in COMPASS:
        given['turn' if is_imagined else 'ahead'] = given.pop('facing')
    if given.keys() & {'origin', 'facing', 'looking_at'}:
        query = _seen_from(query, given)
    if not given.keys() & {'facing', 'looking_at'} and given.pop('viewpoint', False):
        given.update({'facing': 'own'} if isinstance(query, ir.Direction) else {})
    given.pop('viewpoint', None)
    if 'facing' in given and 'origin' not in given and not isinstance(query, ir.Direction):
        way = given.pop('facing')
        given['turn'] = way if way in COMPASS else bearing_rad(way)
    if 'turn' in given or given.pop('ahead_only', False):
        given.pop('ahead_only', None)
        query = _facing_it(query)
    if given.pop('gap', False) and 'gap' in vars(query):
        given['gap'] = True
    if not given.keys() <= vars(query).keys():
        return None
    if 'origin' in given and getattr(query, 'origin', EGO) not in (EGO, IT, given['origin']):
        return None
    return _without_pronouns(replace(query, **given), topic)


def _facing_it(query: ir.Query) -> ir.Query:
    """Whoever has to turn to see a thing sees what is then in front."""
    subject = getattr(query, 'subject', None)
    if isinstance(query, ir.Exists | ir.Count | ir.Listing) and isinstance(subject, Selector):
        if not subject.relations:
            ahead = (InSector(0.0, math.pi / 2),)
            return replace(query, subject=replace(subject, relations=ahead, view=''))
    return query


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
    return first == again or (isinstance(first, Selector) and again == Selector(noun=first.noun))


def _seen_from(query: ir.Query, given: Premise) -> ir.Query:
    """With a point of view, "where is" and "is it on the left" ask for a direction."""
    origins = (None, given.get('origin'), given.get('looking_at'))
    if isinstance(query, ir.Where):
        return ir.Direction(subject=query.subject, moves=query.moves)
    if isinstance(query, ir.Direction) and query.origin in origins:
        return replace(query, origin=EGO)
    if isinstance(query, ir.Check):
        ways = tuple(
            side.way
            for fit in query.fits
            for side in fit.relations
            if isinstance(side, Towards) and fit == having(side) and side.origin in origins
        )
        if len(ways) == len(query.fits):
            return ir.Direction(subject=query.subject, among=ways)
    return query


def _without_pronouns(query: ir.Query, topic: Selector | None) -> ir.Query | None:
    moves: tuple[ir.Move, ...] = getattr(query, 'moves', ())
    named = [thing for move in moves for thing in (move.mover, move.goal) if thing]
    named = [thing for thing in (topic, *named) if thing and thing not in (EGO, IT, HIM)]
    meant = named[0] if named else EGO if moves else None
    if isinstance(query, ir.GetsCloser):
        if not moves:
            return None
        if query.origin in (IT, HIM) and moves[0].mover != IT:
            query = replace(query, origin=moves[0].mover)
            meant = next((thing for thing in named if thing != moves[0].mover), None)

    def filled(part: Any) -> Any:
        if part in (IT, HIM):
            return meant or part
        return next((each for each in named if _same(each, part)), part)

    whole = rewritten(query, filled)
    return None if topic and topic not in subjects_in(whole) else whole


def _moves(grammar: Grammar) -> None:
    def step(metres: float, way: Way = 'front') -> ir.Move:
        return ir.Move(distance_m=metres, way=way)

    def moved(steps: tuple[ir.Move, ...], mover: Selector = EGO) -> Premise:
        return {'moves': tuple(replace(step, mover=mover) for step in steps)}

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
            lambda metres, goal, sign=sign: ir.Move(distance_m=sign * metres, goal=goal),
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
    def facing(gaze: Premise, who: Selector = EGO) -> Premise:
        return gaze if who == EGO else {**gaze, 'origin': who}

    def turned(side: Way, angle: float = math.pi / 2) -> Premise | None:
        bearing = math.copysign(angle, bearing_rad(side))
        is_a_side = abs(math.remainder(bearing, math.pi / 4)) < 1e-3
        return {'facing': side_at(bearing)} if is_a_side else {'turn': bearing}

    def viewpoint(origin: Selector = IT) -> Premise:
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
    grammar.add('fact', '(<who:thing> [<be>] | (which | who) is) <gaze:gaze>', facing)
    grammar.add('fact', '<gaze:gaze>', lambda gaze, said: None if 'point' in said else gaze)
    turn = '[<ego> [were to]] (turn | turns | turned | turning | look | looked)'
    grammar.add(
        'fact', f'{turn} [<angle:angle>] [to the] <side:sideways> [[by] <angle:angle>]', turned
    )
    grammar.add(
        'fact', f'{turn} (around | round | 180 degrees | back | behind <ego>)', {'facing': 'back'}
    )
    grammar.add(
        'premise',
        f'(if | after | when) ({turn} [to [face]] | <ego> (face | faced)) [the] <way:compass>',
        lambda way: {'facing': way, 'imagined': True},
        cost=-0.1,
    )
    grammar.add(
        'premise',
        'without (turning | turning around) | (from | in) the direction <ego> <be> (looking | facing)',
        {'ahead_only': True},
    )
    grammar.add(
        'premise',
        '[from] where <ego> (stand | <be> [standing | sitting]) | (from | in) (my | our | your) [current] position'
        '| from here | without moving',
        {},
        cost=-0.1,
    )
    grammar.add('signed', '<n:number>')
    grammar.add('signed', 'minus <n:number>', lambda n: -n)
    grammar.add(
        'fact',
        '<ego> <be> [standing | located] at [position | coordinates] <x:signed> <y:signed> [<signed>]',
        lambda x, y: {'position': (x, y)},
    )
    grammar.add(
        'premise',
        '(in | after) <seconds:duration> [from now | time]',
        lambda seconds: {'after_s': seconds},
    )
    grammar.add(
        'premise',
        '[measuring | measured] (from | between) the (closest | nearest) (point | points | edge | edges)'
        '[of (each | the) (object | objects | thing)] | (edge | surface) to (edge | surface)',
        {'gap': True},
    )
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


def add_premises(grammar: Grammar) -> None:
    """Add the rule `premise`."""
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
        lambda topic: {'topic': replace(topic, article='the')},
        cost=0.5,
    )
