"""`ego3d site`, and the same through the library."""

import json
import shutil
from pathlib import Path

import pytest

from ego3d_ros.api import Ego3d, Ego3dError
from ego3d_ros.core.stamps import NS_PER_S
from test.cli.command import ego3d
from test.patrols import HOUR_S, MORNING, NOON, START_S, patrol, record, shows_truck

NOON_S = START_S + 4 * HOUR_S


@pytest.fixture(scope='module')
def yard(tmp_path_factory):
    file = tmp_path_factory.mktemp('yard') / 'memory.db'
    return record(file, patrol(MORNING, START_S), patrol(NOON, NOON_S, 'robot_b'))


def listed(what, memory, *more):
    done = ego3d('site', what, '--memory', memory, '--json', *more)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[what]


def library(memory):
    return Ego3d({'embedding_model': 'none'}, memory=memory, use_vlm=False)


def test_each_thing_is_listed_once_with_its_state(yard):
    objects = listed('objects', yard)
    assert sorted((each['label'], each['state']) for each in objects) == [
        ('barrier', 'present'), ('bench', 'present'), ('car', 'present'), ('truck', 'gone'),
    ]  # fmt: skip
    car, truck = (next(e for e in objects if e['label'] == name) for name in ('car', 'truck'))
    assert car['position'] == pytest.approx([4, 6, 0.7], abs=0.1)
    assert (car['first_seen'], car['last_seen']) == (START_S, NOON_S + 19)
    assert (car['agents'], car['frame'], car['map_id']) == (['robot_a', 'robot_b'], 'map', 'yard')
    assert (truck['colour'], truck['place']) == ('red', 'loading bay')
    assert truck['probability'] < 0.5 < car['probability']
    assert 0 < truck['stddev_m'] < 2


def test_the_past_knows_nothing_of_what_was_seen_later(yard):
    objects = listed('objects', yard, '--at', '2026-03-03T10:00Z')
    assert {each['label'] for each in objects} == {'truck', 'car', 'bench'}
    for each in objects:
        assert (each['state'], each['agents'], each['found_gone']) == ('present', ['robot_a'], None)
        assert each['last_seen'] == START_S + 19
        assert each['probability'] > 0.9


def test_changes_lie_between_two_looks_and_have_private_pictures(yard, tmp_path):
    changes = {e['kind']: e for e in listed('changes', yard, '--pictures', tmp_path / 'new')}
    assert {kind: each['label'] for kind, each in changes.items()} == {
        'gone': 'truck',
        'appeared': 'barrier',
    }
    for each in changes.values():
        assert START_S <= each['earliest'] <= START_S + 20 < NOON_S <= each['latest'] < NOON_S + 20
        before, after = Path(each['before_picture']), Path(each['after_picture'])
        assert shows_truck(before.read_bytes())
        assert not shows_truck(after.read_bytes())
        assert {path.stat().st_mode & 0o77 for path in (before, after, before.parent)} == {0}
    assert listed('changes', yard, '--since', max(e['latest'] for e in changes.values())) == []


def test_a_moved_thing_keeps_its_id_and_was_at_its_old_spot(tmp_path):
    later = {**MORNING, 'red truck': (19, -9)}
    patrols = patrol(MORNING, START_S, epoch='one'), patrol(later, START_S + 300, epoch='one')
    memory = record(tmp_path / 'memory.db', *patrols)
    (change,) = listed('changes', memory)
    assert (change['kind'], change['position'][:2], change['from'][:2]) == (
        *('moved', [19, -9], [10, -8]),
    )
    with library(memory) as site:
        for at_ns, spot in ((None, (19, -9)), ((START_S + 100) * NS_PER_S, (10, -8))):
            (truck,) = (each for each in site.site_objects(at_ns) if each.label == 'truck')
            assert (truck.id, truck.state) == (change['object'], 'present')
            assert (truck.position[:2], truck.first_seen_ns) == (spot, START_S * NS_PER_S)
        assert [each.kind for each in site.site_changes()] == ['moved']


def test_the_table_is_in_local_time(yard):
    done = ego3d('site', 'changes', '--memory', yard, '-p', 'time_zone:=Asia/Tokyo')
    title, _, *rows = done.stdout.splitlines()
    assert title.startswith('Site yard, frame map, 2026-03-03')
    (gone,) = (row for row in rows if 'gone' in row)
    assert all(part in gone for part in ('red truck', 'loading bay', '17:00:19', '21:00:'))


def test_runs_without_a_shared_frame_are_kept_apart_and_text_stays_text(tmp_path):
    things = {'red \x1b[2J[bold]box': (10, -8)}
    patrols = (patrol(things, start_s, map_id='') for start_s in (START_S, NOON_S))
    text = ego3d('site', 'objects', '--memory', record(tmp_path / 'memory.db', *patrols)).stdout
    assert text.count('Run robot_a/') == text.count('[bold]box') == 2
    assert 'Set shared_frame' in text
    assert '\x1b' not in text


def test_a_released_file_is_read_and_left_as_it_was(tmp_path):
    released = Path(__file__).parents[1] / 'memory' / 'released' / 'version_1.sqlite'
    file = Path(shutil.copy(released, tmp_path))
    assert 'truck' in {each['label'] for each in listed('objects', file)}
    assert file.read_bytes() == released.read_bytes()


def test_bad_input_gets_one_line(yard, tmp_path):
    for arguments in (
        ('objects', '--memory', tmp_path / 'none.db'),
        ('objects', '--memory', yard, '--at', 'noonish'),
        ('changes', '--memory', yard, '--pictures', yard),
    ):
        done = ego3d('site', *arguments)
        assert (done.returncode, done.stdout, done.stderr.count('\n')) == (2, '', 1)
    assert not list(tmp_path.iterdir())
    with pytest.raises(Ego3dError, match='memory'):
        library(None).site_objects()
