"""Stamps are integer nanoseconds since the epoch inside, and seconds in JSON."""

NS_PER_S = 1_000_000_000
DAY_NS = 86400 * NS_PER_S
MAX_STAMP_NS = 2**62
"""In the year 2116. Two stamps can be added without leaving SQLite's integers."""
FIRST_DATED_NS = 978_307_200 * NS_PER_S
"""The start of 2001. Simulators count from 1970, and unset clocks from 1970 or 2000."""


def is_dated(stamp_ns: int) -> bool:
    """Whether a stamp names a real date, and not just the time since something started."""
    return stamp_ns >= FIRST_DATED_NS


def to_ns(seconds: float) -> int:
    """Convert seconds, keeping the microseconds that a double can hold at today's dates."""
    return round(seconds * 1e6) * 1000


def to_seconds(stamp_ns: int) -> float:
    """Convert a stamp or a duration."""
    return stamp_ns / NS_PER_S
