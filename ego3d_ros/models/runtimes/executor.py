"""Runs a network on the fastest runtime that has been seen to give the right answer."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.models.array_cache import Arrays
from ego3d_ros.models.runtimes.network import Network, Runner, Size, Tensor, Tensors
from ego3d_ros.models.runtimes.plan import REFERENCE, Runtime, RuntimePlan
from ego3d_ros.models.runtimes.torch_runner import TorchRunner
from ego3d_ros.models.torch_runtime import PixelFeed, one_line, running

_log = logging.getLogger(__name__)

_BLANK_STDDEV = 0.05  # Of normalised pixels: about three grey levels.
_TIMED_RUNS = 3


class Executor:
    """Each input size gets its own trial, on the first batch that shows anything. Thread-safe.

    Attributes:
        batch_size: The most images that `run` takes.
    """

    def __init__(self, network: Network, plan: RuntimePlan) -> None:
        self.batch_size = plan.batch_size
        self._network = network
        self._plan = plan
        self._reference = TorchRunner(network, 'fp32')
        self._untried: dict[Size, dict[Runtime, Runner]] = {}
        self._chosen: dict[Size, tuple[Runtime, Runner]] = {}
        self._lock = threading.Lock()
        self._publish()

    def prepare(self, size: Size) -> None:
        """Export, build and load now what the first batch of this size would otherwise wait for."""
        with self._lock:
            self._prepare(size)

    def run(self, pixels: Tensor) -> Tensors:
        """Do as a `Runner` does, or raise `ModelError`."""
        size = pixels.shape[3], pixels.shape[2]
        with self._lock, running(f'the {self._network.role} network'):
            self._prepare(size)
            if size not in self._chosen:
                # A camera that is starting up sends black frames, which would prove nothing.
                if _blank(pixels):
                    return self._reference(pixels)
                self._choose(size, *self._hold_trial(size, pixels))
            runtime, runner = self._chosen[size]
            outputs = runner(pixels)
            if runtime == REFERENCE or _finite(outputs):
                return outputs
            self._give_up(runtime, 'its outputs are no longer finite')
            self._choose(size, REFERENCE, self._reference)
            return self._reference(pixels)

    def run_each(
        self, feed: PixelFeed, images: Sequence[Rgb], sizes: Sequence[Size]
    ) -> list[Arrays]:
        """Return each image's outputs at its input size. Those of one size share a pass."""
        found: dict[int, Arrays] = {}
        for size in dict.fromkeys(sizes):
            indices = [index for index, each in enumerate(sizes) if each == size]
            for start in range(0, len(indices), self.batch_size):
                batch = indices[start : start + self.batch_size]
                outputs = self.run(feed([images[index] for index in batch], *size))
                arrays = {name: tensor.cpu().numpy() for name, tensor in outputs.items()}
                for row, index in enumerate(batch):
                    found[index] = {name: rows[row] for name, rows in arrays.items()}
        return [found[index] for index in range(len(images))]

    def _prepare(self, size: Size) -> None:
        if size in self._chosen or size in self._untried:
            return
        if self._plan.contenders == (REFERENCE,):
            self._chosen[size] = REFERENCE, self._reference
            return
        runners = {}
        for runtime in self._plan.contenders:
            with self._giving_up_on_failure(runtime):
                runners[runtime] = runtime.load(self._network, size, self.batch_size)
        self._untried[size] = runners

    def _hold_trial(self, size: Size, pixels: Tensor) -> tuple[Runtime, Runner]:
        # One image at a time, since fp32 may not have the memory for a batch.
        rows = [self._reference(image[None]) for image in pixels]
        expected = {name: torch.cat([row[name] for row in rows]) for name in rows[0]}
        runners, times_s = self._untried.pop(size), {}
        for runtime, runner in runners.items():
            with self._giving_up_on_failure(runtime):
                self._check(expected, runner(pixels))
                times_s[runtime] = _time_s(runner, pixels) if len(runners) > 1 else 0.0
        if len(times_s) > 1:
            times = ', '.join(f'{each} {1000 * time_s:.1f} ms' for each, time_s in times_s.items())
            _log.info('The %s network on %d images: %s', self._network.role, len(pixels), times)
        if times_s:
            fastest = min(times_s, key=times_s.__getitem__)
            return fastest, runners[fastest]
        for runtime in self._plan.reserves:
            with self._giving_up_on_failure(runtime):
                runner = runtime.load(self._network, size, self.batch_size)
                self._check(expected, runner(pixels))
                return runtime, runner
        return REFERENCE, self._reference

    def _check(self, expected: Tensors, outputs: Tensors) -> None:
        if not _finite(outputs):
            raise ModelError('its outputs are not finite')
        if difference := self._network.disagreement(expected, outputs):
            raise ModelError(f'it disagrees with {REFERENCE} on a real frame: {difference}')

    def _choose(self, size: Size, runtime: Runtime, runner: Runner) -> None:
        self._chosen[size] = runtime, runner
        _log.info('The %s network runs on %s at %dx%d', self._network.role, runtime, *size)
        self._publish()
        torch.cuda.empty_cache()  # What the other contenders used.

    def _publish(self) -> None:
        chosen = ', '.join(dict.fromkeys(str(runtime) for runtime, _ in self._chosen.values()))
        waiting = ' or '.join(map(str, self._plan.contenders))
        if self._plan.contenders != (REFERENCE,):
            waiting = f'not yet checked: {waiting}'
        text = f'{chosen or waiting} on {self._network.device}'
        self._plan.in_use[f'{self._network.role}_runtime'] = text

    @contextmanager
    def _giving_up_on_failure(self, runtime: Runtime) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The exporter and the three runtimes share no error class.
            _log.debug('%s failed', runtime, exc_info=True)
            self._give_up(runtime, one_line(error))

    def _give_up(self, runtime: Runtime, reason: str) -> None:
        text = f'The {self._network.role} network cannot use {runtime}, and may be slower: {reason}'
        _log.warning('%s', text)
        if (notice := Notice(NoticeCode.RUNTIME_FALLBACK, text)) not in self._plan.notices:
            self._plan.notices.append(notice)


def _blank(pixels: Tensor) -> bool:
    """Padding varies an image in one direction, and anything worth seeing in both."""
    down, across = (pixels.std(dim=axis).mean(dim=(1, 2)) for axis in (2, 3))
    return bool(torch.minimum(down, across).max() < _BLANK_STDDEV)


def _finite(outputs: Tensors) -> bool:
    """Also waits for the device to finish."""
    return bool(torch.stack([tensor.isfinite().all() for tensor in outputs.values()]).all())


def _time_s(runner: Runner, pixels: Tensor) -> float:
    times_s = []
    for _ in range(_TIMED_RUNS):
        started = time.perf_counter()
        _finite(runner(pixels))
        times_s.append(time.perf_counter() - started)
    return min(times_s)
