import json
import subprocess
import sys

import pytest

from ego3d_ros.memory.store.reader import MemoryReader


def ego3d(*arguments):
    command = [sys.executable, '-m', 'ego3d_ros.cli', *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.model
def test_map_writes_lines_and_a_memory_that_ask_can_read(shared_data, tmp_path):
    maps, memory = tmp_path / 'my maps.jsonl', tmp_path / 'memory.db'
    source = [shared_data / 'nuscenes', '--scene', 'scene-0003', '--profile', 'cpu', '--lidar']
    done = ego3d(
        'map', *source, '-p', 'tiling:=false', '--jsonl', maps, '--memory', memory, '--json'
    )
    assert done.returncode == 0, done.stderr
    built = json.loads(done.stdout)
    assert built == json.loads(maps.read_text())
    assert (built['frame_id'], built['agent']) == ('map', 'ego')
    assert any('lidar' in item['cues'] for item in built['objects'])
    answer = json.loads(ego3d('ask', 'Is the way ahead clear?', '--map', maps, '--json').stdout)
    assert (answer['status'], answer['value']) == ('ok', 0)
    with MemoryReader(memory) as reader:
        assert list(reader.agents()) == ['ego']


@pytest.mark.model
def test_eval_nuscenes_prints_one_document(shared_data):
    root = shared_data / 'nuscenes'
    done = ego3d('eval', 'nuscenes', root, '--scene', 'scene-0061', '--profile', 'cpu', '--json')
    figures = json.loads(done.stdout)
    assert figures['n'] == figures['scenes']['scene-0061']['n'] > 0
    assert figures['cues'] == ['ground', 'size']
    assert 'owlvit' in figures['models']['open_detector']


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['map', 'no such folder'], 'no such folder'),
        (['map', '.', '--profile', 'tpu'], 'profile'),
        (['map', '.', '--frames', '0'], '--frames'),
        (['map', '.', '--jsonl', 'a.db', '--memory', 'a.db'], 'overwrite'),
        (['map'], 'SOURCE'),
        (['eval', 'nuscenes', '.', '--jsno'], '--jsno'),
    ],
)
@pytest.mark.slow
def test_bad_input_is_one_line_and_status_2(arguments, cause):
    done = ego3d(*arguments)
    assert (done.returncode, done.stdout) == (2, '')
    (line,) = done.stderr.splitlines()
    assert cause.lower() in line.lower()
