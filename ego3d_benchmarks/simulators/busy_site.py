"""A long, busy memory: one simulated hour of a patrol among a crowd, repeated."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ego3d_benchmarks.simulators.depot import START_NS
from ego3d_ros.core.records import WINDOW_NS, Activity, Episode, Record, Sighting, Space, Visit
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.summaries.rollups import roll_up_backlog

PLACES = ('ramp', 'store', 'workshop', 'canteen')
EPISODE_S = 30
_FIXTURES = ('van', 'crate', 'barrel', 'bicycle')
_COLOURS = ('red', 'blue', 'white', 'black')
_PLACE_M = 60.0
_HOUR_NS = 3600 * NS_PER_S
_COPY = '@@'
"""In ids, where the number of the hour goes."""
_REPEAT = f"""INSERT INTO records (seq, id, revision, origin, kind, agent, start_ns, end_ns, place,
    label, searchable, text, detail)
SELECT seq + ?1 * ?2, ?1 || ':' || replace(id, '{_COPY}', ''), revision, origin, kind, agent,
    start_ns + ?1 * {_HOUR_NS}, end_ns + ?1 * {_HOUR_NS}, place, label, searchable, text,
    replace(detail, '{_COPY}', ?1 || ':') FROM records WHERE seq <= ?2"""


def patrol(agent: str, episodes: int, in_view: int = 80) -> Iterator[Record]:
    """Yield the records of a robot that drives round four places, a minute in each.

    Half of what it sees stands still, and gets a new track on each pass. The rest walk. Every
    robot sees the same things.
    """
    space = Space('map', agent, 'site')
    for number in range(episodes):
        start_ns, stop = START_NS + number * EPISODE_S * NS_PER_S, number // 2 % len(PLACES)
        x, key = _PLACE_M * (stop + number % 2 / 2), f'{_COPY}{agent}-{number}'
        shared: dict[str, Any] = {'agent': agent, 'place': PLACES[stop], 'space': space}
        whole = {'start_ns': start_ns, 'end_ns': start_ns + EPISODE_S * NS_PER_S, **shared}
        yield Episode(
            id=key,
            text=f'At {PLACES[stop]}. Saw people, vans, crates, barrels and bicycles.',
            position=(x, 0, 0),
            path=((0, x, 0, 0, 0), (EPISODE_S, x + _PLACE_M / 2, 0, 0, 0)),
            vocabulary=(*_FIXTURES, 'person', 'scooter', 'cat'),
            **whole,
        )
        yield Visit(id=f'{key}v', text='At a place.', episode=key, within=(), **whole)
        yield Activity(id=f'{key}a', text='Moved.', label='moving', episode=key, **whole)
        for item in range(in_view):
            is_fixed = item % 2 == 0
            chance = random.Random(f'{stop if is_fixed else number} {item}')
            label = chance.choice(_FIXTURES) if is_fixed else 'person'
            label = 'scooter' if item == 1 and number % 7 == 0 else label
            at = _PLACE_M * (stop + chance.random()), chance.uniform(-40, 40), 0.5
            from_s, colour = chance.randrange(10), chance.choice(_COLOURS)
            yield Sighting(
                id=f'{key}s{item}',
                start_ns=start_ns + from_s * NS_PER_S,
                end_ns=start_ns + (from_s + 10) * NS_PER_S,
                text=f'{colour} {label}',
                label=label,
                colour=colour,
                position=at,
                episode=key,
                object_id=f'{_COPY}{number // 2 if is_fixed else number}-{item}',
                motion='still' if is_fixed else 'moving',
                path=() if is_fixed else ((0, at[0] - 10, *at[1:], 0), (10, *at, 0)),
                range_m=10.0,
                **shared,
            )


def write_busy_memory(path: Path, hours: int, in_view: int = 80) -> None:
    """Write a memory of one robot, with summaries and rollups but no site map."""
    with MemoryStore(path) as store:
        store.add(patrol('robot_a', 3600 // EPISODE_S, in_view))
        store.query('DELETE FROM site_backlog')
        consolidate(store)
        each = store.head
        store.query('PRAGMA synchronous = OFF')
        for hour in range(1, hours):
            store.query(_REPEAT, [hour, each])
        with store.transaction():
            store.query(
                'INSERT INTO search (rowid, text) SELECT * FROM searchable WHERE seq > ?', [each]
            )
            store.advance(each * hours, ())
            for window_ns in range(START_NS + _HOUR_NS, START_NS + hours * _HOUR_NS, WINDOW_NS):
                store.query('INSERT INTO rollup_backlog VALUES (?)', [window_ns])
        roll_up_backlog(store)
