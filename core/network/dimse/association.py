"""Request an association, name the cause when that fails, and bound what a connection may bring."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.pdu_primitives import SCP_SCU_RoleSelectionNegotiation
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import AssociationSocket

from core.network.connections import cause_of, client_context
from core.network.instances import MOST_BYTES
from core.network.peers import CONNECT_SECONDS, REPLY_SECONDS, DimsePeer, NetworkError
from core.support.jobs import Stamp

# pynetdicom would otherwise format every message for its log, patients' names included.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

MOST_PDU_BYTES = 1 << 20
_REJECTIONS = {  # by source and reason, PS3.8 9.3.4
    (1, 3): "it does not know our title, {peer.own_title}, or our address; ask its administrator to add us",
    (1, 7): "its title is not {peer.title}",
    (3, 1): "it is busy; try again later",
    (3, 2): "it has too many connections; try again later",
}

type Handler = tuple[evt.EventType, Callable[[evt.Event], Any]]


class NotOfferedError(NetworkError):
    """The peer accepted the association, but none of the services that were proposed."""


def _close(transport: AssociationSocket) -> None:
    """pynetdicom leaves a socket open if shutting it down fails, as it does after every failed connection."""
    if (connection := transport.socket) is not None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        connection.close()


AssociationSocket._shutdown_socket = _close  # type: ignore[method-assign, assignment]


def entity(title: str) -> AE:
    """An application entity with our time limits."""
    made = AE(title)
    made.connection_timeout = made.acse_timeout = CONNECT_SECONDS
    made.dimse_timeout = made.network_timeout = REPLY_SECONDS
    made.maximum_pdu_size = MOST_PDU_BYTES
    return made


class Link:
    """Reads an association's socket in place of pynetdicom, which sets no limit on time or size.

    It also reads 4 KiB at a time, and leaves TCP to hold back each short reply for 40 ms.
    """

    def __init__(self, association: Association, failed: Callable[[str], None]) -> None:
        transport = association.dul.socket
        assert transport is not None and transport.socket is not None
        self._socket, self._failed, self._message_bytes = transport.socket, failed, 0
        self._reactor = association.dul
        self._socket.settimeout(REPLY_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport.recv = self._read  # type: ignore[method-assign]
        association.bind(evt.EVT_DIMSE_RECV, self._message_ended)

    def close_when_cancelled(self, stamp: Stamp) -> None:
        """Wait until the connection has ended, or end it once the stamp is cancelled."""
        while self._socket.fileno() >= 0 and self._reactor.is_alive() and not stamp.cancelled:
            time.sleep(0.05)
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # below TLS, which another thread is in
        self._reactor.join()
        self._socket.close()  # pynetdicom does not, if the peer has spoken another protocol

    def _message_ended(self, event: evt.Event) -> None:
        self._message_bytes = 0

    def _read(self, nr_bytes: int) -> bytearray:
        self._message_bytes += nr_bytes
        try:
            if nr_bytes > MOST_PDU_BYTES:
                raise OSError(0, "it does not speak DICOM, or not with the same use of TLS")
            if self._message_bytes > MOST_BYTES:
                raise OSError(0, "it sent an object over the size limit")
            buffer, filled = bytearray(nr_bytes), 0
            while filled < nr_bytes:
                if hasattr(socket, "TCP_QUICKACK"):  # Linux; the peer's TCP waits for ours to answer
                    self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                if not (count := self._socket.recv_into(memoryview(buffer)[filled:])):
                    return buffer[:filled]
                filled += count
        except OSError as error:
            self._failed(cause_of(error))
            raise
        return buffer


@contextmanager
def associated(
    peer: DimsePeer,
    stamp: Stamp,
    contexts: list[PresentationContext],
    roles: Sequence[SCP_SCU_RoleSelectionNegotiation] = (),
    handlers: Sequence[Handler] = (),
) -> Iterator[Association]:
    """An established association. It is released at the end, or aborted if the block raises.

    Cancelling `stamp` closes the connection, so that a silent peer holds up no one who wants to quit.
    """
    opened, causes, rejections = list[float](), list[str](), list[A_ASSOCIATE_RJ]()

    def received(event: evt.Event) -> None:
        """pynetdicom forgets a rejection if the peer hangs up before its own thread has looked."""
        if isinstance(event.pdu, A_ASSOCIATE_RJ):
            rejections.append(event.pdu)

    def connected(event: evt.Event) -> None:
        opened.append(time.monotonic())
        keep_replies_for_requests(event.assoc)
        link = Link(event.assoc, causes.append)
        threading.Thread(target=link.close_when_cancelled, args=(stamp,), daemon=True).start()

    tls = (client_context(peer.tls), peer.host) if peer.tls else None
    try:
        association = entity(peer.own_title).associate(
            peer.host,
            peer.port,
            contexts,
            peer.title,
            max_pdu=MOST_PDU_BYTES,
            ext_neg=list(roles),
            tls_args=tls,
            evt_handlers=[(evt.EVT_CONN_OPEN, connected), (evt.EVT_PDU_RECV, received), *handlers],
        )
        if not opened:
            # pynetdicom only logs why it could not connect, so a second try brings the error here.
            with socket.create_connection((peer.host, peer.port), CONNECT_SECONDS) as connection:
                if tls:
                    tls[0].wrap_socket(connection, server_hostname=peer.host).close()
    except (OSError, UnicodeError) as error:
        raise NetworkError(f"{peer} cannot be reached: {cause_of(error)}") from error
    if not association.is_established:
        raise _failure(peer, association, opened, causes, rejections)
    association.unbind(evt.EVT_PDU_RECV, received)
    try:
        yield association
    except BaseException:
        association.abort()
        raise
    association.release()


def keep_replies_for_requests(association: Association) -> None:
    """On a busy machine, pynetdicom's idle loop can take a reply from under the request that waits for it.

    The loop alone asks without waiting, and no peer has anything to ask of us between our requests.
    """
    wait = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: wait(True) if block else (None, None)  # type: ignore[method-assign]


def _failure(
    peer: DimsePeer,
    association: Association,
    opened: list[float],
    causes: list[str],
    rejections: list[A_ASSOCIATE_RJ],
) -> NetworkError:
    if rejections:
        reply = rejections[0]
        words = _REJECTIONS.get((reply.source or 0, reply.reason_diagnostic or 0), "check both AE titles")
        return NetworkError(f"{peer} rejected the association: {words.format(peer=peer)}")
    if association.rejected_contexts:
        return NotOfferedError(f"{peer} does not offer this service to {peer.own_title}")
    if opened and time.monotonic() - opened[0] >= CONNECT_SECONDS:
        return NetworkError(
            f"{peer} took the connection but did not answer; check that the port is for DICOM"
        )
    cause = causes[0] if causes and peer.tls else "check that the port is for DICOM, and whether it needs TLS"
    return NetworkError(f"{peer} closed the connection: {cause}")
