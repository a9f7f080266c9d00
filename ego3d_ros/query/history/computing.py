"""Runs a plan: finds the time that it is about, then its occurrences, then what it asks of them."""

from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.history import tallies, travel
from ego3d_ros.query.history.distances import distance
from ego3d_ros.query.history.plans import Plan
from ego3d_ros.query.operators import summary as accounts
from ego3d_ros.query.operators import timing as facts
from ego3d_ros.query.operators.visibility import could_see
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render import choices
from ego3d_ros.query.render.records import gerund, told_whole
from ego3d_ros.query.sources.records.absence import Absent, not_found
from ego3d_ros.query.sources.records.events import find, find_latest
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.retrieval import best_match
from ego3d_ros.query.sources.records.windows import Windows, locate, windows_of
from ego3d_ros.query.sources.rows import Occurrence, records_of

_NEARBY_NS = 600 * NS_PER_S
_ASKS: dict[str, Callable[[Inquiry, Plan, list[Occurrence]], Answer]] = {
    'when': facts.when,
    'ago': facts.ago,
    'where': facts.where,
    'who': facts.who,
    'whether': facts.whether,
    'agents': tallies.count,
    'times': tallies.count,
    'places': tallies.count,
    'duration': tallies.duration,
    'objects': tallies.objects,
    'things': tallies.objects,
    'doing': accounts.doing,
    'travelled': travel.travelled,
    'approach': travel.approach,
}
_ZERO = {'whether': 'bool', 'duration': 's', 'travelled': 'm'} | dict.fromkeys(
    ('agents', 'times', 'places', 'objects'), 'count'
)


def can_compute(inquiry: Inquiry, plan: Plan) -> bool:
    """Whether code can answer all of a plan, rather than a simpler question like it."""
    clause = plan.clause
    others = [each for each in plan.clauses if each is not clause]
    if not plan.understood or any(
        each.negated or each.pick in ('most', 'least') for each in others
    ):
        return False
    if clause.measure in travel.MEASURES and not travel.has_poses(inquiry, clause):
        return False
    if clause.negated:
        return plan.ask in ('who', 'agents') and not clause.pick
    if clause.pick in ('most', 'least'):
        return plan.ask in ('who', 'when', 'where', 'duration', 'whether')
    return not (clause.pick and plan.ask in ('agents', 'times', 'places'))


def compute(inquiry: Inquiry, plan: Plan) -> Answer:
    """Answer a plan for which `can_compute` holds.

    Raises:
        Absent: The memory has no record of something that the question takes for granted.
    """
    if plan.ask == 'whether' and _is_race(plan):
        return _race(inquiry, plan)
    windows = windows_of(inquiry, plan)
    if plan.ask == 'distance':
        return distance(inquiry, plan, windows)
    if plan.ask == 'could_see':
        return could_see(inquiry, plan, windows)
    found = _occurrences(inquiry, plan, windows)
    if plan.clause.measure in travel.MEASURES:
        found = travel.with_poses(inquiry, found)
    if plan.clause.negated:
        answer = _who_did_not(inquiry, plan, found)
    elif found:
        answer = _ASKS[plan.ask](inquiry, plan, found)
    else:
        answer = _nothing(inquiry, plan, windows)
    if plan.clause.kind == 'text' and found and plan.ask != 'duration':
        inquiry.warn(NoticeCode.WEAK_EVIDENCE, 'This goes by the records that mention it.')
    # The records that fix the time are cited too, after the first of the answer's own.
    own = {each.id for each in answer.evidence}
    anchors = [each for each in inquiry.cite(windows.records[:3]) if each.id not in own]
    return replace(
        answer, evidence=(*answer.evidence[: max(inquiry.limit - len(anchors), 1)], *anchors)
    )


def _occurrences(inquiry: Inquiry, plan: Plan, windows: Windows) -> list[Occurrence]:
    clause, span = plan.clause, windows.hull
    kinds = [relation.kind for relation in plan.relations]
    if plan.ask == 'doing' and clause.kind == 'any':
        span &= _nearby(inquiry, plan, windows)
    if plan.ask == 'where' and clause.kind == 'visit' and kinds == ['after']:
        clause = replace(clause, edge='start')  # The place that it was in is not where it went.
    is_newest = clause.pick == 'last' or (clause.kind == 'any' and not clause.pick)
    if is_newest and plan.ask in ('where', 'ago') and not kinds and clause.kind in ('see', 'any'):
        latest = find_latest(inquiry, clause, span)
        return [latest] if latest else []
    found = find(inquiry, clause, span)
    if not found and plan.ask in ('when', 'where', 'who', 'ago') and not inquiry.options:
        found = best_match(inquiry, clause, span)
    found = windows.clip(found)
    return found if clause.agents else _without_the_named(inquiry, plan, found)


