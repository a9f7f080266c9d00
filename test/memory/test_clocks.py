"""Nothing is pruned, blocked or misdated because a clock jumped."""

from dataclasses import replace

import pytest

from ego3d_ros.core.records import Episode, Event, Note, Sighting, Summary
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.memory.recording.clock_steps import ClockSteps
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.recording.test_recorder import record, spans
from test.memory.samples import (
    DAY_S,
    START_S,
    YARD,
    YEAR_S,
    at,
    catch_up,
    drive,
    episode,
    note,
    texts,
    thing,
    world,
)
from test.query.history.logs import ask

S = 10**9


@pytest.mark.parametrize('keep_days', [1, 30])
@pytest.mark.parametrize('jump_s', [YEAR_S, 40 * DAY_S, -START_S])
def test_a_jump_of_the_clock_prunes_nothing(store, keep_days, jump_s):
    store.add(episode('Before.', -hour * 3600) for hour in range(24 * keep_days))
    store.add([episode('After.', jump_s)])
    for now_s in (jump_s + 30, 60):
        assert prune(store, StoreSettings(keep_detail_days=keep_days), at(now_s)) == 0


def test_a_shorter_jump_costs_a_tenth_at_most(store):
    store.add(episode('Before.', -hour * 3600) for hour in range(100))
    store.add([episode('After.', 4 * DAY_S)])
    assert prune(store, StoreSettings(keep_detail_days=100 / 24), at(4 * DAY_S)) <= 2 * 10


def test_a_robot_that_is_seldom_used_prunes_too(store):
    store.add(episode('Used.', 14 * turn * DAY_S) for turn in range(26))
    assert prune(store, StoreSettings(), at(YEAR_S)) == 2 * 15  # Each has an event.


def test_detail_ages_across_weekends_and_goes_on_ageing_after_a_long_pause(store):
    days = [day for day in range(20) if day % 7 < 5] + list(range(400, 421))
    store.add(episode(str(day), day * DAY_S) for day in days)
    prune(store, StoreSettings(), at(421 * DAY_S))
    assert texts(store)[:2] == ['8', '9']


def test_records_with_no_date_age_with_those_stored_around_them(store):
    for day in range(40):
        store.add([episode(f'day {day}', day * DAY_S), episode(f'boot {day}', day - START_S)])
    prune(store, StoreSettings(), at(40 * DAY_S))
    assert [text for text in texts(store) if text.endswith((' 8', ' 9'))] == ['boot 9', 'day 9']


@pytest.mark.parametrize('wrong_s', [20 - START_S, -7200, 7200, YEAR_S])
def test_what_was_recorded_under_a_wrong_clock_moves_to_its_true_time(store, fleet, wrong_s):
    steps = ClockSteps(store, at(wrong_s if wrong_s < -YEAR_S else 0), 20 * S)
    if steps.has_stepped(at(wrong_s), 20 * S):  # It was right at first, and has jumped.
        steps.restamp(at(wrong_s), 20 * S)
    maps = (world(wrong_s + s, 0, [thing('1', 'truck', 5)]) for s in range(10))
    record(store, maps, replaying=False).note('a', 'before', at(wrong_s + 5))
    consolidate(store)
    catch_up(fleet, 'a', store, now_ns=at(10), agent_ns=at(wrong_s + 10))
    consolidate(fleet)
    assert not steps.has_stepped(at(wrong_s + 10), 30 * S)

    store.add([note('after', 11)])
    assert steps.has_stepped(at(12), 32 * S)
    steps.restamp(at(12), 32 * S)
    assert not steps.has_stepped(at(13), 33 * S)
    consolidate(store)
    catch_up(fleet, 'a', store, now_ns=at(13))
    consolidate(fleet)
    for copy in (store, fleet):
        (moved,) = copy.records(Episode)
        assert spans([moved, *moved.coverage, *copy.records(Sighting)]) == [(0, 9)] * 3
        assert spans(copy.records(Note)) == [(5, 5), (11, 11)]
        assert spans(copy.records(Summary, Event, start_ns=at(0))) == [(0, pytest.approx(11))] * 2
        assert copy.span() == (at(0), at(11) + 1)


@pytest.mark.parametrize('step_s', [YEAR_S, -YEAR_S, -7200, -START_S])
def test_right_stamps_do_not_follow_a_clock_that_goes_wrong(store, step_s):
    store.add([note('yesterday', -DAY_S)])
    steps = ClockSteps(store, at(0), 0)
    store.add([note('today', 5)])
    assert steps.restamp(at(step_s + 10), 10 * S) == 0


def test_day_1_and_now_pass_over_stray_stamps(store):
    record(store, drive())
    record(store, [world(20 - START_S), world(60 * YEAR_S, 0, [thing('9', 'truck', 5)])])
    assert ask(store.location, 'Did a see a truck on day 1?').value == 1
    assert ask(store.location, 'When did a last see a truck?').time_ns < at(70)


def simulation(*labels, speed=0.0):
    seen = [thing(label, label, 5) for label in labels]
    return [world(s - START_S, speed * s, seen) for s in range(1, 70)]


@pytest.mark.parametrize('second', [simulation('bus'), simulation(), simulation('truck', speed=1)])
def test_each_run_of_a_simulator_is_recorded(store, second):
    recorder = Recorder(store, MemorySettings(), YARD)
    for each in (*simulation('truck'), *second):
        recorder.add(each)
    recorder.flush()
    assert (len(store.records(Episode)), recorder.skipped) == (6, 0)


def test_a_simulators_bag_that_loops_is_remembered_once(store):
    maps = [replace(each, stamp_ns=each.stamp_ns - at(-1)) for each in drive()]
    record(store, maps + [replace(each, epoch='two') for each in maps])
    assert len(store.records(Episode)) == 3
