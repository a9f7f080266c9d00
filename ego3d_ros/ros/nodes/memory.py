"""The `memory` node: one robot's maps, activity and notes, in its own SQLite file."""

import logging
import time
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import ego3d_ros.srv as srv
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.database_url import is_url
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, InputError, StoreError
from ego3d_ros.core.health import Health
from ego3d_ros.core.place_names import place_named_by
from ego3d_ros.core.records import Record, Space
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.memory.followed_places import FollowedPlaces
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.recording.background_recorder import BackgroundRecorder
from ego3d_ros.memory.recording.captions import Captioner
from ego3d_ros.memory.recording.clock_steps import ClockSteps
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.sync import links, replication
from ego3d_ros.memory.sync.wire import FormatError, Request
from ego3d_ros.pipeline.memory import places_of
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.clients.vlm import connect_vlm
from ego3d_ros.ros.conversions.basic import error_to_msg, time_to_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, run_node
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.ros.servers.place import running_clock_ns, serve_places
from ego3d_ros.ros.services import Workers, serve
from ego3d_ros.ros.store_node import StoreNode, store_health
from ego3d_ros.ros.subscribers.activity import ActivityInputs

_log = logging.getLogger(__name__)

_TIMEOUT_S = 60.0
_REPLAY_S = 600.0
_YIELD_S = 0.2
_REFUSAL_YIELD_S = 1.0
_LOSS_REPORTED_S = 60.0
_FORMAT_REPORTED_S = 60.0


