"""Through `rpc`, as a node serves it, so that each reply is also seen to survive the journey."""

import io
import json
from functools import partial

import pytest
from PIL import Image
from pydantic_core import to_jsonable_python

from ego3d_ros.backend.memory_browser import MemoryBrowser
from ego3d_ros.backend.rpc import remote, respond
from ego3d_ros.core.errors import InputError, NotFoundError
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.store.erasure import forget_range
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from test import patrols

START_NS, HOUR_NS = patrols.START_S * NS_PER_S, patrols.HOUR_S * NS_PER_S
SITE = ('map', 'yard', '')


@pytest.fixture
def path(tmp_path):
    noon = patrols.patrol(patrols.NOON, patrols.START_S + 4 * patrols.HOUR_S)
    return patrols.record(tmp_path / 'm.db', patrols.patrol(patrols.MORNING, patrols.START_S), noon)


@pytest.fixture
def own(path):
    with MemoryReader(path) as reader:
        yield MemoryBrowser(reader, HistorySettings())


@pytest.fixture
def memory(own):
    return remote(MemoryBrowser, partial(respond, own))


def test_a_remote_reply_is_the_same_as_a_local_one(own, memory):
    [truck] = own.objects(label='trucks').items
    for call in (
        lambda m: m.contents(),
        lambda m: m.robots(),
        lambda m: m.plan(SITE),
        lambda m: m.patrols(SITE),
        lambda m: m.changes(),
        lambda m: m.history(truck.id),
        lambda m: m.moment('robot_a'),
    ):
        there, here = (to_jsonable_python(call(e), bytes_mode='hex') for e in (memory, own))
        assert there == here


def test_lists_are_filtered_and_paged(memory):
    def labels(**filters):
        return sorted(each.label for each in memory.objects(**filters).items)

    assert labels(state='present') == ['barrier', 'bench', 'car']
    assert labels(state='present', at_ns=START_NS + HOUR_NS) == ['bench', 'car', 'truck']
    assert labels(place='The Loading Bay') == ['truck']
    assert labels(label='vehicle') == ['car', 'truck']
    page = memory.objects(offset=3, limit=2)
    assert (len(page.items), page.total) == (1, 4)
    assert [each.kind for each in memory.changes(place='loading bay').items] == ['gone']
    for unknown in ({'place': 'kitchen'}, {'label': 'forklift'}):
        with pytest.raises(NotFoundError, match='are: '):
            memory.objects(**unknown)


def test_ground_is_in_sight_only_near_a_recent_path(memory):
    def is_in_sight(found, x, y):
        west, south, east, north = found.bounds
        mask = Image.open(io.BytesIO(found.in_sight)).convert('RGBA')
        at = mask.width * (x - west) / (east - west), mask.height * (north - y) / (north - south)
        return 0 <= at[0] < mask.width and 0 <= at[1] < mask.height and mask.getpixel(at)[3] > 0

    early = memory.patrols(SITE, START_NS + 2 * NS_PER_S)
    assert early.trails[0].stretches[-1][-1] == pytest.approx((2, 0))
    assert [is_in_sight(early, x, 0) for x in (10, 25)] == [True, False]
    assert is_in_sight(memory.patrols(SITE), 25, 0)
    later = memory.patrols(SITE, START_NS + HOUR_NS)
    assert (later.in_sight, later.trails[0].end_ns < later.start_ns) == (b'', True)
    assert not memory.patrols(('map', 'elsewhere', '')).trails


def test_a_plan_travels_again_only_when_it_differs_as_after_an_erasure(memory, path):
    plan = memory.plan(SITE)
    assert memory.plan(SITE, plan.version) is None
    [truck] = memory.objects(label='truck').items
    with MemoryStore(path) as store:
        end_ns = START_NS + HOUR_NS
        forget_range(
            store, start_ns=1, end_ns=end_ns, agents=(), owner='robot_a', now_ns=2 * end_ns
        )
    assert 'truck' not in {each.label for each in memory.plan(SITE, plan.version).marks}
    assert memory.moment('robot_a', end_ns) is None
    with pytest.raises(NotFoundError):
        memory.history(truck.id)


@pytest.mark.parametrize(
    'asked', [['_latest', {}], ['objects', {'limit': 'x'}], ['objects', {'y': 1}], 3, ['x' * 10**5]]
)
def test_a_request_that_is_not_of_a_public_method_is_refused(own, asked):
    with pytest.raises(InputError):
        respond(own, json.dumps(asked).encode())
