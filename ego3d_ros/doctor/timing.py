"""Checks the sensors' rates, and that their stamps agree with each other and with the clock."""

import math
from collections.abc import Iterator

import numpy as np

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.fixes import CLOCK_FIX
from ego3d_ros.doctor.survey import Survey, Traffic

MOST_LOST = 0.2
_LONGEST_DELAY_S = 1.0  # Anything longer is a wrong clock, rather than a slow link.
_MARGIN = 1.5


def check_timing(survey: Survey) -> Iterator[Finding]:
    """Yield what is wrong with the timing of the sensors that sent something."""
    heard = {
        sensor.topic: traffic
        for sensor in survey.rig.sensors
        if (traffic := survey.traffic[sensor.topic]).stamps_ns
    }
    for topic, traffic in heard.items():
        yield from _rate(topic, traffic, survey.settings.sensor_timeout_s)
    yield from _delays(heard, survey.settings.set_deadline_s, is_live=survey.is_live)
    cameras = [camera.topic for camera in survey.rig.cameras if camera.topic in heard]
    if cameras:
        slowest = min(cameras, key=lambda topic: len(heard[topic].stamps_ns))
        yield from _steps(heard, slowest, survey.settings.sync_tolerance_s)


def lost_share(traffic: Traffic) -> float:
    """Return the share of a topic's messages that its usual rate says are missing."""
    if not (period_s := traffic.period_s):
        return 0.0
    expected = sum(max(1, round(gap_s / period_s)) for gap_s in traffic.gaps_s)
    return 1 - len(traffic.gaps_s) / expected


def _rate(topic: str, traffic: Traffic, timeout_s: float) -> Iterator[Finding]:
    period_s = traffic.period_s or 0.0
    if period_s * _MARGIN > timeout_s:
        text = f'{topic} sends only every {period_s:.1f} s, and will be reported as silent'
        fix = 'Tracking moving things takes 2 Hz or more.'
        patience = {'sensor_timeout_s': _rounded_up(2 * period_s)}
        yield Finding('timing', 'warn', 'rate_low', text, fix, topic, patience)
    if (lost := lost_share(traffic)) > MOST_LOST:
        text = f'{topic}: by the gaps in its stamps, {lost:.0%} of its messages are missing'
        fix = (
            'Use its compressed topic or a lower resolution, and see "Large images" in '
            'docs/deploying.md.'
        )
        yield Finding('timing', 'warn', 'messages_lost', text, fix, topic)


def _delays(heard: dict[str, Traffic], deadline_s: float, *, is_live: bool) -> Iterator[Finding]:
    delays_s = {t: delay_s for t, each in heard.items() if (delay_s := each.delay_s) is not None}
    if not delays_s:
        return
    best_s = min(delays_s.values(), key=abs)
    # A recorder's clock plays no part in mapping, and beside a simulator it is another one.
    if is_live and abs(best_s) > _LONGEST_DELAY_S:
        side = 'behind' if best_s > 0 else 'ahead of'
        text = f'the stamps are {abs(best_s):.1f} s {side} the clock that received the messages'
        yield Finding('timing', 'warn', NoticeCode.CLOCK_SKEW, text, CLOCK_FIX)
    lags_s = {topic: delay_s - best_s for topic, delay_s in delays_s.items()}
    waits_s = [lag_s for lag_s in lags_s.values() if lag_s <= _LONGEST_DELAY_S]
    for topic, lag_s in lags_s.items():
        if abs(lag_s) > _LONGEST_DELAY_S:
            side = 'behind' if lag_s > 0 else 'ahead of'
            text = f"{topic}: its stamps are {abs(lag_s):.1f} s {side} the other sensors'"
            yield Finding('timing', 'warn', NoticeCode.CLOCK_SKEW, text, CLOCK_FIX, topic)
        elif lag_s > deadline_s:
            text = f"{topic} comes {lag_s:.2f} s after the others, past 'set_deadline_s'"
            fix = 'Find what delays it, since every map has to wait as long.'
            wait = {'set_deadline_s': _rounded_up(max(waits_s) * _MARGIN)}
            yield Finding('timing', 'warn', NoticeCode.IMAGE_LATE, text, fix, topic, wait)


def _steps(heard: dict[str, Traffic], reference: str, tolerance_s: float) -> Iterator[Finding]:
    offsets_s = {topic: _offset_s(heard[reference], each) for topic, each in heard.items()}
    for topic, offset_s in offsets_s.items():
        if offset_s > tolerance_s:
            text = (
                f'{topic} is up to {offset_s:.2f} s out of step with {reference}, more than '
                "'sync_tolerance_s', so they are often not used together"
            )
            fix = 'Trigger them together, or raise their rates.'
            wider = {'sync_tolerance_s': _rounded_up(min(max(offsets_s.values()) * _MARGIN, 5))}
            yield Finding('timing', 'warn', 'out_of_step', text, fix, topic, wider)


def _offset_s(one: Traffic, other: Traffic) -> float:
    """Return how far the slower one's stamps mostly are from the other's nearest."""
    slow, fast = sorted((one, other), key=lambda each: each.period_s or math.inf, reverse=True)
    among_ns = np.unique(fast.stamps_ns)
    within_ns = np.array([each for each in slow.stamps_ns if among_ns[0] < each <= among_ns[-1]])
    if not among_ns[0] or not within_ns.size:
        return 0.0
    after = np.searchsorted(among_ns, within_ns)
    nearest_ns = np.minimum(among_ns[after] - within_ns, within_ns - among_ns[after - 1])
    return float(np.quantile(nearest_ns, 0.75)) / NS_PER_S


def _rounded_up(seconds: float) -> float:
    return math.ceil(round(seconds * 20, 6)) / 20
