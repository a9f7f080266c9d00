"""One round of the soak: every fault once, through the real nodes and networks."""

import pytest

from test.ros.soak.faults import FAULTS
from test.ros.soak.soak import soak

pytestmark = pytest.mark.model


def test_every_fault_is_named_and_heals_and_every_request_gets_a_reply(ros, tmp_path):
    figures = soak(ros, tmp_path, minutes=0, crashes=['memory_killed'])
    assert not figures['failures']
    assert figures['faults'].keys() >= FAULTS.keys()
    assert figures['notes'] >= len(FAULTS)
    assert {name: each for name, each in figures['replies'].items() if 'ok' not in each} == {}
