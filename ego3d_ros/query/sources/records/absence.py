"""Says that the memory has no record of something, and what that is worth."""

from collections.abc import Sequence

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Scope, Span
from ego3d_ros.core.records import Episode, Imported, Note, Summary
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.nouns import singular
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render.records import gerund
from ego3d_ros.query.sources.records.events import labels_of
from ego3d_ros.query.sources.records.memory import Inquiry

_EPISODE_LIMIT_NS = 600 * NS_PER_S


class Absent(Exception):  # noqa: N818  It is an answer, not an error.
    """Ends an answer early, because one of its clauses has no occurrence."""

    def __init__(self, clause: Clause, span: Span = ALWAYS) -> None:
        self.clause = clause
        self.span = span & clause.span


def not_found(
    inquiry: Inquiry, clause: Clause, span: Span, during: str = ''
) -> tuple[Answer, bool | None]:
    """Return the answer, and whether it would have been recorded: `None` for plain text."""
    agents = inquiry.agents_of(clause)
    span &= clause.span & inquiry.bounds
    who = listed(agents, 'and') if clause.agents else 'anyone else' if clause.others else 'anyone'
    when = during or inquiry.calendar.say_span(span)
    text = f'There is no record of {who} {gerund(clause)} {when}'.strip() + '.'
    if clause.kind == 'text':
        text = (
            f'No record of {who} says "{clause.phrase}" {when}'.strip().replace(
                ' of anyone says', ' says'
            )
            + '.'
        )

    newest = {
        agent: records[0]
        for agent in agents
        if (
            records := inquiry.recall.records(
                Episode,
                Imported,
                Note,
                Summary,
                scope=inquiry.scope(span, [agent]),
                newest_first=True,
                limit=1,
            )
        )
    }
    is_tracked = (
        clause.kind != 'text'
        and not clause.words
        and any(isinstance(each, Episode) for each in newest.values())
    )
    watched = True if is_tracked else None if newest else False
    if not newest:
        known = inquiry.contents.span
        text += (
            f' The memory has nothing of {who} then; it runs {inquiry.calendar.say_span(known)}.'
        )
    elif clause.kind in ('see', 'stop_for') and clause.thing:
        looking = _looking(inquiry, clause, list(newest), span)
        blind = [agent for agent, was in looking.items() if not was]
        head = clause.thing.split()[-1]
        if blind and len(blind) == len(looking) and labels_of(head, inquiry.contents.labels):
            text += f' Robots record a {singular(head)}, and its colour, but nothing more about it.'
        elif blind:
            nobody = (
                'Nobody was'
                if len(blind) == len(looking)
                else f'{listed(blind, "and")} {"were" if blind[1:] else "was"} not'
            )
            reason = f'{nobody} looking for that kind of thing: it is not in the vocabulary.'
            inquiry.warn(NoticeCode.NOT_LOOKED_FOR, reason)
            text += f' {reason}'
        watched = any(looking.values()) if looking else None
    return Answer(status='not_found', text=text), watched


def warn_if_behind(inquiry: Inquiry, plan: Plan, answer: Answer, agents: Sequence[str]) -> None:
    """Warn if the answer could lie in an episode that is in progress, and so not all here."""
    now_ns, asked = inquiry.calendar.now_ns, plan.clause.span & inquiry.bounds
    if answer.status != 'not_found' and asked.start_ns < now_ns - _EPISODE_LIMIT_NS:
        return
    recent = Span(now_ns - _EPISODE_LIMIT_NS, ALWAYS.end_ns)
    gaps_ns = {}
    for agent in agents or inquiry.contents.agents:
        scope = Scope((agent,), recent)
        for last in inquiry.recall.records(Episode, scope=scope, newest_first=True, limit=1):
            if now_ns - last.end_ns > NS_PER_S and asked.touches(last.end_ns, now_ns):
                gaps_ns[agent] = now_ns - last.end_ns
    if gaps_ns:
        gap = say_duration(to_seconds(max(gaps_ns.values())))
        text = f'Up to the last {gap} of {listed(list(gaps_ns), "and")} are not in the memory yet.'
        inquiry.warn(NoticeCode.MEMORY_BEHIND, text)


def _looking(inquiry: Inquiry, clause: Clause, agents: list[str], span: Span) -> dict[str, bool]:
    """Return, for each agent with episodes, whether its first or last had the thing in mind."""
    looking = {}
    for agent in agents:
        scope = inquiry.scope(span, [agent])
        episodes = [
            episode
            for newest in (False, True)
            for episode in inquiry.recall.records(
                Episode, scope=scope, newest_first=newest, limit=1
            )
        ]
        if episodes:
            labels = [
                label for each in episodes for label in each.vocabulary or inquiry.contents.labels
            ]
            looking[agent] = bool(labels_of(clause.thing, labels))
    return looking
