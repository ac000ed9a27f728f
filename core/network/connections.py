"""TLS contexts, and the words for a connection that failed."""

import socket
import ssl
from collections.abc import Iterator
from typing import Any

import truststore

from core.network.peers import Tls
from core.support.errors import UsageError


class _ServerContext(ssl.SSLContext):
    """Leaves the handshake to the connection's own thread, so that a silent caller holds up no other."""

    def wrap_socket(self, sock: socket.socket, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        return super().wrap_socket(sock, server_side=True, do_handshake_on_connect=False)


def client_context(tls: Tls) -> ssl.SSLContext:
    """A context that verifies the peer's certificate and its host name."""
    kind = ssl.SSLContext if tls.authority else truststore.SSLContext
    return _loaded(kind(ssl.PROTOCOL_TLS_CLIENT), tls)


def server_context(tls: Tls) -> ssl.SSLContext:
    """A context for listening. With an authority, every caller needs a certificate that it has signed."""
    if not tls.certificate:
        raise UsageError("receiving over TLS needs a certificate of our own")
    context = _ServerContext(ssl.PROTOCOL_TLS_SERVER)
    if tls.authority:
        context.verify_mode = ssl.CERT_REQUIRED
    return _loaded(context, tls)


def _loaded(context: ssl.SSLContext, tls: Tls) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    file = tls.authority
    try:
        if tls.authority:
            context.load_verify_locations(tls.authority)
        file = " with ".join(filter(None, (tls.certificate, tls.key)))
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key or None, password="")  # never prompt
    except ssl.SSLError as error:
        raise UsageError(f"{file} is not a PEM certificate, or lacks its unencrypted key") from error
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {str(error.strerror).lower()}") from error
    return context


def cause_of(error: BaseException) -> str:
    """Why a connection failed, from the innermost error that says."""
    for each in reversed(list(_chain(error))):
        match each:
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({each.verify_message.rstrip('.')})"
            case ssl.SSLError():
                reason = str(getattr(each, "reason", None) or "no reason given").replace("_", " ").lower()
                return f"TLS failed ({reason}); check that both sides use TLS, and their certificates"
            case socket.gaierror() | UnicodeError():
                return "its host name is unknown"
            case ConnectionRefusedError():
                return "the connection was refused; check the port, and that the archive is running"
            case TimeoutError():
                return "it did not answer in time; check the address and any firewall"
            case OSError(strerror=str(words)):
                return words.lower()
    return "it closed the connection early"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
