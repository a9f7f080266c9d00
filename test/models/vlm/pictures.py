"""Plain pictures that even the smallest VLM can describe."""

import numpy as np

from ego3d_ros.core.vlm import Picture
from ego3d_ros.perception.pictures import make_picture


def plain(rgb, label=''):
    return Picture(label, make_picture(np.full((96, 128, 3), rgb, np.uint8), '').jpeg)
