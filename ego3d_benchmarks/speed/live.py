"""Answers from a running robot, what keeping it running costs, and what the VLM takes from it."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from ego3d_benchmarks.speed.robot import Robot
from ego3d_benchmarks.speed.timing import Figures, seconds, spread
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError
from ego3d_ros.core.scene import Scene, ViewRequest
from ego3d_ros.core.vlm import Picture, Prompt, Vlm

_START_S = 900.0
_MAP_S = 300.0
_LEAST_MAPS = 2
_MEAN_PAUSE_S = 0.1
_QUESTIONS = (
    'How far is the nearest {}?',
    'Where is the nearest {}?',
    'How far is the farthest {}?',
    'Is there a {} within 20 m?',
)
_QUALITIES = ('wooden', 'rusty', 'striped', 'broken', 'plastic', 'folded', 'dented', 'painted')
_THINGS = ('ladder', 'mailbox', 'suitcase', 'umbrella', 'barrel', 'shovel', 'kiosk')


def new_phrases() -> Iterator[str]:
    """Yield phrases that no vocabulary is likely to hold, each once."""
    return (f'{quality} {thing}' for quality, thing in itertools.product(_QUALITIES, _THINGS))


def time_phrases(scene: Scene, phrases: Sequence[str]) -> Figures:
    """Time finding and ranging each phrase in the images behind the latest map."""
    return spread([seconds(scene.locate, _latest(scene), each, Deadline()) for each in phrases])


def time_robot(robot: Robot, phrases: Sequence[str], questions: int, window_s: float) -> Figures:
    """Return the figures of a robot that has just been started."""
    robot.maps.wait(_START_S)
    if robot.vlm:
        _wait_until_loaded(robot.vlm)
    robot.maps.wait(_MAP_S)
    cpu_s, started_s = robot.cpu_s(), time.monotonic()
    rates = {'alone': _detection_rate(robot, window_s)}
    cores = (robot.cpu_s() - cpu_s) / (time.monotonic() - started_s)
    figures = {
        'measured_through': robot.via,
        **_time_answers(robot, questions),
        'new_phrase': time_phrases(robot.scene, phrases),
        'cores_kept_busy_by_perception': cores,
        'images_detected_per_s': rates,
    }
    if robot.vlm:
        rates['during_captions'] = _rate_beside(robot, robot.vlm, 'background', window_s)
        rates['during_open_questions'] = _rate_beside(robot, robot.vlm, 'question', window_s)
    return figures | {'peak_memory_mb': dict(robot.peak_memory_mb())}


def _latest(scene: Scene) -> CognitiveMap:
    world = scene.latest_map()
    if world is None:
        raise UnavailableError('there is no map')
    return world


def _time_answers(robot: Robot, count: int) -> Figures:
    """Ask about what is there, at random moments, so as to meet every stage of perception."""
    pauses, durations_s = random.Random(0), []
    statuses: Counter[str] = Counter()
    for form in itertools.islice(itertools.cycle(_QUESTIONS), count):
        time.sleep(pauses.uniform(0, 2 * _MEAN_PAUSE_S))
        labels = [item.label for item in _latest(robot.scene).objects] or ['person']
        question, started_s = form.format(pauses.choice(labels)), time.perf_counter()
        answer = robot.ask(question)
        if answer.method == 'geometry' and answer.status in ('ok', 'ambiguous'):
            durations_s.append(time.perf_counter() - started_s)
        statuses[answer.status] += 1
    if not durations_s:
        raise UnavailableError(f"no question got a measured answer; the last got '{answer.text}'")
    return {'answer': spread(durations_s), 'answer_statuses': dict(statuses)}


def _detection_rate(robot: Robot, window_s: float) -> float:
    """Count from one map to another, since a window may hold only a few."""
    entries = robot.maps.entries
    first = last = robot.maps.wait(_MAP_S)
    while last - first < _LEAST_MAPS or entries[last][0] - entries[first][0] < window_s:
        last = robot.maps.wait(_MAP_S)
    images = sum(count for _, count in entries[first + 1 : last + 1])
    return images / (entries[last][0] - entries[first][0])


def _rate_beside(
    robot: Robot, vlm: Vlm, priority: Literal['question', 'background'], window_s: float
) -> float:
    """Keep the VLM at work for the whole window, on prompts that share no prefix."""
    world, deadline = _latest(robot.scene), Deadline()
    camera = next(each.name for each in world.cameras if each.state != 'missing')
    [view] = robot.scene.views(world, [ViewRequest(camera, '')], deadline)

    def keep_busy() -> None:
        with suppress(DeadlineError):
            for number in itertools.count():
                pictures = (Picture(f'{priority} {number}', view.jpeg),)
                prompt = Prompt(text='Describe this.', pictures=pictures, priority=priority)
                vlm.generate(prompt, deadline)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            rate = _detection_rate(robot, window_s)
        finally:
            deadline.cancel()
        busy.result()
    return rate


def _wait_until_loaded(vlm: Vlm) -> None:
    deadline = Deadline(_START_S)
    while True:
        try:
            vlm.generate(Prompt(text='Yes or no?', choices=('Yes', 'No')), deadline)
            return
        except UnavailableError as error:
            if 'loading' not in str(error) or deadline.expired:
                raise
            time.sleep(1.0)
