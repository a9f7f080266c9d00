"""Shares one VLM between questions, captions and robots."""

import ctypes
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import (
    BusyError,
    DeadlineError,
    Ego3dError,
    ModelError,
    UnavailableError,
)
from ego3d_ros.core.vlm import Prompt, Reply, Vlm
from ego3d_ros.models.vlm.backend import POLL_S, BreakdownError, OnText
from ego3d_ros.models.vlm.paced_deadline import PacedDeadline

_log = logging.getLogger(__name__)

_MOST_BREAKDOWNS = 3


def _return_free_memory() -> None:
    """Have glibc give back what a prompt freed, which it keeps if a live block lies above it.

    Each prompt has tensors of other sizes, and leaves its cache among them, so the holes add up.
    """
    if trim := getattr(ctypes.CDLL(None), 'malloc_trim', None):
        trim(ctypes.c_size_t(0))


@dataclass(frozen=True, kw_only=True)
class SchedulerStatus:
    """The queue now, and the counts since the start.

    Attributes:
        running_s: How long the current prompt has run; 0 when idle.
        failed: Prompts that ended in an error or ran out of time.
        refused: Prompts that were turned away as busy.
    """

    waiting: int
    running_s: float
    served: int
    failed: int
    refused: int


@dataclass(frozen=True, eq=False)
class _Job:
    prompt: Prompt
    deadline: Deadline
    on_text: OnText | None
    future: Future[Reply] = field(default_factory=Future)
    queued_s: float = field(default_factory=time.monotonic)

    @property
    def background(self) -> bool:
        return self.prompt.priority == 'background'


@dataclass(eq=False)
class _Run:
    """One attempt at a job. It has its own deadline, so that pre-emption spares the caller's."""

    job: _Job
    deadline: PacedDeadline
    started_s: float
    progress_s: float = 0.0
    preempted: bool = False
    hung: bool = False


