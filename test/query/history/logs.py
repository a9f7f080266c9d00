"""A small memory of plain records, as `ego3d memory import` takes them, and a way to ask it."""

import json
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path
from tempfile import NamedTemporaryFile

from ego3d_ros.core.answer import Question
from ego3d_ros.memory.exchange import import_file
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner

LOG = (
    ('robot_b', '02 09:00', 'loading bay', 'Driving past pallets. A red truck is unloading.'),
    ('robot_a', '02 09:10', 'loading bay', 'A yellow forklift lifts a pallet beside a red truck.'),
    ('robot_c', '02 09:20', 'gate', 'A red car waits behind a white truck.'),
    ('robot_c', '02 09:30', 'corridor', 'Heading to the loading bay. Passed a charging station.'),
    ('robot_a', '02 10:00', 'dock', 'Docked and charging.'),
    ('robot_a', '02 10:01', 'dock', 'Still charging, battery at 60 percent.'),
    ('robot_b', '02 10:01', 'yard', 'I inspect the fence for holes.'),
    ('robot_b', '02 10:30', 'workshop', 'I deliver a toolbox to the mechanic.'),
    ('robot_a', '02 11:00', 'yard', 'I stopped for a person who was crossing.'),
    ('robot_b', '02 11:00', 'yard', 'I sweep the leaves.'),
    ('robot_c', '02 11:00', 'gate', 'I opened the barrier.'),
    ('robot_c', '02 15:00', 'gate', 'A worker opened the side door. The fire alarm rang.'),
    ('robot_b', '03 08:00', 'yard', 'I watched robot_c drop a crate. The forklift is by a wall.'),
    ('robot_c', '03 08:30', 'workshop', 'I see a red truck outside.'),
    ('robot_c', '03 08:40', 'yard', 'I use the pressure washer on the ramp.'),
    ('robot_c', '03 08:50', 'yard', 'I put the pressure washer down.'),
    ('robot_a', '03 08:55', 'yard', 'I pick up the pressure washer.'),
    ('robot_a', '03 09:00', 'workshop', 'There is no forklift here.'),
)  # fmt: skip


def stamp_ns(day_and_time):
    """Read '02 09:00' as a time in March 2026, UTC."""
    moment = datetime.strptime(f'2026-03-{day_and_time}', '%Y-%m-%d %H:%M')
    return int(moment.replace(tzinfo=timezone.utc).timestamp()) * 10**9


def write_memory(path, log=LOG):
    """Import entries of a minute each."""
    with NamedTemporaryFile('w', suffix='.jsonl') as file:
        for agent, when, place, text in log:
            start = stamp_ns(when) // 10**9
            record = {'agent': agent, 'start': start, 'end': start + 60, 'place': place}
            print(json.dumps({**record, 'text': text}), file=file)
        file.flush()
        with MemoryStore(path) as store:
            import_file(store, Path(file.name))
    return path


def ask(memory, text, *options, values=(), world=None, vlm=None, agent='', **fields):
    values = {'embedding_model': 'none', **dict(values)}
    scene = world and MapScene(world)
    with closing(build_reasoner(values, scene=scene, memory=memory, vlm=vlm, agent=agent)) as r:
        answer = r.ask(Question(text=text, options=options, **fields))
    assert 'internal_error' not in codes(answer), answer.text
    return answer


def codes(answer):
    return {warning.code for warning in answer.warnings}
