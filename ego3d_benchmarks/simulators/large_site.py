"""A memory of many robots, each of which patrols its own block of a grid of things."""

import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ego3d_benchmarks.simulators.depot import START_NS
from ego3d_ros.core.records import Coverage, Episode, Record, Sighting, Space
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.upkeep import update_site
from ego3d_ros.memory.store.writer import MemoryStore

_LABELS = ('pallet', 'bicycle', 'trash can', 'traffic cone')
_EPISODE_NS = 30 * NS_PER_S
_EPISODES = 60
_STOPS = 10
_SPACING_M, _LEG_M = 4.0, 20.0


def write_large_site(path: Path, objects: int, robots: int) -> None:
    """Write half an hour. Each robot sees its things on the first of six rounds, and then none."""
    with MemoryStore(path) as store:
        for robot in range(robots):
            store.add(_patrol(robot, robots, objects // robots))
        update_site(store)


def _patrol(robot: int, robots: int, things: int) -> Iterator[Record]:
    agent, chance = f'robot_{robot}', random.Random(robot)
    across = math.ceil(math.sqrt(robots / 5))
    west, south = robot % across * _STOPS * _LEG_M, robot // across * 2 * _LEG_M
    for number in range(_EPISODES):
        start_ns, key = START_NS + number * _EPISODE_NS, f'{agent}-{number}'
        stop = number % _STOPS
        x, end_ns = west + stop * _LEG_M, start_ns + _EPISODE_NS
        shared: dict[str, Any] = {'agent': agent, 'space': Space('map', agent, 'grid')}
        shared |= {'start_ns': start_ns, 'end_ns': end_ns}
        is_first = number < _STOPS
        yield Episode(
            id=key,
            text='Moved.',
            path=tuple((5.0 * n, x + n * _LEG_M / 6, south + n % 2, 0, 0) for n in range(7)),
            coverage=(Coverage('front', start_ns, end_ns, 0.0, 2.0),),
            # Later rounds look for these only now and then, and so find a few gone.
            vocabulary=_LABELS if is_first or (number, robot % 5) == (_STOPS, 0) else ('person',),
            **shared,
        )
        for item in range(stop, things, _STOPS) if is_first else ():
            row, column = divmod(item // _STOPS, round(_LEG_M / _SPACING_M))
            label = chance.choice(_LABELS)
            yield Sighting(
                id=f'{key}s{item}',
                text=f'blue {label}',
                label=label,
                colour='blue',
                position=(x + column * _SPACING_M, south + 3 + row * _SPACING_M, 0.5),
                stddev_m=0.3,
                episode=key,
                object_id=f'{agent}-{item}',
                motion='still',
                range_m=10.0,
                **shared,
            )
