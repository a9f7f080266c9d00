"""Measures how fleet nodes keep up with many robots, also while they and their database are killed.

Each node is a process with the real followers, shares and upkeep. The robots are real memory files
that answer with the real code, all in this process. A local socket stands where ROS would.
"""

import heapq
import multiprocessing
import os
import random
import resource
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Client, Connection, Listener
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np

from ego3d_benchmarks.postgres_server import PostgresServer, running_server
from ego3d_benchmarks.simulators.depot import START_NS, FleetDay
from ego3d_benchmarks.simulators.depot_logs import Commit, agent_at, commits, record_at
from ego3d_benchmarks.speed.timing import Figures
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, StoreError
from ego3d_ros.core.settings.memory import FleetSettings, StoreSettings
from ego3d_ros.core.stamps import MAX_STAMP_NS, NS_PER_S, to_seconds
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.location import Location
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import replication
from ego3d_ros.memory.sync.fleet import Fleet
from ego3d_ros.memory.sync.shares import SILENCE_S
from ego3d_ros.memory.sync.wire import Request

_ROBOTS_A_DEPOT = 50
_HISTORY_S = 480
"""Recorded before the nodes start. Soon after, every robot ends a window and sends its summary."""
_EPISODE_NS = 30 * NS_PER_S
_LOOK_S = 0.25
_PATIENCE_S = 300.0
_KEYS = "SELECT agent, id, revision, start_ns, text FROM records WHERE kind != 'event'"


@dataclass
class _Robot:
    """`unconfirmed` has the head after each write that the base lacks, and when that was due."""

    name: str
    depot: str
    store: MemoryStore
    unconfirmed: deque[tuple[int, float]] = field(default_factory=deque)


class _Robots:
    """Every robot's memory, served on a socket. They are out of step, over an episode's length."""

    def __init__(self, folder: Path, count: int, live_s: float) -> None:
        day = FleetDay(0, min(count, _ROBOTS_A_DEPOT), (_HISTORY_S + live_s) / 3600)
        logs = {agent: list(commits(day, agent)) for agent in day.agents}
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.by_name: dict[str, _Robot] = {}
        schedules = []
        for number in range(count):
            depot, agent = f'd{number // _ROBOTS_A_DEPOT}', day.agents[number % _ROBOTS_A_DEPOT]
            store = MemoryStore(folder / f'{number}.db')
            store.query('PRAGMA synchronous = OFF')  # Each would have a disk of its own.
            robot = self.by_name[agent_at(depot, agent)] = _Robot(
                agent_at(depot, agent), depot, store
            )
            late_ns = _EPISODE_NS * number // count
            schedules.append([(robot, (at_ns + late_ns, some)) for at_ns, some in logs[agent]])
        self._due = deque(heapq.merge(*schedules, key=lambda each: each[1][0]))
        self.address = str(folder / 'socket')
        self._listener = Listener(self.address, backlog=4096)
        self.ahead_ns = 0
        threading.Thread(target=self._serve, daemon=True).start()

    def write_until(self, stamp_ns: int) -> int:
        """Have each robot store what it has by a time, and return how many records that was."""
        count = 0
        while self._due and self._due[0][1][0] <= stamp_ns:
            count += self._write(*self._due.popleft())
        return count

    def _write(self, robot: _Robot, commit: Commit) -> int:
        robot.store.add(record_at(robot.depot, record) for record in commit[1])
        robot.unconfirmed.append((robot.store.head, to_seconds(commit[0] - self.ahead_ns)))
        return len(commit[1])

    def confirm(self, base: MemoryReader) -> Iterator[float]:
        """Yield when each write was due that the base is now seen to have."""
        with suppress(StoreError):
            for name, cursor in base.query('SELECT agent, cursor FROM peers'):
                waiting = self.by_name[name].unconfirmed
                while waiting and waiting[0][0] <= cursor:
                    yield waiting.popleft()[1]

    @property
    def is_copied(self) -> bool:
        return not any(robot.unconfirmed for robot in self.by_name.values())

    def _serve(self) -> None:
        with suppress(OSError):
            while True:
                self._answer(self._listener.accept())

    def _answer(self, link: Connection) -> None:
        with link, suppress(OSError, EOFError, StoreError):  # A node may be killed at any point.
            name, request = link.recv()
            store, now_ns = self.by_name[name].store, time.time_ns() + self.ahead_ns
            reply = replication.answer(store, Request.decode(request), now_ns, replication.Terms())
            link.send_bytes(reply.encode())

    def close(self) -> None:
        self._listener.close()
        for robot in self.by_name.values():
            robot.store.close()


def _run_node(
    memory: Location, address: str, names: list[str], ahead_ns: int, values: Mapping[str, object]
) -> None:
    def clock() -> int:
        return time.time_ns() + ahead_ns

    def exchange(name: str, request: bytes, deadline: Deadline) -> bytes:
        with Client(address) as link:
            link.send((name, request))
            if not link.poll(deadline.remaining_s):
                raise DeadlineError('the time ran out')
            return link.recv_bytes()

    kept = MaintainedStore(
        memory,
        StoreSettings.pick(values),
        clock,
        embedding_model='none',
        settled_ns=lambda: MAX_STAMP_NS,
    )
    fleet = Fleet(kept, FleetSettings.pick(values), replication.Terms(), clock)
    for name in names:
        fleet.add(name, partial(exchange, name))
    if parent := multiprocessing.parent_process():
        parent.join()


