import subprocess
import sys

import pytest


def pull(*arguments):
    command = [sys.executable, '-m', 'ego3d_ros.cli', 'models', 'pull', *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.model
def test_what_was_pulled_is_there_offline(monkeypatch):
    online = pull('--profile', 'cpu')
    monkeypatch.setenv('HF_HUB_OFFLINE', '1')
    offline = pull('--profile', 'cpu')
    assert (online.returncode, offline.returncode) == (0, 0)
    assert [line.split()[0] for line in offline.stdout.splitlines()] == [
        'detector',
        'open_detector',
        'embedder',
        'vlm',
    ]


def test_one_missing_model_does_not_stop_the_others(tmp_path):
    done = pull(
        *('--profile', 'cpu', '-p', f'detector_model:={tmp_path}/absent'),
        *('-p', f'depth_model:={tmp_path}', '-p', 'embedding_model:=none', '--no-vlm'),
        *('-p', 'open_detector_model:=none'),
    )
    assert done.returncode == 2
    assert done.stdout.split() == ['depth', str(tmp_path)]
    assert done.stderr == f'ego3d: the model folder {tmp_path}/absent does not exist\n'


def test_an_image_size_is_checked_before_anything_is_fetched():
    done = pull('--image-size', 'large')
    assert (done.returncode, done.stdout) == (2, '')
    assert 'like 1280x720' in done.stderr
