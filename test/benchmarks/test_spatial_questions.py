"""Generated questions on the generated street, and both layouts of Ego3D-Bench."""

import json
import math
from dataclasses import replace

import pytest
from PIL import Image

from ego3d_benchmarks.accuracy.ego3d_bench_files import nominal_frame_set, read_rows
from ego3d_benchmarks.accuracy.question_generator import generate_questions
from ego3d_benchmarks.accuracy.spatial_questions import score_questions, true_map
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera
from ego3d_ros.core.errors import InputError
from ego3d_ros.demo.street import Street
from ego3d_ros.pipeline.truth_matching import CLASSES, match_map
from test.cli.test_ask import ego3d


@pytest.fixture(scope='module')
def empty_frames():
    street = Street(frames=3)
    return [
        match_map(
            each,
            CognitiveMap(
                stamp_ns=each.stamp_ns,
                frame_id='map',
                agent='ego',
                ego=each.fixed_from_base,
                objects=(),
                cameras=tuple(
                    MapCamera(name=frame.camera, pose=frame.fixed_from_camera)
                    for frame in each.frames
                ),
            ),
            street.truth(each),
            CLASSES,
        )
        for each in street.frame_sets()
    ]


@pytest.mark.slow
def test_an_empty_map_scores_nothing_and_the_true_map_everything(empty_frames):
    figures = score_questions(empty_frames)
    assert (figures['accuracy'], figures['coverage'], figures['where_detected']['n']) == (0, 0, 0)
    assert figures['true_map']['accuracy'] == 1
    assert figures['true_map']['rmse_m'] == pytest.approx(0, abs=1e-6)
    assert len(figures['categories']) == 10


@pytest.mark.slow
def test_errors_in_the_map_show_in_the_score(empty_frames):
    def shifted(frame):
        ideal = true_map(frame)
        objects = (replace(o, position=(o.position[0] + 8, *o.position[1:])) for o in ideal.objects)
        built = replace(ideal, objects=tuple(objects))
        return match_map(frame.frame_set, built, frame.truth, CLASSES)

    figures = score_questions(map(shifted, empty_frames))
    assert figures['where_detected']['rmse_m'] > 2
    assert figures['where_detected']['accuracy'] < 0.9


def test_questions_follow_the_seed(empty_frames):
    frame = empty_frames[0]
    first, again, other = (
        list(generate_questions(frame.frame_set, frame.truth, frozenset(frame.targets), seed))
        for seed in (1, 1, 2)
    )
    assert first == again != other


ROW = {
    'idx': 0,
    'source': 'nuscenes',
    'category': 'Ego_Centric_Relative_Distance',
    'images': {'Front': 'front.jpg', 'Back_Right': 'back_right.jpg', 'Left': None},
    'question': 'Views.\nFront: <image>\nBack right: <image>\nIs there a car in the front view?',
    'options': ['A. yes', 'B. no'],
    'answer': 'yes',
}


@pytest.fixture
def released(tmp_path):
    (tmp_path / 'images').mkdir()
    for frame in next(Street(frames=1).frame_sets()).frames:
        Image.fromarray(frame.decode()).save(tmp_path / 'images' / f'{frame.camera}.jpg')
    (tmp_path / 'test.jsonl').write_text(json.dumps(ROW))
    return tmp_path


def test_the_released_layout_gets_its_nominal_rig(released):
    (row,) = read_rows(released)
    assert (row.text, row.truth) == ('Is there a car in the front view?', 0)
    front, back_right = nominal_frame_set(row, released).frames
    assert front.intrinsics.fx / front.intrinsics.width == pytest.approx(1260 / 1600, rel=0.01)
    x, y, _ = back_right.fixed_from_camera.rotation[:, 2]
    assert math.degrees(math.atan2(y, x)) == pytest.approx(-110)


def test_parquet_and_arrow_give_the_same_rows(released, tmp_path):
    arrow = pytest.importorskip('pyarrow')
    table = arrow.Table.from_pylist([ROW])
    pytest.importorskip('pyarrow.parquet').write_table(table, tmp_path / 'a.parquet')
    with arrow.ipc.new_stream(tmp_path / 'a.arrow', table.schema) as stream:
        stream.write_table(table)
    assert (
        read_rows(tmp_path / 'a.parquet') == read_rows(tmp_path / 'a.arrow') == read_rows(released)
    )


def test_a_bad_row_is_named(tmp_path):
    (tmp_path / 'q.jsonl').write_text('\n' + json.dumps({**ROW, 'answer': 'maybe'}))
    with pytest.raises(InputError, match="line 2: key 'answer'"):
        read_rows(tmp_path)


@pytest.mark.model
def test_the_released_layout_runs(released):
    done = ego3d('eval', 'ego3d-bench', released, '--profile', 'cpu', '--no-vlm', '--json')
    figures = json.loads(done.stdout)
    assert (figures['n'], figures['accuracy']) == (1, 1)


@pytest.mark.model
def test_the_shared_questions_find_their_keyframe(shared_data):
    done = ego3d('eval', 'ego3d-bench', shared_data / 'ego3d_bench', '--profile', 'cpu', '--json')
    figures = json.loads(done.stdout)
    assert (figures['n'], figures['grammar']) == (14, {'n': 99, 'understood': 99})
    assert figures['coverage'] > 0.5