class _Nodes:
    """The fleet nodes' processes."""

    def __init__(self, count: int, *arguments: object) -> None:
        self._arguments = arguments
        self._running = [self._start() for _ in range(count)]

    def _start(self) -> BaseProcess:
        spawning = multiprocessing.get_context('spawn')
        process = spawning.Process(target=_run_node, args=self._arguments, daemon=True)
        process.start()
        return process

    def cpu_s(self) -> float:
        """Return what those that are running have used."""
        stats = (Path(f'/proc/{each.pid}/stat').read_text() for each in self._running)
        ticks = sum(int(n) for text in stats for n in text.rpartition(')')[2].split()[11:13])
        return ticks / os.sysconf('SC_CLK_TCK')

    def break_things(self, server: PostgresServer | None, rounds: int) -> None:
        """Each round kills a node, leaves it dead for a while, and crashes the database."""
        chance = random.Random(0)
        while server and (rounds := rounds - 1) >= 0:
            time.sleep(chance.uniform(2, 5))
            self._running.pop(chance.randrange(len(self._running))).kill()
            time.sleep(chance.uniform(0, SILENCE_S + 2))
            server.crash()
            self._running.append(self._start())
            time.sleep(chance.uniform(0, 2))
            server.start()

    def close(self) -> None:
        for process in self._running:
            process.kill()
            process.join()


def measure_fleet(
    values: Mapping[str, object], *, robots: int, nodes: int, live_s: int, kills: int
) -> Figures:
    """Let the nodes catch up, then follow in real time. With no nodes, one keeps a SQLite file."""
    live_s = max(live_s, kills * (SILENCE_S + 6))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(running_server(shared_buffers='2GB')) if nodes else None
        memory = server.new_database() if server else folder / 'base.db'
        MemoryStore(memory).close()
        base = stack.enter_context(MemoryReader(memory))
        fleet = stack.enter_context(closing(_Robots(folder, robots, live_s)))
        live_ns = START_NS + _HISTORY_S * NS_PER_S
        backlog = fleet.write_until(live_ns)
        fleet.ahead_ns = live_ns - time.time_ns()
        running = _Nodes(
            nodes or 1, memory, fleet.address, [*fleet.by_name], fleet.ahead_ns, values
        )
        stack.callback(running.close)
        faults = BackgroundWorker('faults', partial(running.break_things, server, kills))
        faults.start()
        figures = _follow(fleet, base, live_s)
        if not kills:
            figures['node_cores'] = running.cpu_s() / live_s
        faults.stop(wait_s=None)
        if faults.problem:
            raise StoreError(faults.problem)
        patience = Deadline(_PATIENCE_S)
        while not (fleet.is_copied or patience.expired):
            time.sleep(_LOOK_S)
            list(fleet.confirm(base))
        return {'robots': robots, 'backlog_records': backlog, **figures, **_audit(fleet, base)}


def _follow(fleet: _Robots, base: MemoryReader, live_s: int) -> Figures:
    """A write's lag counts from when it was due. One that has yet to arrive counts as it stands."""
    started_s, written, caught_up_s = time.time(), 0, None
    arrivals_s: list[tuple[float, float]] = []
    while (now_s := time.time()) < started_s + live_s:
        written += fleet.write_until(time.time_ns() + fleet.ahead_ns)
        arrivals_s += ((due_s, time.time()) for due_s in fleet.confirm(base))
        waiting = [due_s for robot in fleet.by_name.values() for _, due_s in robot.unconfirmed]
        if caught_up_s is None and min(waiting, default=now_s) >= started_s:
            caught_up_s = now_s - started_s
        time.sleep(_LOOK_S)
    arrivals_s += ((due_s, now_s) for due_s in waiting)
    figures: Figures = {'records_a_s': written / live_s, 'catch_up_s': caught_up_s}
    for name, from_s in (('lag_s', 0.0), ('lag_once_caught_up_s', caught_up_s or live_s)):
        if lags_s := [at_s - due_s for due_s, at_s in arrivals_s if due_s >= started_s + from_s]:
            spread_s = np.percentile(lags_s, (50, 95, 100)).tolist()
            figures[name] = dict(zip(('p50', 'p95', 'max'), spread_s, strict=True))
    with suppress(StoreError):
        ((oldest_ns,),) = base.query('SELECT min(start_ns) FROM site_backlog')
        now_ns = time.time_ns() + fleet.ahead_ns
        figures['site_map_behind_s'] = to_seconds(now_ns - (oldest_ns or now_ns))
    return figures


def _audit(fleet: _Robots, base: MemoryReader) -> Figures:
    written = {key for robot in fleet.by_name.values() for key in robot.store.query(_KEYS)}
    held = base.query(_KEYS)
    return {
        'records': len(written),
        'lost': len(written - set(held)),
        'doubled': len(held) - len(written & set(held)),
    }
