"""The machine's zone, against the zone database."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ego3d_ros.core.settings.history import HistorySettings
from test.query.history.logs import ask, stamp_ns, write_memory


@pytest.fixture
def set_zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv('TZ', name), time.tzset())
    time.tzset()


@pytest.mark.parametrize(
    ('variable', 'name'),
    [
        ('Europe/Dublin', 'Europe/Dublin'),
        (':Australia/Lord_Howe', 'Australia/Lord_Howe'),
        ('PST8PDT,M3.2.0,M11.1.0', 'America/Los_Angeles'),
    ],
)
def test_every_hour_of_a_year_converts_both_ways(set_zone, variable, name):
    set_zone(variable)
    zone = HistorySettings().zone
    for seconds in range(1_767_225_600, 1_798_761_600, 3600):
        ours, theirs = (datetime.fromtimestamp(seconds, each) for each in (zone, ZoneInfo(name)))
        assert (ours.isoformat(), ours.tzname()) == (theirs.isoformat(), theirs.tzname())
        assert ours.timestamp() == seconds


def test_questions_and_answers_are_in_it_unless_time_zone_is_set(set_zone, tmp_path):
    set_zone('America/Los_Angeles')
    # The evening before daylight saving began, asked about after it.
    memory = write_memory(tmp_path / 'm.db', [('robot_a', '08 03:00', 'gate', 'I shut the gate.')])
    text, now_ns = 'When did robot_a shut the gate yesterday at 7 pm?', stamp_ns('08 20:00')
    assert '2026-03-07 19:00:00 to 19:01:00 PST' in ask(memory, text, now_ns=now_ns).text
    assert ask(memory, text, now_ns=now_ns, values={'time_zone': 'UTC'}).status == 'not_found'
