"""Worker threads: stamped jobs for the window, and ordered batches for the command line."""

import itertools
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any

CORES = os.process_cpu_count() or 1
_MOST_THREADS = 8
"""Each thread holds a decoded image, so memory and not the CPU bounds a large machine."""


def in_order[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on every core, with only a few items in hand at a time."""
    threads = min(CORES + 1, _MOST_THREADS)  # one more than the cores covers waits for the disk
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Priority(IntEnum):
    """The order in which waiting jobs start: the picture, then the answer, then the rest."""

    STORE, STOP, IMAGE, VIEW, PREFETCH, TRIAGE, LISTING = range(7)
    ENSEMBLE, RESULT, OTHER_MEMBER, SERIES, BACKGROUND = range(7, 12)


class Stamp:
    """Ties jobs to what they were asked for. Once cancelled, they neither start nor report."""

    def __init__(self, parent: Stamp | None = None) -> None:
        self._parent, self._cancelled = parent, False

    def cancel(self) -> None:
        """Drop every job with this stamp or with one derived from it."""
        self._cancelled = True

    @property
    def cancelled(self) -> bool:
        """Whether the answer is no longer wanted."""
        return self._cancelled or (self._parent is not None and self._parent.cancelled)


@dataclass(order=True)
class _Job:
    priority: Priority
    number: int
    stamp: Stamp = field(compare=False)
    work: Callable[[], Any] | None = field(compare=False)
    done: Callable[[Any], None] | None = field(compare=False, default=None)
    failed: Callable[[Exception], None] | None = field(compare=False, default=None)


def _raise(error: Exception) -> None:
    raise error


class Workers:
    """Runs jobs on threads, the most urgent first. Pictures have a thread that no model can hold up.

    So has reading ahead, which drawing would starve while the user scrolls. The store has one too, so
    its jobs run in the order given, and all of them run before a shutdown. The last is for
    a whole series or slide, which can take minutes.

    Outcomes wait until their owner calls `deliver` on its own thread, and the stamp is checked
    again there, so a result for one image can never reach the screen beside another.
    """

    def __init__(self, threads: int = min(max(CORES, 2), 4)) -> None:
        self.wake: Callable[[], None] = lambda: None
        """Called on a worker thread when there is something to deliver."""
        store, pictures, ahead, self._series, self._models = (queue.PriorityQueue[_Job]() for _ in range(5))
        self._lanes = [store, pictures, ahead, self._series] + [self._models] * threads
        self._own_lane = {
            Priority.STORE: store,
            Priority.IMAGE: pictures,
            Priority.VIEW: pictures,
            Priority.PREFETCH: ahead,
            Priority.SERIES: self._series,
        }
        self._outcomes: deque[tuple[Stamp, Callable[[Any], None] | None, Any, bool]] = deque()
        self._numbers = itertools.count()
        self._open = 0
        self.stopping = False
        """Set by `shut_down`, so that a long job which no image owns can give up."""
        self._threads = [
            threading.Thread(target=self._serve, args=(lane,), name="worker", daemon=True)
            for lane in self._lanes
        ]
        for thread in self._threads:
            thread.start()

    def submit[T](
        self,
        stamp: Stamp,
        priority: Priority,
        work: Callable[[], T],
        done: Callable[[T], None] | None = None,
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Queue a job. It ends in `done`, in `failed` or, if cancelled, in neither.

        Without `failed`, a failure is raised by `deliver`.
        """
        self._open += 1
        lane = self._own_lane.get(priority, self._models)
        lane.put(_Job(priority, next(self._numbers), stamp, work, done, failed))

    def post[T](self, stamp: Stamp, receiver: Callable[[T], None], progress: T) -> None:
        """From within a running job, have something delivered before its outcome."""
        self._outcomes.append((stamp, receiver, progress, False))
        self.wake()

    @property
    def idle(self) -> bool:
        """Whether every job has ended and been delivered."""
        return self._open == 0

    def deliver(self) -> None:
        """Hand over the outcomes that are still wanted. Later ones wait, so that frames get a turn."""
        for _ in range(len(self._outcomes)):
            if not self._outcomes:  # a receiver ran an event loop, or shut us down
                break
            stamp, receiver, outcome, last = self._outcomes.popleft()
            self._open -= last
            try:
                if receiver is not None and not stamp.cancelled:
                    receiver(outcome)
            except Exception:
                self.wake()  # the remaining outcomes are still due
                raise

    def shut_down(self) -> None:
        """Drop the queued jobs and wait for the running ones."""
        self.wake, self.stopping = lambda: None, True
        for lane in self._lanes:
            lane.put(_Job(Priority.STOP, next(self._numbers), Stamp(), None))
        for thread in self._threads:
            thread.join()
        self._outcomes.clear()

    def _serve(self, lane: queue.PriorityQueue[_Job]) -> None:
        if sys.platform == "linux":
            # On Linux this holds for the one thread: a frame gets a core first, then a picture, then a model.
            os.nice(12 if lane is self._series else 8 if lane is self._models else 5)
        while self._run(lane.get()):
            self.wake()

    def _run(self, job: _Job) -> bool:
        if job.work is None:
            return False
        try:
            self._outcomes.append((job.stamp, job.done, None if job.stamp.cancelled else job.work(), True))
        except Exception as error:
            self._outcomes.append((job.stamp, job.failed or _raise, error, True))
        return True


class Latest:
    """One job at a time, for work that a newer request makes pointless. Only the newest waits its turn."""

    def __init__(self, workers: Workers, priority: Priority) -> None:
        self._workers, self._priority = workers, priority
        self._stamp, self._busy = Stamp(), False
        self._next: Callable[[], None] | None = None

    def submit[T](
        self,
        parent: Stamp,
        work: Callable[[], T],
        done: Callable[[T], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Run a job as soon as the one before it has ended."""

        def start() -> None:
            self._stamp, self._busy = (stamp := Stamp(parent)), True
            ends = (partial(self._ended, stamp, each) for each in (done, failed or _raise))
            self._workers.submit(Stamp(), self._priority, lambda: None if stamp.cancelled else work(), *ends)

        self._next = start
        if not self._busy:
            self._advance()

    def cancel(self) -> None:
        """Drop the running job's outcome and any waiting job."""
        self._stamp.cancel()
        self._next = None

    def _ended(self, stamp: Stamp, receiver: Callable[[Any], None], outcome: Any) -> None:
        try:
            if not stamp.cancelled:
                receiver(outcome)
        finally:
            self._advance()

    def _advance(self) -> None:
        start, self._next, self._busy = self._next, None, False
        if start is not None:
            start()
