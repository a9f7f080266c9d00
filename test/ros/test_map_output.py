"""Maps at a steady rate."""

import time
from itertools import pairwise

import pytest
from rclpy.qos import QoSProfile

from ego3d_ros import msg
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Episode, Sighting
from ego3d_ros.core.scene import ViewRequest
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import remembering
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.publishers.map_output import MapOutput, MappedFrames
from ego3d_ros.ros.subscribers.tf_poses import TfPoses
from test.perception.world import World, thing
from test.ros.cameras import Cameras, transform
from test.ros.test_perception_node import change

CAR = thing('car', 15, 0)


class Robot:
    """Drives along x at 1 m/s past a parked car. Its map output is ticked by a real timer."""

    def __init__(self, ros):
        self.ros, self.world, self.poses = ros, World(), TfPoses()
        site = PerceptionNodeSettings(shared_frame='map', map_id='depot')
        self.output = MapOutput(ros.node, site, rate_hz=50, stale_s=2, on_map=lambda _: None)
        self.messages = ros.collect(msg.CognitiveMap, names.MAP_TOPIC, QoSProfile(depth=100))
        ros.wait(lambda: ros.node.count_publishers(names.MAP_TOPIC))

    def drive(self, seconds):
        pose = Pose((seconds - 100, 0.0, 0.0))
        self.poses.set_transform(transform('odom', 'base_link', pose, to_ns(seconds)), 'test')

    def see(self, seconds):
        built = self.world.see(seconds, [CAR], ego=Pose((seconds - 100, 0.0, 0.0)))
        self.output.offer(MappedFrames(built, self.world.perceiver, self.poses))

    def then(self, step, seconds):
        """Return the next map after a step."""
        count = len(self.messages)
        step(seconds)
        return map_from_msg(self.ros.wait(lambda: self.messages[count:])[0])

    def problems(self):
        return [health.name for health in self.output.health()]


def test_maps_follow_the_odometry_can_be_pinned_and_are_remembered_once(ros, tmp_path):
    robot = Robot(ros)
    robot.then(robot.see, 100)
    predicted = robot.then(robot.drive, 100.5)
    assert (predicted.stamp_ns, predicted.observed_ns) == (to_ns(100.5), to_ns(100))
    assert (predicted.ego.position[0], predicted.map_id) == (0.5, 'depot')
    assert predicted.stamp_ns - predicted.objects[0].last_seen_ns == to_ns(0.5)

    overtaken = robot.then(robot.see, 100.25)
    assert overtaken.observed_ns == to_ns(100.25)
    robot.then(robot.drive, 101)
    maps = list(map(map_from_msg, robot.messages))
    assert len(maps) == 4
    assert all(a.stamp_ns < b.stamp_ns for a, b in pairwise(maps))
    for each in maps:
        assert robot.world.perceiver.pinned(each.epoch, each.stamp_ns).ego == each.ego

    with remembering(tmp_path / 'memory.db') as recorder:
        for each in maps:
            recorder.add(each)
    with MemoryReader(tmp_path / 'memory.db') as memory:
        assert len(memory.records(Episode)) == len(memory.records(Sighting)) == 1


def test_stalled_perception_leaves_the_topic_silent_and_says_so(ros):
    robot = Robot(ros)
    robot.then(robot.see, 100)
    robot.drive(102.5)
    ros.wait(lambda: 'map_rate' in robot.problems())
    assert len(robot.messages) == 1
    assert robot.then(robot.see, 102.4).stamp_ns == to_ns(102.5)
    assert robot.problems() == ['not_localised']


def test_a_bag_that_loops_starts_its_stamps_again(ros):
    robot = Robot(ros)
    robot.drive(110)
    first = robot.then(robot.see, 110)
    robot.drive(100.5)
    again = robot.then(robot.see, 100)
    assert (again.epoch != first.epoch, again.stamp_ns) == (True, to_ns(100.5))


@pytest.mark.model
def test_the_node_predicts_until_it_is_deactivated(ros):
    cameras, scene = Cameras(ros), RemoteScene(ros.node)
    ros.start(
        'perception', autostart=True, profile='cpu', tiling=False, map_rate_hz=10, stale_map_s=600
    )
    cameras.wait_for_subscribers()

    def after(step, condition):
        step()
        time.sleep(0.1)
        return (latest := scene.latest_map()) and condition(latest) and latest

    def drive():
        cameras.odometry(cameras.now_ns(), 0.5)

    ros.wait(lambda: after(cameras.tick, bool), 300)
    pinned = ros.wait(lambda: after(drive, lambda latest: latest.ego.position[0] == 0.5))
    assert pinned.observed_ns < pinned.stamp_ns
    assert scene.views(pinned, [ViewRequest('front', '')], Deadline(100))[0].jpeg

    change(ros, 'deactivate')
    ros.wait(lambda: ros.diagnostics()['perception: state'].message == 'inactive')
    last = scene.latest_map()
    assert not any(after(drive, lambda latest: latest.stamp_ns > last.stamp_ns) for _ in range(5))
