"""Builds real rosbags messages, and bags of them."""

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ego3d_ros.datasets.bag import typestore

MS = 1_000_000
T0 = 1_700_000_000_000 * MS


def new(kind, /, **fields):
    package, name = kind.split('/')
    return typestore().types[f'{package}/msg/{name}'](**fields)


def header(stamp_ns=T0, frame=''):
    sec, nanosec = divmod(stamp_ns, 1000 * MS)
    stamp = new('builtin_interfaces/Time', sec=sec, nanosec=nanosec)
    return new('std_msgs/Header', stamp=stamp, frame_id=frame)


def picture(width=64, height=48):
    """Smooth, and different in each channel, so that swapped channels or rows show."""
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    return np.dstack([200 - 60 * x, 70 + 60 * y, 30 + 20 * x]).astype(np.uint8)


def image(pixels, encoding='rgb8', *, stamp_ns=T0, frame='', padding=0, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder('>' if big_endian else '<'), order='C')
    rows = np.pad(stored.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    return new(
        'sensor_msgs/Image',
        header=header(stamp_ns, frame),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def encoded(pixels, extension='.jpg'):
    return cv2.imencode(extension, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def compressed(data, *, stamp_ns=T0, frame='', form='jpeg'):
    return new(
        'sensor_msgs/CompressedImage',
        header=header(stamp_ns, frame),
        format=form,
        data=np.frombuffer(data, np.uint8),
    )


def camera_info(
    size=(64, 48),
    k=(50, 50, 32, 24),
    p=(50, 50, 32, 24),
    model='plumb_bob',
    d=(),
    roi=(0, 0, 0, 0),
    binning=0,
    frame='',
):
    def matrix(fx, fy, cx, cy):
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, bool(fx)]], float)

    region = dict(zip(('x_offset', 'y_offset', 'width', 'height'), roi, strict=True))
    return new(
        'sensor_msgs/CameraInfo',
        header=header(T0, frame),
        width=size[0],
        height=size[1],
        distortion_model=model,
        d=np.array(d, float),
        k=matrix(*k).ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([matrix(*p), np.zeros(3)]).ravel(),
        binning_x=binning,
        binning_y=binning,
        roi=new('sensor_msgs/RegionOfInterest', do_rectify=False, **region),
    )


def cloud(points, *, stamp_ns=T0, frame='', padding=0):
    """`points` is a structured array of rows by columns, or N x 3 numbers."""
    if points.dtype.names is None:
        points = points.astype('<f4').view([(axis, '<f4') for axis in 'xyz']).reshape(1, -1)
    codes = ('i1', 'u1', 'i2', 'u2', 'i4', 'u4', 'f4', 'f8')
    fields = [
        new(
            'sensor_msgs/PointField',
            name=name,
            offset=offset,
            datatype=codes.index(kind.str[1:]) + 1,
            count=1,
        )
        for name, (kind, offset) in points.dtype.fields.items()
    ]
    rows = np.frombuffer(points.tobytes(), np.uint8).reshape(len(points), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    return new(
        'sensor_msgs/PointCloud2',
        header=header(stamp_ns, frame),
        height=points.shape[0],
        width=points.shape[1],
        fields=fields,
        is_bigendian=any(kind.str[0] == '>' for kind, _ in points.dtype.fields.values()),
        point_step=points.itemsize,
        row_step=rows.shape[1],
        data=rows.ravel(),
        is_dense=False,
    )


def detection(box, *classes, turn=0.0, stamp_ns=0, frame=''):
    """`box` is left, top, right and bottom, and each of `classes` an id and a score."""
    left, top, right, bottom = box
    nowhere = new(
        'geometry_msgs/Pose',
        position=new('geometry_msgs/Point', x=0, y=0, z=0),
        orientation=new('geometry_msgs/Quaternion', x=0, y=0, z=0, w=1),
    )
    results = [
        new(
            'vision_msgs/ObjectHypothesisWithPose',
            hypothesis=new('vision_msgs/ObjectHypothesis', class_id=class_id, score=score),
            pose=new('geometry_msgs/PoseWithCovariance', pose=nowhere, covariance=np.zeros(36)),
        )
        for class_id, score in classes
    ]
    middle = new('vision_msgs/Point2D', x=(left + right) / 2, y=(top + bottom) / 2)
    bbox = new(
        'vision_msgs/BoundingBox2D',
        center=new('vision_msgs/Pose2D', position=middle, theta=turn),
        size_x=right - left,
        size_y=bottom - top,
    )
    return new(
        'vision_msgs/Detection2D', header=header(stamp_ns, frame), results=results, bbox=bbox, id=''
    )


def detections(*found, stamp_ns=T0, frame=''):
    return new(
        'vision_msgs/Detection2DArray', header=header(stamp_ns, frame), detections=list(found)
    )


def transform(parent, child, position=(0, 0, 0), orientation=(0, 0, 0, 1), *, stamp_ns=T0):
    value = new(
        'geometry_msgs/Transform',
        translation=new('geometry_msgs/Vector3', **dict(zip('xyz', position, strict=True))),
        rotation=new('geometry_msgs/Quaternion', **dict(zip('xyzw', orientation, strict=True))),
    )
    stamped = new(
        'geometry_msgs/TransformStamped',
        header=header(stamp_ns, parent),
        child_frame_id=child,
        transform=value,
    )
    return new('tf2_msgs/TFMessage', transforms=[stamped])


def write_bag(path, records, storage='SQLITE3', compression='NONE'):
    """Write (topic, time, message) records. Bytes stand for a damaged message."""
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_ns, message in records:
            if isinstance(message, bytes):
                writer.write(connections[topic], time_ns, message)
                continue
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            writer.write(connections[topic], time_ns, typestore().serialize_cdr(message, kind))
    return path
