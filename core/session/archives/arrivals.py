"""Notice what the service has received, by reading its queue. No socket is involved."""

import time

from psygnal import Signal

from core.network.service.queue import Queue
from core.support.jobs import Priority, Stamp, Workers

_DAY = 86_400


class Arrivals:
    """Announces the images of each series once it is complete, so that none is read with slices missing."""

    arrived = Signal(list, description="Paths of images. Some may have been announced before.")
    failed = Signal(Exception, description="The queue cannot be read. It is said once.")

    def __init__(self, workers: Workers) -> None:
        self._workers, self._queue = workers, Queue()
        self._since, self._after = time.time(), 0
        self._asking = self._complained = False

    def include_last_day(self) -> None:
        """Also announce what came in the 24 hours before the window opened."""
        self._since, self._after = self._since - _DAY, 0

    def poll(self) -> None:
        """Look in the background, if a service has ever run here."""

        def done(found: tuple[list[str], int]) -> None:
            (paths, self._after), self._asking = found, False
            if paths:
                self.arrived.emit(paths)

        def failed(error: Exception) -> None:
            if not self._complained:
                self.failed.emit(error)
            self._asking, self._complained = False, True

        if not self._asking and self._queue.folder.exists():
            self._asking, place = True, (self._after, self._since)
            self._workers.submit(
                Stamp(), Priority.LISTING, lambda: self._queue.arrivals(*place), done, failed
            )
