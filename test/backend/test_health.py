from ego3d_ros.backend.health import NodeReport, StoredRobot, health_of
from ego3d_ros.core.health import Health, causes
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.doctor.fixes import FIXES

WELL = [Health('state', 'ok', 'active')]


def reports(agent, age_s=0.5, **parts):
    return [NodeReport(agent, node, age_s, own) for node, own in parts.items()]


def test_each_cause_of_a_report_has_the_doctors_fix():
    found = causes([Notice(NoticeCode.GROUND_HEIGHT, 'low'), Notice(NoticeCode.DEPTH_UNIT, 'mm')])
    parts = [
        Health('map', 'warn', 'low; mm', found),
        Health('topic_silent', 'warn', '/front is silent'),
    ]
    [robot] = health_of([], reports('a', perception=parts))
    assert [(each.cause, each.fix) for each in robot.faults] == [
        ('low', FIXES['ground_height']),
        ('mm', FIXES['depth_unit']),
        ('/front is silent', FIXES['topic_silent']),
    ]


def test_a_node_that_stops_or_never_starts_is_a_fault():
    heard = reports('a', reasoner=WELL) + reports('a', 30.0, perception=WELL)
    [robot] = health_of([], heard, expect_nodes=True)
    assert (robot.level, robot.working) == ('error', ['state: active'])
    assert robot.faults[0].cause.endswith('perception, memory.')


def test_a_base_comes_first_and_tells_of_robots_that_are_not_heard():
    late = Notice(NoticeCode.AGENT_OUT_OF_DATE, 'last copied 3 min ago')
    fleet = [Health('agent a', 'warn', late.text, causes([late]))]
    stored = [StoredRobot(name='a', down=['left', 'rear'], notices=[late]), StoredRobot(name='b')]
    base, a, b = health_of(stored, reports('hq', fleet=fleet, reasoner=WELL), expect_nodes=True)
    assert (base.name, base.is_base, base.level) == ('hq', True, 'ok')
    assert [each.code for each in a.faults] == ['agent_out_of_date', 'camera_missing']
    assert a.faults[1].cause.endswith('left, rear.')
    assert (b.is_live, b.faults) == (False, [])
