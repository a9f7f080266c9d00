import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ego3d_benchmarks.accuracy.annotations import annotate_from
from ego3d_benchmarks.accuracy.rigs import find_bags, score_rig
from ego3d_benchmarks.accuracy.truth_file import TruthFile
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import Pose
from test.cli.command import ego3d
from test.perception.world import frame_set

BOXES = [(100 * n, 100, 100 * n + 80, 200) for n in range(6)]
BONNET = (0, 380, 800, 450)


def true(name, label='car', x=20, box=BOXES[0], **more):
    return {'id': name, 'label': label, 'position': [x, 0, 0], 'boxes': {'front': box}, **more}


def write(path, moments, encoding='utf-8'):
    path.write_text(json.dumps([{'stamp': s, 'objects': o} for s, o in moments]), encoding)
    return path


def seen(name, x, box, label='car'):
    spread = {'covariance': (1, 0, 0, 0, 1, 0, 0, 0, 1), 'views': (View('front', box),)}
    return MapObject(id=name, label=label, score=0.5, position=(x, 0, 0), **spread)


def score(tmp_path, moments, shown, labels=('car',), speed=0, **more):
    """Score given maps. A stand-in recording has a frame set for each; `shown` is in base_link."""
    sets = [frame_set(at, Pose((100 + speed * at, 0, 0))) for at in shown]
    recording = SimpleNamespace(name='bag', frame_sets=lambda: sets)
    maps = [
        CognitiveMap(
            stamp_ns=each.stamp_ns,
            frame_id='odom',
            agent='ego',
            ego=(ego := each.fixed_from_base),
            vocabulary=('car',),
            cameras=tuple(MapCamera(name=f.camera, pose=f.fixed_from_camera) for f in each.frames),
            objects=tuple(replace(o, position=tuple(ego.apply(o.position))) for o in objects),
        )
        for each, objects in zip(sets, shown.values(), strict=True)
    ]
    truth = TruthFile.read(write(tmp_path / 'truth.json', moments))
    return score_rig(zip(sets, maps, strict=True), annotate_from(recording, truth), labels, **more)