def _without_the_named(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> list[Occurrence]:
    """Leave out robot_a from "who was there with robot_a?"."""
    is_meanwhile = plan.ask == 'doing' and all(each.kind == 'while' for each in plan.relations)
    clauses = [each.clauses[0] for each in plan.relations if each.parallel or is_meanwhile]
    clauses += plan.clauses if plan.clause.others else []
    named = {agent for each in clauses if each.agents for agent in inquiry.agents_of(each)}
    return [each for each in found if each.agent not in named] or (found if is_meanwhile else [])


def _nearby(inquiry: Inquiry, plan: Plan, windows: Windows) -> Span:
    """Limit "what did it do after that?" to what came soon after, and likewise before."""
    hull = windows.hull
    kinds = [relation.kind for relation in plan.relations]
    if kinds == ['after'] or plan.clause.pick == 'first':
        first = next(iter(find(inquiry, plan.clause, hull)), None)
        return Span(ALWAYS.start_ns, first.start_ns + _NEARBY_NS) if first else ALWAYS
    is_untimed = not kinds and plan.clause.span == ALWAYS and hull.start_ns == ALWAYS.start_ns
    if kinds == ['before'] or plan.clause.pick == 'last' or is_untimed:
        latest = find_latest(inquiry, plan.clause, hull)
        return Span(latest.end_ns - _NEARBY_NS, ALWAYS.end_ns) if latest else ALWAYS
    return ALWAYS


def _nothing(inquiry: Inquiry, plan: Plan, windows: Windows) -> Answer:
    during = ' and '.join(
        f'{relation.kind.replace("while", "during")} '
        + ' and '.join(
            f"{listed(inquiry.agents_of(each), 'and')}'s {gerund(each)}"
            if each.agents
            else gerund(each)
            for each in relation.clauses
        )
        for relation in plan.relations
    )
    answer, watched = not_found(inquiry, plan.clause, windows.hull, during)
    if plan.ask not in _ZERO:
        return answer
    # Something that the memory records at other times, or of others, would have been recorded.
    anywhere = replace(
        plan.clause,
        agents=(),
        others=False,
        ongoing=False,
        span=ALWAYS,
        place='' if plan.clause.kind != 'visit' else plan.clause.place,
        joint='',
    )
    if watched or (watched is None and find_latest(inquiry, anywhere)):
        return replace(answer, value=0.0, unit=_ZERO[plan.ask])
    return answer


def _who_did_not(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    clause = plan.clause
    if not found:
        raise Absent(clause)
    did = {each.agent: each for each in found}
    idle = [agent for agent in inquiry.agents_of(clause) if agent not in did]
    others = f'There are records of {listed(list(did), "and")} {gerund(clause)}.'
    text = f'{", ".join(idle) or "None"}. {others}'
    answer = Answer(status='ok', text=text, evidence=inquiry.cite(records_of(did.values())))
    if plan.ask == 'agents':
        return replace(answer, value=float(len(idle)), unit='count')
    return replace(answer, choice=choices.choose_agents(inquiry, idle) if idle else None)


def _is_race(plan: Plan) -> bool:
    """Whether it is "did A do it before B?", or "was A the first to?"."""
    if not plan.relations:
        return bool(plan.clause.pick and len(plan.clause.agents) == 1)
    first, *more = plan.relations
    return not more and first.parallel and first.kind in ('before', 'after')


def _race(inquiry: Inquiry, plan: Plan) -> Answer:
    clause = plan.clause
    if not plan.relations:
        field = replace(clause, agents=())
        answer = compute(inquiry, replace(plan, ask='who', clause=field))
        if answer.status != 'ok':
            return answer
        (agent,) = inquiry.agents_of(clause)
        won = answer.text.startswith((f'{agent}.', f'{agent} was the '))
        return replace(
            answer,
            text=f'{"Yes" if won else "No"}: {answer.text}',
            value=float(won),
            unit='bool',
            choice=None,
        )
    (relation,) = plan.relations
    rivals = [clause, relation.clauses[0]]
    span = clause.span & rivals[1].span
    own, other = (
        locate(inquiry, replace(each, pick=clause.pick or 'first'), span)[0] for each in rivals
    )
    holds = (
        own.start_ns < other.start_ns
        if relation.kind == 'before'
        else own.start_ns > other.start_ns
    )
    lines = [
        told_whole(inquiry.calendar, each, found)
        for each, found in zip(rivals, (own, other), strict=True)
    ]
    return Answer(
        status='ok',
        text=f'{"Yes" if holds else "No"}. {" ".join(lines)}',
        value=float(holds),
        unit='bool',
        evidence=inquiry.cite(records_of([own, other])),
    )
