"""Measures replication, and questions to the fleet, with many simulated agents.

The recorders, stores, wire format, bandwidth cap and threads are the nodes' own. Only the
transport differs: a function call stands where the ROS service would.
"""

import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from ego3d_benchmarks.accuracy.fleet import score_day
from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.simulators.depot import STEP_S, FleetDay
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.settings.memory import FleetSettings, MemorySettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.sync import peers, replication
from ego3d_ros.memory.sync.follower import Bandwidth, Follower
from ego3d_ros.memory.sync.wire import Request

_LOOK_S = 0.05
_QUESTIONS_OF_A_KIND = 5


class _Agent:
    """One robot of the simulation, which can be played a step at a time."""

    def __init__(self, day: FleetDay, name: str, store: MemoryStore) -> None:
        self.name = name
        self.store = store
        self.recorder = Recorder(store, MemorySettings(), day.places)
        self.unconfirmed: list[tuple[int, float]] = []
        self._maps = day.maps(name)
        self._charging = iter(day.charging[day.agents.index(name)].tolist())
        self._head = 0

    def step(self) -> None:
        world = next(self._maps)
        self.recorder.add(world)
        self.recorder.charging(self.name, world.stamp_ns, next(self._charging))

    def note_writes(self) -> None:
        """Start the clock on whatever was written since the last call."""
        before, self._head = self._head, self.store.head
        if self._head > before:
            self.unconfirmed.append((self._head, time.monotonic()))

    def exchange(self, request: bytes, _: Deadline) -> bytes:
        asked = Request.decode(request)
        return replication.answer(self.store, asked, time.time_ns(), replication.Terms()).encode()


class _Base:
    """The fleet's side, which starts copying at once, and a stopwatch on it."""

    def __init__(self, store: MemoryStore, agents: list[_Agent], settings: FleetSettings) -> None:
        self._store = store
        self._agents = agents
        bandwidth = Bandwidth(settings.sync_bytes_per_s)
        self._followers = [
            Follower(
                agent.name,
                agent.exchange,
                store=lambda: store,
                clock=time.time_ns,
                bandwidth=bandwidth,
                settings=settings,
                terms=replication.Terms(),
            )
            for agent in agents
        ]

    @property
    def transferred(self) -> int:
        return sum(follower.transferred for follower in self._followers)

    def lags_s(self, until_s: float | None = None) -> list[float]:
        """Wait until a time, or for every write; return how long each took to arrive."""
        lags_s = []
        for agent in self._agents:
            agent.note_writes()
        while time.monotonic() < until_s if until_s else any(a.unconfirmed for a in self._agents):
            time.sleep(_LOOK_S)
            if problem := max(follower.problem for follower in self._followers):
                raise StoreError(problem)
            cursors = {peer.agent: peer.cursor for peer in peers.peers(self._store)}
            for agent in self._agents:
                while agent.unconfirmed and agent.unconfirmed[0][0] <= cursors.get(agent.name, 0):
                    lags_s.append(time.monotonic() - agent.unconfirmed.pop(0)[1])
        return lags_s

    def close(self) -> None:
        for follower in self._followers:
            follower.close()


def evaluate(
    values: Mapping[str, object], track: Track, *, seed: int, agents: int, hours: float, live_s: int
) -> dict[str, Any]:
    """Record with no fleet, let it catch up, go on in real time for `live_s`, then ask."""
    day = FleetDay(seed, agents, hours)
    if live_s // STEP_S >= day.steps:
        raise InputError('the live part must be shorter than the whole simulation')
    with tempfile.TemporaryDirectory() as folder:
        figures = _replicate(day, Path(folder), FleetSettings.pick(values), track, live_s // STEP_S)
        memory = Path(folder, 'fleet.db')
        asked = score_day(day, memory, values, track, seed=seed, each=_QUESTIONS_OF_A_KIND)
    questions = {key: asked[key] for key in ('n', 'accuracy', 'median_cpu_s', 'max_cpu_s')}
    return {'n': agents, **figures, 'questions': questions, 'hours': hours, 'models': {}}


def _replicate(
    day: FleetDay, folder: Path, settings: FleetSettings, track: Track, live_steps: int
) -> dict[str, Any]:
    with ExitStack() as stack:
        fleet, *stores = (
            stack.enter_context(MemoryStore(folder / f'{name}.db'))
            for name in ('fleet', *day.agents)
        )
        agents = [_Agent(day, *pair) for pair in zip(day.agents, stores, strict=True)]
        for agent in track(agents, 'Recording', len(agents)):
            for _ in range(day.steps - live_steps):
                agent.step()
            consolidate(agent.store)

        started_s = time.monotonic()
        base = stack.enter_context(closing(_Base(fleet, agents, settings)))
        base.lags_s()
        caught_up_s, backlog_bytes = time.monotonic(), base.transferred

        lags_s = []
        for step in track(range(1, live_steps + 1), 'Following in real time', live_steps):
            for agent in agents:
                agent.step()
                agent.note_writes()
            lags_s += base.lags_s(caught_up_s + step * STEP_S)
        live_bytes = base.transferred - backlog_bytes
        for agent in agents:
            agent.recorder.flush()
            consolidate(agent.store)
            agent.note_writes()
        lags_s += base.lags_s()
        consolidate(fleet)

        written = sorted(key for store in stores for key in _keys(store))
        agent_hours_a_step = len(agents) * STEP_S / 3600
        return {
            'records': len(written),
            'copied_exactly_once': _keys(fleet) == written,
            'lag_s': {
                'median': float(np.median(lags_s)),
                'p95': float(np.percentile(lags_s, 95)),
                'max': max(lags_s),
            },
            'catch_up_s': caught_up_s - started_s,
            'bytes_an_agent_hour': {
                'live': round(live_bytes / agent_hours_a_step / live_steps),
                'catching_up': round(backlog_bytes / agent_hours_a_step / (day.steps - live_steps)),
                'on_disk': round(fleet.used_bytes() / agent_hours_a_step / day.steps),
            },
        }


def _keys(store: MemoryStore) -> list[tuple[str, int]]:
    return store.query("SELECT id, revision FROM records WHERE kind != 'event' ORDER BY id")
