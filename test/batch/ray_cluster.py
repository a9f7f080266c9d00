"""A real Ray cluster, in namespaces that no traffic and no process can leave."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from test.batch.bags import eventually

ADDRESS = '127.0.0.1:6379'
_PREPARE = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && echo ready && exec cat'
_NODE = (
    *('--node-ip-address=127.0.0.1', '--num-cpus=1', '--object-store-memory=100000000'),
    *('--disable-usage-stats', '--block'),
)


class Cluster:
    """`inside` goes before a command that is to run beside it, with the variables `env`."""

    def __init__(self, stack, folder):
        self._folder = folder
        self.inside = _private_network(stack)
        self.nodes = []
        self.env = os.environ | {
            'RAY_USAGE_STATS_ENABLED': '0',
            'RAY_AUTH_MODE': 'token',
            'RAY_AUTH_TOKEN': secrets.token_hex(),
            'RAY_TMPDIR': str(folder),
        }

    def add_node(self, *options, hidden):
        """Start a node, to which the folder `hidden` looks empty. The first is the head."""
        head = '--head', '--port=6379', '--include-dashboard=false'
        role = [f'--address={ADDRESS}'] if self.nodes else head
        hide = 'unshare', '-m', 'sh', '-c', 'mount -t tmpfs tmpfs "$0" && exec "$@"', hidden
        start = sys.executable, '-u', '-m', 'ray.scripts.scripts', 'start', *role, *_NODE, *options
        log = self._folder / f'{len(self.nodes)}.log'
        with log.open('w') as out:
            command = *self.inside, *hide, *start
            node = subprocess.Popen(command, env=self.env, stdout=out, stderr=out)
        self.nodes.append(node)
        eventually(lambda: 'Ray runtime started' in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()


@contextmanager
def ray_cluster():
    # Not under pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix='ray') as folder:
        with ExitStack() as stack:
            cluster = Cluster(stack, Path(folder))
            yield cluster
        for node in cluster.nodes:
            node.wait()


def _private_network(stack):
    """Its first process ends when its stdin closes, and the kernel then ends all the others."""
    for user in ([], ['--map-root-user']):
        command = 'unshare', *user, '-nmpf', '--mount-proc', 'sh', '-c', _PREPARE
        pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
        holder = stack.enter_context(subprocess.Popen(command, **pipes))
        if holder.stdout.readline():
            (first,) = Path(f'/proc/{holder.pid}/task/{holder.pid}/children').read_text().split()
            as_user = ['--user', '--preserve-credentials'] * bool(user)
            return 'nsenter', '-t', first, *as_user, '-n', '-m', '-p', f'--wd={Path.cwd()}'
    reason = 'no private network can be made, and Ray is never run outside one'
    return (pytest.fail if os.environ.get('CI') else pytest.skip)(reason)
