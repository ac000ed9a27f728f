"""Accept associations and stored objects, for the service and for the length of a C-MOVE."""

import ipaddress
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydicom import uid
from pynetdicom import AllStoragePresentationContexts, build_context, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from core.network.connections import cause_of, server_context
from core.network.dimse.association import Handler, Link, entity
from core.network.instances import COMPRESSED, UNCOMPRESSED
from core.network.peers import OWN_TITLE, NetworkError, Tls, checked_title, is_loopback
from core.support.errors import UsageError

MOST_ASSOCIATIONS = 10
_CLASSES = {each.abstract_syntax for each in AllStoragePresentationContexts} | {Verification}
# Deflate is left out because a small object could unpack to any size.
_SYNTAXES = {*UNCOMPRESSED, uid.ExplicitVRBigEndian, *COMPRESSED}

type Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class Caller:
    """Who may connect: a title, or None for any, from one of some networks."""

    title: str | None
    networks: tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]

    @classmethod
    def parse(cls, text: str) -> Caller:
        """Read `TITLE@HOST`. The host is an address, a network such as 10.1.2.0/24, or a name to look up."""
        title, _, host = text.rpartition("@")
        if not title or not host:
            raise UsageError(f"{text!r} is not a caller; write TITLE@HOST")
        try:
            return cls(checked_title(title), (ipaddress.ip_network(host.strip("[]"), strict=False),))
        except ValueError:
            pass
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise UsageError(f"the caller {text} cannot be listed: {cause_of(error)}") from error
        return cls(title, tuple(ipaddress.ip_network(each[4][0]) for each in found))

    def matches(self, title: str, address: Address) -> bool:
        """Whether a request comes from this caller."""
        return self.title in (None, title) and any(address in network for network in self.networks)


@dataclass(frozen=True)
class Endpoint:
    """Where and for whom to listen. Only on loopback may the list of callers be empty, admitting any."""

    port: int
    address: str = "127.0.0.1"
    title: str = OWN_TITLE
    callers: tuple[Caller, ...] = ()
    tls: Tls | None = None

    def __post_init__(self) -> None:
        checked_title(self.title)
        if not 0 <= self.port < 65536:
            raise UsageError(f"{self.port} is not a port; ports run from 1 to 65535")
        if not self.callers and not is_loopback(self.address):
            raise UsageError("to listen beyond this machine, list each caller with --allow TITLE@HOST")


@contextmanager
def listening(
    endpoint: Endpoint, handlers: Sequence[Handler], refused: Callable[[str], None] = lambda words: None
) -> Iterator[int]:
    """Listen until the block ends, and yield the port. `refused` hears of each caller turned away."""

    def connected(event: evt.Event) -> None:
        address = event.assoc.requestor.address
        Link(event.assoc, lambda cause: refused(f"a connection from {address} was dropped: {cause}"))

    def report(event: evt.Event, reason: str) -> None:
        caller = event.assoc.requestor
        refused(f"an association from {caller.ae_title!r} at {caller.address} was rejected: {reason}")

    def requested(event: evt.Event) -> None:
        association = event.assoc
        try:
            rejection = _screen(endpoint, event)
        except Exception:  # pynetdicom would log it, and then let the caller in
            rejection = (1, "its request is malformed")
        if rejection:
            report(event, rejection[1])
            association.acse.send_reject(1, 1, rejection[0])
            association.kill()

    ours = entity(endpoint.title)
    ours.maximum_associations = MOST_ASSOCIATIONS
    own: list[Handler] = [
        (evt.EVT_CONN_OPEN, connected),
        (evt.EVT_REQUESTED, requested),
        (evt.EVT_REJECTED, lambda event: report(event, f"{MOST_ASSOCIATIONS} others are open")),
    ]
    context = server_context(endpoint.tls) if endpoint.tls else None
    try:
        server = ours.start_server(
            (endpoint.address, endpoint.port),
            block=False,
            ssl_context=context,
            evt_handlers=[*own, *handlers],
            contexts=[build_context(Verification)],
        )
    except (OSError, UnicodeError) as error:
        place = f"port {endpoint.port} of {endpoint.address}"
        raise NetworkError(f"cannot listen on {place}: {cause_of(error)}") from error
    assert server is not None
    try:
        yield server.server_address[1]
    finally:
        ours.shutdown()


def _screen(endpoint: Endpoint, event: evt.Event) -> tuple[int, str] | None:
    """The reason to reject a request (PS3.8 9.3.4). If there is none, offer what it proposes."""
    requestor = event.assoc.requestor
    request = requestor.primitive
    assert request is not None
    requestor.ae_title = request.calling_ae_title
    address = ipaddress.ip_address(requestor.address)
    address = getattr(address, "ipv4_mapped", None) or address
    if endpoint.callers and not any(each.matches(requestor.ae_title, address) for each in endpoint.callers):
        return 3, "it is not a listed caller"
    if request.called_ae_title != endpoint.title:
        return 7, f"it called {request.called_ae_title!r}, and we are {endpoint.title}"
    # The caller's own order is kept, so that it has no reason to convert an image, least of all with loss.
    offered: dict[uid.UID, list[uid.UID]] = {}
    for each in request.presentation_context_definition_list:
        if each.abstract_syntax and each.abstract_syntax in _CLASSES:
            offered.setdefault(each.abstract_syntax, []).extend(
                filter(_SYNTAXES.__contains__, each.transfer_syntax)
            )
    event.assoc.acceptor.supported_contexts = [
        build_context(sop_class, list(syntaxes or UNCOMPRESSED)) for sop_class, syntaxes in offered.items()
    ]
    return None
