import io
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.text_labels import ALARM
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import camera_rows, draw_mosaic
from ego3d_ros.viz.overlays import draw_view, label_colour
from test.perception.world import World, frame_set

FACING_NORTH = Pose.from_yaw(math.pi / 2, (100.0, 200.0, 0.0))


def grey(width=1600, height=900):
    return np.full((height, width, 3), 128, np.uint8)


def opened(picture):
    return Image.open(io.BytesIO(picture.jpeg))


def world(*objects, cameras=()):
    return CognitiveMap(
        stamp_ns=0, frame_id='map', agent='ego', ego=FACING_NORTH, objects=objects, cameras=cameras
    )


def car(position, **fields):
    return MapObject(id='1', label='car', score=1.0, position=position, **fields)


def test_a_view_is_shrunk_and_labelled_but_never_enlarged():
    picture = make_picture(grey(), 'front')
    assert (picture.label, opened(picture).size) == ('front', (768, 432))
    assert max(opened(picture).getpixel((2, 2))) < 60
    assert opened(make_picture(grey(320, 240), '')).size == (320, 240)


def test_a_crop_shows_its_object_outlined_among_its_surroundings():
    image = grey()
    image[400:600, 700:900] = (200, 0, 0)
    shown = opened(make_picture(image, '1', (700, 400, 900, 600)))
    assert shown.size == (300, 300)
    assert shown.getpixel((150, 150)) == pytest.approx((200, 0, 0), abs=8)
    assert shown.getpixel((150, 280)) == pytest.approx((128, 128, 128), abs=8)
    assert shown.getpixel((150, 50))[1] > 170


@given(
    left=st.floats(-50, 318), top=st.floats(-50, 238), side=st.floats(51, 999), label=st.text()
)  # fmt: skip
@pytest.mark.slow
def test_any_crop_that_overlaps_is_bounded(left, top, side, label):
    picture = make_picture(grey(320, 240), label, (left, top, left + side, top + side), 128)
    assert max(opened(picture).size) == 128


@pytest.mark.parametrize('crop', [(400, 0, 500, 50), (50, 50, 10, 90), (math.nan, 0, 50, 50)])
def test_a_crop_outside_the_image_is_refused(crop):
    with pytest.raises(InputError, match='320x240'):
        make_picture(grey(320, 240), '', crop)


def test_a_box_is_drawn_in_its_own_camera_only():
    front, back = frame_set(0, cameras=['front', 'back']).frames
    seen = world(car((100, 210, 0), views=(View('front', (400, 200, 600, 400)),)))
    assert tuple(draw_view(front, seen, 400)[150, 200]) == label_colour('car')
    assert (draw_view(back, seen, 400)[50:] == 128).all()


def test_a_dead_or_damaged_camera_keeps_its_place_in_the_mosaic():
    def damaged():
        raise InputError('cut short')

    rig, whole = World(), frame_set(0)
    healthy = draw_mosaic(whole, rig.process(whole, []))
    front, left, right, _ = frame_set(1).frames
    partial = frame_set(1, frames=(front, left, right), missing={'back': 'silent'})
    built = rig.process(partial, [])
    assert camera_rows(built, partial.frames) == [['left', 'front'], ['back', 'right']]
    broken = draw_mosaic(
        replace(partial, frames=(replace(front, decode=damaged), left, right)), built
    )
    assert broken.shape == healthy.shape
    assert [tuple(broken[y, x]) == ALARM for y in (0, -1) for x in (100, -100)] == [0, 1, 1, 0]


def test_free_space_is_shaded_as_far_as_it_was_measured():
    free = FreeSpace((10.0,) * 30 + (0.0,) * 90, (True,) * 120)  # From ahead to the left.
    plain, shaded = (
        draw_birds_eye(replace(world(), free_space=each), size_px=400, range_m=20)
        for each in (None, free)
    )
    changed = (plain != shaded).any(axis=2)
    assert [changed[150, 150], changed[150, 250], changed[110, 110]] == [True, False, False]


def test_ahead_is_up_and_left_is_left():
    ahead_left = car((95, 210, 0), size=(4, 2, 1.5), views=(View('front', (0, 0, 1, 1)),))
    picture = draw_birds_eye(world(ahead_left), size_px=400, range_m=20)
    assert tuple(picture[100, 150]) == pytest.approx(label_colour('car'), abs=45)
    assert picture[[100, 300, 300], [250, 150, 250]].max() < 100


def test_the_sector_of_a_dead_camera_is_red():
    backwards = FACING_NORTH @ Pose.from_yaw(math.pi) @ BODY_FROM_OPTICAL
    back = MapCamera(name='back', state='missing', pose=backwards, horizontal_fov_rad=1.5)
    picture = draw_birds_eye(world(cameras=(back, MapCamera(name='never'))), size_px=400)
    behind, ahead = picture[375, 220], picture[25, 220]
    assert behind[0] > behind[2]
    assert ahead[0] < ahead[2]


def test_a_far_and_very_uncertain_object_is_still_drawn():
    vague = car((1e4, 0, 0), covariance=(1e14, 0, 0, 0, 0, 0, 0, 0, 1))
    assert (draw_birds_eye(world(vague)) != draw_birds_eye(world())).any()
