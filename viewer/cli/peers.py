"""The options that name an archive and say how to reach it."""

from argparse import Namespace
from pathlib import Path

from core.network.peers import OWN_TITLE, DimsePeer, Peer, Tls, WebPeer, peer_named
from core.support.errors import UsageError
from viewer.cli.arguments import Add, add_flags

PEER_HELP = "a saved archive's name, TITLE@HOST:PORT, or a DICOMweb address"


def add_peer(add: Add, option: str) -> None:
    """The archive that a command talks to."""
    add(option, dest="peer", required=True, metavar="PEER", help=PEER_HELP)
    add_connection(add)


def add_connection(add: Add) -> None:
    """Our title, and TLS."""
    add("--title", metavar="TITLE", help=f"our own AE title (default: {OWN_TITLE})")
    add_flags(add, tls="encrypt DIMSE, and verify the archive's certificate; https always does")
    add_certificates(add, "trust the archive's certificate only if this authority signed it")


def add_certificates(add: Add, authority_help: str) -> None:
    """The files of TLS."""
    add("--ca", type=Path, metavar="PEM", help=authority_help)
    add("--certificate", type=Path, metavar="PEM", help="our own certificate, for TLS")
    add("--key", type=Path, metavar="PEM", help="its private key, if that is a separate file")


def add_move_port(add: Add) -> None:
    """The port for C-MOVE."""
    add("--move-port", type=int, metavar="N", help="for an archive without C-GET: the port it knows us by")


def chosen_tls(options: Namespace) -> Tls | None:
    """The files that were named, if any."""
    if options.key and not options.certificate:
        raise UsageError("--key needs --certificate")
    files = (options.ca, options.certificate, options.key)
    return Tls(*(str(file.absolute()) if file else "" for file in files)) if any(files) else None


def chosen_peer(options: Namespace) -> Peer:
    """The archive that was named, with the options that overrule its saved settings."""
    return with_options(peer_named(options.peer), options)


def with_options(peer: Peer, options: Namespace) -> Peer:
    """A peer with the options of `add_connection` and `add_move_port`."""
    tls, move_port = chosen_tls(options), getattr(options, "move_port", None)
    if isinstance(peer, DimsePeer):
        tls = tls or peer.tls or (Tls() if options.tls else None)
        move_port = peer.move_port if move_port is None else move_port
        return DimsePeer(peer.title, peer.host, peer.port, options.title or peer.own_title, move_port, tls)
    if options.title or move_port is not None:
        raise UsageError("--title and --move-port are not for DICOMweb addresses")
    if options.tls and not peer.url.startswith("https"):
        raise UsageError("for TLS, a DICOMweb address begins with https")
    return WebPeer(peer.url, peer.user, peer.token, tls or peer.tls)