def test_the_figures_of_maps_with_known_mistakes(tmp_path):
    truth = [
        true('near'),
        true('missed', box=BOXES[1]),
        true('hidden', box=BOXES[2], target=False),
        true('far', x=60, box=BOXES[3]),
        true('unscored', 'cup', box=BOXES[4]),
    ]
    others = [seen('h', 9, BOXES[2]), seen('c', 9, BOXES[4]), seen('ghost', 7, BOXES[5])]
    shown = {1: [seen('a', 21.98, BOXES[0]), *others], 2: [seen('b', 17, BOXES[0])]}
    figures = score(tmp_path, [(1, truth), (2, truth)], shown)
    expected = {
        'frames': 2,
        'n': 4,
        'recall': 0.5,
        'precision': 0.8,
        'range_rmse_m': ((1.98**2 + 9) / 2) ** 0.5,
        'median_relative_bias': -1.02 / 40,
        'within_two_deviations': 0.5,
        'target_id_kept': 0,
        'on_robot': 0,
        'nearest_unmatched_m': 7,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(('error_m', 'within'), [(1.5, 1), (2.5, 0)])
def test_questions_are_asked_of_the_maps_unless_they_are_skipped(tmp_path, error_m, within):
    case = tmp_path, [(1, [true('a')])], {1: [seen('a', 20 + error_m, BOXES[0])]}
    figures = score(*case)['questions']
    assert figures['rmse_m'] == pytest.approx(error_m, abs=0.05)
    assert (figures['within_two_deviations'], figures['true_map']['accuracy']) == (within, 1)
    assert 'questions' not in score(*case, questions=False)


def test_only_the_map_nearest_to_each_annotated_moment_is_scored(tmp_path):
    right, wrong = [seen('a', 20, BOXES[0])], [seen('a', 30, BOXES[1])]
    shown = {0.93: wrong, 1.01: right, 1.06: wrong, 1.5: wrong, 2: wrong}
    figures = score(tmp_path, [(1, [true('a')]), (2, []), (9, [true('a')])], shown)
    assert [figures[key] for key in ('frames', 'recall', 'precision')] == [2, 1, 0.5]


@pytest.mark.parametrize(('speed', 'count'), [(6, 4), (0, 0)])
def test_what_rides_along_is_on_the_robot_but_a_leading_or_distant_car_is_not(
    tmp_path, speed, count
):
    objects = [seen('body', 4, BONNET, 'boat'), seen('lead', 5, BOXES[0]), seen('x', 45, BOXES[1])]
    moments = [(at, [true('lead', x=5)]) for at in range(4)]
    figures = score(tmp_path, moments, dict.fromkeys(range(4), objects), speed=speed)
    assert figures['on_robot'] == count


def test_a_target_that_was_never_looked_for_is_named(tmp_path):
    figures = score(tmp_path, [(1, [true('a', 'chair')])], {1: []}, labels=['chair'])
    assert (figures['recall'], figures['not_in_vocabulary']) == (0, ['chair'])


def test_boxes_for_other_cameras_are_refused(tmp_path):
    with pytest.raises(InputError, match=r'boxes for CAM_0, but .* back, front'):
        score(tmp_path, [(1, [true('a') | {'boxes': {'CAM_0': BOXES[0]}}])], {1: []})


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_a_truth_file_is_read_as_other_programs_write_it(tmp_path, encoding):
    file = write(tmp_path / 'truth.json', [('1.5', [true(7, ' Car')])], encoding)
    [moment] = TruthFile.read(file).moments
    assert (moment.stamp, moment.objects[0].id, moment.objects[0].label) == (1.5, '7', 'car')


@pytest.mark.parametrize(
    ('moments', 'cause'),
    [
        ([], 'at least 1 item'),
        ([(1, [true('a', x=float('nan'))])], r"finite number, at \[0, 'objects', 0, 'position'"),
        ([(1, [true('a', box=(300, 100, 80, 100))])], 'left, top, right, bottom'),
        ([(1, [true('a'), true('a')])], "two objects have the id 'a'"),
        ([(1, []), (1, [])], 'stamp 1.0 twice'),
    ],
)
def test_a_bad_truth_file_is_refused_by_its_fault(tmp_path, moments, cause):
    with pytest.raises(InputError, match=cause):
        TruthFile.read(write(tmp_path / 'truth.json', moments))


def test_bags_are_paired_with_the_truth_beside_them(tmp_path):
    (tmp_path / 'yard.v2').mkdir()
    (tmp_path / 'hall.mcap').touch()
    files = [write(tmp_path / f'{name}.truth.json', [(1, [])]) for name in ('hall', 'yard.v2')]
    pairs = {bag: truth.path for bag, truth in find_bags(tmp_path, None).items()}
    assert pairs == {tmp_path / 'hall.mcap': files[0], tmp_path / 'yard.v2': files[1]}
    for bag, file in pairs.items():
        assert find_bags(bag, None)[bag].path == file
    write(tmp_path / 'lost.truth.json', [(1, [])])
    with pytest.raises(InputError, match="no bag called 'lost'"):
        find_bags(tmp_path, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ('text', 'flags', 'cause'),
    [
        ('[{"stamp": 1,', [], 'is not JSON'),
        (json.dumps([{'stamp': 1, 'objects': [true('a')]}]), ['--labels', 'car,cra'], "'cra'"),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, text, flags, cause):
    (tmp_path / 'truth.json').write_text(text)
    done = ego3d('eval', 'rigs', tmp_path, '--truth', tmp_path / 'truth.json', *flags)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout, cause in line) == (2, '', True)


@pytest.mark.model
def test_a_real_bag_is_scored(shared_data):
    bags = find_bags(shared_data / 'rigs', None)
    bag = min(bags, key=lambda each: len(bags[each].moments))
    done = ego3d('eval', 'rigs', bag, '--profile', 'cpu', '--json')
    figures = json.loads(done.stdout)['recordings'][bag.name]
    assert figures['frames'] == figures['annotated_frames']
    assert figures['recall'] > 0.3


@pytest.mark.model
def test_the_search_is_compared_with_the_vocabulary_that_perception_chose(shared_data):
    bag = shared_data / 'rigs' / 'kitchen'
    flags = '--truth', bag.with_suffix('.truth.json'), '--label', 'chair', '--profile', 'cpu'
    done = ego3d('eval', 'search', bag, *flags, '-p', 'tiling:=false', '--json')
    chairs = json.loads(done.stdout)['classes']['chair']
    assert chairs['live'] >= 2
    assert chairs['found'] >= 1
