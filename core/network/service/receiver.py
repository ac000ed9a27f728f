"""Take in stored objects. One is acknowledged only when its file and its row are both on disk."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress

from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.association import Association

from core.io.series import STACKED_MODALITIES
from core.network.dimse.association import Handler
from core.network.instances import UNCOMPRESSED, Instance, RefusalError, StoreStatus, write_whole
from core.network.peers import REPLY_SECONDS
from core.network.query import text_of
from core.network.service.log import log, reason_of, short
from core.network.service.queue import Arrival, Queue, State
from core.support.errors import StoreError


class Receiver:
    """Answers C-STORE requests.

    DICOM has no message for the end of a series. A stack counts as complete `quiet_seconds` after the
    association that brought its last slice has closed, or a minute later if that stays open.
    """

    def __init__(
        self, queue: Queue, quota_bytes: int, quiet_seconds: float, wake: Callable[[], None]
    ) -> None:
        self._queue, self._wake = queue, wake
        self._quota_bytes, self._quiet_seconds = quota_bytes, quiet_seconds
        self._growing: dict[Association, set[str]] = {}
        self.handlers: list[Handler] = [(evt.EVT_C_STORE, self._store), (evt.EVT_CONN_CLOSE, self._closed)]

    def recover(self) -> None:
        """Clear up after a kill: drop half-written files, and take in whole ones that lack their row."""
        queue, known = self._queue, self._queue.kept_names()
        for file in queue.outbox.glob("*.dcm"):
            if file.stem not in known:
                file.unlink()
        for file in sorted(queue.received.glob("*/*.dcm")):
            if file.name.startswith("partial-"):
                file.unlink()
            elif file.stem not in known:
                with suppress(RefusalError):
                    arrival = _arrival(Instance.parse(file.read_bytes()))
                    if file == queue.path(arrival.series, arrival.name):
                        queue.add(arrival, time.time() + self._quiet_seconds)
        queue.resume(time.time() + self._quiet_seconds)

    def _store(self, event: evt.Event) -> Dataset:
        reply, caller = Dataset(), f"{event.assoc.requestor.ae_title} at {event.assoc.requestor.address}"
        try:
            instance = Instance.parse(event.encoded_dataset())
            for keyword in ("SOPClassUID", "SOPInstanceUID"):
                if text_of(instance.tags, keyword) != getattr(event.request, f"Affected{keyword}"):
                    raise RefusalError(StoreStatus.MISMATCH, f"its {keyword} is not the request's")
            arrival = _arrival(instance)
            is_new = self._keep(instance, arrival, event.assoc)
        except Exception as error:
            # Anything unforeseen is "out of resources", which senders take as a reason to try again.
            status = error.status if isinstance(error, RefusalError) else StoreStatus.OUT_OF_RESOURCES
            log.warning("refused an object from %s with status %04X: %s", caller, status, reason_of(error))
            with suppress(StoreError):
                self._queue.count("refused")
            reply.Status = int(status)
            if isinstance(error, RefusalError):
                reply.ErrorComment = str(error).encode("ascii", "replace").decode()[:64]
            return reply
        log.info("%s: %s from %s", short(arrival.series), "received" if is_new else "received again", caller)
        reply.Status = int(StoreStatus.SUCCESS)
        return reply

    def _keep(self, instance: Instance, arrival: Arrival, association: Association) -> bool:
        queue, wait = self._queue, 0.0
        with queue.lock:
            known = queue.known(arrival.name)
            if known and _differ(known.pixels, arrival.pixels):
                raise RefusalError(StoreStatus.CONFLICT, "another picture has come under the same UIDs")
            if known and known.kept and known.state is not State.FAILED:
                queue.count("repeated")
                return False
            if queue.used_bytes() + arrival.size > self._quota_bytes:
                raise RefusalError(StoreStatus.OUT_OF_RESOURCES, "the quota is used up")
            write_whole(queue.path(arrival.series, arrival.name), instance.content, durable=True)
            if arrival.series != arrival.name:
                self._growing.setdefault(association, set()).add(arrival.series)
                wait = REPLY_SECONDS + self._quiet_seconds
            queue.add(arrival, time.time() + wait)
        self._wake()
        return known is None

    def _closed(self, event: evt.Event) -> None:
        with self._queue.lock, suppress(StoreError):  # the longer wait then holds
            ended = self._growing.pop(event.assoc, set())
            # A slice may be stored just after its association has been aborted.
            self._growing = {each: names for each, names in self._growing.items() if each.is_alive()}
            for series in ended.difference(*self._growing.values()):
                self._queue.hasten(series, time.time() + self._quiet_seconds)
        self._wake()


def _arrival(instance: Instance) -> Arrival:
    tags = instance.tags
    is_stacked = instance.is_image and text_of(tags, "Modality") in STACKED_MODALITIES
    encoding = "plain" if (syntax := tags.file_meta.TransferSyntaxUID) in UNCOMPRESSED else syntax
    return Arrival(
        instance.name,
        instance.series_name if is_stacked else instance.name,
        len(instance.content),
        f"{encoding} {hashlib.sha256(tags.get('PixelData') or b'').hexdigest()[:24]}",
        instance.is_image,
    )


def _differ(one: str, other: str) -> bool:
    """Whether two digests of pixels show different pictures. In different encodings they show nothing."""
    return one != other and one.split()[0] == other.split()[0]
