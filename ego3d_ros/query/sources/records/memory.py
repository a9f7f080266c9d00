"""One question being answered: who asks, when, of which memory, and what to warn of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ego3d_ros.core.answer import Evidence, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose, StampedPose
from ego3d_ros.core.recall import ALWAYS, Contents, Recall, Scope, Span, Timeline
from ego3d_ros.core.records import Episode, Record, Space
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.frontends.grammar.clauses import read_conjuncts
from ego3d_ros.query.history.plans import ME, Clause
from ego3d_ros.query.history.wording import Wording, read_wording
from ego3d_ros.query.render.options import strip_letters

_CLOCK_SLACK_NS = 5 * NS_PER_S
_PICTURES = 3


@dataclass(kw_only=True)
class Inquiry:
    """What each step of an answer needs.

    Attributes:
        asker: Who "I" is, or empty if that is not known.
        limit: The most records to cite.
    """

    question: Question
    recall: Recall
    contents: Contents
    calendar: Calendar
    asker: str
    current: CognitiveMap | None
    deadline: Deadline
    limit: int
    notices: list[Notice] = field(default_factory=list)

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The options, without any letters in front."""
        return strip_letters(self.question.options)

    @cached_property
    def timeline(self) -> Timeline:
        """The searchable records. Asking for them also warns if they are not all embedded."""
        timeline = self.recall.timeline()
        self.notices += self.recall.index_notices(timeline)
        return timeline

    @cached_property
    def bounds(self) -> Span:
        """The time that the request allows, which never includes the future."""
        question = self.question
        end_ns = self.calendar.now_ns + _CLOCK_SLACK_NS
        if end_ns > self.contents.span.end_ns:
            end_ns = ALWAYS.end_ns
        return Span(ALWAYS.start_ns, end_ns) & Span(
            ALWAYS.start_ns if question.start_ns is None else question.start_ns,
            ALWAYS.end_ns if question.end_ns is None else question.end_ns + 1,
        )

    def read(self, text: str) -> Wording:
        """Mark up an option."""
        return read_wording(text, self.contents, self.calendar)

    def statement(self, option: str) -> tuple[Clause, ...]:
        """Read an option as clauses."""
        wording = self.read(option)
        return read_conjuncts(wording.text, wording)

    def agents_of(self, clause: Clause) -> tuple[str, ...]:
        """Return whom a clause could be about. That may be nobody."""
        if ME in clause.agents and not self.asker:
            raise InputError('"I" could be any of the agents: name one, or give one in `agents`')
        if clause.agents:
            return tuple(dict.fromkeys(agent or self.asker for agent in clause.agents))
        allowed = self.question.agents or self.contents.agents
        return tuple(agent for agent in allowed if not (clause.others and agent == self.asker))

    def scope(self, span: Span = ALWAYS, agents: Sequence[str] = (), place: str = '') -> Scope:
        """Narrow what the request allows. An agent that it does not allow matches nothing."""
        allowed = self.question.agents
        if agents and allowed:
            agents = [agent for agent in agents if agent in allowed] or ['']
        return Scope(tuple(agents or allowed), span & self.bounds, (place,) if place else ())

    def warn(self, code: NoticeCode, text: str) -> None:
        """Add a warning, unless one with this code is there."""
        if all(notice.code != code for notice in self.notices):
            self.notices.append(Notice(code, text))

    def cite(self, records: Iterable[Record]) -> tuple[Evidence, ...]:
        """Return evidence for the first distinct records, and pictures for the first few."""
        chosen: dict[str, Record] = {}
        for record in records:
            if len(chosen) == self.limit:
                break
            chosen.setdefault(record.episode or record.id, record)
        return tuple(
            Evidence(
                kind='episode',
                id=key,
                agent=record.agent,
                time_ns=record.start_ns,
                end_ns=record.end_ns,
                text=record.text,
                place=record.place,
                pose=self.pose_of(record),
                thumbnail=self.recall.thumbnail(record) if rank < _PICTURES else b'',
            )
            for rank, (key, record) in enumerate(chosen.items())
        )

    def fixed_from(self, record: Record) -> Pose | None:
        """Return what takes a record's coordinates into the asker's map, if anything may."""
        if self.current is None:
            return None
        space, space_from_fixed = Space.of(self.current)
        if record.space.map_id:
            return space_from_fixed.inverse if space.matches(record.space) else None
        own = Space(self.current.frame_id, self.current.epoch)
        return Pose() if record.agent == self.current.agent and own.matches(record.space) else None

    def pose_of(self, record: Record) -> StampedPose | None:
        """Return a record's position as a goal, unless its frame may since have moved."""
        if record.position is None or not record.space.matches(record.space):
            return None
        if self.current and (self.current.map_id or not record.space.map_id):
            usable = self.fixed_from(record) is not None
        elif record.space.map_id:
            usable = self.current is None
        else:
            newest = self.recall.records(
                Episode, scope=Scope((record.agent,)), newest_first=True, limit=1
            )
            usable = any(episode.space.epoch == record.space.epoch for episode in newest)
        goal = StampedPose(record.space.frame_id, record.end_ns, Pose(record.position))
        return goal if usable else None
