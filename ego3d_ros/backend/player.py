"""Plays a recording through perception in the background, no faster than it was recorded."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ego3d_ros.backend.viewfinder import Viewfinder
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.latest import Latest
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.store.location import Location

if TYPE_CHECKING:
    from ego3d_ros.datasets.recording import Recording
    from ego3d_ros.perception.perceiver import Perceiver

_log = logging.getLogger(__name__)

_LONGEST_GAP_S = 2.0
_POLL_S = 0.05


class Player:
    """Its attributes may be read, and `paused` set, from any thread.

    Attributes:
        maps: The newest.
        perceiver: `None` until its models are loaded.
        played: How many frame sets, of about `count` if that is known.
        ended: Set at the recording's end, or after a `problem`.
    """

    def __init__(
        self,
        recording: 'Recording',
        build: Callable[[], 'Perceiver'],
        values: Mapping[str, object],
        *,
        frames: int | None = None,
        paced: bool = True,
    ) -> None:
        """Nothing is loaded before `start`. One that is not `paced` plays as fast as it can."""
        from ego3d_ros.pipeline.playback import count_of

        self.name, self.count = recording.name, count_of(recording, frames)
        self.maps: Latest[CognitiveMap] = Latest()
        self.viewfinder = Viewfinder()
        self.perceiver: Perceiver | None = None
        self.played, self.paused, self.problem = 0, False, ''
        self.ended = threading.Event()
        self._recording, self._build, self._values = recording, build, values
        self._frames, self._paced = frames, paced
        self._stopping = threading.Event()

    def start(self, memory: Location | None, on_map: Callable[[], object]) -> None:
        """Begin, and remember each map in `memory`, if one is given, before `on_map` is called."""
        threading.Thread(target=self._run, args=(memory, on_map), daemon=True).start()

    def stop(self) -> None:
        """End after the frame set in progress. Models that are still loading are not waited for."""
        self._stopping.set()
        if self.perceiver:
            self.ended.wait()

    def _run(self, memory: Location | None, on_map: Callable[[], object]) -> None:
        try:
            self.perceiver = self._build()
            if not self._stopping.is_set():
                self._play(self.perceiver, memory, on_map)
        except Ego3dError as error:
            _log.error('%s', error)
            self.problem = error.sentence
        except Exception as error:  # What was played so far can still be asked about.
            _log.exception('Playing failed')
            self.problem = f'A fault in ego3d_ros: {error!r}.'
        finally:
            self.ended.set()

    def _play(
        self, perceiver: 'Perceiver', memory: Location | None, on_map: Callable[[], object]
    ) -> None:
        from ego3d_ros.pipeline.memory import remembering
        from ego3d_ros.pipeline.playback import play

        with ExitStack() as stack:
            recorder, shown_s = None, time.monotonic()
            if memory:
                settings = MemorySettings.pick(self._values)
                recorder = stack.enter_context(remembering(memory, settings, scene=perceiver))
            for frame_set, world in play(
                self._recording, perceiver, self._values, frames=self._frames, ahead=False
            ):
                gap_ns = world.stamp_ns - (self.maps.value or world).stamp_ns
                due_s = shown_s + min(to_seconds(gap_ns), _LONGEST_GAP_S) * self._paced
                while not self._stopping.is_set() and (self.paused or time.monotonic() < due_s):
                    time.sleep(_POLL_S)
                if self._stopping.is_set():
                    return
                self.viewfinder.newest, self.played = (frame_set, world), self.played + 1
                self.maps.put(world)
                shown_s = time.monotonic()
                if recorder:
                    recorder.add(world)
                    recorder.draft()
                on_map()


class PlayedScene:
    """The `Scene` of the map that a player shows. Its perceiver may be a frame set ahead."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def latest_map(self) -> CognitiveMap | None:
        """See `Scene`."""
        return self._player.maps.value

    def __getattr__(self, name: str) -> Any:
        """Pass the rest of `Scene` on. Each takes a map, so there is a perceiver by then."""
        return getattr(self._player.perceiver, name)
