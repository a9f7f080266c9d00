"""What one run of a query works with: its sources, and which of them has each subject."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError, UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, wanders
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Episode, Imported
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.site import SiteChange
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.query import ir
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.directions import bearing_rad
from ego3d_ros.query.notices import Notices
from ego3d_ros.query.phrases import listed, name_and_range
from ego3d_ros.query.refusal import Refusal, is_absence
from ego3d_ros.query.sources.map.age import age_warnings, needs_fresh_map
from ego3d_ros.query.sources.map.chances import Rival
from ego3d_ros.query.sources.map.images import Images
from ego3d_ros.query.sources.map.source import MapSource
from ego3d_ros.query.sources.map.surroundings import Surroundings, reference_pose
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.moments import moment_of
from ego3d_ros.query.sources.records.poses import map_at
from ego3d_ros.query.sources.records.source import RecordSource
from ego3d_ros.query.sources.rows import Body, Happening, Source
from ego3d_ros.query.subjects import (
    EGO,
    ME,
    ROBOT,
    Measure,
    Rank,
    Selector,
    Subject,
    Time,
    is_from_robot,
    is_here_and_now,
    is_robots,
    subjects_in,
)
from ego3d_ros.query.units import Estimate

_NEEDS_A_MAP = (
    "A memory cannot tell how things stand around a robot now. That needs the robot's own map: "
    'ask the robot while it runs. At the base, name it, or make it the only one of the agents.'
)
_T = TypeVar('_T')
_CLEARLY_NEARER_M = 3.0
_MAY_BE_REMEMBERED = (
    ir.Where, ir.Goal, ir.Distance, ir.Direction, ir.TravelTime, ir.Compare, ir.Choose,
    ir.Attribute, ir.Listing,
)  # fmt: skip


class SameObject(Refusal):
    """Two subjects that must differ were taken to mean one object."""


@dataclass(kw_only=True)
class Context:
    """Each source is opened by the first subject that needs it.

    Attributes:
        world: The pinned map. With a `scene` and no map, the robot has not made one yet.
        picks: Which candidate each tied subject means; by default its first.
        ties: The subjects that had several candidates.
        rivals: What else the subjects that had one candidate may well mean.
        supposed: What a subject is taken to mean, while one of those is tried.
        not_in_view: Those that the map lacked, and the memory had.
        needs_looking: The map had candidates, but not what was asked of them.
        changes: All that a question about changes found, of which its answer tells a few.
    """

    query: ir.Query
    settings: ReasonerSettings
    deadline: Deadline
    scene: Scene | None
    world: CognitiveMap | None
    vlm: Vlm | None = None
    open_memory: Callable[['Context'], Memory] | None = None
    notices: Notices = field(default_factory=Notices)
    picks: Mapping[Subject, int] = field(default_factory=dict)
    ties: dict[Subject, list[Body]] = field(default_factory=dict)
    rivals: dict[Subject, list[Rival]] = field(default_factory=dict)
    supposed: Mapping[Subject, Body] = field(default_factory=dict)
    not_in_view: list[Subject] = field(default_factory=list)
    needs_looking: bool = False
    changes: list[SiteChange] = field(default_factory=list)

    @property
    def used_map(self) -> bool:
        """Whether the pinned map has been read."""
        return self.world is not None and 'around' in vars(self)

    @property
    def used_memory(self) -> bool:
        """Whether the memory has been read."""
        return 'records' in vars(self)

    @cached_property
    def around(self) -> Surroundings:
        """The asker's point of view: its map, or else where the memory last has it."""
        query, world, scene = self.query, self.world, self.scene
        reference = None
        if world is None or scene is None:
            world = self._last_viewpoint()
        else:
            self.check_age(fresh=needs_fresh_map(query))
            reference = reference_pose(scene, world, query.reference_frame)
        around = Surroundings(world, self.settings, self.notices, reference)
        around.ahead_rad = bearing_rad(query.ahead) if query.ahead else None
        around.frame_pose = partial(self._frame_pose, world)
        if query.turn is None and query.position is None:
            return around
        return around.imagined(query.position, query.turn)

    def check_age(self, *, fresh: bool) -> None:
        """Warn of an old map, or raise `OldMapError`."""
        assert self.world is not None
        now_ns = None if self.query.now is None else to_ns(self.query.now)
        for notice in age_warnings(self.world, now_ns, self.settings, fresh=fresh):
            self.notices.warn(notice.code, notice.text)

    def _frame_pose(self, world: CognitiveMap, frame: str) -> Pose | None:
        with suppress(UnavailableError):
            return self.scene.frame_pose(world, frame) if self.scene else None
        return None

    def _last_viewpoint(self) -> CognitiveMap:
        memory = self.records.memory
        named = [a for each in subjects_in(self.query) for a in each.agents if a != ME]
        for agent in filter(None, (memory.asker, *named, *memory.contents.agents)):
            if last := memory.newest(agent, ALWAYS, Episode, Imported):
                return map_at(last, last.end_ns)
        raise Refusal('no_data', 'The memory has no positions.')

    @cached_property
    def map(self) -> MapSource:
        """The pinned map, or a refusal if there is none."""
        if self.world is None or self.scene is None:
            raise self._no_map()
        images = Images(self.around, self.scene, self.vlm, self.deadline)
        return MapSource(self.around, images, self._remembered)

    def _no_map(self) -> Refusal:
        is_base = self.scene is None and self.open_memory is not None
        if self.scene is None and self.query.agents and not is_base:
            return Refusal('no_data', f'I have no map of {listed(self.query.agents, "or")}.')
        return Refusal('no_data', _NEEDS_A_MAP if is_base else 'There is no map yet.')

    @cached_property
    def records(self) -> RecordSource:
        """The memory, or a refusal if there is none."""
        if self.open_memory is None:
            raise Refusal('no_data', 'That needs a memory, and there is none.')
        return RecordSource(self.open_memory(self), lambda: self.around, self.query)

    def source_of(self, subject: Subject) -> Source:
        """Return the map for what is here and now, and the memory for the rest."""
        if self.is_on_map(subject):
            return self.map
        if is_here_and_now(subject) and isinstance(subject, Selector):
            is_starting = self.scene is not None and not isinstance(self.query, ir.Where)
            is_urgent = needs_fresh_map(self.query) or is_from_robot(subject)
            if is_starting or is_urgent or self.open_memory is None:
                raise self._no_map()
            self.not_in_view += [subject] * (self.scene is not None)
        return self.records

    def is_on_map(self, subject: Subject) -> bool:
        """Whether the pinned map is the source of a subject."""
        if self.world is None:
            return False
        is_tracked = is_robots(subject) and ROBOT in self.world.vocabulary
        is_plain = not (subject.time or subject.agents or subject.place)
        is_all_there_is = getattr(subject, 'site', False) and self.open_memory is None
        return is_here_and_now(subject) or (is_plain and (is_tracked or is_all_there_is))

    def _remembered(self, subject: Subject) -> list[Body] | None:
        return None if self.is_on_map(subject) else self.records.ties(subject)

    def instead(self, subject: Subject, error: Exception) -> list[Happening]:
        """Return the memory's record of what the map lacks, or raise the map's error again."""
        is_lacking = not isinstance(error, Refusal) or is_absence(error.answer)
        is_elsewhere = isinstance(subject, Selector) and not is_from_robot(subject)
        may_recall = isinstance(self.query, _MAY_BE_REMEMBERED) and not needs_fresh_map(self.query)
        if self.open_memory and is_lacking and is_elsewhere and may_recall:
            kept = Notices(self.notices)
            self.notices[:] = [each for each in kept if each.code != NoticeCode.NOT_IN_VIEW]
            with suppress(Absent, Refusal, StoreError):
                happenings = self._recalled(subject)
                self.not_in_view.append(subject)
                return happenings
            self.notices[:] = kept
        raise error

    def _recalled(self, subject: Subject) -> list[Happening]:
        try:
            return self.records.happenings(subject)
        except Refusal:
            if not (isinstance(subject, Selector) and subject.rank == Rank('distance')):
                raise
        happenings = self.records.happenings(replace(subject, rank=None))
        text = 'I cannot measure to the records, so this is the latest and perhaps not the nearest.'
        self.notices.warn(NoticeCode.UNVERIFIED, text)
        return happenings

    def now(self, subject: Subject) -> Body:
        """Return what a subject means, where it is now."""
        if subject == EGO and self.world is None:
            return self._remembered_robot()
        if subject in self.supposed:
            return self.supposed[subject]
        source = self.source_of(subject)
        try:
            bodies = source.ties(subject)
        except Refusal as refusal:
            if not self.is_on_map(subject):
                raise
            bodies = [self.records.body_of(each) for each in self.instead(subject, refusal)]
        else:
            if nearer := self._nearer_on_site(subject, bodies[0]):
                bodies = nearer
            elif isinstance(source, MapSource) and subject in source.rivals:
                self.rivals[subject] = source.rivals[subject]
        if len(bodies) > 1:
            self.ties[subject] = bodies
        return bodies[self.picks.get(subject, 0)]

    def _nearer_on_site(self, thing: Subject, seen: Body) -> list[Body]:
        """The nearest in view is not the nearest, if the site has one behind a wall."""
        is_nearest = isinstance(thing, Selector) and thing.rank == Rank('distance')
        if not (is_nearest and self.open_memory and isinstance(self.query, ir.Where | ir.Goal)):
            return []
        assert isinstance(thing, Selector)
        if seen.source or is_from_robot(thing) or wanders(thing.noun) or thing.noun == ANYTHING:
            return []

        def nearer(source: RecordSource) -> list[Body]:
            bodies = (
                source.body_of(moment_of(source.memory, thing, row)) for row in source.rows(thing)
            )
            limit_m = np.linalg.norm(seen.position) - _CLEARLY_NEARER_M
            return [b for b in bodies if b.source and np.linalg.norm(b.position) < limit_m]

        return self.records.ties(thing) if self.peek(nearer) else []

    def peek(self, read: Callable[[RecordSource], _T]) -> _T | None:
        """Look into the memory, if there is one, and leave no trace of that on the answer."""
        kept, was_used = Notices(self.notices), self.used_memory
        try:
            with suppress(Absent, Refusal, StoreError, InputError), self.records.memory.aside():
                return read(self.records)
            return None
        finally:
            self.notices[:] = kept
            if not was_used:
                vars(self).pop('records', None)

    def _remembered_robot(self) -> Body:
        if self.scene is not None or self.open_memory is None:
            raise self._no_map()
        if not self.records.memory.asker:
            raise Refusal('no_data', 'I have no map, so I do not know where I am.')
        age_s = to_seconds(self.records.memory.calendar.now_ns - self.around.world.stamp_ns)
        if age_s > self.settings.stale_map_s:
            text = f'My own position is from {say_duration(age_s)} ago.'
            self.notices.warn(NoticeCode.STALE_MAP, text)
        return self.around.robot

    def one(self, subject: Subject) -> Body:
        """Return what a subject means, after the moves that the query imagines."""
        if not isinstance(self.query, ir.Imagined):
            return self.now(subject)
        moved: dict[str, Body] = {}

        def current(each: Subject) -> Body:
            body = self.now(each)
            return moved.get(body.item.id, body)

        for move in self.query.moves:
            mover = current(move.mover)
            if move.goal is None:
                heading = self.around.axes(move.way or 'front')[0]
            else:
                heading = (current(move.goal).position - mover.position) * (1.0, 1.0, 0.0)
                heading = heading / (np.linalg.norm(heading) or 1.0)
            moved[mover.item.id] = mover.moved(move.distance_m * heading)
        body = current(subject)
        if not self.query.after_s:
            return body
        velocity = self.around.velocity(body)
        if velocity is None:
            raise Refusal('no_data', f'The map does not give the velocity of {body.name}.')
        self.notices.warn(NoticeCode.ASSUMED, 'I took every velocity to stay as it is.')
        return body.moved(self.query.after_s * velocity)

    def two(self, first: Subject, second: Subject) -> tuple[Body, Body]:
        """Return what two subjects mean. A robot in the past is taken at the other's moment."""
        if is_robots(first) and first.time and not is_robots(second):
            return self.two(second, first)[::-1]
        one = self.one(first)
        if is_robots(second) and second.time and one.source and not is_robots(first):
            stamp_ns = one.source.stamp_ns or 0
            second = replace(second, time=Time().within(Span(stamp_ns - 1000, stamp_ns + 1000)))
        other = self.one(second)
        if one.item.id == other.item.id:
            text = f'Both phrases mean {name_and_range(one)}.'
            raise SameObject('ambiguous', text, self.around.evidence(one))
        return one, other

    def measure(self, body: Body, name: Measure, origin: Body | None = None) -> Estimate:
        """Return a measure, or refuse if the map does not hold it."""
        estimate = self.around.measure(body, name, origin)
        if estimate is None:
            raise Refusal('no_data', f'The map does not give the {name} of {body.name}.')
        return estimate
