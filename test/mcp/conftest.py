import shutil

import pytest

from ego3d_ros.core.map_json import map_to_line
from test.patrols import HOUR_S, MORNING, NOON, START_S, patrol, record
from test.query.maps import STREET


@pytest.fixture(scope='session')
def _patrolled(tmp_path_factory):
    later = patrol(NOON, START_S + 4 * HOUR_S, 'robot_b')
    return record(tmp_path_factory.mktemp('mcp') / 'yard.db', patrol(MORNING, START_S), later)


@pytest.fixture
def yard(_patrolled, tmp_path):
    """A memory of two robots. The second found the truck gone, and a barrier."""
    return shutil.copy(_patrolled, tmp_path / 'yard.db')


@pytest.fixture
def street(tmp_path):
    (tmp_path / 'street.jsonl').write_text(map_to_line(STREET))
    return tmp_path / 'street.jsonl'
