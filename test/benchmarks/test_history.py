import json
import subprocess
import sys

import pytest

from ego3d_benchmarks.accuracy import fleet, ma_egoqa
from ego3d_benchmarks.accuracy.fleet_questions import KINDS
from ego3d_benchmarks.accuracy.ma_egoqa_data import caption_lines, read_items
from ego3d_benchmarks.speed import retrieval_speed
from ego3d_ros.core.errors import InputError


def quietly(items, *_):
    return items


@pytest.fixture
def benchmark_folder(tmp_path, monkeypatch):
    """Made-up data in the released layout, which also has longer captions."""
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    root = tmp_path / 'data set'
    for folder, captions in {
        '30sec': {
            'DAY1_A1_ANA_10000000.mp4': 'I water the fern.',
            'DAY1_A2_BO_12000000.mp4': 'I tune the cello.',
            'DAY2_A2_BO_09003000.mp4': 'I move the fern.',
        },
        '10min': {'DAY1_A1_ANA_10000000.mp4': 'Never imported.'},
    }.items():
        (root / 'caption' / folder).mkdir(parents=True)
        (root / 'caption' / folder / 'any_prefix.json').write_text(json.dumps(captions))
    windows = {'DAY1_12000000_12050000': ['BO'], 'DAY3_12000000_12050000': ['BO']}
    questions = [
        ('Who was the last to use the fern?', ['Ana', 'Bo'], 'Bo', ['a line of text']),
        ('Why did it take long to tune?', ['A drum', 'The cello'], 'The cello', windows),
        ('Who used the kazoo the most?', ['Ana', 'Bo'], 'Ana', []),
    ]
    keys = ('question', 'options', 'answer', 'contexts')
    entries = [{'category': 'c', **dict(zip(keys, each, strict=True))} for each in questions]
    (root / 'MA-EgoQA.json').write_text(json.dumps(entries))
    return root


def test_the_command_counts_an_abstention_as_wrong(benchmark_folder):
    command = [
        'eval',
        'ma-egoqa',
        benchmark_folder,
        '--no-vlm',
        '--json',
        '-p',
        'embedding_model:=none',
    ]
    done = subprocess.run(
        [sys.executable, '-m', 'ego3d_ros.cli', *command], capture_output=True, check=True
    )
    figures = json.loads(done.stdout)
    assert (figures['n'], figures['captions']) == (3, 3)
    assert figures['accuracy'] == figures['coverage'] == pytest.approx(2 / 3)
    assert (figures['accuracy_when_answered'], figures['evidence_recall']) == (1, 0.5)


def test_shared_events_do_not_count_as_retrieved_captions(benchmark_folder):
    figures = ma_egoqa.evaluate(benchmark_folder, {'egomas_tau': 1e9}, None, quietly, mode='egomas')
    assert figures['evidence_recall'] == 0


def test_a_folder_without_the_data_is_named(tmp_path):
    with pytest.raises(InputError, match='no MA-EgoQA'):
        ma_egoqa.evaluate(tmp_path, {}, None, quietly)


def test_the_real_data_loads_and_splits_evenly(shared_data):
    items = read_items(shared_data / 'ma_egoqa')
    assert all(item.right for item in items)
    assert 0.45 < sum(item.half == 'tuning' for item in items) / len(items) < 0.55
    assert len({json.loads(line)['agent'] for line in caption_lines(shared_data / 'ma_egoqa')}) == 6


def test_a_short_simulated_day_is_answered_right():
    figures = fleet.evaluate({}, quietly, seed=1, robots=4, hours=1.5, each=3)
    assert figures['misses'] == []
    assert len(figures['categories']) >= len(KINDS) - 1


def test_retrieval_is_timed_beside_rank_bm25():
    texts = retrieval_speed.generated_texts(0, 50, 20)
    figures = retrieval_speed.measure(texts, texts[:2], 200, quietly)
    assert figures['speedup'] == figures['rank_bm25']['query_s'] / figures['index']['query_s']
