"""Faults between the drivers and the frame sets, over DDS, with no model in the way."""

import time
from array import array

import numpy as np
import pytest
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.ros.conversions.basic import header_to_msg, time_to_msg
from ego3d_ros.ros.subscribers.sensor_input import SensorInput
from test.ros.cameras import HEIGHT, LATCHED, RED, WIDTH, Cameras, camera_info, raw_image

MS = 1_000_000


class Listener:
    def __init__(self, ros, namespace='/', overrides=None, **settings):
        self._ros = ros
        self.sets = []
        given = [Parameter(name, value=value) for name, value in (overrides or {}).items()]
        self.node = ros.add_node('listener', namespace=namespace, parameter_overrides=given)
        self.input = ros.on_executor(
            lambda: SensorInput(self.node, InputSettings(**settings), 'auto', self.sets.append)
        )

    def problems(self):
        health = self._ros.on_executor(lambda: list(self.input.health()))
        return {each.name: each.message for each in health if each.level != 'ok'}

    def set_at(self, stamp_ns):
        return self._ros.wait(lambda: [s for s in self.sets if s.stamp_ns == stamp_ns], 20)[-1]

    def stream_until(self, publish, wanted):
        """Publish at 10 Hz until a set is as `wanted`, and return that set."""
        self.sets.clear()

        def attempt():
            publish()
            time.sleep(0.05)
            return next(filter(wanted, list(self.sets)), None)

        return self._ros.wait(attempt, 30)


def complete(frame_set):
    return len(frame_set.frames) == 2 and frame_set.frame_id == 'odom'


@pytest.fixture
def cameras(ros):
    return Cameras(ros)


def test_best_effort_and_reliable_cameras_are_discovered_and_decoded(ros, cameras):
    frame_set = Listener(ros).stream_until(cameras.tick, complete)
    assert {frame.camera for frame in frame_set.frames} == {'front', 'back'}
    for frame in frame_set.frames:
        assert np.abs(frame.decode().astype(int) - RED).max() <= 3
        assert frame.intrinsics.fx == 50


def test_no_camera_is_named_until_one_appears(ros):
    listener = Listener(ros)
    assert 'no camera' in ros.wait(lambda: listener.problems().get('rig'))
    listener.stream_until(Cameras(ros).tick, complete)
    assert 'rig' not in listener.problems()


def test_another_robots_cameras_are_left_alone(ros):
    other = Cameras(ros, '/robot_b')
    Listener(ros, '/robot_a').stream_until(Cameras(ros, '/robot_a').tick, complete)
    assert not any(publisher.get_subscription_count() for publisher in other.images.values())


def test_a_dead_camera_is_missing_and_named_until_it_returns(ros, cameras):
    listener = Listener(ros, sensor_timeout_s=1.0)
    listener.stream_until(cameras.tick, complete)

    cameras.node.destroy_publisher(cameras.images['back'])
    lame = listener.stream_until(
        lambda: cameras.tick(['front']), lambda each: 'silent' in each.missing.get('back', '')
    )
    assert [frame.camera for frame in lame.frames] == ['front']
    assert '/back/image_raw/compressed' in listener.problems()['topic_silent']

    # Its new driver is best effort, which the reliable subscription could not hear.
    dead = cameras.images['back']
    cameras.images['back'] = cameras.node.create_publisher(
        dead.msg_type, dead.topic, qos_profile_sensor_data
    )
    assert not listener.stream_until(cameras.tick, complete).missing


def test_each_image_waits_for_the_pose_at_its_own_stamp(ros, cameras):
    listener = Listener(ros, tf_wait_s=10.0, set_deadline_s=5.0)
    listener.stream_until(cameras.tick, complete)
    start_ns = cameras.now_ns() + 500 * MS
    cameras.odometry(start_ns, x_m=0.0)
    cameras.shoot(start_ns + 10 * MS, ['front'])
    cameras.shoot(start_ns + 40 * MS, ['back'])
    time.sleep(0.5)
    assert all(each.stamp_ns < start_ns for each in listener.sets)

    cameras.odometry(start_ns + 100 * MS, x_m=10.0)
    frames = listener.set_at(start_ns + 40 * MS).frames
    x_m = {frame.camera: frame.fixed_from_camera.position[0] for frame in frames}
    assert x_m == pytest.approx({'front': 1.0, 'back': 4.0}, abs=1e-3)


