"""The 99 Ego3D-Bench questions give the plans that were written down before the grammar."""

import json

from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.ir import Move
from ego3d_ros.query.subjects import Selector
from test.query.expected_plans import EXPECTED


def brief(value):
    if isinstance(value, Selector):
        return value.noun.split()[-1], value.colour, value.view
    if isinstance(value, Move):
        return brief(value.mover), value.distance_m, value.way
    return [brief(item) for item in value] if isinstance(value, tuple) else value


def test_every_real_question_gives_its_plan(shared_data):
    lines = (shared_data / 'ego3d_bench' / 'questions.jsonl').read_text().splitlines()
    plans = {}
    for number, line in enumerate(lines, 1):
        row = json.loads(line)
        reading = Parser().question(row['question'], row['options'] or ())
        if reading.is_understood and not reading.notices:
            plans[number] = {
                key: brief(getattr(reading.query, key, '?')) for key in EXPECTED[number]
            }
    assert len(EXPECTED) == 99
    assert plans == EXPECTED
