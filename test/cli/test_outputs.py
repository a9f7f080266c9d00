"""No command's output replaces what should be kept, or is readable by others."""

import json
import subprocess
import sys

import pytest

from ego3d_ros.cli.outputs import check_output, open_output
from ego3d_ros.core.errors import InputError
from ego3d_ros.memory.store.writer import MemoryStore
from test.cli.command import ego3d
from test.doctor.rigs import rig_bag
from test.memory.samples import note

LEXICAL = '--no-vlm', '-p', 'embedding_model:=none'
QUICK = '--profile', 'cpu', '-p', 'tiling:=false', '--frames', '1'


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ('day.db', 'memory.html'):
        with MemoryStore(tmp_path / name) as store:
            store.add([note('The gate is open')])
    (tmp_path / 'link.jsonl').symlink_to('memory.html')
    rig_bag(tmp_path / 'bag')
    return tmp_path


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob('*') if file.is_file()}


def mode(file):
    return file.stat().st_mode & 0o777


@pytest.mark.parametrize(
    'command',
    [
        'map bag --jsonl day.db',
        'map bag --jsonl link.jsonl',
        'map bag --jsonl memory.html-wal',
        'map bag --jsonl new-shm --memory new',
        'report day.db --out memory.html',
        'doctor bag --out day.db-wal',
        'convert nuscenes . day.db-wal',
    ],
)
@pytest.mark.slow
def test_no_command_writes_over_a_memory(desk, command):
    before = files(desk)
    done = ego3d(*command.split())
    assert (done.returncode, done.stderr.count('\n'), 'overwrite' in done.stderr) == (2, 1, True)
    assert files(desk) == before


def test_no_file_of_a_recording_is_an_output_but_an_earlier_result_beside_it_is(desk):
    (desk / 'root').mkdir()
    (desk / 'disk').mkdir()
    (desk / 'root/samples').symlink_to(desk / 'disk')
    for name in ('root/scene.json', 'root/samples/a.jpg', 'root/maps.jsonl'):
        (desk / name).write_text('old')
    for path in (*files(desk / 'bag'), desk / 'root/scene.json', desk / 'root/samples/a.jpg'):
        with pytest.raises(InputError, match='overwrite'):
            check_output('--jsonl', path, desk / 'root')
    check_output('--jsonl', desk / 'root/maps.jsonl', desk / 'root')


def test_output_that_is_interrupted_leaves_the_old_file(tmp_path):
    def write_half():
        with open_output(tmp_path / 'old') as file:
            print('half', file=file, flush=True)
            raise KeyboardInterrupt

    (tmp_path / 'old').write_text('whole')
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ['whole']


@pytest.mark.slow
def test_a_report_is_private_and_one_that_cannot_be_finished_leaves_the_old(desk):
    arguments = 'report', 'day.db', '--out', 'r.html', *LEXICAL
    assert ego3d(*arguments, umask=0).returncode == 0
    old = (desk / 'r.html').read_bytes()
    assert mode(desk / 'r.html') == 0o600

    # A limit on the size of files stands in for a disk that fills up.
    questions = [f'-q{"Where is the gate? " * 100}'] * 50
    command = ['prlimit', '--fsize=65536', sys.executable, '-m', 'ego3d_ros.cli', *arguments]
    done = subprocess.run([*command, *questions], capture_output=True, text=True, check=False)
    assert (done.returncode, 'too large' in done.stderr) == (2, True)
    assert (desk / 'r.html').read_bytes() == old


@pytest.mark.parametrize('command', [['memory', 'export'], ['ask', 'Is the gate open?', *LEXICAL]])
@pytest.mark.slow
def test_a_file_that_stdout_is_sent_to_becomes_private(desk, command):
    with (desk / 'out').open('w') as out:
        (desk / 'out').chmod(0o666)
        program = sys.executable, '-m', 'ego3d_ros.cli'
        subprocess.run([*program, *command, '--memory', 'day.db'], stdout=out, check=True)
    assert (mode(desk / 'out'), (desk / 'out').stat().st_size > 0) == (0o600, True)


@pytest.mark.model
def test_maps_are_private_and_a_run_that_fails_leaves_the_old_ones(desk):
    maps = desk / 'maps.jsonl'
    maps.write_text('old\n')
    done = ego3d('map', 'bag', *QUICK, '--jsonl', maps, '-pshared_frame:=elsewhere', '-pmap_id:=a')
    assert (done.returncode, 'elsewhere' in done.stderr, maps.read_text()) == (2, True, 'old\n')

    with maps.open('a') as out:
        command = 'ego3d_ros.cli', 'map', 'bag', *QUICK, '--jsonl', '/dev/stdout'
        subprocess.run([sys.executable, '-m', *command], stdout=out, check=True)
    old, new = maps.read_text().splitlines()
    assert (old, json.loads(new)['agent'], mode(maps)) == ('old', 'ego', 0o600)
