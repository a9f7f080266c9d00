"""The `reasoner` node, on a robot and at the base. The maps are written by the test."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from visualization_msgs.msg import MarkerArray

from ego3d_benchmarks.simulators.busy_site import write_busy_memory
from ego3d_ros import msg, srv
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.memory.exchange import import_file
from ego3d_ros.memory.store.erasure import forget_range
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.publishers.diagnostics import health_topic
from ego3d_ros.ros.services import Workers, serve

TRUCK = MapObject(
    id='7', label='truck', score=0.9, position=(3.0, 4.0, 0.0), views=(View('front', (0, 0, 9, 9)),)
)
HOW_FAR = 'How far is the truck?'
TO_TRUCK = {'op': 'distance', 'subject': {'noun': 'truck'}}
LEXICAL = {'embedding_model': 'none', 'vlm': 'none'}


def ask(ros, question, namespace='robot_a', **fields):
    name = names.within(namespace, names.ASK)
    return ros.call(srv.Ask, name, question=question, **fields).answer


def run(ros, query, namespace='robot_a', **fields):
    name = names.within(namespace, names.RUN_QUERY)
    return ros.call(srv.RunQuery, name, query=json.dumps(query), **fields).answer


def ask_text(ros, question, namespace='robot_a'):
    return ros.call(srv.AskText, names.within(namespace, names.ASK_TEXT), question=question)


def aged_map(ros, age_s):
    world = CognitiveMap(
        stamp_ns=ros.node.get_clock().now().nanoseconds - age_s * NS_PER_S,
        frame_id='odom',
        agent='robot_a',
        ego=Pose(),
        objects=(TRUCK,),
        vocabulary=('truck',),
    )
    return map_to_msg(world)


def publish_map(ros, age_s=0):
    topic = names.within('robot_a', names.MAP_TOPIC)
    publisher = ros.node.create_publisher(msg.CognitiveMap, topic, names.MAP_QOS)
    publisher.publish(aged_map(ros, age_s))
    ros.wait(lambda: ask(ros, HOW_FAR).status == 'ok')
    return publisher


def latched(ros, kind, topic):
    """Return the first message that a new subscriber gets."""
    return ros.wait(ros.collect(kind, names.within('robot_a', topic), names.MAP_QOS).copy)[0]


def remember(ros, file, agent, text, **fields):
    start = to_seconds(ros.node.get_clock().now().nanoseconds) - 600
    lines = file.with_suffix('.jsonl')
    record = {'agent': agent, 'start': start, 'end': start + 30, 'text': text}
    lines.write_text(json.dumps(record | fields))
    with MemoryStore(file) as store:
        import_file(store, lines)
    return start


def test_it_says_what_it_lacks_then_answers_from_the_map_with_its_age(ros):
    ros.start('reasoner', 'robot_a', vlm='local')
    assert ask(ros, HOW_FAR).status == 'no_data'
    assert ask(ros, '').status == ask(ros, 'why ' * 250_000).status == 'invalid'

    publish_map(ros, age_s=30)
    answer = ask(ros, HOW_FAR, options=['2 m', '5 m'])
    assert (answer.value, answer.unit, answer.choice) == (5.0, 'm', 1)
    assert 'stale_map' in [warning.code for warning in answer.warnings]
    # Neither perception's services nor a VLM are running.
    assert ask(ros, 'What is the weather like?').status in ('no_data', 'unsupported')


def test_ask_text_is_short_and_run_query_takes_json(ros):
    ros.start('reasoner', 'robot_a', **LEXICAL)
    for question in (HOW_FAR, 'Where is the truck?', 'What do you see?'):
        early = ask_text(ros, question)
        assert (early.status, early.text) == ('no_data', 'There is no map yet.')
    assert ask_text(ros, 'why ' * 250_000).status == 'invalid'

    publish_map(ros, age_s=30)
    short = ask_text(ros, HOW_FAR)
    assert (short.value, short.unit, short.warnings[0].code) == (5.0, 'm', 'stale_map')
    assert len(str(short)) < 500

    assert run(ros, TO_TRUCK | {'options': ['2 m', '5 m']}).choice == 1
    assert 'truck' in str(latched(ros, MarkerArray, names.ANSWER_MARKERS_TOPIC))
    assert run(ros, TO_TRUCK, follow_up='Go there').pose.header.frame_id == 'odom'
    assert ask(ros, 'Go there').status != 'ok'
    # A query cannot make an old map fresh by naming the time at which it was.
    then = to_seconds(ros.node.get_clock().now().nanoseconds) - 30
    assert 'stale_map' in [each.code for each in run(ros, TO_TRUCK | {'now': then}).warnings]
    for query, cause in (
        ({'op': 'distance', 'subject': {'nuon': 'truck'}}, "'subject.nuon'"),
        ({'op': 'describe', 'text': 'x' * 200_000}, 'limit'),
        ({'op': 'clear', '\ud800': 1}, 'query'),
    ):
        for follow_up in ('', 'And the bus?'):
            refused = run(ros, query, follow_up=follow_up)
            assert (refused.status, cause in refused.text) == ('invalid', True), refused.text


def test_queries_and_follow_ups_travel_both_ways(ros, tmp_path):
    everyones = tmp_path / 'fleet.db'
    for agent in ('robot_b', 'robot_b-2'):
        remember(ros, everyones, agent, 'I saw a forklift.')
    remember(ros, everyones, 'robot_c', 'I saw a ladder.')
    ros.start('reasoner', 'fleet', memory_file=everyones, **LEXICAL)
    ros.start('reasoner', 'robot_a', join_fleet=True, **LEXICAL)

    who = {'op': 'who', 'subject': {'noun': 'forklift', 'time': {}}}
    ros.wait(lambda: 'robot_b' in run(ros, who).text, 30)  # It has no map to send yet.
    assert 'robot_c' in run(ros, who, follow_up='And a ladder?').text
    assert run(ros, who | {'options': ['robot_c', 'robot_b'], 'agents': ['robot_b']}).choice == 1
    assert 'robot_c' in ask_text(ros, 'Who saw a ladder?', 'fleet').text

    publish_map(ros)
    of_a = TO_TRUCK | {'agents': ['robot_a']}
    ros.wait(lambda: run(ros, of_a, 'fleet').value == 5.0, 30)
    assert run(ros, of_a, 'fleet', follow_up='Go there').pose.header.frame_id == 'odom'
    plan = ask(ros, HOW_FAR, 'fleet', agents=['robot_a']).plan_json
    assert run(ros, json.loads(plan), 'fleet').value == 5.0
    for agent, cause in (
        ('robot_z', "No robot named 'robot_z'"),
        ('robot_b', 'cannot be reached'),
        ('robot_b-2', 'a namespace of its own'),
    ):
        assert cause in run(ros, TO_TRUCK | {'agents': [agent]}, 'fleet').text


def test_only_what_a_robot_cannot_find_waits_for_the_base(ros, tmp_path):
    remember(ros, tmp_path / 'fleet.db', 'robot_b', 'I saw a forklift.', place='dock')
    base = ros.start('reasoner', 'fleet', memory_file=tmp_path / 'fleet.db', **LEXICAL)
    ros.start('reasoner', 'robot_a', join_fleet=True, stale_map_s=600.0, **LEXICAL)
    # Stands in for a perception node that finds nothing more in its images.
    detect = names.within('robot_a', names.DETECT)
    ros.node.create_service(srv.Detect, detect, lambda _, response: response)
    publish_map(ros)
    ros.wait(lambda: 'dock' in ask(ros, 'Where is the forklift?').text, 30)
    assert ask(ros, 'Where is the giraffe?').status == 'not_found'

    os.kill(base.pid, signal.SIGSTOP)
    try:
        began = time.monotonic()
        assert ask(ros, HOW_FAR).value == 5.0
        assert ask(ros, 'What colour is the forklift?').status == 'not_found'
        assert time.monotonic() - began < 4
        assert ask(ros, 'Where is the forklift?').status == 'not_found'
        assert time.monotonic() - began < 15
    finally:
        os.kill(base.pid, signal.SIGCONT)


def test_proximity_needs_maps_that_keep_coming_also_through_the_base(ros, tmp_path):
    remember(ros, tmp_path / 'fleet.db', 'robot_a', 'I opened the gate.')
    ros.start('reasoner', 'fleet', memory_file=tmp_path / 'fleet.db', **LEXICAL)
    ros.start('reasoner', 'robot_a', **LEXICAL)
    near = 'Is a truck within 6 m?'

    def through_the_base():
        return ask(ros, near, 'fleet', agents=['robot_a'])

    publisher = publish_map(ros, age_s=100)
    ros.wait(lambda: 'old' in through_the_base().text, 30)
    assert ask(ros, near).status == through_the_base().status == 'no_data'
    assert ask(ros, near, 'fleet').status == 'no_data'

    publisher.publish(aged_map(ros, 20))  # As a slow machine's arrive.
    ros.wait(lambda: ask(ros, near).status == 'ok')
    assert through_the_base().value == 1


def test_the_first_map_of_a_perception_that_had_none_sets_the_pace(ros):
    ros.start('reasoner', 'robot_a', **LEXICAL)
    topic = names.within('robot_a', health_topic('perception'))
    health = ros.node.create_publisher(DiagnosticArray, topic, 1)

    def is_heard(text):
        status = DiagnosticStatus(level=DiagnosticStatus.WARN, message=text)
        health.publish(DiagnosticArray(status=[status]))
        return text in [warning.text for warning in ask(ros, HOW_FAR).warnings]

    for text in ('starting', 'loading', 'waiting for cameras'):
        ros.wait(partial(is_heard, text))
    publish_map(ros, age_s=60)
    assert ask(ros, 'Is a truck within 6 m?').value == 1


def test_a_flood_gets_busy_and_a_hung_perception_gets_timeout(ros):
    release = threading.Event()
    asked = []

    def hang(request, deadline):
        asked.append(request.phrase)
        release.wait()
        return srv.Detect.Response()

    # Stands in for a perception node that has stopped answering.
    serve(
        ros.node,
        srv.Detect,
        names.within('robot_a', names.DETECT),
        hang,
        lambda _: srv.Detect.Response(),
        workers=Workers(8, 0),
        timeout_s=lambda _: 600,
    )
    ros.start('reasoner', 'robot_a', vlm='none', question_threads=1, question_queue_size=1)
    publish_map(ros)
    unknown = 'How far is the giraffe?'
    try:
        assert ask(ros, unknown, timeout=2.0).status == 'timeout'
        assert asked
        ros.wait(lambda: ask(ros, HOW_FAR).status == 'ok')
        with ThreadPoolExecutor(6) as pool:
            answers = [pool.submit(ask, ros, unknown) for _ in range(6)]
            ros.wait(lambda: sum(answer.done() for answer in answers) == 4)
            release.set()
    finally:
        release.set()
    assert sorted(each.result().status for each in answers) == ['busy'] * 4 + ['not_found'] * 2


def test_a_robot_forwards_fleet_questions_and_answers_for_itself_when_cut_off(ros, tmp_path):
    own, everyones = tmp_path / 'robot_a.db', tmp_path / 'fleet.db'
    ros.start('reasoner', 'robot_a', memory_file=own, join_fleet=True, **LEXICAL)
    assert ask(ros, 'When did I open the gate?').status == 'no_data'
    opened = remember(ros, own, 'robot_a', 'I opened the gate.')
    assert ask(ros, 'When did I open the gate?').time.sec == pytest.approx(opened, abs=31)

    remember(ros, everyones, 'robot_a', 'I opened the gate.')
    remember(ros, everyones, 'robot_b', 'I unloaded the pallet.')
    base = ros.start('reasoner', 'fleet', memory_file=everyones, **LEXICAL)
    about_b = 'When did robot_b unload the pallet?'
    assert ask(ros, about_b, 'fleet').evidence[0].agent == 'robot_b'
    ros.wait(lambda: ask(ros, about_b).status == 'ok', 30)
    ros.start('reasoner', 'stranger', **LEXICAL)
    assert ask(ros, about_b, 'stranger').status == 'no_data'
    assert 'fleet_reachable' not in str(
        ros.wait(lambda: ros.diagnostics().get('stranger/reasoner: questions'))
    )

    publish_map(ros)
    assert ask(ros, about_b).status == 'ok'
    ros.wait(lambda: not latched(ros, MarkerArray, names.ANSWER_MARKERS_TOPIC).markers)
    ros.wait(lambda: ask(ros, HOW_FAR, 'fleet', agents=['robot_a']).value == 5.0, 30)
    assert "'robot_b' cannot be reached" in ask(ros, HOW_FAR, 'fleet', agents=['robot_b']).text

    base.kill()
    alone = ask(ros, 'When did anyone open the gate?', timeout=16.0)
    assert (alone.status, alone.evidence[0].agent) == ('ok', 'robot_a')
    assert alone.warnings


def test_latched_topics_let_go_of_what_is_forgotten(ros, tmp_path):
    remember(ros, file := tmp_path / 'robot_a.db', 'robot_a', 'I tuned the xylophone.')
    ros.start('reasoner', 'robot_a', memory_file=file, **LEXICAL)
    publish_map(ros)
    watch = '/robot_a/ego3d/watch'
    ros.call(srv.Watch, watch, question='a truck is within 9 m', id='before')
    assert ask(ros, 'When did I tune the xylophone?').status == 'ok'
    assert 'xylophone' in str(latched(ros, MarkerArray, names.ANSWER_MARKERS_TOPIC))
    ros.call(srv.Watch, watch, command='remove', id='before')

    with MemoryStore(file) as store:
        forget_range(store, start_ns=1, end_ns=None, now_ns=ros.node.get_clock().now().nanoseconds)
    ros.wait(lambda: 'xylophone' not in str(latched(ros, MarkerArray, names.ANSWER_MARKERS_TOPIC)))
    ros.call(srv.Watch, watch, question='a truck is within 8 m', id='after')
    alerts = ros.collect(msg.Alert, '/robot_a/ego3d/alerts', names.ALERTS_QOS)
    assert ros.wait(lambda: alerts)[0].id == 'after'


def test_standing_questions_outlast_the_reasoner(ros):
    def watch(**fields):
        return ros.call(srv.Watch, '/robot_a/ego3d/watch', **fields)

    node = ros.start('reasoner', 'robot_a', **LEXICAL)
    for name in ('kept', 'removed'):
        assert watch(question='a person is within 3 m', id=name, hold_s=2.0).status == 'ok'
    watch(command='remove', id='removed')
    assert node.stop() == 0
    node = ros.start('reasoner', 'robot_a', **LEXICAL)
    ros.wait(lambda: ros.node.count_publishers('/robot_a/ego3d/alerts'))
    assert [(each.id, each.question) for each in watch().watches] == [
        ('kept', 'a person is within 3 m')
    ]


def test_one_that_needs_the_vocabulary_is_resumed_with_the_first_map(ros, tmp_path):
    saved = {'sign': {'question': 'Tell me when a no entry sign is within 3 m'}}
    (tmp_path / 'a.db.watches.json').write_text(json.dumps(saved))
    ros.start('reasoner', 'robot_a', memory_file=tmp_path / 'a.db', **LEXICAL)
    ros.wait(lambda: 'Not resumed yet: sign' in str(ros.diagnostics()))
    world = CognitiveMap(
        stamp_ns=ros.node.get_clock().now().nanoseconds,
        frame_id='odom',
        agent='robot_a',
        ego=Pose(),
        objects=(),
        vocabulary=('no entry sign',),
    )
    topic = names.within('robot_a', names.MAP_TOPIC)
    ros.node.create_publisher(msg.CognitiveMap, topic, names.MAP_QOS).publish(map_to_msg(world))
    ros.wait(lambda: ros.call(srv.Watch, '/robot_a/ego3d/watch').watches)


def test_questions_about_the_past_make_way_for_live_ones(ros, tmp_path):
    write_busy_memory(file := tmp_path / 'busy.db', hours=1)
    ros.start('reasoner', 'robot_a', memory_file=str(file), **LEXICAL)
    publish_map(ros)
    heavy = 'How many times did robot_a see a person near a van?'
    with ThreadPoolExecutor(6) as pool:
        slow = [pool.submit(ask, ros, heavy, timeout=8.0) for _ in range(6)]
        time.sleep(0.5)
        assert [ask(ros, HOW_FAR).value for _ in range(5)] == [5.0] * 5
        assert not any(each.done() for each in slow)
    assert {each.result().status for each in slow} <= {'timeout', 'ok'}
