"""The go-to example, against a real reasoner and a real action server."""

import sys

import pytest
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from test.ros.test_client import EXAMPLES, Robot, output

GO_TO = sys.executable, EXAMPLES / 'go_to.py'


class Navigator:
    """A stand-in for Nav2 that drives nowhere. It ends each goal as `ending` says."""

    def __init__(self, ros):
        self.ending, self.goals, self.cancelled = 'succeed', [], False
        self._node = ros.node
        self.server = ActionServer(
            ros.node,
            NavigateToPose,
            '/robot_a/navigate_to_pose',
            self._drive,
            goal_callback=self._take,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _take(self, goal):
        self.goals.append(goal.pose)
        return GoalResponse.REJECT if self.ending == 'reject' else GoalResponse.ACCEPT

    async def _drive(self, handle):
        if self.ending == 'canceled':
            asked = Future(executor=self._node.executor)
            timer = self._node.create_timer(
                0.05, lambda: handle.is_cancel_requested and asked.set_result(True)
            )
            await asked
            timer.cancel()
            self.cancelled = True
        getattr(handle, self.ending)()
        return NavigateToPose.Result()


@pytest.fixture
def navigator(ros):
    Robot(ros)
    return ros.on_executor(lambda: Navigator(ros))


def test_it_succeeds_only_on_arrival(ros, navigator):
    assert 'Arrived' in output(ros, *GO_TO, 'the black car', 'robot_a')
    [goal] = navigator.goals
    assert (goal.header.frame_id, goal.header.stamp.sec) == ('map', 0)
    assert -15 < goal.pose.position.x < -10
    for navigator.ending, said in (('reject', 'rejected'), ('abort', 'gave up')):
        assert said in output(ros, *GO_TO, 'the black car', 'robot_a', status=1)


def test_a_refusal_never_drives(ros, navigator):
    for thing in ('the elephant', 'the car', 'wibble of the'):
        assert 'Not driving' in output(ros, *GO_TO, thing, 'robot_a', status=1)
    assert navigator.goals == []


def test_ctrl_c_stops_the_robot(ros, navigator):
    navigator.ending = 'canceled'
    example = ros.run(*GO_TO, 'the black car', 'robot_a')
    ros.wait(lambda: navigator.goals)
    assert example.stop() == 1
    assert navigator.cancelled
    assert 'cancelled' in example.log


def test_it_says_when_there_is_no_nav2(ros):
    Robot(ros)
    assert 'Is Nav2 running?' in output(ros, *GO_TO, 'the black car', 'robot_a', status=1)
