import json
import shlex

import pytest

from test.cli.command import ego3d
from test.doctor.rigs import rig_bag


def test_it_says_the_fix_writes_the_file_and_gives_the_next_command(tmp_path):
    rig_bag(tmp_path / 'my bag', unmounted=['rear'])
    done = ego3d('doctor', 'my bag', '--profile', 'cpu', cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert 'static_transform_publisher' in done.stdout
    assert shlex.split(done.stdout.splitlines()[-1])[2:] == [
        'my bag',
        '--params-file',
        'ego3d_rig.yaml',
    ]
    assert 'A GUESS' in (tmp_path / 'ego3d_rig.yaml').read_text()


def test_what_would_not_run_is_status_1(tmp_path):
    rig_bag(tmp_path / 'bag')
    done = ego3d('doctor', 'bag', '-p', 'detector_model:=/absent', '--json', cwd=tmp_path)
    document = json.loads(done.stdout)
    assert (done.returncode, document['ready']) == (1, False)
    assert document['parameters']['camera_names'] == ['front', 'rear']


def test_with_no_ros_the_machine_is_still_checked(tmp_path):
    done = ego3d('doctor', '--profile', 'cpu', '--json', cwd=tmp_path)
    codes = {finding['code'] for finding in json.loads(done.stdout)['findings']}
    assert {'no_ros', 'device', 'libraries'} <= codes
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize('arguments', [['absent'], ['--out', 'no/such.yaml'], ['--scene', 'a']])
@pytest.mark.slow
def test_bad_input_is_one_line(tmp_path, arguments):
    done = ego3d('doctor', *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count('\n')) == (2, '', 1)
