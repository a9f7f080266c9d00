"""What it is worth that a memory has no record of something."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, canonical, labels_for
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Activity, Episode, Imported, Note, Summary
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.phrases import listed, quoted
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.rows import Absence
from ego3d_ros.query.subjects import Events, Selector, Subject, is_robots, is_the_point

_BEHIND_NS = 600 * NS_PER_S


class Absent(Exception):  # noqa: N818  It is an answer, not an error.
    """Ends an answer early, because there is no record of something that it takes for granted."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject


def absence_of(memory: Memory, subject: Subject, is_ever_so: Callable[[], bool]) -> Absence:
    """Return the absence of a subject, or refuse if the records could not have shown it.

    Args:
        memory: Where it is not.
        subject: What was looked for.
        is_ever_so: Whether any record has it. If so, text would have told of it this time too.
    """
    agents = memory.agents_of(subject)
    span = subject.time.span & memory.bounds if subject.time else ALWAYS
    types = (Episode, Imported, Note, Summary)
    absence = Absence(subject, False, agents, span)
    if not any(memory.newest(agent, span, *types) for agent in agents):
        return replace(absence, known=memory.contents.span)
    episodes = memory.last_episodes(agents, span)
    if isinstance(subject, Events) and subject.event == 'text':
        _require_text(memory, subject)
        return replace(absence, is_certain=is_ever_so())
    thing = subject if isinstance(subject, Selector) else subject.object
    if not episodes:
        return replace(absence, is_certain=is_ever_so())
    if subject.place and not memory.places_called(subject.place):
        if not memory.contents.places:
            raise Refusal('no_data', f"No place is named, so I cannot tell '{subject.place}'.")
        text = f"No place is called '{subject.place}'."
        memory.notices.warn(NoticeCode.NOT_LOOKED_FOR, text)
        return absence
    is_sought = thing is None or is_robots(thing) or _was_sought(memory, thing, episodes, span)
    return replace(absence, is_certain=is_sought)


def _require_text(memory: Memory, events: Events) -> None:
    recall, scope = memory.recall, memory.scope()
    if not (
        recall.records(Imported, Note, scope=scope, limit=1)
        or recall.records(Activity, scope=scope, labels=['speech', 'action'], limit=1)
    ):
        raise Refusal(
            'no_data',
            f'Robots record what they see and where they go. Only a note or a log could say '
            f'{quoted(events.text)}, and the memory has none.',
        )


def _was_sought(memory: Memory, thing: Selector, episodes: list[Episode], span: Span) -> bool:
    """Whether any agent had it in its vocabulary, at first or at last. Warns of those without."""
    blind = []
    firsts = memory.last_episodes([last.agent for last in episodes], span, first=True)
    first_of = {each.agent: each for each in firsts}
    for last in episodes:
        first = first_of.get(last.agent, last)
        labels = {label for e in (first, last) for label in e.vocabulary or memory.contents.labels}
        fitting, unchecked = labels_for(thing.noun, labels)
        if canonical(thing.noun) != ANYTHING and (
            not fitting or is_the_point(thing, unchecked, is_placed=False)
        ):
            blind.append(last.agent)
    if blind:
        who = 'Nobody was' if len(blind) == len(episodes) else f'{listed(blind)} was not'
        text = f'{who} looking for that kind of thing: it is not in the vocabulary.'
        memory.notices.warn(NoticeCode.NOT_LOOKED_FOR, text)
    return len(blind) < len(episodes)


def warn_if_behind(memory: Memory, asked: Span, agents: Sequence[str], is_denial: bool) -> None:
    """Warn if the answer could lie in an episode that is in progress, and so not all here."""
    now_ns, asked = memory.calendar.now_ns, asked & memory.bounds
    if not is_denial and asked.start_ns < now_ns - _BEHIND_NS:
        return
    gaps_ns = {}
    agents = agents or memory.allowed or memory.contents.agents
    for last in memory.last_episodes(agents, Span(now_ns - _BEHIND_NS, ALWAYS.end_ns)):
        if now_ns - last.end_ns > NS_PER_S and asked.touches(last.end_ns, now_ns):
            gaps_ns[last.agent] = now_ns - last.end_ns
    if gaps_ns:
        gap = say_duration(to_seconds(max(gaps_ns.values())))
        text = f'Up to the last {gap} of {listed(list(gaps_ns))} are not in the memory yet.'
        memory.notices.warn(NoticeCode.MEMORY_BEHIND, text)
