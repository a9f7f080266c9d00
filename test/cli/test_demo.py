from dataclasses import replace
from datetime import timezone

import pytest
from PIL import Image

from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes
from ego3d_ros.demo.drive import Drive
from ego3d_ros.demo.fleet_questions import fleet_cases
from ego3d_ros.demo.patrol_questions import PatrolTruth, patrol_cases
from ego3d_ros.demo.poster import draw_poster
from ego3d_ros.demo.questions import present_cases
from ego3d_ros.demo.street import ROUTES, SECOND_PATROL_S, Street
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.site.catalogue import SiteCatalogue
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import remembering, shared, sync_fleet
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.pipeline.truth_matching import CLASSES, match_map
from test.cli.command import ego3d
from test.patrols import jpeg_of


def true_drive(agent, later_s=0):
    """A drive whose maps are the truth, so that every answer should equal the demo's."""
    street, frames = Street(0, 9 if later_s else 6, agent, period_s=1, later_s=later_s), []
    for frame_set in street.frame_sets():
        truth = street.truth(frame_set)
        empty = {'frame_id': 'map', 'agent': agent, 'ego': frame_set.fixed_from_base}
        empty['epoch'] = f'{agent}{later_s}'
        blank = CognitiveMap(stamp_ns=frame_set.stamp_ns, objects=(), **empty)
        views = match_map(frame_set, blank, truth, CLASSES).targets
        objects = tuple(
            MapObject(
                id=f'{agent}-{thing.id}',
                label=thing.label,
                colour=thing.colour,
                score=1.0,
                position=thing.pose.position,
                velocity=thing.velocity,
                motion='moving' if any(thing.velocity) else 'still',
                views=views.get(thing.id, ()),
            )
            for thing in truth
        )
        built = CognitiveMap(stamp_ns=frame_set.stamp_ns, objects=objects, **empty)
        frames.append(match_map(frame_set, built, truth, CLASSES))
    return Drive(street.name, tuple(frames))


@pytest.fixture(scope='module')
def drives():
    return [true_drive(agent) for agent in ROUTES]


def demo(folder, *arguments):
    return ego3d('demo', *arguments, cwd=folder)


def test_on_a_true_map_every_number_equals_the_truth(drives):
    reasoner = build_reasoner({}, scene=MapScene(drives[0].last.map))
    cases = [case for case in present_cases(drives[0].last) if case.value is not None]
    answers = {case.question: reasoner.ask(Question(text=case.question)).value for case in cases}
    assert len(cases) >= 6
    assert answers == pytest.approx({case.question: case.value for case in cases}, abs=0.05)


def fleet_of(drives, folder):
    memories = {drive.agent: folder / f'{drive.agent}.db' for drive in drives}
    for drive in drives:
        with remembering(memories[drive.agent], places=Places(Street().places)) as recorder:
            for frame in drive.frames:
                recorder.add(shared(frame.map, 'street'))
    sync_fleet(folder / 'fleet.db', memories)
    return folder / 'fleet.db'


def assert_true_answers(cases, asker, fleet):
    scene = MapScene(shared(asker.last.map, 'street'))
    reasoner = build_reasoner({'embedding_model': 'none'}, scene=scene, memory=fleet)
    for case in cases:
        answer = reasoner.ask(Question(text=case.question))
        if case.value is None:
            assert case.truth.partition(',')[0] in answer.text, case
        else:
            assert answer.value == pytest.approx(case.value, abs=0.1), case


def test_on_true_memories_the_fleet_agrees_with_the_truth(drives, tmp_path):
    cases = list(fleet_cases(drives, Places(Street().places), timezone.utc))
    assert len(cases) >= 5
    assert_true_answers(cases, drives[-1], fleet_of(drives, tmp_path))


def test_on_true_maps_the_second_patrol_finds_what_changed(drives, tmp_path):
    drives = [*drives, true_drive('robot_a', SECOND_PATROL_S)]
    truth, fleet = PatrolTruth.of(drives), fleet_of(drives, tmp_path)
    assert [each.id for each in truth.gone + truth.appeared] == ['red-truck', 'green-car']
    with MemoryReader(fleet) as reader:
        changes = [entry for entry, _ in SiteCatalogue(reader).changes()]
    assert sorted((each.kind, each.colour, each.label, each.place) for each in changes) == [
        ('appeared', 'green', 'car', 'road works'),
        ('gone', 'red', 'truck', 'loading bay'),
    ]
    changed, *cases = patrol_cases(truth, timezone.utc)
    assert len(cases) == 4
    listed = [replace(changed, truth=each) for each in ('red truck went', 'green car appeared')]
    assert_true_answers([*listed, *cases], drives[-1], fleet)
    pictured = [(each, jpeg_of(drives[0].last.map), b'') for each in changes]
    plain, whole = draw_poster(drives[:1]), draw_poster(drives[:1], pictured)
    assert (whole.width, whole.height > plain.height) == (plain.width, True)


def test_the_picture_has_a_band_for_each_robot(drives):
    one, both = draw_poster(drives[:1]), draw_poster(drives)
    assert (both.width, both.height // one.height) == (one.width, 2)


@pytest.mark.model
def test_the_street_from_end_to_end(tmp_path):
    done = demo(tmp_path, '--frames', 2, '--out', 'my results')
    assert done.returncode == 0, done.stderr
    sources = {line.split()[0] for line in done.stdout.splitlines() if line.startswith('  ')}
    assert {'geometry', 'not_found', 'vlm', 'memory', 'truth'} <= sources
    assert 'gone: red truck' in done.stdout
    assert Image.open(tmp_path / 'my results' / 'demo.jpg').width > 1000
    assert (tmp_path / 'my results' / 'demo.html').as_uri() in done.stdout
    assert done.stdout.endswith("ego3d console --memory 'my results/demo-fleet.db'\n")


@pytest.mark.model
@pytest.mark.parametrize('annotated', [True, False], ids=['nuscenes', 'bag'])
def test_a_recording_has_truth_only_if_it_is_annotated(tmp_path, shared_data, annotated):
    source = [shared_data / 'nuscenes', '--scene', 'scene-0003']
    if not annotated:
        convert_nuscenes(source[0], tmp_path / 'a bag', scene=source[-1])
        source = ['a bag']
    done = demo(tmp_path, *source, '--no-vlm', '-p', 'tiling:=false')
    assert done.returncode == 0, done.stderr
    assert 'How far is the nearest car?' in done.stdout
    assert ('  truth ' in done.stdout) == annotated
    assert (tmp_path / 'ego3d-demo' / 'demo.jpg').is_file()


@pytest.mark.parametrize('arguments', [['absent'], ['--scene', 'any'], ['--profile', 'fast']])
@pytest.mark.slow
def test_bad_input_gets_one_line_and_leaves_nothing_behind(tmp_path, arguments):
    done = demo(tmp_path, *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not any(tmp_path.iterdir())
