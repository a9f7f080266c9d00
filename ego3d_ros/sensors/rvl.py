"""Decodes RVL, the lossless depth codec of image_transport's `compressedDepth`.

The stream is a list of numbers: how many pixels have no reading, how many have one, and for each
of those its zigzag-coded difference from the reading before; and so on to the end of the image.
"""

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.errors import InputError

_MORE = 8
_LONGEST = 11
"""Nibbles in a 32-bit number."""


def decode_rvl(stream: bytes, width: int, height: int) -> NDArray[np.uint16]:
    """Return the 16-bit image, or raise `InputError`."""
    numbers, count = _numbers(stream), width * height
    runs: list[int] = []
    is_difference = np.ones(len(numbers), bool)
    at = filled = 0
    while filled < count and at + 2 <= len(numbers):
        holes, readings = numbers[at : at + 2].tolist()
        if not holes + readings:
            break
        is_difference[at : at + 2] = False
        runs += holes, readings
        at += 2 + readings
        filled += holes + readings
    if filled != count or at > len(numbers):
        raise InputError('the RVL depth image is damaged or cut short')
    zigzag = numbers[:at][is_difference[:at]]
    pixels = np.zeros(count, np.uint16)
    has_reading = np.repeat(np.tile([False, True], len(runs) // 2), runs)
    pixels[has_reading] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return pixels.reshape(height, width)


def _numbers(stream: bytes) -> NDArray[np.int64]:
    """Join three-bit digits, lowest first. They fill little-endian words from the top down."""
    octets = np.frombuffer(stream, '<u4', len(stream) // 4).astype('>u4').view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < _MORE)
    lengths = np.diff(ends, prepend=-1)
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, min(_LONGEST, lengths.max(initial=0))):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
