"""Add what the service has received to the worklist, by reading its queue. No socket is involved."""

from core.network.service.queue import Queue
from core.session.reading.room import ReadingRoom
from core.support.jobs import Priority


class Arrivals:
    """Lists each series once it is complete, so that none is read with slices missing.

    The queue remembers how far a window has come, so that what arrives overnight is listed in the
    morning, and what the reader has taken off the list does not come back.
    """

    def __init__(self, room: ReadingRoom) -> None:
        self._room, self._queue = room, Queue()
        self._after = 0
        self._asking = self._complained = False

    def poll(self) -> None:
        """Look in the background, if a service has ever run here and the last arrivals have been listed."""
        room = self._room
        if not self._asking and room.navigator.settled and self._queue.folder.exists():
            self._asking = True
            room.session.workers.submit(
                room.worklist.stamp, Priority.LISTING, self._look, self._add, self._fail
            )

    def _look(self) -> tuple[list[str], int]:
        return self._queue.arrivals(self._queue.note_listed(self._after))

    def _add(self, found: tuple[list[str], int]) -> None:
        (paths, self._after), self._asking = found, False
        if paths:
            self._room.navigator.add(paths)

    def _fail(self, error: Exception) -> None:
        if not self._complained:
            self._room.session.notices.failed(error)
        self._asking, self._complained = False, True
