import os
import subprocess
import sys

import pytest

from ego3d_benchmarks.browser import address_in
from test import patrols
from test.browser import Operator, open_chromium


@pytest.fixture(scope='package')
def browser():
    with open_chromium() as opened:
        yield opened


@pytest.fixture
def yard(tmp_path):
    """A robot's memory of two patrols, between which a truck went and a barrier appeared."""
    noon_s = patrols.START_S + 4 * patrols.HOUR_S
    both = patrols.patrol(patrols.MORNING, patrols.START_S), patrols.patrol(patrols.NOON, noon_s)
    return patrols.record(tmp_path / 'yard.db', *both)


class Console:
    def __init__(self, arguments, log, **environment):
        command = [sys.executable, '-m', 'ego3d_ros.cli', 'console', *map(str, arguments)]
        command += ['--no-vlm', '-p', 'embedding_model:=none']
        # NiceGUI behaves differently where it finds pytest's variable.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith('PYTEST')}
        with log.open('w') as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, env=inherited | environment
            )
        self.log = log
        self.address = address_in(log.read_text)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


@pytest.fixture
def console(tmp_path):
    """Starts `ego3d console`. It must stop cleanly, having said nothing but its address."""
    started = []

    def start(*arguments, **environment):
        started.append(Console(arguments, tmp_path / f'{len(started)}.log', **environment))
        return started[-1]

    yield start
    assert [each.stop() for each in started] == [0] * len(started)
    assert [each.log.read_text() for each in started if 'Traceback' in each.log.read_text()] == []


@pytest.fixture
def operate(console, browser):
    """Starts a console, and opens it. The page must log no error."""
    yield lambda *arguments, **options: Operator(browser, console(*arguments).address, **options)
    errors = browser.get_log('browser')
    browser.get('about:blank')
    assert errors == []
