"""Send the outbox to the archive. The same files are offered each time, so their UIDs never change."""

import time

from core.network.client import send
from core.network.peers import Peer
from core.network.service.log import log, reason_of, short
from core.network.service.queue import Queue
from core.support.jobs import Stamp

_BATCH = 60
_LONGEST_OUTAGE_WAIT_SECONDS = 60
_LONGEST_REFUSAL_WAIT_SECONDS = 3600


class Delivery:
    """Backs off from the archive while it is down, and from each object that it refuses."""

    def __init__(self, queue: Queue, peer: Peer, stamp: Stamp) -> None:
        self._queue, self._peer, self._stamp = queue, peer, stamp
        self._outage_wait, self._resume_at = 0, 0.0

    def step(self) -> bool:
        """Send some results, and say whether any were due."""
        if time.monotonic() < self._resume_at:
            return False
        if not (due := {each.path: each for each in self._queue.unsent(_BATCH)}):
            return False
        try:
            for receipt in send(self._peer, list(due), self._stamp):
                result = due[receipt.path]
                if receipt.stored:
                    self._queue.mark_sent(result)
                    self._outage_wait = 0
                    log.info(
                        "%s: sent a result%s", short(result.series), receipt.remark and f"; {receipt.remark}"
                    )
                else:
                    wait = min(2 ** min(result.attempts + 1, 12), _LONGEST_REFUSAL_WAIT_SECONDS)
                    self._queue.mark_unsent(result, wait, receipt.remark)
                    log.warning(
                        "%s: not sent, next try in %d s: %s", short(result.series), wait, receipt.remark
                    )
                del due[receipt.path]
        except Exception as error:
            if self._stamp.cancelled:
                return False
            self._outage_wait = min(2 * self._outage_wait or 1, _LONGEST_OUTAGE_WAIT_SECONDS)
            self._resume_at = time.monotonic() + self._outage_wait
            log.warning(
                "results are waiting, next try in %d s: %s", self._outage_wait, reason := reason_of(error)
            )
            if due:  # the one in hand goes to the back, in case it is what the archive cannot bear
                self._queue.mark_unsent(next(iter(due.values())), 0, reason)
        return True
