import pytest

from test.batch.bags import map_into, patrol


@pytest.fixture(scope='session')
def patrols(tmp_path_factory):
    """Five bags of one site. A car is there, and an hour later it has gone."""
    root = tmp_path_factory.mktemp('patrols')
    patrol(root / 'rover' / "it's $first", 0, seen_s=(2, 99), late_s=500)
    patrol(root / 'rover' / 'second', 100, x_m=0.2)
    patrol(root / 'rover' / 'last', 4000, seconds=35, seen_s=(0, 0))
    patrol(root / 'carrier' / 'at once', 100, x_m=0.4)
    patrol(root / 'carrier' / 'far', 200, 'MCAP', x_m=100, label='truck')
    return root


@pytest.fixture(scope='session')
def remembered(patrols, tmp_path_factory):
    """The memory of all the patrols, and the report of making it. Neither is to be changed."""
    memory = tmp_path_factory.mktemp('remembered') / 'all.db'
    return memory, map_into(memory, patrols, '--jobs', 2)


@pytest.fixture(scope='session')
def long_bag(tmp_path_factory):
    """One that takes long enough for its worker to be caught at it."""
    return patrol(tmp_path_factory.mktemp('long') / 'long', 9000, seconds=100)
