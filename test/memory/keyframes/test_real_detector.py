"""Keyframes from the real detector, on real pictures."""

import io
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.geometry.boxes import iou, project_cuboid
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import Keyframe
from ego3d_ros.core.scene import KeyframeRequest
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.memory.keyframes.projection import boxes_of, in_picture
from ego3d_ros.memory.keyframes.search import KeyframeSearch
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import remembering
from ego3d_ros.pipeline.perceiver import build_perceiver
from test.perception.test_real_images import only, turned

pytestmark = pytest.mark.model


@pytest.fixture(scope='module')
def perceiver():
    return build_perceiver(PerceptionSettings(profile='cpu', vocabulary=('car',)), cache=True)


@pytest.fixture(scope='module')
def works(shared_data):
    """Road works, with many people: the frame set, and its truth."""
    scene = NuScenes(shared_data / 'nuscenes').scene('scene-0061')
    frame_set = next(scene.frame_sets())
    return frame_set, scene.truth(frame_set)


def keyframe_of(perceiver, frame_set):
    request = KeyframeRequest(frame_set.frames[0].camera, 768)
    return perceiver.keyframes(perceiver.process(frame_set), [request], Deadline())[0]


def test_what_nobody_listed_is_found_with_a_position_and_a_picture(perceiver, works, tmp_path):
    with remembering(tmp_path / 'a.db', scene=perceiver) as recorder:
        recorder.add(perceiver.process(works[0]))
    with MemoryReader(tmp_path / 'a.db') as reader:
        search = KeyframeSearch(reader)
        for label in ('truck', 'traffic cone'):
            hit = search.search(label, Scope()).hits[0]
            true = [each.pose.position for each in works[1] if each.label == label]
            assert min(math.dist(hit.position, each) for each in true) < 3 * hit.stddev_m < 12
            assert Image.open(io.BytesIO(search.picture(hit))).size == (512, 288)
        assert not any(search.search(each, Scope()).hits for each in ('piano', 'police car'))


def test_people_are_blurred_and_get_no_embedding_though_nobody_looks_for_them(perceiver, works):
    checked = 0
    for frame in works[0].frames:
        keyframe = keyframe_of(perceiver, only(works[0], frame.camera))
        stored = np.asarray(Image.open(io.BytesIO(keyframe.jpeg)).convert('L'), dtype=float)
        for person in (each for each in works[1] if each.label == 'person'):
            box, share = project_cuboid(frame, person.pose, person.size) or (None, 0)
            if share == 1 and box[3] - box[1] > 100:
                checked += 1
                regions = boxes_of(keyframe) * (1600, 900, 1600, 900)
                to_the_head = regions[regions[:, 1] < 0.8 * box[1] + 0.2 * box[3]]  # Not a bush.
                assert iou(box, to_the_head).max(initial=0) < 0.4
                x, y = (
                    round(0.48 * v) for v in ((box[0] + box[2]) / 2, 0.88 * box[1] + 0.12 * box[3])
                )
                assert np.abs(np.diff(stored[y - 2 : y + 3, x - 2 : x + 3], 2)).mean() < 3
    assert checked >= 2


def test_a_camera_on_its_side_gives_the_same_upright_keyframe(perceiver, works):
    front = only(works[0], 'CAM_FRONT')
    upright = keyframe_of(perceiver, front)
    rolled = keyframe_of(perceiver, replace(front, frames=(turned(front.frames[0]),)))
    assert Image.open(io.BytesIO(rolled.jpeg)).size == (768, 432)
    assert boxes_of(rolled) == pytest.approx(boxes_of(upright), abs=0.01)
    assert [bool(r.object_id) for r in rolled.regions] == [
        bool(r.object_id) for r in upright.regions
    ]
    point = [upright.regions[0].position]
    assert in_picture(rolled, point) == pytest.approx(in_picture(upright, point), abs=0.01)


def test_the_going_and_coming_of_an_unlisted_thing_are_stored(perceiver, works, tmp_path):
    left = only(works[0], 'CAM_FRONT_RIGHT')
    (frame,) = left.frames
    cone = next(r for r in keyframe_of(perceiver, left).regions if r.label == 'traffic cone')
    x0, y0, x1, y1 = np.rint(
        np.multiply(cone.box, (1600, 900) * 2) + np.repeat((-12, 12), 2)
    ).astype(int)
    image = frame.decode()
    without = image.copy()
    without[y0:y1, x0:x1] = image[y0:y1, x1 + 60 : 2 * x1 - x0 + 60]
    with remembering(tmp_path / 'a.db', scene=perceiver) as recorder:
        for second in range(18):
            stamp_ns, shown = (
                left.stamp_ns + (second + 1) * 10**9,
                (image, without)[6 <= second < 12],
            )
            frames = (replace(frame, stamp_ns=stamp_ns, decode=shown.copy, decode_reduced=None),)
            recorder.add(perceiver.process(replace(left, stamp_ns=stamp_ns, frames=frames)))
    with MemoryReader(tmp_path / 'a.db') as reader:
        stored = reader.records(Keyframe)
    assert [iou(cone.box, boxes_of(each)).max() > 0.8 for each in stored] == [True, False, True]
