"""How a node's process ends."""

import sys

from std_msgs.msg import Empty

BUSY_NODE = """
import logging, threading, time
from rclpy.node import Node
from std_msgs.msg import Empty
from ego3d_ros.ros.process import run_node

class Busy(Node):
    def __init__(self):
        super().__init__('busy')
        self.out = self.create_publisher(Empty, 'busy', 1)
        self.workers = [threading.Thread(target=work) for work in (self.bare, self.guarded)]
        self.create_timer(0.1, self.begin)

    def begin(self):
        for worker in self.workers:
            if worker.ident is None:
                worker.start()

    def bare(self):
        while True:
            self.out.publish(Empty())
            time.sleep(0.01)

    def guarded(self):
        try:
            self.bare()
        except Exception:
            logging.getLogger('ego3d_ros').exception('It failed')

    def destroy_node(self):
        super().destroy_node()
        for worker in self.workers:
            worker.join()

run_node(Busy)
"""


def test_ctrl_c_prints_no_traceback_from_workers_that_are_still_publishing(ros, tmp_path):
    program = tmp_path / 'busy.py'
    program.write_text(BUSY_NODE)
    node, heard = ros.run(sys.executable, program), ros.collect(Empty, 'busy')
    ros.wait(lambda: heard)
    assert node.stop() == 0
    assert 'Traceback' not in node.log
