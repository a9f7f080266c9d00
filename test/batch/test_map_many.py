"""`ego3d map` of many bags, as a process with real workers."""

import html
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from ego3d_ros.batch.ray_connection import connected
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Episode, Sighting
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.memory.store.erasure import forget_range
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.writer import MemoryStore
from test.batch.bags import (
    ON_SITE,
    QUIET,
    STOPPABLE_MAP,
    S,
    ask,
    contents,
    episodes,
    eventually,
    map_into,
    patrol,
    start_mapping,
)
from test.batch.processes import descendants, is_running, reader_of
from test.cli.command import ego3d
from test.mcp.clients import over_stdio, text_of
from test.sensors.ros_messages import T0

pytestmark = pytest.mark.slow


def test_every_bag_is_kept_and_a_second_run_adds_nothing(patrols, remembered, tmp_path):
    memory, report = remembered
    assert (len(report['mapped']), report['skipped'], report['failed']) == (5, [], [])
    assert {each.bag.path for each in episodes(memory)} == set(report['mapped'])
    (warning,) = report['warnings']
    assert all(words in str(warning) for words in ('at once', 'second', '--agent'))
    records, objects = contents(memory)
    assert [(each.label, bool(each.found_gone)) for each in objects] == [
        ('car', True),
        ('truck', False),
    ]

    again = shutil.copy(memory, tmp_path / 'again.db')
    second = map_into(again, patrols, patrols / 'rover')
    assert (second['mapped'], second['skipped'], second['records']) == ([], report['mapped'], 0)
    assert contents(again) == (records, objects)


def test_the_result_is_the_same_in_any_order_and_over_several_runs(patrols, remembered, new_memory):
    memory = new_memory()
    map_into(memory, patrols / 'rover/last', patrols / 'rover/second')
    map_into(memory, patrols / 'carrier')
    assert map_into(memory, patrols / "rover/it's $first")['agent'] == 'ego'  # It prints a map.
    assert contents(memory) == contents(remembered[0])
    assert ask(memory, 'When did you first see a car?')['evidence'][0]['bag']['offset_s'] == 2


def test_evidence_has_the_command_that_shows_it(patrols, remembered):
    memory, first = remembered[0], str(patrols / "rover/it's $first")
    answer = ask(memory, 'When did you first see a car?')
    bag = answer['evidence'][0]['bag']
    assert (bag['path'], bag['offset_s'], answer['warnings']) == (first, 2.0, [])
    assert shlex.split(bag['command']) == ['ros2', 'bag', 'play', first, '--start-offset', '2.0']
    printed = ego3d('ask', 'When did you first see a car?', '--memory', memory, *QUIET).stdout
    assert bag['command'] in printed
    before, after = (each['bag'] for each in ask(memory, 'What has changed?')['evidence'])
    assert before['path'] in (str(patrols / 'rover/second'), str(patrols / 'carrier/at once'))
    assert after['path'] == str(patrols / 'rover/last')


def test_the_report_and_the_mcp_server_give_the_command(remembered, tmp_path):
    memory, question, page = remembered[0], 'When did you first see a car?', tmp_path / 'r.html'
    with over_stdio('--memory', memory, *QUIET) as agent:
        asked = agent.call('ask', question=question)
    command = asked.structured_content['evidence'][0]['bag']['command']
    assert command in text_of(asked)
    ego3d('report', memory, '-q', question, '--out', page, *QUIET)
    assert command not in page.read_text()  # It has quotes, which are escaped.
    assert command in html.unescape(page.read_text())


def test_an_old_archive_is_not_pruned(remembered, tmp_path):
    shutil.copy(remembered[0], tmp_path / 'm.db')
    with MemoryStore(tmp_path / 'm.db') as store:
        held = store.records(Episode, Sighting)
        prune(store, StoreSettings(keep_detail_days=0.001), T0 + 10**8 * S)
        assert store.records(Episode, Sighting) == held


def test_robots_are_named_by_folder_and_a_copied_or_moved_bag_is_known(tmp_path):
    memory, old, new = tmp_path / 'm.db', tmp_path / 'old', tmp_path / 'new'
    patrol(old / 'a' / 'run')
    patrol(old / 'b' / 'run', label='truck', x_m=50)
    shutil.copytree(old / 'a' / 'run', old / 'c' / 'copy')
    report = map_into(memory, old, '--agent', '{folder}')
    assert (report['skipped'], report['warnings']) == ([str(old / 'c/copy')], [])
    assert sorted(each.agent for each in episodes(memory)) == ['a', 'b']

    ids = contents(memory)[0].keys()
    old.rename(new)
    (new / 'b').rename(new / 'renamed')
    assert map_into(memory, new, '--agent', '{folder}')['mapped'] == []
    assert contents(memory)[0].keys() == ids
    (seen,) = ask(memory, 'When did you last see a truck?')['evidence']
    assert (seen['agent'], seen['bag']['path']) == ('b', str(new / 'renamed/run'))


