"""Workers that are processes of this machine."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait

from ego3d_ros.batch.task import BagTask, Failure, Outcome, Recipe

# Ctrl-C reaches the whole group, and is the driver's to act on.
_START = (
    'import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[2:]; '
    f'from {__name__} import serve; serve(int(sys.argv[1]))'
)


def map_in_processes(
    jobs: int, recipe: Recipe, tasks: Sequence[BagTask]
) -> Generator[tuple[BagTask, Outcome], None, None]:
    """Yield each bag's outcome as it comes. A process that dies is replaced.

    The standard pools will not do: one death fails all their work, or leaves it waiting for ever.
    """
    waiting, jobs = deque(tasks), min(jobs, len(tasks))
    busy: dict[Connection, tuple[_Process, BagTask]] = {}

    def begin(process: _Process | None) -> None:
        if waiting:
            process = process or _Process(recipe, max(_cores() // jobs, 1))
            busy[process.connection] = process, waiting[0]
            process.send(waiting.popleft())
        elif process:
            process.end()

    try:
        for _ in range(jobs):
            begin(None)
        while busy:
            ready = wait(list(busy))[0]
            assert isinstance(ready, Connection)
            process, task = busy[ready]
            try:
                outcome, survivor = ready.recv(), process
            except (EOFError, OSError):
                outcome, survivor = Failure(f'its worker {process.end()}'), None
            del busy[ready]
            begin(survivor)
            yield task, outcome
    finally:
        for process, _ in busy.values():
            process.end()


class _Process:
    def __init__(self, recipe: Recipe, threads: int) -> None:
        self._scratch = tempfile.mkdtemp(prefix='ego3d-worker-')
        self.connection, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, '-c', _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={'OMP_NUM_THREADS': str(threads), **os.environ, 'TMPDIR': self._scratch},
            )
        self.send((recipe, self._scratch))

    def send(self, message: object) -> None:
        with suppress(OSError):  # That it has died shows when its outcome is read.
            self.connection.send(message)

    def end(self) -> str:
        """Stop it if it runs, and say how it ended."""
        self._child.kill()
        self._child.communicate()
        self.connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
        status = self._child.returncode
        if status < 0:
            return f'died ({signal.strsignal(-status)})'
        return f'ended with status {status}'


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == 'linux' else os.cpu_count() or 1


def serve(descriptor: int) -> None:
    """In a worker: map the bags that come over a connection, for as long as the driver lives."""
    from ego3d_ros.batch.worker import BagWorker

    connection = Connection(descriptor)
    with suppress(EOFError, OSError):
        recipe, scratch = connection.recv()
        watch = threading.Thread(target=_exit_with_driver, args=[scratch], daemon=True)
        watch.start()
        worker = BagWorker(recipe)
        with suppress(EOFError, OSError):
            while True:
                connection.send(worker.map(connection.recv()))
        watch.join()


def _exit_with_driver(scratch: str) -> None:
    os.read(0, 1)  # Nothing is ever written, and it closes however the driver ends.
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
