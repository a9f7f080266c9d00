import pytest

from ego3d_ros.memory.store.writer import MemoryStore


@pytest.fixture
def open_store(engine, new_memory, tmp_path):
    """Opens stores by name, and closes them after the test."""
    opened, locations = [], {}

    def open_store(name):
        if name not in locations:
            locations[name] = tmp_path / f'{name}.db' if engine == 'sqlite' else new_memory()
        opened.append(MemoryStore(locations[name]))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store('a')


@pytest.fixture
def fleet(open_store):
    return open_store('fleet')
