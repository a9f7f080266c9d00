"""`ego3d memory record` and `upgrade`."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import map_from_json
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.map_import import MapImporter
from test.cli.command import ego3d

START = 1_772_438_400
SITE = {'shared_frame': 'map', 'map_id': 'yard'}


def a_pass(agent='a', start=START, seconds=40, **keys):
    return [
        {
            'stamp': start + second,
            'agent': agent,
            'frame_id': 'map',
            'epoch': f'{agent} {start}',
            'ego': {'position': [second / 10, 0, 0], 'orientation': [0, 0, 0, 1]},
            'objects': [{'id': '1', 'label': 'truck', 'position': [10, 4, 1]}],
            **keys,
        }
        for second in range(seconds)
    ]


def lines(maps):
    return ''.join(f'{json.dumps(each)}\n' for each in maps)


def record(folder, maps, values=SITE, agent=None):
    (folder / 'maps.jsonl').write_text(lines(maps))
    with MemoryStore(folder / 'a.db') as store:
        return MapImporter(values, agent).record(store, folder / 'maps.jsonl', 'maps')


def site_objects(path):
    with MemoryReader(path) as reader:
        return SiteReader(reader, is_patient=True).latest().objects()


@pytest.mark.parametrize('start', [START, 100])
def test_robots_and_runs_in_any_order_make_one_object_and_a_second_time_adds_nothing(
    tmp_path, start
):
    both = zip(a_pass('a', start), a_pass('b', start), strict=True)
    maps = a_pass('a', start + 3600) + [each for pair in both for each in pair]
    first = record(tmp_path, maps)
    assert (first.agents, first.maps, first.skipped, first.episodes) == (('a', 'b'), 120, 0, 6)
    again = record(tmp_path, maps)
    assert (again.skipped, again.episodes, again.sightings) == (120, 0, 0)
    assert [(o.label, o.agents) for o in site_objects(tmp_path / 'a.db')] == [('truck', ('a', 'b'))]


def test_a_wrong_line_after_whole_episodes_stores_none_of_them(tmp_path):
    with pytest.raises(InputError, match=r"^maps, line 101: key 'stamp'"):
        record(tmp_path, [*a_pass(seconds=100), a_pass()[0] | {'stamp': 'soon'}])
    with MemoryReader(tmp_path / 'a.db') as reader:
        assert reader.head == 0


def test_places_and_a_new_name_are_applied_and_a_maps_own_site_is_kept(tmp_path):
    (tmp_path / 'places.yaml').write_text('places:\n  bay: [[8, 2], [12, 2], [12, 6], [8, 6]]\n')
    values = {**SITE, 'places_file': str(tmp_path / 'places.yaml')}
    record(tmp_path, a_pass(shared_frame='map', map_id='depot'), values, 'rover')
    with MemoryReader(tmp_path / 'a.db') as reader:
        seen = {(s.agent, s.place, s.space.map_id) for s in reader.records(Sighting)}
        assert [each.place for each in stored_places(reader).records] == ['bay']
    assert seen == {('rover', 'bay', 'depot')}


@pytest.mark.parametrize(
    ('maps', 'agent', 'message'),
    [
        (a_pass('a') + a_pass('b'), 'c', 'line 41: --agent would make one robot of a and b'),
        (a_pass(), ' ', '--agent must have'),
        (a_pass(frame_id='odom'), None, 'line 1: .* -p shared_frame:=odom'),
        (a_pass(frame_id='base_link'), None, 'moves with the robot'),
        ([], None, 'holds no map'),
    ],
)
def test_what_would_be_misplaced_is_refused(tmp_path, maps, agent, message):
    with pytest.raises(InputError, match=message):
        record(tmp_path, maps, agent=agent)


def test_maps_that_compare_with_nothing_are_stored_with_a_warning(tmp_path, caplog):
    assert record(tmp_path, a_pass(epoch=''), {}).sightings == 2
    assert '40 maps add nothing to the site map' in caplog.text


@pytest.mark.slow
def test_stdin_is_recorded_and_a_wrong_line_leaves_no_file(tmp_path):
    command = ('memory', 'record', '-', '--memory', tmp_path / 'a.db')
    refused = ego3d(*command, input=lines(a_pass()) + '{')
    assert (refused.returncode, refused.stderr.count('\n')) == (2, 1)
    assert 'stdin, line 41' in refused.stderr
    assert not list(tmp_path.iterdir())

    done = ego3d(*command, input=lines(a_pass()))
    assert done.stdout == '40 maps of a; 2 episodes and 2 sightings stored\n'
    assert [path.name for path in tmp_path.iterdir()] == ['a.db']


@pytest.mark.slow
def test_an_upgrade_that_is_killed_is_finished_by_the_next(tmp_path):
    db = tmp_path / 'a.db'
    with MemoryStore(db) as store, store.transaction():
        recorder = Recorder(store, MemorySettings(), Places({}))
        seen = {'id': '1', 'label': 'truck', 'position': [10, 4, 1]}
        for start in range(START, START + 200 * 600, 600):
            for each in a_pass(start=start, seconds=4, epoch='one'):
                recorder.add(
                    map_from_json(each | {'objects': [seen | {'last_seen': each['stamp']}]})
                )
        recorder.flush()

    def waiting():
        with closing(sqlite3.connect(db)) as connection:
            return connection.execute(
                'SELECT count(DISTINCT episode) FROM site_backlog'
            ).fetchone()[0]

    command = [sys.executable, '-m', 'ego3d_ros.cli', 'memory', 'upgrade', '--memory', db]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and waiting() == 200:
            time.sleep(0.01)
        first.kill()
    left = waiting()
    assert left < 200
    assert f'; {left} episodes were added' in ego3d(*command[3:]).stdout
    assert waiting() == 0
    with MemoryReader(db) as reader:
        assert reader.query("SELECT count(*) FROM records WHERE kind = 'summary'") == [(200,)]
    (truck,) = site_objects(db)
    assert truck.last_seen_ns - truck.first_seen_ns == (199 * 600 + 3) * 10**9
    assert ego3d('memory', 'upgrade', '--memory', tmp_path / 'no.db').returncode == 2
