"""Colour names under different light, of a drawn car on a road."""

import numpy as np
import pytest

from ego3d_ros.perception.colour import colour_shares, name_colour

PAINTS = {
    'black': (40, 40, 42),
    'grey': (140, 141, 145),
    'white': (215, 215, 212),
    'red': (150, 40, 40),
    'yellow': (220, 180, 40),
    'blue': (15, 50, 170),
}


def named(paint, light=(1, 1, 1), glass=0.0, ground=(110, 110, 110)):
    image = np.full((200, 300, 3), ground, dtype=float)
    image[40:100, 120:180] = paint
    image[40 : 40 + round(60 * glass), 120:180] = 25
    image = (image * light).clip(0, 255).astype(np.uint8)
    return name_colour(colour_shares(image, np.array([[0.4, 0.2, 0.6, 0.5]]))[0])


@pytest.mark.parametrize('name', PAINTS)
@pytest.mark.parametrize('light', [(1, 1, 1), (0.6, 0.6, 0.6), (1.2, 1.2, 1.2), (0.65, 0.8, 1)])
def test_exposure_and_blue_shade_do_not_change_the_name(name, light):
    assert named(PAINTS[name], light) == name


@pytest.mark.parametrize('name', PAINTS)
def test_paint_decides_though_most_of_the_box_is_glass_and_tyres(name):
    assert named(PAINTS[name], glass=0.6) == name


def test_a_glint_does_not_make_black_white():
    assert named((255, 255, 255), glass=0.85) == 'black'


@pytest.mark.parametrize('ground', [(170, 110, 60), (40, 120, 60), (235, 235, 235)])
@pytest.mark.parametrize('name', ['black', 'red', 'blue'])
def test_a_coloured_floor_is_not_taken_for_the_light(name, ground):
    assert named(PAINTS[name], ground=ground) == name


@pytest.mark.parametrize('size', [(1, 1), (2, 3)])
def test_a_tiny_black_image_is_black(size):
    shares = colour_shares(np.zeros((*size, 3), np.uint8), np.array([[0.0, 0.0, 1.0, 1.0]]))
    assert name_colour(shares[0]) == 'black'
