"""Asks `ego3d/query` as a user's own program does, with plain rclpy and the default QoS.

`python stock_client.py STYLE COUNT` prints the status of each answer that came.
"""

import sys
import threading
import time
from contextlib import suppress

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import ExternalShutdownException

from ego3d_ros.action import Query

GOAL = Query.Goal(question='How far is the truck?')
PATIENCE_S = 30.0


def connect():
    node = rclpy.create_node('user', namespace='robot_a')
    client = ActionClient(node, Query, 'ego3d/query')
    client.wait_for_server()
    return node, client


def results(node, futures):
    """Return the results that came, giving up at the first that does not."""
    for future in futures:
        rclpy.spin_until_future_complete(node, future, timeout_sec=PATIENCE_S)
        if not future.done():
            break
    return [future.result() for future in futures if future.done()]


def burst(count):
    """Send every goal, then ask for every result, with a little work of its own after each."""
    node, client = connect()

    def send(request):
        future = request()
        time.sleep(0.002)
        return future

    goals = results(node, [send(lambda: client.send_goal_async(GOAL)) for _ in range(count)])
    yield from results(node, [send(goal.get_result_async) for goal in goals])
    client.destroy()
    node.destroy_node()


def fresh(count):
    """Make a new node for each question."""
    for _ in range(count):
        yield from burst(1)


def threaded(count):
    """Ask one at a time, while another thread spins."""
    node, client = connect()

    def spin():
        with suppress(ExternalShutdownException):
            rclpy.spin(node)

    def result(future):
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        done.wait(PATIENCE_S)
        return future.result()

    spinner = threading.Thread(target=spin)
    spinner.start()
    for _ in range(count):
        goal = result(client.send_goal_async(GOAL))
        if goal and (response := result(goal.get_result_async())):
            yield response
    rclpy.shutdown()
    spinner.join()


def main(style, count):
    rclpy.init()
    for response in {'burst': burst, 'fresh': fresh, 'threaded': threaded}[style](int(count)):
        print('status:', response.result.answer.status, flush=True)


if __name__ == '__main__':
    main(*sys.argv[1:])
