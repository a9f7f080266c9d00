"""A node in this process, and the processes that it talks to."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ego3d_benchmarks.speed.footage import Footage
from ego3d_ros.core.errors import UnavailableError

_STOP_S = 10.0


@dataclass(frozen=True)
class Child:
    """A node's process."""

    name: str
    process: 'subprocess.Popen[bytes]'
    log: Path

    def cpu_s(self) -> float:
        """Return the processor time that it has used."""
        fields = Path(f'/proc/{self.process.pid}/stat').read_text().rpartition(')')[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')

    def peak_memory_mb(self) -> float:
        """Return the most resident memory that it has had."""
        status = Path(f'/proc/{self.process.pid}/status').read_text()
        return int(status.partition('VmHWM:')[2].split()[0]) * 1024 / 1e6

    def stop(self) -> None:
        """Ask it to end, and then make it."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_S)
        self.process.kill()
        self.process.wait()


class Session:
    """Everything that it starts ends with it."""

    def __init__(self, node: Node, folder: Path, cleanup: ExitStack) -> None:
        self.node = node
        self.folder = folder
        self._cleanup = cleanup
        self._children: list[Child] = []

    def start(self, name: str, parameters: Mapping[str, object]) -> Child:
        """Run one of the package's nodes."""
        file = self.folder / f'{name}.yaml'
        values = {'use_sim_time': False, **parameters}  # ROS refuses a file with none.
        file.write_text(yaml.safe_dump({'/**': {'ros__parameters': values}}))
        return self._run(name, f'ego3d_ros.ros.nodes.{name}', '--ros-args', '--params-file', file)

    def start_cameras(self, footage: Footage, *, raw: bool) -> Path:
        """Publish the footage, and return the file that lists the stamps that were sent."""
        file, stamps = self.folder / 'footage.json', self.folder / 'stamps.txt'
        file.write_bytes(footage.to_json())
        self._run('cameras', 'ego3d_benchmarks.ros.cameras', file, stamps, *['raw'] * raw)
        return stamps

    def start_console(self) -> Child:
        """Run `ego3d console --live`."""
        return self._run('console', 'ego3d_ros.cli.main', 'console', '--live')

    def spin(self) -> None:
        """Run the node's callbacks on a thread, from now on."""
        executor, stop = SingleThreadedExecutor(context=self.node.context), threading.Event()
        executor.add_node(self.node)

        def run() -> None:
            while not stop.is_set():
                executor.spin_once(timeout_sec=0.2)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._cleanup.callback(executor.shutdown)
        self._cleanup.callback(thread.join)
        self._cleanup.callback(stop.set)

    def check_alive(self) -> None:
        """Raise `UnavailableError` if a process has ended."""
        for child in self._children:
            if child.process.poll() is not None:
                last_words = child.log.read_text(errors='replace').strip().rpartition('\n')[2]
                raise UnavailableError(f'the {child.name} process ended: {last_words}')

    def _run(self, name: str, module: str, *arguments: str | Path) -> Child:
        log = self.folder / f'{name}.log'
        command = [sys.executable, '-c', f'from {module} import main; main()', *arguments]
        with log.open('w') as output:
            child = Child(name, subprocess.Popen(command, stdout=output, stderr=output), log)
        self._cleanup.callback(child.stop)
        self._children.append(child)
        return child


@contextmanager
def open_session() -> Iterator[Session]:
    """Join the ROS domain of this process's environment."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix='ego3d-bench-')))
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(context.try_shutdown)
        node = rclpy.create_node('bench', context=context)
        cleanup.callback(node.destroy_node)
        yield Session(node, folder, cleanup)
