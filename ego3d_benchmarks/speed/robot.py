"""A running robot, as the benchmark sees it: nodes, or without ROS their parts in this process."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.throughput import images_detected
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.models.vlm.loader import LazyVlm
from ego3d_ros.models.vlm.scheduler import Scheduler
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.reasoner import build_reasoner

_POLL_S = 0.05


class MapLog:
    """When each frame set's map came, and how many images had been detected in for it."""

    def __init__(self, check_alive: Callable[[], None]) -> None:
        """`check_alive` raises if no more maps can come."""
        self.entries: list[tuple[float, int]] = []
        self._check_alive = check_alive
        self._observed_ns: int | None = None

    def add(self, world: CognitiveMap) -> None:
        """Note a map, unless it is only predicted from the last."""
        if world.observed_at_ns != self._observed_ns:
            self._observed_ns = world.observed_at_ns
            self.entries.append((time.monotonic(), images_detected(world)))

    def wait(self, timeout_s: float) -> int:
        """Wait for the next map, and return its index."""
        index, deadline = len(self.entries), Deadline(timeout_s)
        while len(self.entries) == index:
            self._check_alive()
            if deadline.expired:
                raise UnavailableError(f'perception made no map in {timeout_s:g} s')
            time.sleep(_POLL_S)
        return index


@dataclass(frozen=True, kw_only=True)
class Robot:
    """Perception runs all the while.

    Attributes:
        via: How questions reach it.
        cpu_s: Returns the processor time that perception has used so far.
        peak_memory_mb: Returns each node's peak, if there are nodes.
    """

    via: str
    maps: MapLog
    scene: Scene
    vlm: Vlm | None
    ask: Callable[[str], Answer]
    cpu_s: Callable[[], float]
    peak_memory_mb: Callable[[], Mapping[str, float]]


@contextmanager
def robot_in_process(
    values: Mapping[str, object], footage: Footage, perceiver: Perceiver, *, with_vlm: bool
) -> Iterator[Robot]:
    """Run perception on a thread."""
    stop = threading.Event()

    def perceive() -> None:
        for index in footage.ticks():
            if stop.is_set():
                return
            maps.add(perceiver.process(footage.frame_set(index, time.time_ns())))

    def check_alive() -> None:
        if not thread.is_alive():
            raise UnavailableError('perception failed')

    maps, thread = MapLog(check_alive), threading.Thread(target=perceive, daemon=True)
    settings = VlmSettings.pick(values)
    scheduler = Scheduler(
        LazyVlm(settings), hang_s=float('inf'), background_share=settings.vlm_caption_share
    )
    reasoner = build_reasoner(values, scene=perceiver)
    perceiver.reset()
    thread.start()
    try:
        with closing(scheduler):
            yield Robot(
                via='in process, without ROS',
                maps=maps,
                scene=perceiver,
                vlm=scheduler if with_vlm else None,
                ask=lambda text: reasoner.ask(Question(text=text)),
                cpu_s=time.process_time,
                peak_memory_mb=dict,
            )
    finally:
        stop.set()
        thread.join()
