"""Fixtures that every test can use."""

import os
import time
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile('quick', derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile('quick')

# Answers use the machine's zone. The processes that tests start inherit this one.
os.environ['TZ'] = 'UTC'
time.tzset()


@pytest.fixture(scope='session')
def shared_data():
    """The folder with `nuscenes`, `ego3d_bench` and `ma_egoqa`, which cannot be redistributed."""
    default = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    folder = Path(os.environ.get('EGO3D_TEST_DATA', default))
    if not folder.is_dir():
        reason = f'no test data at {folder}; set EGO3D_TEST_DATA'
        if os.environ.get('CI'):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope='session')
def postgres():
    """A real server, started when a test first needs it."""
    from ego3d_benchmarks.postgres_server import find_programs, running_server
    from ego3d_ros.core.errors import UnavailableError

    try:
        find_programs()
    except UnavailableError as error:
        (pytest.fail if os.environ.get('CI') else pytest.skip)(str(error))
    with running_server(fsync='off', max_connections='300', autovacuum='off') as server:
        yield server


def pytest_generate_tests(metafunc):
    if 'engine' in metafunc.fixturenames:
        files_only = metafunc.definition.get_closest_marker('files_only')
        engines = ['sqlite'] if files_only else ['sqlite', 'postgres']
        metafunc.parametrize('engine', engines, indirect=True, scope='module')


@pytest.fixture(scope='module')
def engine(request):
    """Whatever uses this runs once on each engine."""
    return request.param


@pytest.fixture(scope='module')
def new_memory(engine, request, tmp_path_factory):
    """Gives the location for a new memory."""
    if engine == 'sqlite':
        yield lambda: tmp_path_factory.mktemp('memory') / 'memory.db'
        return
    server, made = request.getfixturevalue('postgres'), []
    yield lambda: made.append(server.new_database()) or made[-1]
    for database in made:
        server.run(f'DROP DATABASE IF EXISTS {database.url.rpartition("/")[2]} WITH (FORCE)')
