"""Runs the installed nodes as processes in a ROS domain of their own, and talks to them."""

import itertools
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
import rclpy
import yaml
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.ros.services import Caller

# Not 0, where a robot on this machine would be; and below 101, where the ports are safe.
_DOMAINS = (1 + number % 100 for number in itertools.count(os.getpid()))


class Process:
    def __init__(self, command, environment, log_file):
        self.log_file = log_file
        with log_file.open('w') as log:
            # A background job ignores Ctrl-C, and its children would too.
            command = ['env', '--default-signal=INT', *command]
            self._process = subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self.pid = self._process.pid

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def running(self):
        return self._process.poll() is None

    def resident_mb(self):
        """Without pages of files: the kernel drops those at will, which would hide growth."""
        return (self._status('RssAnon') + self._status('RssShmem')) * 1024 / 1e6

    def threads(self):
        return self._status('Threads')

    def open_files(self):
        return len(list(Path(f'/proc/{self.pid}/fd').iterdir()))

    def _status(self, field):
        text = Path(f'/proc/{self.pid}/status').read_text()
        return int(text.partition(f'\n{field}:')[2].split()[0])

    def wait(self, timeout_s=120):
        return self._process.wait(timeout_s)

    def stop(self):
        """Press Ctrl-C, and return the exit status."""
        self._process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.wait(60)
        self.kill()
        return self._process.returncode

    def kill(self):
        if self.running:
            os.killpg(self.pid, signal.SIGKILL)  # With the nodes that a launch file started.
        self._process.wait()


class Graph:
    def __init__(self, folder):
        self._folder = folder
        self.processes = []
        self._callers = {}
        self._statuses = {}
        domain = next(_DOMAINS)
        self._environment = os.environ | {
            'ROS_DOMAIN_ID': str(domain),
            'XDG_DATA_HOME': str(folder / 'data'),
            'XDG_STATE_HOME': str(folder / 'state'),
            'ROS_HOME': str(folder / 'ros'),
        }
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self.node = self.add_node('probe')
        self.node.create_subscription(DiagnosticArray, '/diagnostics', self._on_diagnostics, 50)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def add_node(self, name, **options):
        """Return a new node that spins in this process."""
        node = rclpy.create_node(name, context=self._context, **options)
        self._executor.add_node(node)
        return node

    def start(self, executable, namespace='', arguments=(), **parameters):
        """Run one of the package's nodes."""
        values = {k: str(v) if isinstance(v, Path) else v for k, v in parameters.items()}
        file = self._folder / f'{len(self.processes)}-{executable}.yaml'
        file.write_text(yaml.safe_dump({'/**': {'ros__parameters': values}}))
        program = Path(get_package_prefix('ego3d_ros'), 'lib', 'ego3d_ros', executable)
        own = ['-r', f'__ns:=/{namespace.strip("/")}', *['--params-file', file] * bool(values)]
        return self.run(program, '--ros-args', *own, *arguments)

    def run(self, *command):
        """Run any program in this domain."""
        log_file = self._folder / f'{len(self.processes)}-{Path(command[0]).name}.log'
        self.processes.append(Process(command, self._environment, log_file))
        return self.processes[-1]

    def call(self, service_type, name, /, timeout_s=120, **fields):
        """Wait for a service, call it, and return the response."""
        if name not in self._callers:
            self._callers[name] = Caller(self.node, service_type, name)
        self.wait(lambda: self._callers[name].ready, timeout_s)
        return self._callers[name].call(service_type.Request(**fields), Deadline(timeout_s))

    def collect(self, message_type, topic, qos=10):
        """Return a list that grows with each message."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def diagnostics(self):
        """Return each node's current statuses, by a name such as `robot_a/vlm: model`."""
        return {s.name: s for statuses in list(self._statuses.values()) for s in statuses}

    def wait(self, condition, timeout_s=120):
        """Return the first true result of `condition`, or fail."""
        deadline = Deadline(timeout_s)
        while not (result := condition()):
            if deadline.expired:
                pytest.fail(f'still waiting after {timeout_s} s')
            time.sleep(0.05)
        return result

    def on_executor(self, work):
        """Run something on the executor's thread, as a node's callback would."""
        task = self._executor.create_task(work)
        self.wait(task.done)
        return task.result()

    def close(self):
        """Press Ctrl-C on what still runs, and return the processes that did not end cleanly."""
        running = [process for process in self.processes if process.running]
        statuses = [process.stop() for process in reversed(running)]
        self._closing.set()
        self._executor.wake()
        self._thread.join()
        for node in self._executor.get_nodes():
            node.destroy_node()
        self._context.try_shutdown()
        return [
            process
            for process, status in zip(reversed(running), statuses, strict=True)
            if status or 'Traceback' in process.log
        ]

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.5)

    def _on_diagnostics(self, array):
        if array.status:
            self._statuses[array.status[0].name.partition(':')[0]] = array.status
