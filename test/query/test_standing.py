"""Standing questions, on maps that the test moves a person through."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.pace import Pace
from ego3d_ros.core.settings.nodes import WatchSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.pipeline.reasoner import MapScene
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.standing.watches import Watches
from test.query.maps import STAMP_NS, STREET, rig, thing, world
from test.query.stand_ins import ScriptedScene

NEAR = 'Tell me when a person is within 3 m'


def at(seconds, range_m=None, down=()):
    people = [thing('p', 'red person', range_m, 0)] if range_m else []
    built = world(*people, cameras=rig(down), vocabulary=('person',))
    return replace(built, stamp_ns=STAMP_NS + to_ns(seconds))


def watching(first, **options):
    alerts = []
    watches = Watches(
        WatchSettings(**options),
        lambda: Reasoner(ReasonerSettings(), MapScene(first)),
        agent='ego',
        on_alert=alerts.append,
    )
    return watches, alerts


def states(text, maps):
    """Return each alert's state, and its time in seconds."""
    watches, alerts = watching(maps[0])
    watches.add(Question(text=text), maps[0].stamp_ns)
    for each in maps[1:]:
        watches.check(each, each.stamp_ns)
    return [(alert.state, round((alert.time_ns - STAMP_NS) / 1e9, 1)) for alert in alerts]


def test_an_arrival_is_told_at_once_and_a_departure_once_it_has_lasted():
    ranges_m = [6, 5, 2.5, 2, 5, 6, 7, 8]
    maps = [at(step / 2, range_m) for step, range_m in enumerate(ranges_m)]
    assert states(NEAR, maps) == [('false', 0), ('true', 1), ('false', 3)]


def test_someone_on_the_limit_who_is_missed_now_and_then_does_not_flap():
    random = np.random.default_rng(0)
    ranges_m = [2.9, *(random.normal(3.05, 0.1, 100) * (random.random(100) > 0.3))]
    assert states(NEAR, [at(step / 5, each) for step, each in enumerate(ranges_m)]) == [('true', 0)]


def test_a_dead_camera_makes_an_absence_unknown_but_not_a_sighting():
    maps = [at(0), at(1, down=['BACK']), at(2, down=['BACK']), at(3, 2, down=['BACK'])]
    assert states(NEAR, maps) == [('false', 0), ('unknown', 2), ('true', 3)]


@pytest.mark.parametrize('period_s', [2, 10])
def test_a_slow_machine_is_late_but_does_not_flap(period_s):
    watches, alerts = watching(None)
    watches.add(Question(text=NEAR), STAMP_NS)
    pace = Pace(STAMP_NS - 1)
    for tick in range(4 * period_s, 400):
        taken_s = min(tick // (4 * period_s) - 1, 3) * period_s
        now_ns = STAMP_NS + to_ns(tick / 4)
        watches.check(pace.measure(at(taken_s, 2), now_ns), now_ns)
    assert [each.state for each in alerts] == ['unknown', 'true', 'unknown']
    assert alerts[-1].time_ns > STAMP_NS + to_ns(5 * period_s)


def test_what_one_look_misses_is_unknown():
    for text in ('Tell me when there is a ladder', 'Tell me when the ladder is on my left'):
        blind = partial(Reasoner, ReasonerSettings(), ScriptedScene(at(0)))
        watches = Watches(WatchSettings(), blind, agent='', on_alert=id)
        assert watches.add(Question(text=text), None).state == 'unknown'


def test_maps_that_stop_make_it_unknown():
    watches, alerts = watching(first := at(0))
    watches.add(Question(text=NEAR), STAMP_NS)
    for seconds in (1, 30, 32):
        watches.check(first, STAMP_NS + to_ns(seconds))
    assert [(each.previous, each.state) for each in alerts] == [
        (None, 'false'),
        ('false', 'unknown'),
    ]
    assert 'old' in alerts[-1].answer.text


@pytest.mark.parametrize(
    ('text', 'state'),
    [
        ('Tell me when a person is within 6 m', 'true'),
        ('warn me if anyone comes closer than 10 feet', 'false'),
        ('Let me know when a car approaches', 'true'),
        ('Alert me whenever nobody is within 4 metres', 'true'),
        ('watch for a bicycle', 'false'),
        ('Is there a truck ahead?', 'true'),
        ('more than 2 cars are within 20 m', 'true'),
        ('Notify me when the truck starts moving', 'false'),
        ('Tell me when the bus stops', 'false'),
    ],
)
def test_wordings(text, state):
    assert states(text, [STREET]) == [(state, 0)]


def test_they_are_listed_bounded_and_removed():
    watches, alerts = watching(STREET, max_watches=1)

    def refusal(work, *arguments):
        with pytest.raises(Refusal) as caught:
            work(*arguments)
        return caught.value.answer.status

    assert refusal(watches.add, Question(text='How far is the bus?'), None) == 'unsupported'
    first = watches.add(Question(text=NEAR), None)
    assert watches.add(Question(text=NEAR), None) is first
    assert watches.alerts == alerts == [first]
    assert refusal(watches.add, Question(text='a bus is ahead'), None) == 'busy'
    assert watches.remove(first.id, None).state == alerts[-1].state == 'removed'
    assert (watches.alerts, refusal(watches.remove, first.id, None)) == ([], 'not_found')
