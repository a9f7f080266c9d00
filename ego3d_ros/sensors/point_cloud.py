"""Turns a PointCloud2 of any layout, rclpy's or rosbags', into points."""

from typing import Any

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError

MAX_POINTS = 16_000_000

_ELEMENTS = dict(enumerate(('i1', 'u1', 'i2', 'u2', 'i4', 'u4', 'f4', 'f8'), start=1))
"""NumPy's name for each of PointField's data types."""


def check_cloud(cloud: Any) -> None:
    """Raise `InputError` if a cloud cannot be decoded."""
    _layout(cloud)


def decode_cloud(cloud: Any) -> Floats:
    """Return N x 3 points, without the NaNs and exact zeros that drivers write for no return."""
    point, row_step = _layout(cloud)
    if not cloud.width or not cloud.height:
        return np.empty((0, 3))
    shape, strides = (cloud.height, cloud.width), (row_step, point.itemsize)
    grid: Any = np.ndarray(shape, point, cloud.data, strides=strides)
    with np.errstate(invalid='ignore'):
        points: Floats = np.column_stack([grid[axis].astype(float).ravel() for axis in 'xyz'])
    return points[np.isfinite(points).all(axis=1) & points.any(axis=1)]


def _layout(cloud: Any) -> tuple[np.dtype[Any], int]:
    """Return the type of one point, and the bytes from one row to the next."""
    fields = {field.name.lower(): field for field in cloud.fields}
    order = '>' if cloud.is_bigendian else '<'
    try:
        point = np.dtype(
            {
                'names': list('xyz'),
                'formats': [order + _ELEMENTS[fields[axis].datatype] for axis in 'xyz'],
                'offsets': [fields[axis].offset for axis in 'xyz'],
                'itemsize': cloud.point_step,
            }
        )
    except (KeyError, ValueError, OverflowError):
        raise InputError(
            f'the point cloud has no usable x, y and z among its fields {sorted(fields)}'
        ) from None
    count = cloud.width * cloud.height
    if count > MAX_POINTS:
        raise InputError(f'{count:,} points are more than the limit of {MAX_POINTS:,}')
    row = cloud.width * cloud.point_step
    row_step = max(cloud.row_step, row)
    if count and len(cloud.data) < row_step * (cloud.height - 1) + row:
        raise InputError(f'{len(cloud.data)} bytes are too few for {count} points')
    return point, row_step
