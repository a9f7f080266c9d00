"""Maps, activity and notes in; records in a store out."""

import logging
import secrets
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.records import (
    Activity,
    ActivityLabel,
    Episode,
    Note,
    Record,
    Tombstone,
    record_id,
)
from ego3d_ros.core.scene import KeyframeSource
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.stamps import NS_PER_S, is_dated, to_ns
from ego3d_ros.core.vlm import Picture
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.activities import Ongoing, identified
from ego3d_ros.memory.recording.battery import BatteryGauge
from ego3d_ros.memory.recording.captions import Captioner
from ego3d_ros.memory.recording.duplicates import is_echo, is_repeat
from ego3d_ros.memory.recording.episodes import episode_records
from ego3d_ros.memory.recording.keyframes import KeyframePicker
from ego3d_ros.memory.recording.map_digest import MapDigest, moment_of
from ego3d_ros.memory.recording.thumbnails import ThumbnailPicker
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.writer import MemoryStore

_log = logging.getLogger(__name__)

_UNWRITTEN_LIMIT = 10_000
_FINISHED_LIMIT = 32
_MOST_REVISITED = 1000
_RETRY_S = 5.0
_TICK_NS = NS_PER_S
_SPEECH_CHARS = 4000
_RELIST_NS = 3600 * NS_PER_S
"""Each copy prunes by itself, so the episode that listed the site's places does not last."""


@dataclass
class _Draft:
    thumbnail_picker: ThumbnailPicker | None
    seed: str
    moments: list[MapDigest] = field(default_factory=list)
    token: str = field(default_factory=secrets.token_hex)
    revisited: set[str] = field(default_factory=set)

    @property
    def run(self) -> str:
        """What tells it from an episode of the same stamps, as every run of a simulator has."""
        return self.seed or ('' if is_dated(self.moments[0].stamp_ns) else self.token)


