"""One service to a queue. The system frees the lock when the process ends, however it ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from core.network.service.queue import Queue
from core.support.errors import ConsiliumError


@contextmanager
def sole_service(queue: Queue) -> Iterator[None]:
    """Hold the queue, or fail if another service does."""
    queue.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    queue.folder.mkdir(0o700, exist_ok=True)
    try:
        held = FileLock(queue.folder / "lock").acquire(timeout=1)  # `is_running` takes it for a moment
    except Timeout:
        raise ConsiliumError(
            f"another service is using {queue.folder}; give each its own CONSILIUM_HOME"
        ) from None
    with held:
        yield


def is_running(queue: Queue) -> bool:
    """Whether a service holds the queue."""
    if not queue.folder.exists():
        return False
    try:
        with FileLock(queue.folder / "lock", timeout=0):
            return False
    except Timeout:
        return True