class Scheduler:
    """A `Vlm` with one worker and a bounded queue.

    Questions go first, and interrupt background work, which starts again later. Background work
    also rests for all but `background_share` of the time. Agents take turns.
    A caller is released at its deadline even if the model is stuck.
    """

    def __init__(
        self,
        vlm: Vlm,
        *,
        queue_size: int = 8,
        hang_s: float = 120.0,
        background_share: float = 1.0,
        follow_up_s: float = 15.0,
        on_broken: Callable[[str], None] | None = None,
    ) -> None:
        """Start the worker.

        After a question with pictures, background work waits `follow_up_s`, since it would make
        the model forget them. `on_broken` is told why once the model has been silent for `hang_s`,
        or has broken down on several prompts in a row.
        """
        self._vlm = vlm
        self._queue_size = queue_size
        self._hang_s = hang_s
        self._background_share = background_share
        self._follow_up_s = follow_up_s
        self._on_broken = on_broken
        self._shown_s = -math.inf
        self._breakdowns = 0
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._run: _Run | None = None
        self._last_turn_s: dict[tuple[str, bool], float] = {}
        self._counts: Counter[str] = Counter()
        self._closed = False
        self._worker = threading.Thread(target=self._work, name='vlm', daemon=True)
        self._worker.start()
        threading.Thread(target=self._watch, name='vlm-watchdog', daemon=True).start()

    def generate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None = None) -> Reply:
        """Wait for the reply; see `core.vlm.Vlm`."""
        return self.submit(prompt, deadline, on_text).result()

    def submit(
        self, prompt: Prompt, deadline: Deadline, on_text: OnText | None = None
    ) -> Future[Reply]:
        """Queue a prompt. Every error, `BusyError` too, arrives through the future.

        `on_text` runs on the worker. It gets a background reply whole, as that may be restarted.
        """
        job = _Job(prompt, deadline, on_text)
        with self._changed:
            closed = self._closed
            refused = job if closed else self._admit(job)
            run = self._run
            if run and run.job.background and not job.background and refused is not job:
                run.preempted = True
                run.deadline.cancel()
        self._refuse(refused)
        return job.future

    def status(self) -> SchedulerStatus:
        """Return figures for diagnostics."""
        with self._changed:
            return SchedulerStatus(
                waiting=len(self._waiting),
                running_s=time.monotonic() - self._run.started_s if self._run else 0.0,
                served=self._counts['served'],
                failed=self._counts['failed'],
                refused=self._counts['refused'],
            )

    def close(self, timeout_s: float = 5.0) -> None:
        """Fail what is unfinished, and wait a little for the model to stop."""
        with self._changed:
            self._closed = True
            unfinished, self._waiting = self._waiting, []
            if self._run:
                self._run.deadline.cancel()
                unfinished.append(self._run.job)
            self._changed.notify_all()
        for job in unfinished:
            self._refuse(job)
        self._worker.join(timeout_s)

    def _admit(self, job: _Job, *, first: bool = False) -> _Job | None:
        """Queue a job, and return the one that this leaves no room for."""
        self._waiting.insert(0 if first else len(self._waiting), job)
        self._changed.notify_all()
        if len(self._waiting) <= self._queue_size:
            return None
        # Captions give way first, then the newest prompt of whoever has the most waiting.
        load = Counter(each.prompt.agent for each in self._waiting)
        last = max(reversed(self._waiting), key=lambda j: (j.background, load[j.prompt.agent]))
        self._waiting.remove(last)
        return last

    def _refuse(self, job: _Job | None) -> None:
        if job is not None and self._closed:
            self._finish(job, UnavailableError('the VLM has shut down'))
        elif job is not None:
            self._finish(job, BusyError(f'the VLM has {self._queue_size} prompts waiting'))

    def _finish(self, job: _Job, outcome: Reply | Ego3dError) -> None:
        """Settle a future unless it is settled. Its callbacks run here, so no lock is held."""
        with suppress(InvalidStateError):
            if isinstance(outcome, Reply):
                job.future.set_result(outcome)
                count = 'served'
            else:
                job.future.set_exception(outcome)
                count = 'refused' if isinstance(outcome, BusyError) else 'failed'
            with self._changed:
                self._counts[count] += 1

    def _work(self) -> None:
        while run := self._next_run():
            job, outcome = run.job, self._attempt(run)
            _return_free_memory()
            with self._changed:
                self._run = None
                if job.prompt.pictures and not job.background:
                    self._shown_s = time.monotonic()
                again = run.preempted and isinstance(outcome, DeadlineError) and not self._closed
                refused = self._admit(job, first=True) if again else None
            self._refuse(refused)
            if not again:
                self._finish(job, outcome)
            self._count_breakdowns(outcome)

    def _count_breakdowns(self, outcome: Reply | Ego3dError) -> None:
        """Some faults of a GPU last until the process ends."""
        if isinstance(outcome, Reply):
            self._breakdowns = 0
        elif isinstance(outcome, BreakdownError):
            self._breakdowns += 1
            if self._breakdowns == _MOST_BREAKDOWNS and self._on_broken:
                self._on_broken(f'{_MOST_BREAKDOWNS} prompts in a row ended with: {outcome}')

    def _is_due(self, job: _Job) -> bool:
        """However many questions come, a job waits for a follow-up only once."""
        waited_s = time.monotonic() - min(job.queued_s, self._shown_s)
        return not job.background or waited_s >= self._follow_up_s

    def _next_run(self) -> _Run | None:
        def turn(job: _Job) -> tuple[bool, float]:
            return job.background, self._last_turn_s.get((job.prompt.agent, job.background), 0.0)

        with self._changed:
            if not self._waiting:
                self._last_turn_s.clear()
            while not (due := list(filter(self._is_due, self._waiting))) and not self._closed:
                self._changed.wait(POLL_S if self._waiting else None)
            if self._closed:
                return None
            job = min(due, key=turn)
            self._waiting.remove(job)
            now_s = self._last_turn_s[job.prompt.agent, job.background] = time.monotonic()
            remaining_s = 0.0 if job.future.done() else job.deadline.remaining_s
            share = self._background_share if job.background else 1.0
            self._run = _Run(job, PacedDeadline(remaining_s, share), now_s)
            return self._run

    def _attempt(self, run: _Run) -> Reply | Ego3dError:
        job = run.job

        def on_text(piece: str) -> None:
            run.progress_s = run.deadline.worked_s
            if job.on_text and not job.background and not job.future.done():
                job.on_text(piece)

        try:
            run.deadline.check()
            reply = self._vlm.generate(job.prompt, run.deadline, on_text)
            run.deadline.rest()  # A server cannot be paused, so this is all the rest that it gets.
            if job.on_text and job.background and not job.future.done():
                job.on_text(reply.text)
        except Ego3dError as error:
            # Its frames hold the model's tensors, and the job that will hold it: a cycle.
            error.__cause__ = error.__context__ = None
            return error.with_traceback(None)
        except Exception as error:  # Whatever one prompt does, the worker serves the next.
            _log.exception('The VLM failed')
            return BreakdownError(f'the VLM failed: {error!r}')
        return reply

    def _watch(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._run or self._closed)
                if self._closed:
                    return
                late = [job for job in self._waiting if job.deadline.expired or job.future.done()]
                self._waiting = [job for job in self._waiting if job not in late]
                run = self._run
            if run and (run.job.deadline.expired or run.job.future.done()):
                run.deadline.cancel()
                late.append(run.job)
            for job in late:
                self._finish(job, DeadlineError('the time ran out, or the prompt was cancelled'))
            if run and not run.hung and run.deadline.worked_s - run.progress_s > self._hang_s:
                run.hung = True
                reason = f'the VLM was silent for {self._hang_s:g} s'
                self._finish(run.job, ModelError(reason))
                run.deadline.cancel()
                if self._on_broken:
                    self._on_broken(reason)
            time.sleep(POLL_S)
