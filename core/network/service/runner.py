"""Start the service's parts, each on its own thread, and stop them together."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from core.analysis import Request
from core.network.dimse.listener import Endpoint, listening
from core.network.peers import Peer
from core.network.service.delivery import Delivery
from core.network.service.lock import sole_service
from core.network.service.log import log, reason_of
from core.network.service.queue import Queue
from core.network.service.receiver import Receiver
from core.network.service.retention import sweep
from core.network.service.scoring import Scorer
from core.support.jobs import Stamp

_POLL_SECONDS = 0.5
_SWEEP_SECONDS = 600
_PAUSE_AFTER_FAILURE_SECONDS = 5


@dataclass(frozen=True)
class Settings:
    """How the service runs. Without a `destination` it sends nothing."""

    endpoint: Endpoint
    destination: Peer | None
    quota_bytes: int
    keep_days: float
    quiet_seconds: float


@contextmanager
def serving(settings: Settings, request: Request) -> Iterator[int]:
    """Run the service until the block ends, and yield its port."""
    queue, stop = Queue(), threading.Event()
    arrived, scored = threading.Event(), threading.Event()
    receiver = Receiver(queue, settings.quota_bytes, settings.quiet_seconds, arrived.set)
    scorer = Scorer(queue, request, settings.destination is not None, stop)

    def score(stacks: bool) -> bool:
        if worked := scorer.step(stacks):
            scored.set()
        return worked

    def remove_old() -> bool:
        sweep(queue, settings.keep_days, settings.quota_bytes)
        return False

    with ExitStack() as stack:
        stack.enter_context(sole_service(queue))
        receiver.recover()
        port = stack.enter_context(listening(settings.endpoint, receiver.handlers, log.warning))
        log.info(
            "listening as %s on port %d of %s%s; results go to %s",
            *(settings.endpoint.title, port, settings.endpoint.address),
            *(" with TLS" * bool(settings.endpoint.tls), settings.destination or "no archive"),
        )
        # A stack can take a minute, and no film should wait for that.
        stack.enter_context(_repeating(partial(score, False), arrived, _POLL_SECONDS, stop))
        stack.enter_context(_repeating(partial(score, True), threading.Event(), _POLL_SECONDS, stop))
        stack.enter_context(_repeating(remove_old, threading.Event(), _SWEEP_SECONDS, stop))
        if settings.destination is not None:
            delivery = Delivery(queue, settings.destination, stamp := Stamp())
            stack.enter_context(_repeating(delivery.step, scored, _POLL_SECONDS, stop))
            stack.callback(stamp.cancel)
        yield port
    log.info("stopped")


@contextmanager
def _repeating(
    step: Callable[[], bool], wake: threading.Event, seconds: float, stop: threading.Event
) -> Iterator[None]:
    """Call `step` while it finds work, and again when woken or after some seconds. No failure ends that."""

    def repeat() -> None:
        while True:
            wake.clear()
            if stop.is_set():
                return
            try:
                if not step():
                    wake.wait(seconds)
            except Exception as error:
                log.error("the queue is held up: %s", reason_of(error))
                stop.wait(max(seconds, _PAUSE_AFTER_FAILURE_SECONDS))

    thread = threading.Thread(target=repeat, name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        wake.set()
        thread.join()
