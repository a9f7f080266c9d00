"""Scores fleet questions on a simulated day, through the real recorder and replication."""

import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, median
from typing import Any

from ego3d_benchmarks.accuracy.fleet_questions import fleet_questions
from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.simulators.depot import FleetDay
from ego3d_ros.core.answer import Question
from ego3d_ros.pipeline.memory import remembering, sync_fleet
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner

_MISSES_SHOWN = 10


def record_day(day: FleetDay, folder: Path, track: Track) -> Path:
    """Give each robot a memory of its own, copy them to the fleet's, and return that file."""
    files = {agent: folder / f'{agent}.db' for agent in day.agents}
    for agent in track(day.agents, 'Recording', len(day.agents)):
        with remembering(files[agent], places=day.places) as recorder:
            day.play(agent, recorder)
    sync_fleet(folder / 'fleet.db', files)
    return folder / 'fleet.db'


def evaluate(
    values: Mapping[str, object], track: Track, *, seed: int, robots: int, hours: float, each: int
) -> dict[str, Any]:
    """Simulate and record a day, and ask `each` questions of every kind about it."""
    day = FleetDay(seed, robots, hours)
    with tempfile.TemporaryDirectory() as folder:
        memory = record_day(day, Path(folder), track)
        figures = score_day(day, memory, values, track, seed=seed, each=each)
    return {**figures, 'robots': robots, 'hours': hours, 'seed': seed, 'models': {}}


def score_day(
    day: FleetDay, memory: Path, values: Mapping[str, object], track: Track, *, seed: int, each: int
) -> dict[str, Any]:
    """Ask a recorded day's questions, with no VLM."""
    values = {**values, 'time_zone': 'UTC'}
    questions = sorted(fleet_questions(day, seed, each), key=lambda pair: pair[1].asker)
    marks: dict[str, list[bool]] = defaultdict(list)
    misses, costs_s, reasoners = [], [], {}
    try:
        for kind, question in track(questions, 'Asking', len(questions)):
            if question.asker not in reasoners:
                last = deque(day.maps(question.asker), maxlen=1) if question.asker else None
                scene = MapScene(last[0]) if last else None
                reasoners[question.asker] = build_reasoner(values, scene=scene, memory=memory)
            started_s = time.process_time()
            answer = reasoners[question.asker].ask(
                Question(text=question.text, options=question.options)
            )
            costs_s.append(time.process_time() - started_s)
            marks[kind].append(bool(question.is_right(answer)))
            if not marks[kind][-1]:
                misses.append({'question': question.text, 'answer': answer.text})
    finally:
        for reasoner in reasoners.values():
            reasoner.close()
    return {
        'n': len(questions),
        'accuracy': 1 - len(misses) / len(questions),
        'median_cpu_s': median(costs_s),
        'max_cpu_s': max(costs_s),
        'categories': {
            kind: {'n': len(own), 'accuracy': fmean(own)} for kind, own in marks.items()
        },
        'misses': misses[:_MISSES_SHOWN],
    }
