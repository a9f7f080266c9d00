"""The drivers of a robot that shuttles along the generated street, with a switch for each fault."""

import itertools
import math
import threading
from array import array

import cv2
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from ego3d_ros.core.geometry.camera import camera_matrix, resized
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.demo.street import Street
from ego3d_ros.ros.conversions.basic import header_to_msg
from test.ros.cameras import LATCHED, raw_image, transform

PERIOD_S = 0.5
_NAMES = ('front', 'back')
_SIZE = (384, 288)


class Drivers:
    """`front` is raw and best effort. `back` is JPEG, and reliable every other time it starts.

    Attributes:
        fault: What is wrong with the messages from now on, or empty.
        offset_ns: How far all stamps are from the clock.
    """

    def __init__(self, ros, namespace):
        self.fault = ''
        self.offset_ns = 0
        self._node = node = ros.add_node('drivers', namespace=namespace)
        sets = list(Street(frames=6, period_s=0.1).frame_sets())
        shots = [(each.fixed_from_base, _pictures(each)) for each in sets]
        self._shots = itertools.cycle(shots + shots[-2:0:-1])
        frames = [frame for frame in sets[0].frames if frame.camera in _NAMES]
        self._k = camera_matrix(resized(frames[0].intrinsics, *_SIZE)).ravel().tolist()
        base_from_map = sets[0].fixed_from_base.inverse
        mounts = [
            transform('base_link', frame.camera, base_from_map @ frame.fixed_from_camera)
            for frame in frames
        ]
        static = node.create_publisher(TFMessage, '/tf_static', LATCHED)
        static.publish(TFMessage(transforms=mounts))
        self._tf = node.create_publisher(TFMessage, '/tf', 100)
        self._infos = {n: node.create_publisher(CameraInfo, f'{n}/camera_info', 5) for n in _NAMES}
        self._front = node.create_publisher(Image, 'front/image_raw', qos_profile_sensor_data)
        self._back = None
        self._back_qos = itertools.cycle([QoSProfile(depth=5), qos_profile_sensor_data])
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._stopping.set()
        self._thread.join()

    def _run(self):
        while not self._stopping.wait(PERIOD_S):
            fault, (pose, pictures) = self.fault, next(self._shots)
            stamp_ns = self._node.get_clock().now().nanoseconds + self.offset_ns
            self._send_odometry(fault, pose, stamp_ns)
            for name, publisher in self._infos.items():
                k = [0.0] * 9 if (name, fault) == ('back', 'calibration_lost') else self._k
                header = header_to_msg(name, stamp_ns)
                publisher.publish(CameraInfo(header=header, width=_SIZE[0], height=_SIZE[1], k=k))
            if fault != 'all_cameras_die':
                self._send_front(fault, pictures['front'], stamp_ns)
                self._send_back(fault, pictures['back'], stamp_ns)

    def _send_odometry(self, fault, pose, stamp_ns):
        moved = transform('odom', 'base_link', pose, stamp_ns)
        if fault == 'nan_pose':
            moved.transform.translation.x = math.nan
        if fault != 'odometry_stops':
            self._tf.publish(TFMessage(transforms=[moved]))

    def _send_front(self, fault, rgb, stamp_ns):
        image = raw_image(header_to_msg('front', stamp_ns), rgb, 'rgb8')
        if fault == 'short_data':
            image.data = image.data[:1000]
        if fault == 'absurd_size':
            image.width = image.height = 2**31
        self._front.publish(image)

    def _send_back(self, fault, rgb, stamp_ns):
        if fault == 'camera_dies':
            if self._back:
                self._node.destroy_publisher(self._back)
            self._back = None
            return
        self._back = self._back or self._node.create_publisher(
            CompressedImage, 'back/image_raw/compressed', next(self._back_qos)
        )
        jpeg = cv2.imencode('.jpg', rgb[..., ::-1])[1].tobytes()
        stamps_ns = {'zero_stamps': 0, 'skewed_clock': stamp_ns + 3600 * NS_PER_S}
        header = header_to_msg('back', stamps_ns.get(fault, stamp_ns))
        data = array('B', jpeg[: len(jpeg) // 2] if fault == 'truncated_jpeg' else jpeg)
        self._back.publish(CompressedImage(header=header, format='jpeg', data=data))


def _pictures(frame_set):
    return {
        frame.camera: cv2.resize(frame.decode(), _SIZE, interpolation=cv2.INTER_AREA)
        for frame in frame_set.frames
        if frame.camera in _NAMES
    }
