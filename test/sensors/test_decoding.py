import itertools
import struct
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.sensors import decoding
from ego3d_ros.sensors.messages import read_depth, read_image
from ego3d_ros.sensors.point_cloud import check_cloud, decode_cloud
from ego3d_ros.sensors.rig import COMPRESSED_IMAGE, IMAGE, Sensor
from test.sensors.ros_messages import cloud, compressed, encoded, image, picture

RGB = picture()
GREY = RGB[..., 1]
OPAQUE = np.full_like(GREY, 255)


def wide(pixels):
    return pixels.astype(np.uint16) << 8 | 0x7F


def mosaic(pattern):
    pixels = np.empty_like(GREY)
    for index, colour in enumerate(pattern):
        cell = slice(index // 2, None, 2), slice(index % 2, None, 2)
        pixels[cell] = RGB[cell][..., 'rgb'.index(colour)]
    return pixels


def yuv(luma_first):
    r, g, b = np.moveaxis(RGB.astype(float), 2, 0)
    luma = 16 + 0.257 * r + 0.504 * g + 0.098 * b
    chroma = 128 - 0.148 * r - 0.291 * g + 0.439 * b
    chroma[:, 1::2] = (128 + 0.439 * r - 0.368 * g - 0.071 * b)[:, 1::2]
    return np.dstack([luma, chroma] if luma_first else [chroma, luma]).round().astype(np.uint8)


def two_planes(order):
    packed = yuv(True)
    chroma = packed[::2, :, 1].reshape(len(packed) // 2, -1, 2)[..., order]
    return np.vstack([packed[..., 0], chroma.reshape(len(chroma), -1)])


ENCODINGS = {
    'rgb8': RGB,
    'bgr8': RGB[..., ::-1],
    'rgba8': np.dstack([RGB, OPAQUE]),
    'bgra8': np.dstack([RGB[..., ::-1], OPAQUE]),
    'rgb16': wide(RGB),
    '8UC3': RGB[..., ::-1],
    'mono8': GREY,
    'mono16': wide(GREY),
    'yuv422': yuv(False),
    'yuv422_yuy2': yuv(True),
    'bayer_rggb16': wide(mosaic('rggb')),
    **{f'bayer_{pattern}8': mosaic(pattern) for pattern in ('rggb', 'bggr', 'gbrg', 'grbg')},
}


def error_of(decoded, expected=RGB):
    assert (decoded.dtype, decoded.shape) == (np.uint8, expected.shape)
    return np.abs(decoded.astype(int) - expected).max()


@pytest.mark.parametrize('encoding', ENCODINGS)
@pytest.mark.parametrize(('padding', 'big_endian'), [(0, False), (7, True)])
def test_every_encoding_gives_the_same_picture(encoding, padding, big_endian):
    message = image(ENCODINGS[encoding], encoding, padding=padding, big_endian=big_endian)
    expected = np.dstack([GREY] * 3) if 'mono' in encoding else RGB
    assert decoding.check_raw(message) == (64, 48)
    assert error_of(decoding.to_rgb(decoding.unpack(message), encoding), expected) <= 3


@pytest.mark.parametrize(('encoding', 'order'), [('nv12', [0, 1]), ('nv21', [1, 0])])
def test_two_planes_give_the_same_picture(encoding, order):
    message = replace(image(two_planes(order), encoding, padding=4), height=48)
    assert decoding.check_raw(message) == (64, 48)
    assert error_of(decoding.to_rgb(decoding.unpack(message), encoding)) <= 4


@pytest.mark.parametrize('bits', [8, 10, 12, 14, 16])
def test_a_sensor_may_use_only_the_low_bits(bits):
    assert error_of(decoding.to_rgb(RGB.astype(np.uint16) << bits - 8, 'rgb16')) == 0


@pytest.mark.parametrize('encoding', ['rgb8', 'mono16'])
def test_a_cv_bridge_that_fails_costs_no_picture(encoding):
    def old_cv_bridge(message):
        raise AttributeError('newbyteorder') if message.is_bigendian else TypeError('encoding')

    sensor = Sensor(name='front', topic='/front/image', type=IMAGE)
    for big_endian in (False, True):
        message = image(ENCODINGS[encoding], encoding, big_endian=big_endian)
        np.testing.assert_array_equal(
            read_image(sensor, message, old_cv_bridge).decode()[..., 1], GREY
        )


@pytest.mark.parametrize('extension', ['.jpg', '.png'])
@pytest.mark.parametrize('form', ['', 'png', 'jpeg', 'rgb8; jpeg compressed bgr8', 'bayer_rggb8'])
def test_the_format_string_may_be_wrong(extension, form):
    data = encoded(RGB, extension)
    assert decoding.check_compressed(data) == (64, 48)
    assert error_of(decoding.decode_compressed(data, form)) <= 6


def test_a_compressed_mosaic_gets_its_colour_back():
    data = encoded(mosaic('gbrg'), '.png')
    assert error_of(decoding.decode_compressed(data, 'bayer_gbrg8; png compressed ')) <= 3


def test_a_progressive_jpeg_with_bytes_after_its_end_is_read():
    data = cv2.imencode('.jpg', RGB[..., ::-1], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
    assert error_of(decoding.decode_compressed(data + bytes(100))) <= 6


@given(st.sampled_from(['.jpg', '.png']), st.floats(0, 0.97))
def test_a_truncated_file_is_refused(extension, share):
    data = encoded(RGB, extension)
    with pytest.raises(InputError):
        decoding.check_compressed(data[: int(len(data) * share)])


def test_an_absurd_size_is_refused_before_decoding():
    data = bytearray(encoded(RGB, '.png'))
    struct.pack_into('>II', data, 16, 60_000, 60_000)
    with pytest.raises(InputError, match='60000 x 60000'):
        decoding.decode_compressed(bytes(data))


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        ({'data': np.zeros(100, np.uint8)}, 'too few'),
        ({'width': 0}, 'outside'),
        ({'width': 2**31, 'height': 2**31}, 'outside'),
        ({'encoding': 'h264'}, 'h264'),
    ],
)
def test_a_bad_raw_image_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        decoding.check_raw(replace(image(RGB), **change))


METRES = np.array([[1.5, np.nan, np.nan, np.nan, 7.25]], np.float32)
MILLIMETRES = np.array([[1500, 0, 0, 65535, 7250]], np.uint16)


@pytest.mark.parametrize('big_endian', [False, True])
@pytest.mark.parametrize(
    ('pixels', 'encoding'),
    [(MILLIMETRES, '16UC1'), (np.array([[1.5, 0, np.nan, np.inf, 7.25]], np.float32), '32FC1')],
)
def test_depth_is_in_metres_with_nan_for_no_reading(pixels, encoding, big_endian):
    message = image(pixels, encoding, big_endian=big_endian, padding=2)
    np.testing.assert_allclose(decoding.to_depth(decoding.unpack(message)), METRES)


def rvl(pixels):
    """Return a compressedDepth message's data."""
    numbers, previous = [], 0
    for has_reading, run in itertools.groupby(pixels.ravel().tolist(), bool):
        run = list(run)
        numbers += [0] * (has_reading and not numbers) + [len(run)]
        for value in run * has_reading:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
    digits = ''
    for number in numbers + [0] * (not has_reading):
        *low, top = (int(digit) for digit in reversed(f'{number:o}'))
        digits += ''.join(f'{digit + 8:x}' for digit in low) + str(top)
    words = [int(digits[at : at + 8].ljust(8, '0'), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f'<iffII{len(words)}I', 0, 0, 0, *pixels.shape[::-1], *words)


def read_rvl(data):
    sensor = Sensor(name='depth', topic='/depth/compressedDepth', type=COMPRESSED_IMAGE)
    message = compressed(data, form='16UC1; compressedDepth rvl')
    return read_depth(sensor, message, decoding.unpack).decode()


def test_rvl_as_image_transport_writes_it():
    stream = bytes.fromhex('22e58f019bf39ae80000c3db')  # What its own encoder made of MILLIMETRES.
    np.testing.assert_allclose(read_rvl(struct.pack('<iffII', 0, 0, 0, 5, 1) + stream), METRES)


@given(st.lists(st.just(0) | st.integers(0, 65535), min_size=12, max_size=12), st.integers(0, 99))
def test_rvl_is_lossless_and_refused_when_cut_short(values, percent):
    pixels = np.array(values, np.uint16).reshape(3, 4)
    data = rvl(pixels)
    np.testing.assert_array_equal(read_rvl(data), decoding.to_depth(pixels))
    with pytest.raises(InputError, match='cut short'):
        read_rvl(data[: len(data) * percent // 100])


@given(st.binary(max_size=64))
def test_rubbish_in_rvl_is_refused_or_is_an_image(stream):
    with suppress(InputError):
        assert read_rvl(struct.pack('<iffII', 0, 0, 0, 4, 3) + stream).shape == (3, 4)


def test_compressed_depth_in_both_of_its_forms():
    whole = struct.pack('<iff', 0, 0, 0) + encoded(MILLIMETRES, '.png')
    np.testing.assert_allclose(
        decoding.decode_compressed_depth(whole, '16UC1; compressedDepth'), METRES
    )
    scale, offset = 100 * 101, 1 - 100 * 101 / 10
    inverse = np.nan_to_num(scale / METRES + offset).astype(np.uint16)
    quantised = struct.pack('<iff', 0, scale, offset) + encoded(inverse, '.png')
    assert decoding.check_compressed(quantised) == (5, 1)
    depth = decoding.decode_compressed_depth(quantised, '32FC1; compressedDepth png')
    np.testing.assert_allclose(depth, METRES, rtol=1e-3)


@given(
    st.permutations(['x', 'y', 'z', 'ring']),
    st.sampled_from(['<f4', '>f4', '<f8', '>f8']),
    st.integers(0, 5),
)
def test_a_cloud_of_any_layout(order, element, gap):
    kind = np.dtype(
        {
            'names': order,
            'formats': ['u1' if name == 'ring' else element for name in order],
            'offsets': [gap + index * (8 + gap) for index in range(4)],
            'itemsize': 32 + 5 * gap,
        }
    )
    xyz = np.array(
        [[(1, 2, 3), (np.nan, 0, 1), (0, 0, 0)], [(4, 5, 6), (np.inf, 1, 1), (-7, 0, 9)]]
    )
    points = np.zeros((2, 3), kind)
    for index, axis in enumerate('xyz'):
        points[axis] = xyz[..., index]
    assert decode_cloud(cloud(points, padding=gap)).tolist() == [[1, 2, 3], [4, 5, 6], [-7, 0, 9]]


def test_empty_and_bad_clouds():
    good = cloud(np.ones((4, 3)))
    assert decode_cloud(replace(good, width=0, data=good.data[:0])).shape == (0, 3)
    with pytest.raises(InputError, match='too few'):
        check_cloud(replace(good, data=good.data[:-1]))
    with pytest.raises(InputError, match='x, y and z'):
        check_cloud(replace(good, fields=good.fields[:2]))
    with pytest.raises(InputError, match='x, y and z'):
        check_cloud(replace(good, point_step=4))