class MemoryNode(StoreNode):
    """Records, and serves `remember`, `place`, `forget` and, in a fleet, its base."""

    def __init__(self) -> None:
        super().__init__('memory')
        if is_url(self.store_settings.memory_file):
            raise InputError(
                "parameter 'memory_file' is a database, which is for a base: a robot keeps a file, "
                'so that it remembers while it is cut off'
            )
        self._agent = agent_name(self)
        self._settings = settings = declare(self, MemorySettings)
        self._places = FollowedPlaces(places_of(settings))
        self._world: CognitiveMap | None = None
        self._vlm = connect_vlm(self)
        self._scene = RemoteScene(self, self._on_map)
        self._captioner: Captioner | None = None
        self._clock_steps: ClockSteps | None = None
        self._map_problem = ''
        self._refusing = False
        self._upgrade, self._upgrade_reported = '', Deadline(0)
        self._skipped = self._dropped = 0
        self._loss_reported = Deadline(0)
        self._activity = ActivityInputs(
            self, settings, self.now_ns, lambda job: self._recording.submit(job)
        )
        self._memory = self.open_store(lambda: self.now_ns() - to_ns(settings.episode_s))
        self._recording: BackgroundRecorder = BackgroundRecorder(
            self._make_recorder,
            tick=self._tick,
            on_silence=lambda: consolidate(self._memory.store),
            episode_s=settings.episode_s,
        )
        self.serve_forget(self._memory, self._agent, before=self._flush)
        if self.store_settings.join_fleet:
            serve(
                self,
                srv.Sync,
                names.SYNC,
                self._sync,
                lambda error: srv.Sync.Response(error=error_to_msg(error)),
                workers=Workers(2, 4),
                timeout_s=lambda _: _TIMEOUT_S,
            )
        serve(
            self,
            srv.Remember,
            names.REMEMBER,
            self._remember,
            _refuse_note,
            workers=Workers(1, 64),
            timeout_s=lambda _: _TIMEOUT_S,
        )
        serve_places(self, self._editing)
        Diagnostics(self, self._health)

    def destroy_node(self) -> None:
        """Store the unfinished episode."""
        try:
            with closing(self._memory):
                if self._captioner:
                    self._captioner.close(wait=False)
                self._recording.close()
        except StoreError as error:
            _log.error('The last records were not stored: %s', error)
        super().destroy_node()

    def _make_recorder(self) -> Recorder:
        store = self._memory.store
        store.keep_drafts()
        if self._vlm and self._settings.captions:
            self._captioner = Captioner(store, self._vlm)
        recorder = Recorder(
            store, self._settings, self._places, scene=self._scene, captioner=self._captioner
        )
        recorder.replaying = self.sim_time
        if not self.sim_time:
            self._clock_steps = ClockSteps(store, self.now_ns(), _uptime_ns())
        return recorder

    def _tick(self, recorder: Recorder) -> None:
        now_ns, uptime_ns = self.now_ns(), _uptime_ns()
        if self._clock_steps and self._clock_steps.has_stepped(now_ns, uptime_ns):
            recorder.flush()
            moved = self._clock_steps.restamp(now_ns, uptime_ns)
            _log.warning('The clock has jumped; %d records were moved with it', moved)
        recorder.advance(self._agent, now_ns)
        self._follow_places()

    def _follow_places(self) -> None:
        if now_ns := self.now_ns():
            map_id = self._world.map_id if self._world else ''
            self._places.follow(self._memory.store, self._agent, now_ns, map_id)

    @contextmanager
    def _editing(self) -> Iterator[PlaceEditor]:
        with self._recording.recorder():  # Its thread follows the places too.
            self._follow_places()
            yield PlaceEditor(self._memory.store, running_clock_ns(self), self._agent, self._world)
            with suppress(StoreError):  # The edit is stored, and the next tick tries again.
                self._follow_places()

    def _on_map(self, world: CognitiveMap) -> None:
        off_s = abs(to_seconds(self.now_ns() - world.stamp_ns))
        replayed = self.sim_time or off_s > _REPLAY_S
        if replayed and not self.sim_time and not self.store_settings.memory_file:
            self._map_problem = (
                f'Maps are stamped {off_s:.0f} s from this clock, so they are taken for a replay '
                "and kept out of the robot's memory. Set use_sim_time, or memory_file."
            )
            return
        self._world = world
        self._map_problem = self._places.mismatch(Space.of(world)[0])
        self._recording.submit_map(replace(world, agent=self._agent), replayed=replayed)

    def _flush(self) -> None:
        """End the episode in progress, so that an erasure takes no more of it than it must."""
        with suppress(StoreError), self._recording.recorder() as recorder:
            recorder.flush()

    def _remember(self, request: srv.Remember.Request, _: object) -> srv.Remember.Response:
        now_ns, unnamed = running_clock_ns(self), ''
        if name := place_named_by(request.text):
            try:
                with self._editing() as editor:
                    report = editor.name_spot(name)
            except Ego3dError as error:
                unnamed = f' No place was named. {error.sentence}'
            else:
                return _acknowledge(report.text, report.places[0])
        with self._recording.recorder() as recorder:
            note = recorder.note(self._agent, request.text, now_ns)
        text = f'Noted at {note.place}.' if note.place else 'Noted.'
        return _acknowledge(text + unnamed, note)

    def _sync(self, message: srv.Sync.Request, _: object) -> srv.Sync.Response:
        request = self._decode(bytes(message.payload))
        if self.terms.allow_forget and any(each.tombstones for each in request.cursors.values()):
            self._flush()
        # If two robots have this name both are asked, and the first reply wins. So one that
        # refuses, or that won last time, lets the other be first.
        try:
            reply = replication.answer(self._memory.store, request, self.now_ns(), self.terms)
        except InputError:
            time.sleep(_REFUSAL_YIELD_S)
            raise
        self._refusing = reply.refused
        if reply.store in request.cursors and not reply.more:
            time.sleep(_YIELD_S / (1 + list(request.cursors).index(reply.store)))
        return srv.Sync.Response(payload=array('B', reply.encode()))

    def _decode(self, payload: bytes) -> Request:
        try:
            request = Request.decode(payload)
        except FormatError as error:
            self._upgrade = links.upgrade_advice(links.THE_BASE, error.theirs)
            self._upgrade_reported = Deadline(_FORMAT_REPORTED_S)
            with suppress(StoreError):
                links.note_format(self._memory.store, links.THE_BASE, error.theirs, self.now_ns())
            raise
        self._upgrade_reported.cancel()
        with suppress(StoreError):  # A full disk must not stop the copying.
            links.clear_format(self._memory.store, links.THE_BASE)
        return request

    def _health(self) -> Iterator[Health]:
        recording = self._recording
        yield from store_health(self._memory, recording.problem)
        values = {'skipped': recording.skipped, 'dropped': recording.dropped}
        skipping, self._skipped = recording.skipped > self._skipped, recording.skipped
        if recording.dropped > self._dropped:
            self._dropped, self._loss_reported = recording.dropped, Deadline(_LOSS_REPORTED_S)
        if problem := self._map_problem or recording.rejection:
            yield Health('episodes', 'warn', problem, values)
        elif not self._loss_reported.expired:
            yield Health('episodes', 'warn', 'Input was dropped before it could be stored', values)
        elif skipping:
            text = 'Maps are of a time that is remembered already, or was forgotten'
            yield Health('episodes', 'ok' if self.sim_time else 'warn', text, values)
        else:
            text = 'Recording' if self._scene.latest_map() else 'No map yet'
            yield Health('episodes', 'ok', text, values)
        if self._refusing:
            text = 'The base asks for an erasure, which needs allow_forget:=true'
            yield Health('erasure', 'warn', text)
        if not self._upgrade_reported.expired:
            yield Health('fleet', 'warn', self._upgrade)
        if self._captioner and self._captioner.problem:
            yield Health('captions', 'warn', f'Episodes get no caption: {self._captioner.problem}')
        yield from self._activity.health()


def _uptime_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def _acknowledge(text: str, record: Record) -> srv.Remember.Response:
    stamp = time_to_msg(record.start_ns)
    return srv.Remember.Response(status='ok', text=text, id=record.id, time=stamp)


def _refuse_note(error: Ego3dError) -> srv.Remember.Response:
    return srv.Remember.Response(status=error.status, text=error.sentence)


def main() -> None:
    """Run the node."""
    run_node(MemoryNode)
