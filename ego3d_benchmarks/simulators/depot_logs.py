"""What the robots of a simulated depot store, and when; and the same again at other depots."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ego3d_benchmarks.simulators.depot import FleetDay
from ego3d_ros.core.records import WINDOW_NS, Record
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import rebuild_windows

Commit = tuple[int, list[Record]]
"""A time, and what a robot stores then."""
_ID = re.compile(r'(?<=")(?=[0-9a-f]{20,}")')


def commits(day: FleetDay, agent: str) -> Iterator[Commit]:
    """Yield what a real recorder and its upkeep make of one robot's day."""
    with TemporaryDirectory() as folder, MemoryStore(Path(folder, 'robot.db')) as store:
        store.query('PRAGMA synchronous = OFF')
        recorder, head = Recorder(store, MemorySettings(), day.places), 0
        for world, is_charging in zip(
            day.maps(agent), day.charging[day.agents.index(agent)].tolist(), strict=True
        ):
            recorder.add(world)
            recorder.charging(agent, world.stamp_ns, is_charging)
            rebuild_windows(store, world.stamp_ns - WINDOW_NS // 20)
            if store.head > head:
                yield world.stamp_ns, store.select("seq > ? AND kind != 'event'", [head])
                head = store.head


def agent_at(depot: str, agent: str) -> str:
    """Return the name of a robot's twin at another depot."""
    return agent.replace('robot_', f'{depot}_robot_')


def record_at(depot: str, record: Record) -> Record:
    """Return a record as a robot's twin at another depot stores it."""
    text = agent_at(depot, _ID.sub(depot, json.dumps(codec.to_json(record))))
    return codec.from_json(json.loads(text.replace('"depot"', f'"{depot}"')))
