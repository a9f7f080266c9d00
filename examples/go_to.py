"""Send Nav2 to an object, whether it is in view or only remembered.

python examples/go_to.py 'the red truck' [NAMESPACE]
"""

import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration

from ego3d_ros.client import Client, pose_of

thing = sys.argv[1]
namespace = sys.argv[2] if len(sys.argv) > 2 else ''

with Client(namespace) as robot:
    answer = robot.ask(f'Go to {thing}')
print(repr(answer.text))
if answer.status != 'ok':
    sys.exit(1)

# Nav2's bt_navigator takes goals on this topic, as it does from RViz. To follow the drive, pass
# the same pose to nav2_simple_commander's `goToPose` instead.
rclpy.init()
node = rclpy.create_node('go_to', namespace=namespace)
goals = node.create_publisher(PoseStamped, 'goal_pose', 1)
for _ in range(100):
    if goals.get_subscription_count():
        break
    rclpy.spin_once(node, timeout_sec=0.1)
else:
    sys.exit(f'Nothing listens on {goals.topic_name}. Is Nav2 running?')
goals.publish(pose_of(answer))
goals.wait_for_all_acked(Duration(seconds=5))
rclpy.shutdown()
