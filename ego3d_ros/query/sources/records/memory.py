"""A memory as one question sees it: who asks, when, and which records the request allows."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.bag_moment import BagMoment
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import singular
from ego3d_ros.core.pose import Pose, StampedPose
from ego3d_ros.core.recall import ALWAYS, Contents, Scope, Span, Timeline
from ego3d_ros.core.records import Activity, Episode, Record, Sighting, Space, Summary, Visit
from ego3d_ros.core.runs import BLINK_NS
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.search.words import words_of
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.notices import Notices
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.poses import fixed_from, pose_at
from ego3d_ros.query.sources.rows import STAND_IN, SiteSighting, ViewSighting
from ego3d_ros.query.subjects import HERE, ME, Subject

_T = TypeVar('_T')
_CLOCK_SLACK_NS = 5 * NS_PER_S
_PICTURES = 3
_HERE_M = 10.0
"""How far "here" reaches outside any named place."""
_MOST_REPEATS = 200

PRESENT_NS = 40 * NS_PER_S
"""How far back "now" reaches in a memory. The fleet gets an episode when it ends."""


class Gap(NamedTuple):
    """A time that a read did not cover, and why."""

    span: Span
    code: NoticeCode


@dataclass(kw_only=True)
class Memory:
    """What each look into the records needs.

    Attributes:
        allowed: The agents that the request is limited to; empty for all.
        asked: The time that the request is limited to.
        asker: Who "I" is, or empty if that is not known.
        current: The asker's map.
        limit: The most records to cite.
        gaps: What the reads so far have left out.
        searched: What the stored views had of each noun, in a scope.
        reads_forward: Of too many records, the first are read rather than the last.
    """

    recall: StoredRecall
    contents: Contents
    calendar: Calendar
    allowed: tuple[str, ...]
    asked: Span
    asker: str
    current: CognitiveMap | None
    settings: ReasonerSettings
    deadline: Deadline
    limit: int
    notices: Notices
    gaps: list[Gap] = field(default_factory=list)
    reads_forward: bool = False
    searched: dict[tuple[str, Scope], list[ViewSighting]] = field(default_factory=dict)
    _called: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def site(self) -> SiteMap:
        """The site map, as it is when it is first needed."""
        return self.recall.site(self.deadline)

    @cached_property
    def places(self) -> Places:
        """The places whose outlines are known."""
        return self.recall.places()

    @cached_property
    def vocabulary(self) -> set[str]:
        """The labels that were seen, or that robots are looking for."""
        lasts = self.last_episodes(self.contents.agents, ALWAYS)
        sought = (getattr(each, 'vocabulary', ()) for each in (*lasts, self.current))
        return set(self.contents.labels).union(*sought)

    @cached_property
    def viewpoint(self) -> tuple[Vector, Space]:
        """Where the asker is, or was last."""
        if self.current:
            space, space_from_fixed = Space.of(self.current)
            return (space_from_fixed @ self.current.ego).position, space
        last = self.newest(self.asker, ALWAYS, Episode) if self.asker else None
        if not last or not (pose := pose_at(last, last.end_ns)):
            raise Refusal('no_data', 'I do not know where "here" is: name a place, or a robot.')
        return pose.position, last.space

    def is_in(self, name: str, position: Vector | None, space: Space, recorded: str) -> bool:
        """Whether a position is in a place: by its outline if that is known, else as recorded."""
        if not name:
            return True
        called = self.places_called(name)
        if name == HERE and not called:
            spot, own = self.viewpoint
            return bool(position and own.matches(space) and math.dist(spot, position) <= _HERE_M)
        if position and any(self.places.called(each, space) for each in called):
            return any(self.places.contains(each, position, space) for each in called)
        return recorded in self.places_in(name)

    def note_gap(self, span: Span | None, code: NoticeCode) -> None:
        """Note a time that a read did not cover, if there is one."""
        if span and span.start_ns < span.end_ns:
            self.gaps.append(Gap(span, code))

    def in_time(self, items: Iterable[_T]) -> Iterator[_T]:
        """Yield items until the deadline, and then raise `DeadlineError`."""
        for item in items:
            self.deadline.check()
            yield item

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Make reads on which the answer does not rest, so that their gaps do not count."""
        before = len(self.gaps)
        try:
            yield
        finally:
            del self.gaps[before:]

    @cached_property
    def timeline(self) -> Timeline:
        """The searchable records. Asking for them also warns if they are not all embedded."""
        timeline = self.recall.timeline(self.deadline)
        self.notices += self.recall.index_notices(timeline)
        return timeline

    @cached_property
    def bounds(self) -> Span:
        """The time that the request allows, which never includes the future."""
        end_ns = self.calendar.now_ns + _CLOCK_SLACK_NS
        is_open = end_ns > self.contents.span.end_ns
        return self.asked & Span(ALWAYS.start_ns, ALWAYS.end_ns if is_open else end_ns)

    @property
    def lately(self) -> Span:
        """What counts as now."""
        return Span(self.calendar.now_ns - PRESENT_NS, ALWAYS.end_ns)

    @property
    def fresh_map(self) -> CognitiveMap | None:
        """The asker's map, if it is of now."""
        world = self.current
        is_fresh = world and self.lately.touches(world.observed_at_ns, world.observed_at_ns)
        return world if is_fresh else None

    def agents_of(self, subject: Subject) -> tuple[str, ...]:
        """Return whom a subject could be about. That may be nobody."""
        if subject.agents:
            return self.resolved(subject.agents)
        left_out = set()
        if subject.others:
            links = subject.time.links if subject.time else ()
            named = [agent for link in links for each in link.subjects for agent in each.agents]
            left_out = set(self.resolved(named) or [self.asker])
        return tuple(a for a in self.allowed or self.contents.agents if a not in left_out)

    def resolved(self, agents: Sequence[str]) -> tuple[str, ...]:
        """Return agents' names with the asker's own filled in."""
        if ME in agents and not self.asker:
            raise InputError('that depends on which robot is meant: name one, or ask only one')
        return tuple(dict.fromkeys(self.asker if agent == ME else agent for agent in agents))

    def places_called(self, name: str) -> tuple[str, ...]:
        """Return the place of a name, or else those that it could be short for."""
        if name == HERE:
            return tuple(filter(None, [self.places.at(*self.viewpoint)]))
        if name not in self._called:
            words = [singular(word) for word in words_of(name) if word != 'the']
            known = {p: [singular(w) for w in words_of(p)] for p in self.contents.places}
            exact = [place for place, own in known.items() if ''.join(own) == ''.join(words)]
            longer = (p for p, own in known.items() if words and set(words) <= set(own))
            self._called[name] = tuple(exact or longer)
        return self._called[name]

    def places_in(self, name: str) -> tuple[str, ...]:
        """Return the places of a name, and those inside them."""
        outer = self.places_called(name)
        inner = (each for place in outer for each in self.contents.inner.get(place, ()))
        return (*outer, *inner) or (name,) * bool(name)

    def scope(self, span: Span = ALWAYS, agents: Sequence[str] = (), place: str = '') -> Scope:
        """Narrow what the request allows. An agent that it does not allow matches nothing."""
        if agents and self.allowed:
            agents = [agent for agent in agents if agent in self.allowed] or ['']
        elif set(agents) == set(self.contents.agents):
            agents = ()
        places = self.places_in(place) if place else ()
        return Scope(tuple(agents or self.allowed), span & self.bounds, places, self.deadline)

    def newest(self, agent: str, span: Span, *types: type[Record]) -> Record | None:
        """Return the last of an agent's records to start."""
        scope = self.scope(span, [agent])
        # One type at a time, which an index has in order.
        lasts = (self.recall.records(t, scope=scope, newest_first=True, limit=1) for t in types)
        return max(chain(*lasts), key=lambda r: (r.start_ns, not r.seq, r.seq), default=None)

    def last_episodes(
        self, agents: Sequence[str], span: Span, *, first: bool = False
    ) -> list[Episode]:
        """Return the last episode to start, or the first, of each agent that has one."""
        named = tuple(agent for agent in agents if agent in (self.allowed or [agent]))
        return self.recall.last_episodes(replace(self.scope(span), agents=named), first=first)

    def exact(self, record: Record, stamp_ns: int) -> Record:
        """Return the record that a stand-in stands for at a moment, if it is still there."""
        if record.seq != STAND_IN:
            return record
        at_ns = min(max(stamp_ns, record.start_ns), record.end_ns)
        # A track may have blinked just then.
        span = Span(at_ns - BLINK_NS * isinstance(record, Sighting), at_ns + 1)
        scope = Scope((record.agent,), span, (record.place,) * bool(record.place), self.deadline)
        labels = [record.label] * bool(record.label)
        alike = [
            each
            for each in self.recall.records(type(record), scope=scope, labels=labels)
            if (each.start_ns < record.end_ns or each.end_ns == record.end_ns)
            and getattr(record, 'colour', '') in ('', getattr(each, 'colour', ''))
            and getattr(record, 'motion', '') in ('unknown', getattr(each, 'motion', ''))
        ]
        return max(reversed(alike), key=lambda each: each.end_ns, default=record)

    def located(self, record: Record, stamp_ns: int) -> Record:
        """Return a record with the position that its robot, or its object, had at a moment."""
        moving = record
        if isinstance(record, Visit | Activity):
            moving = self.newest(record.agent, Span(stamp_ns, stamp_ns + 1), Episode) or record
        pose = pose_at(moving, stamp_ns)
        return replace(record, position=pose.position, space=moving.space) if pose else record

    def cite(self, records: Iterable[Record]) -> tuple[Evidence, ...]:
        """Return evidence for the first distinct records, and pictures for the first few."""
        chosen: dict[str, Record] = {}
        for record in islice(records, _MOST_REPEATS * self.limit):
            if len(chosen) == self.limit:
                break
            if kept := self._citable(record):
                chosen.setdefault(kept.episode or kept.id, kept)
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
                thumbnail=self._picture(record) if rank < _PICTURES else b'',
                bag=self._bag_of(record),
            )
            for rank, (key, record) in enumerate(chosen.items())
        )

    def _bag_of(self, record: Record) -> BagMoment | None:
        """What stands on the site is told of as it was last seen, which may be bags later."""
        if isinstance(record, SiteSighting) and record.start_ns == record.item.first_seen_ns:
            last = record.item.latest
            if record.end_ns == record.item.last_seen_ns:
                return self.bag_moment(last.agent, last.start_ns, [last.episode])
        return self.bag_moment(record.agent, record.start_ns, [record.episode or record.id])

    def bag_moment(self, agent: str, stamp_ns: int, sources: Collection[str]) -> BagMoment | None:
        """Return where a moment is in a bag. Of episodes that overlap, `sources` names the one."""
        scope = Scope((agent,), Span(stamp_ns, stamp_ns + 1), deadline=self.deadline)
        found = self.recall.records(Episode, scope=scope)
        found = [each for each in found if each.id in sources] or found
        if len({each.bag and each.bag.digests for each in found}) != 1:
            return None
        return BagMoment.at(link, stamp_ns) if (link := found[-1].bag) else None

    def _picture(self, record: Record) -> bytes:
        if isinstance(record, ViewSighting):
            with self.recall.views() as views:
                return views.picture(record.hit)
        if isinstance(record, SiteSighting):
            return self.recall.object_picture(record.item)
        return self.recall.thumbnail(record)

    def _citable(self, record: Record) -> Record | None:
        record = self.exact(record, record.start_ns)
        if record.seq != STAND_IN:
            return record
        return self.newest(record.agent, Span(record.start_ns, record.start_ns + 1), Summary)

    def pose_of(self, record: Record) -> StampedPose | None:
        """Return a record's position as a goal, unless its frame may since have moved."""
        if record.position is None or not record.space.matches(record.space):
            return None
        if self.current and (self.current.map_id or not record.space.map_id):
            usable = fixed_from(record, self.current) is not None
        elif record.space.map_id:
            usable = self.current is None
        else:
            scope = Scope((record.agent,))
            newest = self.recall.records(Episode, scope=scope, newest_first=True, limit=1)
            usable = any(episode.space.epoch == record.space.epoch for episode in newest)
        goal = StampedPose(record.space.frame_id, record.end_ns, Pose(record.position))
        return goal if usable else None
