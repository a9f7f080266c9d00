"""Send Nav2 to an object or a place, whether it is in view or only remembered.

python examples/go_to.py 'the red truck' [NAMESPACE]

It ends with status 0 only once the robot has arrived. Ctrl-C stops the robot.
"""

import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from ego3d_ros.client import Client, Ego3dError, pose_of

PATIENCE_S = 10.0

thing = sys.argv[1]
namespace = sys.argv[2] if len(sys.argv) > 2 else ''

rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node('go_to', namespace=namespace)
navigator = ActionClient(node, NavigateToPose, 'navigate_to_pose')
try:
    with Client(namespace) as robot:
        answer = robot.ask(f'Go to {thing}')
    print(repr(answer.text), flush=True)
    goal = NavigateToPose.Goal(pose=pose_of(answer))  # Raises for a refusal, which has no pose.
except Ego3dError as error:
    sys.exit(f'Not driving: {str(error)!r}')
if not navigator.wait_for_server(timeout_sec=PATIENCE_S):
    sys.exit('Nothing serves navigate_to_pose. Is Nav2 running?')

# Nav2 drives on when its client dies, so from here a signal must cancel the goal first.
stop = threading.Event()
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda *_: stop.set())


def wait_for(future: Future, or_until: Callable[[], bool] = lambda: False) -> Any:
    """Spin until Nav2 has replied, and leave if it has gone."""
    while not (future.done() or or_until()):
        rclpy.spin_until_future_complete(node, future, timeout_sec=0.2)
        if not (future.done() or navigator.server_is_ready()):
            sys.exit('Nav2 has gone away. Check that the robot has stopped.')
    return future.result()


drive = wait_for(navigator.send_goal_async(goal))
if not drive.accepted:
    sys.exit('Nav2 rejected the goal.')
ending = drive.get_result_async()
if not wait_for(ending, or_until=stop.is_set):
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C leaves at once.
    drive.cancel_goal_async()
outcome = wait_for(ending)
if outcome.status == GoalStatus.STATUS_CANCELED:
    sys.exit('The drive was cancelled.')
if outcome.status != GoalStatus.STATUS_SUCCEEDED:
    sys.exit(f'Nav2 gave up: {outcome.result}')
print('Arrived.')
