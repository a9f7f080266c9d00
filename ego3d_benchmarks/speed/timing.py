"""Clocks, percentiles and memory."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Figures = dict[str, Any]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Return how long a call takes."""
    started_s = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started_s


def spread(durations_s: Sequence[float]) -> Figures:
    """Return the count, median and 95th percentile."""
    p50_ms, p95_ms = (1000 * np.percentile(durations_s, (50, 95))).tolist()
    return {'n': len(durations_s), 'p50_ms': p50_ms, 'p95_ms': p95_ms}


def peak_memory_mb() -> float:
    """Return the most resident memory that this process has had so far."""
    unit_bytes = 1 if sys.platform == 'darwin' else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6