class Recorder:
    """Cuts each agent's maps into episodes. Call it from one thread at a time.

    A write that fails raises `StoreError`; its records are kept, up to a limit, for the next.

    Attributes:
        replaying: Whether the input may be a recording that was remembered before. What the store
            holds already, or has forgotten, is then skipped. A live robot's present never is,
            since a clock that was set back does not undo what happens next.
        skipped: How many maps were of a time that is covered already, or was forgotten.
        dropped: How many records were given up, the oldest first, because writes kept failing.
    """

    def __init__(
        self,
        store: MemoryStore,
        settings: MemorySettings,
        places: Places,
        *,
        scene: KeyframeSource | None = None,
        captioner: Captioner | None = None,
        seed: str = '',
    ) -> None:
        """Record into a store. Keyframes, and all pictures, come from the scene.

        With a `seed`, episodes have the same ids in every run, and others than with another seed.
        """
        self.replaying = True
        self.skipped = self.dropped = 0
        self._store = store
        self._settings = settings
        self._places = places
        self._scene = scene if settings.thumbnails or captioner else None
        self._keyframe_source = scene
        self._keyframe_pickers: dict[str, KeyframePicker] = {}
        self._captioner = captioner
        self._seed = seed
        self._episode_ns = to_ns(settings.episode_s)
        self._drafts: dict[str, _Draft] = {}
        self._latest: dict[str, MapDigest] = {}
        self._ongoing: dict[str, Ongoing] = defaultdict(lambda: Ongoing(self._episode_ns))
        self._gauges: dict[str, BatteryGauge] = defaultdict(BatteryGauge)
        self._listed_ns: dict[str, int] = {}
        self._unwritten: deque[Record] = deque(maxlen=_UNWRITTEN_LIMIT)
        self._failure, self._pause = '', Deadline(0)
        self._drafted: list[Record] = []
        self._finished: deque[tuple[Episode, tuple[Picture, ...]]] = deque(maxlen=_FINISHED_LIMIT)
        self._clock_ns = 0
        self._tombstones_heard = len(store.tombstones())
        self._fresh_tombstones: list[Tombstone] = []

    def add(self, world: CognitiveMap) -> None:
        """Take the next map, while its scene still holds its images."""
        agent = world.agent
        moment = moment_of(world, self._places, self._gauges[agent].charge_at(world.stamp_ns))
        previous, self._latest[agent] = self._latest.get(agent), moment
        step_ns = moment.stamp_ns - previous.stamp_ns if previous else 0
        same_space = previous is not None and previous.space == moment.space
        if same_space and step_ns == 0:
            return
        if previous is None and (mismatch := self._places.mismatch(moment.space)):
            _log.warning('%s', mismatch)
        follows = same_space and 0 < step_ns <= self._episode_ns
        if not follows:
            self._finish(agent)
        repeated = (
            same_space and previous is not None and previous.observed_ns == moment.observed_ns
        )
        if repeated:  # Only the robot's own pose is news.
            moment = replace(moment, seen=())
        if step_ns < 0:
            self._queue(self._ongoing[agent].end())
            self._fresh_tombstones.clear()
        stamp_ns = moment.stamp_ns
        forgotten = any(stone.hides(agent, stamp_ns, stamp_ns) for stone in self._tombstones())
        if forgotten or self._is_known(agent, moment):
            self._finish(agent)
            self.skipped += 1
        else:
            # An episode has one vocabulary, or what was not looked for would count as missed.
            is_changed = previous is not None and previous.vocabulary != moment.vocabulary
            if is_changed or moment.stamp_ns % self._episode_ns < step_ns:
                self._finish(agent, moment)
            if agent not in self._drafts:
                picker = ThumbnailPicker(self._scene) if self._scene else None
                self._drafts[agent] = _Draft(picker, self._seed)
            draft = self._drafts[agent]
            draft.moments.append(moment)
            if draft.thumbnail_picker and not repeated:
                draft.thumbnail_picker.consider(world)
            if not repeated:
                self._take_keyframes(world, draft)
        self._write(self._ongoing[agent].advance(stamp_ns))

    def advance(self, agent: str, now_ns: int) -> None:
        """Take the clock, at least once a second. Charging and actions go on without any map."""
        if now_ns < self._clock_ns:
            self._fresh_tombstones.clear()
        self._clock_ns = now_ns
        self._write(self._ongoing[agent].advance(now_ns))

    def charging(self, agent: str, stamp_ns: int, charging: bool) -> None:
        """Take a battery's state."""
        activity = self._activity(agent, stamp_ns, 'charging', 'Charging.')
        self._write(self._ongoing[agent].report(activity, charging))

    def battery(self, agent: str, stamp_ns: int, percentage: float) -> None:
        """Take a battery's charge as its driver gives it, for the maps that follow."""
        self._gauges[agent].report(stamp_ns, percentage)

    def action(self, agent: str, name: str, status: str, stamp_ns: int) -> None:
        """Take an action's status: `executing`, `succeeded`, `canceled` or `aborted`."""
        running = status == 'executing'
        text = f'Action {name} ({name.rpartition("/")[2].replace("_", " ")}): {status}.'
        activity = self._activity(agent, stamp_ns, 'action', text, name, status)
        pieces = self._ongoing[agent].report(activity, running)
        self._write(pieces if running else [*pieces, activity])

    def speech(self, agent: str, source: str, text: str, stamp_ns: int) -> None:
        """Take something that was said. A very long message is cut short."""
        if text := text.strip()[:_SPEECH_CHARS]:
            self._write([self._activity(agent, stamp_ns, 'speech', text, source, text)])

    def note(self, agent: str, text: str, stamp_ns: int) -> Note:
        """Store a note now, with where the robot is, or raise and keep nothing of it."""
        if not text.strip():
            raise InputError('the note is empty')
        key = record_id('note', agent, secrets.token_hex())
        note = Note(id=key, text=text.strip(), **self._here(agent, stamp_ns))
        self._store.add([note], keep_out=())
        return note

    def draft(self) -> int:
        """Save what is in progress, for questions and in case of a crash; return its size."""
        with self._store.transaction():
            tombstones = self._tombstones()
            if self._unwritten:
                return 0
            drafts: list[Record] = []
            for agent, draft in self._drafts.items():
                with suppress(InputError):  # It is reported when the episode ends.
                    episode, details = self._records(agent, draft)
                    drafts += [*details, episode]
            # A replay would take the finished piece for an echo of its draft.
            for ongoing in () if self.replaying else self._ongoing.values():
                drafts += [identified(piece, self._store.uuid) for piece in ongoing.unfinished()]
            self._drafted = _spared(drafts, tombstones)
            return self._store.redraft(self._drafted)

    def flush(self) -> None:
        """Store the episodes and activities that are not finished."""
        self._pause.cancel()
        self._cut()
        self._write(())

    def _take_keyframes(self, world: CognitiveMap, draft: _Draft) -> None:
        """They never change, so they are written at once, and not with every draft."""
        if self._keyframe_source is None:
            return
        if (agent := world.agent) not in self._keyframe_pickers:
            self._keyframe_pickers[agent] = KeyframePicker(
                self._keyframe_source, self._store, pictures=self._settings.thumbnails
            )
        new, unchanged = self._keyframe_pickers[agent].consider(world)
        draft.revisited.update(unchanged)
        if new:
            key = episode_records(agent, draft.moments[:1], self._places, None, draft.run)[0].id
            place = draft.moments[-1].place
            self._hold([replace(each, episode=key, place=place) for each in new])

    def _here(self, agent: str, stamp_ns: int) -> dict[str, Any]:
        fields: dict[str, Any] = {'agent': agent, 'start_ns': stamp_ns, 'end_ns': stamp_ns}
        moment = self._latest.get(agent)
        if moment and abs(stamp_ns - moment.stamp_ns) <= self._episode_ns:
            fields.update(place=moment.place, position=moment.position, space=moment.space)
        return fields

    def _activity(
        self,
        agent: str,
        stamp_ns: int,
        label: ActivityLabel,
        text: str,
        source: str = '',
        value: str = '',
    ) -> Activity:
        here = self._here(agent, stamp_ns)
        activity = Activity(id='-', label=label, text=text, source=source, value=value, **here)
        codec.check(activity)
        return activity

    def _tombstones(self) -> list[Tombstone]:
        """Return the erasures that the input is subject to.

        For live input, only those that came since its time last began or went back: whatever the
        clock says, the present was not there to be erased before that.
        """
        held = self._store.tombstones()
        now_ns = self._clock_ns or max((m.stamp_ns for m in self._latest.values()), default=0)
        news, self._tombstones_heard = held[self._tombstones_heard :], len(held)
        if news:  # Cut here, so that they take no more of what is in progress than they must.
            self._fresh_tombstones += [
                replace(stone, made_ns=min(stone.made_ns, now_ns + _TICK_NS)) for stone in news
            ]
            self._cut()
            self._listed_ns.clear()
            self._keyframe_pickers.clear()
        return held if self.replaying and is_dated(now_ns) else self._fresh_tombstones

    def _is_known(self, agent: str, moment: MapDigest) -> bool:
        stamp_ns = moment.stamp_ns
        # A date comes once, but every run of a simulator has the same stamps. And live, only the
        # first map can be known: a latched one, which the last process remembered.
        if not is_dated(stamp_ns) if self.replaying else agent in self._drafts:
            return False
        stored = self._store.records(Episode, agents=[agent], start_ns=stamp_ns, end_ns=stamp_ns)
        return any(
            episode.agent == agent
            and episode.start_ns <= stamp_ns <= episode.end_ns
            and (self.replaying or (episode.end_ns, episode.space) == (stamp_ns, moment.space))
            for episode in (*stored, *(episode for episode, _ in self._finished))
        )

    def _cut(self) -> None:
        for agent in list(self._drafts):
            self._finish(agent)
        self._queue(piece for ongoing in self._ongoing.values() for piece in ongoing.flush())

    def _finish(self, agent: str, following: MapDigest | None = None) -> None:
        if draft := self._drafts.pop(agent, None):
            episode, details = self._records(agent, draft, following)
            if not is_dated(episode.start_ns) and is_repeat(self._store, episode, details):
                self.skipped += len(draft.moments)
                if self._drafted:
                    self._drafted = []
                    self._store.redraft(())
                return
            # The episode goes last, so that a copy which has it has all of its details.
            self._hold([*details, episode])
            if episode.site_places is not None:
                self._listed_ns[agent] = episode.start_ns
            self._finished.append(
                (episode, draft.thumbnail_picker.pictures if draft.thumbnail_picker else ())
            )

    def _records(
        self, agent: str, draft: _Draft, following: MapDigest | None = None
    ) -> tuple[Episode, list[Record]]:
        episode, details = episode_records(agent, draft.moments, self._places, following, draft.run)
        episode = replace(episode, revisited=tuple(sorted(draft.revisited)[:_MOST_REVISITED]))
        listed_ns = self._listed_ns.get(agent)
        if listed_ns is None or abs(episode.start_ns - listed_ns) >= _RELIST_NS:
            episode = replace(episode, site_places=self._places.entries)
        if draft.thumbnail_picker and self._settings.thumbnails:
            details += draft.thumbnail_picker.thumbnails(episode)
        for record in (episode, *details):
            codec.check(record)  # Now, since one that cannot be stored would block the queue.
        return episode, details

    def _queue(self, activities: Iterable[Activity]) -> None:
        new = (each for each in activities if not (self.replaying and is_echo(self._store, each)))
        self._hold([identified(each, self._store.uuid) for each in new])

    def _hold(self, records: Sequence[Record]) -> None:
        self.dropped += max(len(self._unwritten) + len(records) - _UNWRITTEN_LIMIT, 0)
        self._unwritten += records

    def _write(self, activities: Iterable[Activity]) -> None:
        self._queue(activities)
        if not self._unwritten:
            return
        if not self._pause.expired:
            raise StoreError(self._failure)
        try:
            with self._store.transaction():
                tombstones = self._tombstones()
                written = {record.id for record in self._unwritten}
                drafts = [d for d in self._drafted if {d.id, d.episode}.isdisjoint(written)]
                if len(drafts) < len(self._drafted):  # First, so that its pages are used again.
                    self._store.redraft(_spared(drafts, tombstones))
                self._store.add(self._unwritten, keep_out=tombstones)
        except StoreError as error:
            # Each attempt writes the whole queue, which is too slow to do for every map.
            self._failure, self._pause = str(error), Deadline(_RETRY_S)
            raise
        self._unwritten.clear()
        self._drafted = drafts
        while self._finished:
            episode, pictures = self._finished.popleft()
            if self._captioner and pictures:
                self._captioner.submit(episode, pictures)


def _spared(records: Iterable[Record], tombstones: Sequence[Tombstone]) -> list[Record]:
    return [each for each in records if not any(stone.covers(each) for stone in tombstones)]