def test_a_transform_that_never_comes_is_named_by_its_frames(ros, cameras):
    listener = Listener(ros, fixed_frame='odom')

    def problem():
        cameras.shoot(cameras.now_ns())
        return listener.problems().get('no_transform', '')

    ros.wait(lambda: "from 'front' to 'odom'" in problem())
    assert not listener.sets


def test_a_looping_bag_starts_afresh_and_a_paused_one_is_no_fault(ros, cameras):
    listener = Listener(ros, overrides={'use_sim_time': True}, sensor_timeout_s=0.5)
    clock = cameras.node.create_publisher(Clock, '/clock', 1)
    now_ns = 1000 * NS_PER_S

    def play(x_m):
        nonlocal now_ns
        now_ns += 100 * MS
        clock.publish(Clock(clock=time_to_msg(now_ns)))
        cameras.odometry(now_ns, x_m)
        cameras.shoot(now_ns)

    listener.stream_until(lambda: play(50.0), complete)
    now_ns = 100 * NS_PER_S  # Far enough back for tf2 to refuse the transforms as old.
    again = listener.stream_until(
        lambda: play(1.0), lambda each: complete(each) and each.stamp_ns < 500 * NS_PER_S
    )
    assert again.fixed_from_base.position[0] == pytest.approx(1.0)
    time.sleep(1.0)
    assert 'topic_silent' not in listener.problems()


def test_sim_time_with_no_clock_is_diagnosed(ros, cameras):
    listener = Listener(ros, overrides={'use_sim_time': True})
    listener.stream_until(cameras.tick, complete)
    assert '/clock' in listener.problems()['clock_skew']


def test_depth_and_lidar_arrive_in_metres(ros, cameras):
    node = cameras.node
    depth = node.create_publisher(Image, 'front/depth/image_raw', qos_profile_sensor_data)
    node.create_publisher(CameraInfo, 'front/depth/camera_info', LATCHED).publish(
        camera_info('front')
    )
    lidar = node.create_publisher(PointCloud2, 'lidar/points', qos_profile_sensor_data)
    millimetres = np.full((HEIGHT, WIDTH), 2500, np.uint16)
    cloud = PointCloud2(
        height=1,
        width=1,
        point_step=12,
        row_step=12,
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate('xyz')
        ],
        data=array('B', np.array([4, 5, 6], np.float32).tobytes()),
    )

    def publish():
        stamp_ns = cameras.tick()
        depth.publish(raw_image(header_to_msg('front', stamp_ns), millimetres, '16UC1'))
        cloud.header = header_to_msg('base_link', stamp_ns)
        lidar.publish(cloud)

    frame_set = Listener(ros, use_lidar=True).stream_until(publish, lambda s: s.depths and s.scans)
    assert frame_set.depths[0].decode() == pytest.approx(2.5)
    assert frame_set.scans[0].decode().tolist() == [[4, 5, 6]]


def test_qos_can_be_overridden_for_one_topic(ros, cameras):
    topic = '/back/image_raw/compressed'
    override = {f'qos_overrides.{topic}.subscription.reliability': 'best_effort'}
    Listener(ros, overrides=override).stream_until(cameras.tick, complete)
    (subscription,) = ros.node.get_subscriptions_info_by_topic(topic)
    assert subscription.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_closing_gives_back_every_subscription_and_timer(ros, cameras):
    listener = Listener(ros)
    listener.stream_until(cameras.tick, complete)
    ros.on_executor(listener.input.close)
    assert not list(listener.node.subscriptions)
    assert not list(listener.node.timers)
