import itertools
import threading

from ego3d_benchmarks.browser import until
from ego3d_ros.console import feed
from ego3d_ros.console.feed import Feed
from ego3d_ros.core.errors import UnavailableError


def test_a_slow_reader_gets_the_newest_value_and_no_queue():
    counter, read = itertools.count(1), []
    numbers = Feed(lambda _: read.append(next(counter)) or read[-1], 0.001)
    first = until(lambda: numbers.after(None))
    until(lambda: read[-1] > first.value + 20)
    assert numbers.after(first).value >= first.value + 20
    numbers.close()


def test_nothing_is_read_or_kept_while_nobody_asks(monkeypatch):
    monkeypatch.setattr(feed, '_WANTED_S', 0.2)
    was_read, value = threading.Event(), ['erased later']
    texts = Feed(lambda _: was_read.set() or value[0], 0.001)
    assert not was_read.wait(0.1)
    assert until(lambda: texts.after(None)).value == 'erased later'
    until(lambda: was_read.clear() or not was_read.wait(0.3))
    value[0] = 'what is left'
    assert until(lambda: texts.after(None)).value == 'what is left'
    texts.close()


def test_a_failure_is_an_outcome():
    def read(_):
        raise UnavailableError('the robot is away')

    failing = Feed(read, 0.001)
    assert until(lambda: failing.after(None)).problem == 'The robot is away.'
    failing.close()
