"""Times questions to a database of millions of records: one simulated depot's shift, repeated."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from ego3d_benchmarks.simulators.depot import PLACES, START_NS, FleetDay
from ego3d_benchmarks.simulators.depot_logs import agent_at, commits, record_at
from ego3d_benchmarks.speed.timing import Figures, spread
from ego3d_ros.core.answer import Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.pose import BODY_FROM_OPTICAL
from ego3d_ros.core.records import Keyframe, Note, Record, Region, Space
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.backup import copy_memory
from ego3d_ros.memory.store.location import Database, Location
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.models.detectors.text_towers import TextTowers
from ego3d_ros.models.hub import fetch
from ego3d_ros.pipeline.reasoner import build_reasoner

_ROBOTS, _HOURS = 10, 10
_FIRST = 'qz0qz'
"""The depot that is simulated. No other text has this in it."""
_DETECTOR = 'google/owlvit-base-patch32'
_VIEWS, _REGIONS = 500, 8
_RARE = 'ladder', 'wheelbarrow'
_QUESTIONS = {
    'last_seen': ('When did {agent} last see a {thing}?', 'Where did anyone last see a {thing}?'),
    'first_seen': ('When did {agent} first see a {thing}?', 'When was a {thing} first seen?'),
    'counts': (
        'How many times did {agent} visit the {place}?',
        'How many times did {agent} see a {thing}?',
        'How many robots saw a {thing} in the last hour?',
    ),
    'changes': ('What has changed in the last hour?', 'What has changed in the {place}?'),
    'text': ('Search the notes for {word}', 'Who found a {word}?'),
    'appearance': ('Did {agent} see a {rare}?', 'Did anyone see a {rare}?'),
}
_THINGS = 'forklift', 'truck', 'van', 'bicycle', 'car'
_WORDS = 'puddle', 'leak', 'spill'
_TWINS = {
    'records': """seq + ?2, {id}, revision, origin, kind, {agent}, start_ns, end_ns, place,
        label, searchable, {text}, {detail}, jpeg, imported FROM records WHERE seq <= ?3""",
    'search': 'seq + ?2, terms FROM search WHERE seq <= ?3',
    'views': 'seq + ?2, detector, dimensions, x, y, z FROM views WHERE seq <= ?3',
    'regions': 'seq + ?2, least_product, embedding FROM regions WHERE seq <= ?3',
    'rollups': """kind, label, window_ns, {agent}, sealed, first_ns, last_ns, traits, runs
        FROM rollups WHERE agent > '{first}' AND agent < '{first}~'""",
    'site_objects': """?1 || key, {site}, label, x, y, first_ns, gone_ns, closed_ns, from_ns, to_ns,
        confirmed, version, regexp_replace({evidence}, '"(?=[0-9a-f]{{20}}")', '"' || ?1, 'g')
        FROM site_objects WHERE instr(site, '{first}') > 0""",
    'site_looks': """{site}, start_ns, {episode}, {agent}, x, y, radius_m
        FROM site_looks WHERE instr(site, '{first}') > 0""",
}


def write_depots(database: Database, records: int) -> None:
    """Fill a database with as many depots of ten robots as make so many records."""
    day = FleetDay(0, _ROBOTS, _HOURS)
    with tempfile.TemporaryDirectory() as folder:
        with MemoryStore(file := Path(folder, 'depot.db')) as store:
            for agent in day.agents:
                made = (record for _, some in commits(day, agent) for record in some)
                store.add((record_at(_FIRST, each) for each in made), origin=agent)
            store.add(_notes_and_views([agent_at(_FIRST, agent) for agent in day.agents]))
            consolidate(store)
        copy_memory(file, database)
    named = ('agent', 'text', 'detail', 'site', 'evidence', 'episode')
    columns = {name: f"replace({name}, '{_FIRST}', ?1)" for name in named} | {'first': _FIRST}
    columns['id'] = f"?1 || replace(id, '{_FIRST}', '')"  # An event's does not name its depot.
    with MemoryStore(database) as store:
        ((count,),), head = store.query('SELECT count(*) FROM records'), store.head
        for depot in range(1, -(-records // count)):
            with store.transaction():
                for table, twins in _TWINS.items():
                    sql = f'INSERT INTO {table} SELECT {twins.format(**columns)}'
                    store.query(sql, [f'd{depot:04d}', depot * head, head])
                store.advance((depot + 1) * head, ())
        store.query('VACUUM ANALYZE')


def _notes_and_views(agents: list[str]) -> Iterator[Record]:
    """Embeddings are random, but for a few that are the real text tower's for a rare thing."""
    fetch(_DETECTOR)
    towers, generator = TextTowers(), np.random.default_rng(0)
    rare = [towers(_DETECTOR, noun, Deadline()) for noun in _RARE]
    for number in range(_VIEWS):
        agent = agents[number // 2 % len(agents)]
        at_ns = START_NS + (number // 2 * _HOURS * 7200 // _VIEWS + number % 2) * NS_PER_S
        rows = generator.normal(size=(_REGIONS, len(rare[0])))
        if number // 2 < len(rare):
            rows[0] = rare[number // 2]
        rows *= 127 / np.abs(rows).max(axis=1, keepdims=True)
        region = Region(
            box=(0.4, 0.4, 0.6, 0.6),
            label='pole',
            score=0.2,
            shift=-0.9,
            scale=10.0,
            position=(10.0, 5.0 * (number // 2), 1.0),
        )
        yield Keyframe(
            id=f'{_FIRST}view{number}',
            agent=agent,
            start_ns=at_ns,
            end_ns=at_ns,
            text='',
            position=(number % 2, 5.0 * (number // 2), 1.0),
            space=Space('map', agent, _FIRST),
            camera='front',
            orientation=BODY_FROM_OPTICAL.orientation,
            lens=Intrinsics(width=800, height=450, fx=400.0, fy=400.0, cx=400.0, cy=225.0),
            reach_m=3.0,
            detector=_DETECTOR,
            threshold=0.1,
            regions=(region,) * _REGIONS,
            dimensions=rows.shape[1],
            embeddings=rows.round().astype(np.int8).tobytes(),
        )
        if number % 50 == 0:
            text = f'I found a {_WORDS[number // 50 % len(_WORDS)]} on the floor.'
            yield Note(id=f'{_FIRST}{number}', agent=agent, start_ns=at_ns, end_ns=at_ns, text=text)


def measure_database(memory: Location, rounds: int) -> Figures:
    """Ask as a user does, each round of other robots, things and places. Nothing is warmed up."""
    with MemoryReader(memory) as reader:
        agents, ((count,),) = reader.agents(), reader.query('SELECT count(*) FROM records')
        figures: Figures = {'records': count, 'robots': len(agents)}
        figures['bytes_a_record'] = reader.used_bytes() // count
    took_s: dict[str, list[float]] = {kind: [] for kind in _QUESTIONS}
    statuses: dict[str, Counter[str]] = {kind: Counter() for kind in _QUESTIONS}
    with closing(build_reasoner({'embedding_model': 'none'}, scene=None, memory=memory)) as asked:
        for turn in range(rounds):
            choices = {'thing': _THINGS, 'place': PLACES, 'word': _WORDS, 'rare': _RARE}
            names = {key: each[turn % len(each)] for key, each in choices.items()}
            names['agent'] = agents[turn * 37 % len(agents)]
            for kind, texts in _QUESTIONS.items():
                for text in texts:
                    started_s = time.perf_counter()
                    statuses[kind][asked.ask(Question(text=text.format(**names))).status] += 1
                    took_s[kind].append(time.perf_counter() - started_s)
    for kind, durations_s in took_s.items():
        figures[kind] = spread(durations_s) | {'max_ms': 1000 * max(durations_s), **statuses[kind]}
    return figures