def test_what_was_forgotten_stays_forgotten(patrols, remembered, tmp_path):
    memory = tmp_path / 'm.db'
    shutil.copy(remembered[0], memory)
    with MemoryStore(memory) as store:
        forget_range(store, start_ns=T0 + 150 * S, end_ns=T0 + 300 * S, now_ns=T0 + 9000 * S)
    report = map_into(memory, patrols)
    assert report['records'] == 0
    assert 'forgotten' in report['warnings'][0]['text']
    records, objects = contents(memory)
    assert not any('truck' in each.text for each in records.values())
    assert [each.label for each in objects] == ['car']


def test_a_broken_bag_and_a_killed_worker_cost_one_bag_each(patrols, long_bag, tmp_path):
    broken = tmp_path / 'bad \x1b[31m.mcap'
    broken.write_bytes(b'not a bag')
    memory, sources = tmp_path / 'm.db', (long_bag, broken, patrols / 'carrier')
    with start_mapping(memory, *sources) as driver:
        os.kill(eventually(lambda: reader_of(long_bag, driver.pid)), signal.SIGKILL)
        _, errors = driver.communicate()
    assert (driver.returncode, '\x1b' in errors, len(episodes(memory))) == (1, False, 2)
    last = '\n'.join(errors.splitlines()[-2:])
    assert f'failed: {long_bag}: its worker died' in last
    assert f'failed: {tmp_path}/bad ' in last


@pytest.mark.parametrize('stop', [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_driver_leaves_no_worker_and_is_resumed(stop, patrols, long_bag, tmp_path):
    memory, scratch, short = tmp_path / 'm.db', tmp_path / 'tmp', patrols / 'rover/second'
    scratch.mkdir()
    options = {'start_new_session': True, 'env': os.environ | {'TMPDIR': str(scratch)}}
    with start_mapping(memory, long_bag, short, '--jobs', 2, **options) as driver:
        assert any('done' in line for line in driver.stderr)
        workers = descendants(driver.pid)
        (os.killpg if stop == signal.SIGINT else os.kill)(driver.pid, stop)
        errors = driver.stderr.read()
    assert driver.returncode == (130 if stop == signal.SIGINT else -stop)
    assert workers
    assert 'Traceback' not in errors
    eventually(lambda: not any(map(is_running, workers)) and not list(scratch.iterdir()))
    report = map_into(memory, long_bag, short, '--every', 2)
    assert (report['mapped'], report['skipped']) == ([str(long_bag)], [str(short)])
    assert [each.label for each in contents(memory)[1]] == ['car']


def test_a_bag_mapped_alone_keeps_what_came_before_ctrl_c(long_bag, tmp_path):
    memory = tmp_path / 'm.db'
    command = *STOPPABLE_MAP, long_bag, *ON_SITE, '--jsonl', '-'
    with subprocess.Popen([*command, '--memory', memory], stdout=subprocess.PIPE) as alone:
        assert all(alone.stdout.readline() for _ in range(8))
        alone.send_signal(signal.SIGINT)
        alone.communicate()
    part = episodes(memory)
    assert map_into(memory, long_bag, '--jobs', 1, '--every', 2)['mapped'] == [str(long_bag)]
    whole = episodes(memory)
    assert part[-1].end_ns < whole[-1].end_ns
    assert {each.bag.frames for each in whole} == {0}


def test_every_thins_the_frames(patrols):
    done = ego3d('map', patrols / 'rover/second', *ON_SITE, '--every', 2, '--jsonl', '-')
    assert len(done.stdout.splitlines()) == 3


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['.', 'nowhere'], 'nowhere does not exist'),
        (['.', '--every', 'nan'], '--every'),
        (['.', '--jobs', '2', '--ray', 'auto'], 'not both'),
        (['.', '--jsonl', '-'], '--jsonl'),
        (['.', '--agent', ' '], '--agent'),
        (['.', '--agent', '{robot}'], 'only {folder}'),
        (['.', '--ray', 'local'], 'HOST:PORT'),
        (['.', '--ray', 'CLOSED'], 'no Ray cluster answers'),
    ],
)
def test_bad_input_is_one_line_and_makes_no_memory(arguments, cause, patrols, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(('127.0.0.1', 0))
        given = {'.': patrols, 'CLOSED': f'127.0.0.1:{unheard.getsockname()[1]}'}
        done = ego3d('map', *(given.get(a, a) for a in arguments), '--memory', tmp_path / 'm.db')
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line, list(tmp_path.iterdir())) == (2, True, [])


def test_a_model_that_cannot_load_stops_the_run(patrols, tmp_path):
    (tmp_path / 'model').mkdir()
    (tmp_path / 'model' / 'config.json').write_text('{"architectures": ["BertModel"]}')
    model = f'-pdetector_model:={tmp_path / "model"}'
    done = ego3d('map', patrols, model, '--memory', tmp_path / 'm.db')
    assert (done.returncode, 'failed' in done.stderr) == (2, False)
    assert str(tmp_path / 'model') in done.stderr.splitlines()[-1]


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, 'ray', None)
    with pytest.raises(InputError, match=r'ego3d_ros\[ray\]'), connected('auto'):
        pass
