"""Times questions to a large memory, live ones beside them, and shared events against robots."""

import multiprocessing
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from ego3d_benchmarks.simulators.busy_site import EPISODE_S, patrol
from ego3d_benchmarks.speed.timing import Figures, seconds, spread
from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import WINDOW_NS, Event, Sighting, Visit
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.query.reasoner import Reasoner, share_interpreter

_QUESTIONS = (
    'When did {agent} first see a person?',
    'What did {agent} do today?',
    'What did {agent} do in the last ten days?',
    'When did {agent} last see a {thing}?',
    'Who saw a {thing}?',
    'Did {agent} ever see a red {thing}?',
    'Did {agent} ever see a giraffe?',
    'Did {agent} see a green {thing} at the {place} yesterday?',
    'Did {agent} ever charge?',
    'How many times did {agent} visit the {place}?',
    'How many times did {agent} see a {thing}?',
    'How many people did {agent} see today?',
    'How long was {agent} at the {place}?',
    'How far did {agent} drive?',
    'Where did {agent} spend the most time?',
)
_HEAVY = (
    'How many times did {agent} see a person near a {thing}?',
    'How many times did {agent} see a person while it was at the {place}?',
    'Where did {agent} spend the most time?',
    'What did {agent} do in the last ten days?',
)
_DEADLINES_S = (0.02, 0.1, 0.3)
_LIVE_QUESTIONS = 100
_PAUSE_S = 0.02


def measure_questions(memory: Path, rounds: int) -> Figures:
    """Ask in a fresh process, so that its first question and its memory count."""
    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
        return pool.submit(_measure, memory, rounds).result()


def _measure(memory: Path, rounds: int) -> Figures:
    names = _names(memory)
    heavy = [text.format(**names) for text in _HEAVY]
    with closing(build_reasoner({'embedding_model': 'none'}, scene=None, memory=memory)) as asked:
        statuses: Counter[str] = Counter()
        wall_s, cpu_s = [], []
        for text in _QUESTIONS * rounds:
            started_s, used_s = time.perf_counter(), time.process_time()
            statuses[asked.ask(Question(text=text.format(**names))).status] += 1
            wall_s.append(time.perf_counter() - started_s)
            cpu_s.append(time.process_time() - used_s)
        late_s = [
            seconds(asked.ask, Question(text=text, timeout_s=limit_s)) - limit_s
            for text in heavy
            for limit_s in _DEADLINES_S
        ]
        return {
            'questions': spread(wall_s) | {'first_ms': 1000 * wall_s[0], 'statuses': {**statuses}},
            'questions_cpu': spread(cpu_s),
            'past_deadline_ms': 1000 * max(0.0, *late_s),
            'peak_memory_mb': _peak_mb(),
            'live_beside_heavy': _live(asked, heavy),
        }


def _peak_mb() -> float | None:
    """`getrusage` would give the parent's peak, which a new process inherits."""
    status = Path('/proc/self/status')
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(each.split()[1]) * 1024 / 1e6 for each in lines if 'VmHWM' in each), None)


def _names(memory: Path) -> dict[str, str]:
    with MemoryReader(memory) as reader:
        visits = reader.records(Visit, limit=1)
        things = [each for each in reader.records(Sighting, limit=200) if each.label != 'person']
    if not (visits and things):
        raise InputError(f'{memory} needs a visit to a named place, and a sighting of a thing')
    return {'agent': visits[0].agent, 'place': visits[0].place, 'thing': things[0].label}


def _live(reasoner: Reasoner, heavy: list[str]) -> Figures:
    """Ask about a map while threads like a node's ask the heavy questions over and over."""
    view = View('front', (0, 0, 9, 9))
    bench = MapObject(id='1', label='bench', score=0.9, position=(3, 4, 0), views=(view,))
    world = CognitiveMap(stamp_ns=NS_PER_S, frame_id='odom', agent='', ego=Pose(), objects=(bench,))
    live, is_over = reasoner.about(MapScene(world)), threading.Event()

    def keep_asking(text: str) -> None:
        while not is_over.is_set():
            reasoner.ask(Question(text=text, timeout_s=3))

    share_interpreter()
    with ThreadPoolExecutor(len(heavy)) as pool:
        pool.map(keep_asking, heavy)
        took_s = []
        for _ in range(_LIVE_QUESTIONS):
            time.sleep(_PAUSE_S)
            took_s.append(seconds(live.ask, Question(text='How far is the bench?')))
        is_over.set()
    return spread(took_s)


def measure_shared_events(robots: int) -> Figures:
    """Return the CPU time for a base to consolidate one window in which all saw the same crowd."""
    with tempfile.TemporaryDirectory() as folder, MemoryStore(Path(folder) / 'base.db') as store:
        for number in range(robots):
            store.add(patrol(f'robot_{number}', WINDOW_NS // (EPISODE_S * NS_PER_S)))
        store.query('DELETE FROM site_backlog')  # The site map has a benchmark of its own.
        started_s = time.process_time()
        consolidate(store)
        cpu_s = time.process_time() - started_s
        events = len(store.records(Event))
    return {'cpu_s': cpu_s, 'a_robot_ms': 1000 * cpu_s / robots, 'events': events}
