"""Turns a question about the past into a plan: a head, a clause, and clauses that fix its time."""

from dataclasses import replace

from ego3d_ros.query.history.heads import read_headed
from ego3d_ros.query.history.links import heading_first, read_relations, split_links
from ego3d_ros.query.history.lists import read_list
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.history.spatial_heads import (
    read_approach,
    read_could_see,
    read_distance,
    read_travel,
)
from ego3d_ros.query.history.wording import Wording

_EITHER_SIDE = ' before or after '


def read_plan(wording: Wording) -> Plan:
    """Return the plan of a question, which is `open` if no head fits it."""
    text = heading_first(wording.text)
    plan = read_list(text, wording) or _read_linked(text, wording)
    return replace(plan, strangers=wording.strangers, corrections=wording.corrections)


def _read_linked(text: str, wording: Wording) -> Plan:
    main, links = split_links(text.replace(_EITHER_SIDE, ' before '))
    readers = read_travel, read_approach, read_distance, read_could_see, read_headed
    plan = next(filter(None, (read(main, wording) for read in readers)))
    relations = [each for kind, rest in links for each in read_relations(kind, rest, plan, wording)]
    if _EITHER_SIDE not in text:
        return replace(plan, relations=(*plan.relations, *relations))
    if plan.ask != 'whether' or len(relations) != 1:
        return replace(plan, ask='open')
    clause = Clause(kind='any', pick='first', span=plan.clause.span)
    return Plan(ask='order', clause=clause, items=(plan.clause, *relations[0].clauses))
