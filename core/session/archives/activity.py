"""One request to an archive at a time, and the words for how it stands."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from psygnal import Signal

from core.support.errors import describe, sentence
from core.support.jobs import Stamp


class Activity:
    """Runs each request on a thread of its own, as a silent archive would hold up a worker for a minute.

    Its owner calls `poll` while it is `busy`. Signals are emitted on the owner's thread.

    Attributes
    ----------
    status, failed
        What is going on or what came of it, and whether that is a failure. It names no patient.
    """

    changed = Signal()

    def __init__(self) -> None:
        self.status, self.failed, self._stamp = "", False, Stamp()
        self._running: tuple[Future[Any], Callable[[Any], str]] | None = None

    @property
    def busy(self) -> bool:
        """Whether a request is under way."""
        return self._running is not None

    @property
    def progress(self) -> tuple[int, int]:
        """How many objects are done, and of how many; zeros while that is unknown."""
        return 0, 0

    def poll(self) -> None:
        """Take the outcome, if there is one yet."""
        if self._running is not None and self._running[0].done():
            (outcome, done), self._running = self._running, None
            try:
                self._say(done(outcome.result()))
            except Exception as error:
                self.fail(error)
        else:
            self.changed.emit()

    def cancel(self) -> None:
        """Give up the request, and ignore whatever still comes of it."""
        self._stamp.cancel()
        if self._running is not None:
            self._running = None
            self._say("Cancelled.")

    def fail(self, error: Exception) -> None:
        """Show why something could not be done."""
        words = describe(error)
        if re.match(r"\S*(@|://)", words):  # an address must not be given a capital
            words = f"the archive {words}"
        self._say(sentence(words), failed=True)

    def clear(self) -> None:
        """Give up any request, and forget what came of the last."""
        self.cancel()
        self._say("")

    def _start[T](self, status: str, work: Callable[[Stamp], T], done: Callable[[T], str]) -> None:
        """Begin a request in place of any other. `done` gives the words for its outcome."""

        def run() -> None:
            try:
                outcome.set_result(work(stamp))
            except Exception as error:
                outcome.set_exception(error)

        self.cancel()
        outcome, stamp = Future[T](), Stamp()
        self._running, self._stamp = (outcome, done), stamp
        threading.Thread(target=run, name="archive", daemon=True).start()
        self._say(status)

    def _say(self, status: str, failed: bool = False) -> None:
        self.status, self.failed = status, failed
        self.changed.emit()


def counted(number: int, one: str, several: str = "") -> str:
    """A number with its noun."""
    return f"{number:,} {one if number == 1 else several or f'{one}s'}"
