"""What a question about the past asks, in a form that code can run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ego3d_ros.core.recall import ALWAYS, Span

ME = ''
"""Stands for the asker among a clause's agents."""

Pick = Literal['', 'first', 'last', 'most', 'least']
Ask = Literal[
    'when', 'ago', 'where', 'who', 'whether', 'agents', 'times', 'objects', 'places', 'duration',
    'doing', 'things', 'order', 'together', 'distance', 'travelled', 'approach', 'could_see',
    'open',
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Clause:
    """Something that may have happened, such as "robot_a saw a red truck at the gate".

    Attributes:
        kind: `see` a thing, `visit` a place, an `activity` of the robot's own, `stop_for` a thing,
            anything that a record's `text` says, or `any` record at all.
        agents: Who did it; empty for anyone.
        others: Only agents other than the asker, or than those of the rest of the question.
        joint: Whether each of the agents must have done it, or even at the same time.
        thing: What was seen or stopped for, with its adjectives; empty for anything.
        same_as: The clause that singles the thing out: "the person that robot_a stopped for".
        edge: Only the moment at which it began or ended counts.
        ongoing: It counts only if the agent's memory does not show it to be over.
        words: What a record's text must say.
        measure: What `most` and `least` compare, where the question says.
        phrase: The clause as it was worded, without its subject.
        understood: False if a word that changes the meaning found no place above.
    """

    kind: Literal['see', 'visit', 'activity', 'stop_for', 'text', 'any']
    agents: tuple[str, ...] = ()
    others: bool = False
    joint: Literal['', 'each', 'together'] = ''
    thing: str = ''
    same_as: Clause | None = None
    place: str = ''
    activity: str = ''
    edge: Literal['', 'start', 'end'] = ''
    ongoing: bool = False
    words: tuple[str, ...] = ()
    span: Span = ALWAYS
    pick: Pick = ''
    measure: Literal['', 'times', 'duration', 'objects', 'metres', 'closeness'] = ''
    negated: bool = False
    phrase: str = ''
    understood: bool = True


@dataclass(frozen=True)
class Relation:
    """Ties a question's time to other clauses: two for `between`, else one.

    Attributes:
        own: Each agent's time is tied to its own doing of it: "who saw it while charging".
        parallel: The clause repeats the main one for another agent, place or thing.
        same_place: It is tied to their place too: "who was with robot_a".
    """

    kind: Literal['while', 'before', 'after', 'between']
    clauses: tuple[Clause, ...]
    own: bool = False
    parallel: bool = False
    same_place: bool = False


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One question.

    Attributes:
        ask: `agents`, `times`, `objects` and `places` count those; `things` lists what was seen.
        items: The clauses to put in order, the two ends of a distance, or what could be seen.
        strangers: Words that look like agents' names, but are not in the memory.
        corrections: Misspelt words, and how each was read.
    """

    ask: Ask
    clause: Clause
    relations: tuple[Relation, ...] = ()
    items: tuple[Clause, ...] = ()
    strangers: tuple[str, ...] = ()
    corrections: tuple[tuple[str, str], ...] = ()

    @property
    def clauses(self) -> tuple[Clause, ...]:
        """Every clause of the question."""
        related = (clause for relation in self.relations for clause in relation.clauses)
        outer = (self.clause, *self.items, *related)
        return (*outer, *(clause.same_as for clause in outer if clause.same_as))

    @property
    def understood(self) -> bool:
        """Whether running the plan answers all of the question."""
        return self.ask != 'open' and all(clause.understood for clause in self.clauses)
