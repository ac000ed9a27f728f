"""Write changes to the store in order, off the caller's thread, and keep those that fail."""

import threading
from collections import deque
from collections.abc import Callable

from psygnal import Signal

from core.support.errors import StoreError, describe
from core.support.jobs import Priority, Stamp, Workers


class Autosave:
    """A change that the store cannot take waits, with all later ones, and is tried again.

    Attributes
    ----------
    problem
        Why the store cannot be used at present.
    given
        How many changes there have been. What was read before it rose is out of date.
    """

    changed = Signal()
    """`problem` has changed."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._writing = workers, threading.Lock()
        self._waiting: deque[Callable[[], None]] = deque()
        self.problem: str | None = None
        self.given = 0

    @property
    def unsaved(self) -> int:
        """How many changes are not yet on disk."""
        return len(self._waiting)

    def save(self, change: Callable[[], None]) -> None:
        """Queue a change."""
        self.given += 1
        self._waiting.append(change)
        self.retry()

    def retry(self) -> None:
        """Write the waiting changes in the background."""
        self._workers.submit(Stamp(), Priority.STORE, self.flush, self.report, self.report)

    def flush(self) -> None:
        """Write the waiting changes on the calling thread."""
        with self._writing:
            while self._waiting:
                try:
                    self._waiting[0]()
                except StoreError:
                    raise
                except Exception:
                    self._waiting.popleft()  # it would never succeed, and must not hold up the rest
                    raise
                self._waiting.popleft()

    def report(self, error: Exception | None) -> None:
        """Set the problem, or clear it."""
        if (problem := describe(error) if error else None) != self.problem:
            self.problem = problem
            self.changed.emit()
