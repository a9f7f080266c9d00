"""Responses reach a client that DDS discovers late, and one that keeps only the last 10."""

import sys
import time
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ego3d_ros import action, srv
from test.ros.test_client import Robot

STOCK_CLIENT = Path(__file__).with_name('stock_client.py')

# DDS cannot be made to discover late. So the responses of `deaf` are best effort, which a
# reliable client never matches, and `late` sends its first two attempts to that client.
NODE = """
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.service import Service
from ego3d_ros import srv
from ego3d_ros.ros.process import run_node

send, unmatched, misses = Service.send_response, [], iter([True, True])

def misdirect(service, response, header):
    if service.srv_name.endswith('deaf'):
        unmatched.append((service, response, header))
    elif next(misses, False):
        service, response, header = unmatched[0]
    send(service, response, header)

def respond(request, response):
    print('answered', request.phrase, flush=True)
    return srv.Locate.Response(text=request.phrase)

def make():
    node = Node('server')
    node.create_service(srv.Locate, 'deaf', respond, qos_profile=qos_profile_sensor_data)
    node.create_service(srv.Locate, 'late', respond)
    return node

Service.send_response = misdirect
run_node(make)
"""

# The same fault, for an action: each kind of response is first sent to a client that cannot match.
ACTION_NODE = """
from rclpy.action import ActionServer
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from ego3d_ros.action import Query
from ego3d_ros.ros.process import run_node

Handle, unmatched = rclpy_implementation.ActionServer, []
send_goal = Handle.send_goal_response

def misdirected(send):
    misses = iter([True, True])
    def misdirect(*response):
        if not unmatched:
            unmatched.extend(response)
            print('heard the deaf client', flush=True)
        elif response[0] is not unmatched[0]:
            send_goal(*unmatched) if next(misses, False) else send(*response)
    return misdirect

def execute(goal):
    goal.succeed()
    return Query.Result()

def make():
    node = Node('server')
    ActionServer(node, Query, 'deaf', execute, goal_service_qos_profile=qos_profile_sensor_data)
    ActionServer(node, Query, 'late', execute)
    return node

Handle.send_goal_response = misdirected(send_goal)
Handle.send_result_response = misdirected(Handle.send_result_response)
run_node(make)
"""


def test_a_late_client_gets_its_response_and_a_lost_one_is_named(ros, tmp_path):
    program = tmp_path / 'server.py'
    program.write_text(NODE)
    node = ros.run(sys.executable, program)
    reliable = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
    client = ros.node.create_client(srv.Locate, '/deaf', qos_profile=reliable)

    def is_heard():
        client.call_async(srv.Locate.Request(phrase='deaf'))
        time.sleep(0.5)
        return 'answered deaf' in node.log

    ros.wait(is_heard)
    assert ros.call(srv.Locate, '/late', phrase='late').text == 'late'
    assert node.log.count('answered late') == 1
    ros.wait(lambda: 'deaf was lost' in node.log)


def test_a_late_action_client_gets_its_goal_accepted_and_its_result(ros, tmp_path):
    program = tmp_path / 'server.py'
    program.write_text(ACTION_NODE)
    node = ros.run(sys.executable, program)
    deaf, late = (ActionClient(ros.node, action.Query, name) for name in ('/deaf', '/late'))

    def is_heard():
        deaf.send_goal_async(action.Query.Goal())
        time.sleep(0.5)
        return 'heard the deaf client' in node.log

    ros.wait(is_heard)
    ros.wait(late.server_is_ready)
    goal = ros.wait(late.send_goal_async(action.Query.Goal()).result)
    assert ros.wait(goal.get_result_async().result).status == GoalStatus.STATUS_SUCCEEDED


@pytest.mark.parametrize(
    ('style', 'programs', 'each'),
    [('burst', 1, 60), ('burst', 3, 20), ('fresh', 2, 10), ('threaded', 1, 20)],
)
def test_a_stock_action_client_gets_every_result(ros, style, programs, each):
    Robot(ros, question_queue_size=100)
    users = [ros.run(sys.executable, STOCK_CLIENT, style, str(each)) for _ in range(programs)]
    for user in users:
        assert user.wait(300) == 0
        assert user.log.count('status: ok') == each
