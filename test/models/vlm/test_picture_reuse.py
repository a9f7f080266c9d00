"""A picture is reused through a camera's noise, and never through a change in the scene."""

import numpy as np
import pytest
from PIL import Image

from ego3d_ros.models.vlm.picture_reuse import keep_unchanged
from ego3d_ros.models.vlm.prompt_layout import open_picture
from ego3d_ros.perception.pictures import make_picture


def photo(image):
    return open_picture(make_picture(np.clip(image, 0, 255).astype(np.uint8), 'front'))


@pytest.fixture(scope='module')
def street(shared_data):
    path = min((shared_data / 'nuscenes/samples/CAM_FRONT').glob('*.jpg'))
    return np.asarray(Image.open(path), float)


def test_noise_keeps_the_earlier_photo_and_a_further_photo_is_new(street):
    noise = np.random.default_rng(0).normal(0, 4, (3, *street.shape))
    earlier, *photos = (photo(street + each) for each in noise)
    assert earlier != photos[0]
    assert keep_unchanged(photos, [earlier]) == [earlier, photos[1]]


@pytest.mark.parametrize('left', [800, 810, 814])
def test_a_small_lamp_that_changes_colour_is_new(street, left):
    red, green = street.copy(), street.copy()
    red[414:422, left : left + 8], green[414:422, left : left + 8] = (230, 30, 30), (30, 230, 90)
    assert keep_unchanged([photo(green)], [photo(red)]) == [photo(green)]


def test_a_turn_of_a_pixel_or_another_size_is_new(street):
    for image in (np.roll(street, 1, axis=1), street[:600]):
        assert keep_unchanged([photo(image)], [photo(street)]) == [photo(image)]


def test_small_changes_add_up(street):
    kept = [photo(street)]
    for levels in range(3, 15, 3):
        kept = keep_unchanged([photo(street + levels)], kept)
    assert kept != [photo(street)]
