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
