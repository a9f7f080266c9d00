"""The `Backend` of files: a recording, a map, a memory, or one of the first two with a memory."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ego3d_ros.backend.health import NodeReport, RobotHealth, health_of
from ego3d_ros.backend.memory_browser import MemoryBrowser
from ego3d_ros.backend.player import PlayedScene, Player
from ego3d_ros.backend.protocol import Connection
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError, StoreError, UnavailableError
from ego3d_ros.core.health import Health, causes
from ego3d_ros.core.latest import Latest
from ego3d_ros.core.records import Note, Space, record_id
from ego3d_ros.core.scene import Found, Scene
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.nodes import WatchSettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.boundary import Corners
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.site.entries import SiteKey
from ego3d_ros.memory.store.location import Location
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync.peers import peers
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.query.progress import OnProgress, reporting
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.standing.watches import Watches
from ego3d_ros.viz.moment import Moment

_WATCH_S = 1.0
_ALERTS_KEPT = 100


class LocalBackend:
    """See `Backend`. Its standing questions last until it is closed.

    Args:
        values: Parameters.
        seen: A recording, or one map.
        memory: Written only by an edit. With none, a recording and the edits go into a file that
            is deleted at the end.
    """

    is_recorded = True

    def __init__(
        self,
        values: Mapping[str, object],
        seen: Player | CognitiveMap | None,
        memory: Location | None,
        vlm: Vlm | None = None,
    ) -> None:
        self.player = player = seen if isinstance(seen, Player) else None
        self.title = player.name if player else memory.name if memory else 'One map'
        self._is_kept = memory is not None
        self._maps: Latest[CognitiveMap] = player.maps if player else Latest()
        scene: Scene | None = PlayedScene(player) if player else None
        if isinstance(seen, CognitiveMap):
            self._maps.put(seen)
            scene = MapScene(seen)
        with ExitStack() as stack:
            if memory is None:
                memory = Path(stack.enter_context(TemporaryDirectory(prefix='ego3d-')), 'memory.db')
                MemoryStore(memory).close()
            self._reader = stack.enter_context(MemoryReader(memory))
            self.memory = MemoryBrowser(self._reader, HistorySettings.pick(values))
            reasoner = build_reasoner(values, scene=scene, memory=memory, vlm=vlm)
            self._reasoner = stack.enter_context(closing(reasoner))
            self._alerts: deque[Alert] = deque(maxlen=_ALERTS_KEPT)
            self._watching = threading.Lock()
            self._watches = Watches(
                WatchSettings.pick(values), lambda: reasoner, agent='', on_alert=self._alerts.append
            )
            self._checker = BackgroundWorker('watches', self._check_watches, _WATCH_S)
            self._checker.start()
            stack.callback(self._checker.stop)
            if player:
                player.start(None if self._is_kept else memory, self._check_watches)
                stack.callback(player.stop)
            self.close = stack.pop_all().close

    def connection(self) -> Connection:
        """See `Backend`."""
        try:
            self._reader.check_attached()
        except StoreError as error:
            is_file = isinstance(self._reader.location, Path)
            return Connection('error', 'File gone' if is_file else 'Database down', error.sentence)
        if (player := self.player) is None:
            return Connection('ok', 'Stored')
        done = f'{player.played} of {player.count}' if player.count else f'{player.played}'
        if player.problem:
            return Connection('error', f'Stopped at {done}', player.problem)
        if player.ended.is_set():
            return Connection('ok', 'Played to the end')
        if player.paused:
            return Connection('ok', f'Paused at {done}')
        if not player.played:
            return Connection('warn', 'Loading the models', 'The first start also downloads them.')
        return Connection('ok', f'Playing {done}')

    def own_robot(self) -> str:
        """See `Backend`."""
        return self._maps.value.agent if self._maps.value else ''

    def robots(self) -> Sequence[RobotHealth]:
        """See `Backend`."""
        reports, parts = [], []
        if world := self._maps.value:
            if texts := causes(world.warnings):
                parts = [Health('map', 'warn', '', texts)]
            reports = [NodeReport(world.agent, 'perception', 0.0, parts)]
        found = health_of(self.memory.robots(), reports)
        return [replace(each, is_live=False, working=(), clock_ns=None) for each in found]

    def ask(self, question: Question, on_progress: OnProgress | None = None) -> Answer:
        """See `Backend`."""
        with reporting(on_progress):
            return self._reasoner.ask(question)

    def locate(self, phrase: str, robot: str) -> Found:
        """See `Backend`."""
        self._require_map(robot)
        return self._reasoner.locate(phrase)

    def next_map(
        self, robot: str, shown: CognitiveMap | None, wait_s: float
    ) -> CognitiveMap | None:
        """See `Backend`."""
        world = self._maps.after(shown or self._others(robot), wait_s)
        return world if world and world.agent == robot else None

    def cameras(self, robot: str) -> Moment:
        """See `Backend`."""
        self._require_map(robot)
        if self.player is None:
            raise UnavailableError('this map comes without its images')
        return self.player.viewfinder.cameras()

    def note(self, text: str, robot: str) -> str:
        """See `Backend`. It is stamped with the data's last moment, which is "now" here."""
        if not text.strip():
            raise InputError('the note is empty')
        now_ns = self._now_ns() or time.time_ns()
        key = record_id('note', robot, secrets.token_hex())
        note = Note(id=key, agent=robot, start_ns=now_ns, end_ns=now_ns, text=text.strip())
        with self._writing() as store:
            if (world := self._maps.value) and world.agent == robot:
                space, space_from_fixed = Space.of(world)
                at = (space_from_fixed @ world.ego).position
                place = stored_places(store).at(at, space)
                note = replace(note, position=at, space=space, place=place)
            store.add([note], keep_out=())
        return self._kept(f"Noted, at the {'map' if world else 'memory'}'s last moment.")

    def name_place(self, name: str, outline: Corners, site: SiteKey) -> str:
        """See `Backend`."""
        frame, map_id, _ = site
        if self._maps.value is None and not outline:
            raise InputError(
                'with no running robot, a place needs an outline: give one, or draw it on the site'
            )
        with self._editing() as editor:
            if outline:
                report = editor.name_outline(name, outline, frame, map_id, only_new=True)
            else:
                report = editor.name_spot(name, only_new=True)
        return self._kept(report.text)

    def rename_place(self, name: str, new_name: str, map_id: str = '') -> str:
        """See `Backend`."""
        with self._editing() as editor:
            return editor.rename(name, new_name, map_id).text

    def remove_place(self, name: str, map_id: str = '') -> str:
        """See `Backend`."""
        with self._editing() as editor:
            return editor.remove(name, map_id).text

    def watch(self, question: str) -> Alert:
        """See `Backend`."""
        now_ns = self._now_ns()
        with self._watch_turn():
            alert = self._watches.add(Question(text=question), now_ns, since_ns=now_ns)
        self._checker.wake()
        return alert

    def unwatch(self, watch_id: str) -> None:
        """See `Backend`."""
        with self._watch_turn():
            self._watches.remove(watch_id, self._now_ns())

    def watches(self) -> Sequence[Alert]:
        """See `Backend`."""
        return self._watches.alerts

    def alerts(self) -> Sequence[Alert]:
        """See `Backend`."""
        return self._alerts.copy()

    def _others(self, robot: str) -> CognitiveMap | None:
        world = self._maps.value
        return world if world and world.agent != robot else None

    def _require_map(self, robot: str) -> None:
        if self.next_map(robot, None, 0) is None:
            raise UnavailableError(
                f'there is no map of what is around {robot} now, only what is remembered'
            )

    def _now_ns(self) -> int | None:
        if world := self._maps.value:
            return world.stamp_ns
        span = self._reader.believable_span()
        return span[1] if span else None

    def _kept(self, text: str) -> str:
        return text + ' With no memory file, it is not kept after this ends.' * (not self._is_kept)

    @contextmanager
    def _writing(self) -> Iterator[MemoryStore]:
        self._reader.check_attached()  # Opening it would make a new one.
        with MemoryStore(self._reader.location, simulated=None) as store:
            yield store

    @contextmanager
    def _editing(self) -> Iterator[PlaceEditor]:
        """Edit as the file's one robot, since a base would refuse a record under another name."""
        world = self._maps.value
        with self._writing() as store:
            agents = store.agents() or ([world.agent] if world else [])
            robot = agents[0] if len(agents) == 1 and not peers(store) else ''
            yield PlaceEditor(store, self._now_ns() or time.time_ns(), robot, world)

    @contextmanager
    def _watch_turn(self) -> Iterator[None]:
        try:
            with self._watching:
                yield
        except Refusal as refusal:
            raise InputError(refusal.answer.text) from None

    def _check_watches(self) -> float | None:
        """Also by the clock, since a node may be writing the memory."""
        if not self._watches.alerts:
            return None
        with self._watching:
            self._watches.check(self._maps.value, self._now_ns())
        return _WATCH_S
