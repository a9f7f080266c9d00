import pytest

from ego3d_ros import srv
from ego3d_ros.core.errors import StoreError
from ego3d_ros.memory.store.reader import MemoryReader


class Site:
    """Starts memory and fleet nodes, each on its own file, and looks into those files."""

    def __init__(self, ros, folder):
        self._ros = ros
        self._folder = folder

    def path(self, name):
        return self._folder / f'{name}.db'

    def start(self, name, joined=True, **parameters):
        usual = {'memory_file': self.path(name), 'vlm': 'none', 'embedding_model': 'none'}
        usual |= {'join_fleet': True} if joined else {}
        executable = 'fleet' if name == 'fleet' else 'memory'
        return self._ros.start(executable, name, **{'sync_period_s': 0.2, **usual, **parameters})

    def remember(self, agent, text, timeout_s=120):
        return self._ros.call(srv.Remember, f'/{agent}/ego3d/remember', timeout_s, text=text)

    def records(self, name, *types):
        try:
            with MemoryReader(self.path(name)) as reader:
                return reader.records(*types)
        except StoreError:  # Its node has not made it yet.
            return []

    def await_health(self, name, part):
        """Wait until a diagnostic's message contains `part`."""

        def matches():
            status = self._ros.diagnostics().get(name)
            return status and part in status.message and status

        return self._ros.wait(matches)


@pytest.fixture
def site(ros, tmp_path):
    return Site(ros, tmp_path)
