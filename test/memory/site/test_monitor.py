"""What a node shows and announces of the site map of the memory that it writes."""

from contextlib import contextmanager
from dataclasses import replace

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.change_feed import ChangeFeed
from ego3d_ros.memory.site.monitor import SiteMonitor
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.erasure import forget_range
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.patrols import HOUR_S, MORNING, NOON, START_S, patrol, record

BOTH = [('appeared', 'barrier'), ('gone', 'truck')]


@contextmanager
def monitored(memory, agent='robot_a'):
    with MemoryReader(memory) as reader:
        monitor = SiteMonitor(reader, agent)
        assert monitor.update(Deadline()) == []
        yield monitor


def drive(store, things, hour, **more):
    record(store.location, patrol(things, START_S + hour * HOUR_S, **more))


def told(monitor):
    return sorted((each.kind, each.object.label) for each in monitor.update(Deadline()))


def test_a_change_is_news_once_and_again_only_if_it_happens_again(store):
    drive(store, MORNING, 0)
    with monitored(store.location) as monitor:
        drive(store, NOON, 1)
        assert told(monitor) == BOTH
        drive(store, NOON, 2)
        assert told(monitor) == []
        drive(store, MORNING, 3)
        assert ('gone', 'barrier') in told(monitor)
        drive(store, NOON, 4)
        assert ('gone', 'truck') in told(monitor)


def test_what_is_stored_before_the_first_look_is_news_and_what_is_older_is_not(store):
    drive(store, MORNING, 0)
    drive(store, NOON, 1)
    monitor = SiteMonitor(store, 'robot_a')
    drive(store, {name: spot for name, spot in NOON.items() if name != 'blue car'}, 2)
    assert told(monitor) == [('gone', 'car')]


def test_a_patrol_that_arrives_late_shows_what_it_changes(store):
    drive(store, NOON, 1)
    with monitored(store.location) as monitor:
        drive(store, MORNING, 0, agent='robot_b')
        assert told(monitor) == BOTH


def test_a_change_under_another_key_is_no_news(store):
    feed = ChangeFeed(store)
    drive(store, MORNING, 0)
    drive(store, NOON, 1)
    stays = SiteReader(store).latest().objects()
    assert len(feed.news(stays, store.head)) == 2
    assert feed.news([], store.head) == []
    assert feed.news([replace(each, key=f'{each.key}x') for each in stays], store.head) == []


def test_an_erasure_empties_what_is_shown_and_makes_no_news(store):
    for hour, things in enumerate((MORNING, NOON, NOON)):
        drive(store, things, hour)
    with monitored(store.location) as monitor:
        start_ns, end_ns = ((START_S + HOUR_S + each) * NS_PER_S for each in (-60, 60))
        forget_range(store, start_ns=start_ns, end_ns=end_ns, agents=(), now_ns=2 * end_ns)
        assert monitor.has_forgotten()
        assert monitor.overview.objects == ()
        assert told(monitor) == []
        consolidate(store)
        assert told(monitor) == []
        assert (
            min(e.first_seen_ns for e in monitor.overview.objects if e.label == 'barrier') > end_ns
        )
        assert not monitor.has_forgotten()


def test_the_odometry_frame_of_an_earlier_run_is_not_here(store):
    drive(store, MORNING, 0, map_id='')
    with monitored(store.location) as monitor:
        assert (len(monitor.overview.objects), monitor.overview.here) == (3, None)
        drive(store, NOON, 1, map_id='')
        assert told(monitor) == []
        overview = monitor.overview
        here = {each.label for each in overview.objects if each.site == overview.here}
        assert here == {'car', 'bench', 'barrier'}
