"""`consilium archives`: list, save, test or remove the archives that the user has named."""

import getpass
import sys
from argparse import Namespace

from core.network.client import client_for
from core.network.credentials import SYSTEMD_CREDENTIAL, remove_archive, save_archive
from core.network.peers import (
    DimsePeer,
    Peer,
    WebPeer,
    checked_name,
    parse_address,
    peer_named,
    saved_archives,
)
from core.support.errors import UsageError
from viewer.cli.arguments import Add, add_flags
from viewer.cli.peers import add_connection, add_move_port, with_options

_ARGUMENTS = {"list": (), "add": ("NAME", "ADDRESS"), "test": ("PEER",), "remove": ("NAME",)}


def add_arguments(add: Add) -> None:
    """The command's options."""
    add(
        "action",
        nargs="?",
        default="list",
        choices=_ARGUMENTS,
        help="list, add NAME ADDRESS, test PEER or remove NAME",
    )
    add("words", nargs="*", metavar="ARGUMENT", help="an ADDRESS is TITLE@HOST:PORT, or a DICOMweb address")
    add_connection(add)
    add_move_port(add)
    add(
        "--user",
        default="",
        help="DICOMweb: sign in as this user; the password is asked for, or read from a pipe",
    )
    add_flags(
        add,
        token="DICOMweb: sign in with a bearer token, which is asked for, or read from a pipe",
        systemd_credential=f"ask for no password or token; the service gets it as {SYSTEMD_CREDENTIAL}",
    )


def run(options: Namespace) -> int:
    """Do what the action says."""
    match options.action, options.words:
        case "list", []:
            for name, peer in (archives := saved_archives()).items():
                print(f"{name}\t{peer}{_details(peer)}")
            if not archives:
                print(
                    "No archive is saved. Add one with `consilium archives add NAME ADDRESS`.",
                    file=sys.stderr,
                )
        case "add", [name, address]:
            checked_name(name)
            save_archive(name, *_signed_in(parse_address(address), options))
            print(f"Saved {name}.")
        case "test", [name]:
            peer, secret = _signed_in(peer_named(name), options)
            client_for(peer, secret).echo()
            print(f"{peer} answers.")
        case "remove", [name]:
            remove_archive(name)
            print(f"Removed {name}.")
        case action, _:
            raise UsageError(f"write `consilium archives {' '.join((action, *_ARGUMENTS[action]))}`")
    return 0


def _signed_in(peer: Peer, options: Namespace) -> tuple[Peer, str]:
    peer = with_options(peer, options)
    if not (options.user or options.token):
        return peer, ""
    if not isinstance(peer, WebPeer):
        raise UsageError("--user and --token are for DICOMweb addresses")
    peer = WebPeer(peer.url, options.user, options.token, peer.tls)
    if options.systemd_credential:
        return peer, ""
    what = "Token" if options.token else "Password"
    secret = getpass.getpass(f"{what}: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if not secret:
        raise UsageError(f"no {what.lower()} was given")
    return peer, secret


def _details(peer: Peer) -> str:
    notes: list[object]
    if isinstance(peer, DimsePeer):
        notes = [
            f"as {peer.own_title}",
            peer.move_port and f"C-MOVE to port {peer.move_port}",
            peer.tls and "TLS",
        ]
    else:
        notes = [peer.user and f"as {peer.user}", peer.token and "with a token"]
    return "".join(f"\t{note}" for note in notes if note)
