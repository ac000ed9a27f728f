"""Passwords and tokens, which live in the system's keyring or in systemd's credentials and nowhere else."""

import os
from contextlib import suppress
from pathlib import Path

import keyring
from keyring.errors import KeyringError

from core.network.peers import (
    NetworkError,
    Peer,
    WebPeer,
    checked_name,
    saved_archives,
    write_archives,
)
from core.support.errors import UsageError

SYSTEMD_CREDENTIAL = "archive-secret"
_SERVICE = "Consilium"


def secret_of(peer: WebPeer) -> str:
    """An archive's password or token."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and (file := Path(folder, SYSTEMD_CREDENTIAL)).exists():
        return file.read_text("utf-8").rstrip("\r\n")
    try:
        secret = keyring.get_password(_SERVICE, _account(peer))
    except KeyringError as error:
        raise NetworkError(
            f"the password or token for {peer} cannot be read: the system's keyring is missing or locked, "
            f"and systemd gave no credential named {SYSTEMD_CREDENTIAL}"
        ) from error
    if secret is None:
        raise NetworkError(f"the keyring has no password or token for {peer}; save the archive again")
    return secret


def save_archive(name: str, peer: Peer, secret: str = "") -> None:
    """Add an archive to the saved list, or replace the one of that name. An empty secret keeps the old."""
    archives = saved_archives()
    replaced = archives.get(checked_name(name))
    if secret and isinstance(peer, WebPeer) and peer.needs_secret:
        try:
            keyring.set_password(_SERVICE, _account(peer), secret)
        except KeyringError as error:
            raise NetworkError(
                "the system's keyring is missing or locked, and a password or token is kept nowhere else"
            ) from error
    write_archives(archives | {name: peer})
    _forget_if_unused(replaced)


def remove_archive(name: str) -> None:
    """Take an archive off the saved list, with its secret."""
    archives = saved_archives()
    if (removed := archives.pop(name, None)) is None:
        raise UsageError(f"there is no archive named {name!r}")
    write_archives(archives)
    _forget_if_unused(removed)


def _account(peer: WebPeer) -> str:
    """It includes the address, so a secret never follows an archive's name to another host."""
    return f"{peer.user or 'token'} at {peer.url}"


def _forget_if_unused(peer: Peer | None) -> None:
    if not (isinstance(peer, WebPeer) and peer.needs_secret):
        return
    others = (each for each in saved_archives().values() if isinstance(each, WebPeer) and each.needs_secret)
    if _account(peer) not in map(_account, others):
        with suppress(KeyringError):  # a service's secret was never in the keyring
            keyring.delete_password(_SERVICE, _account(peer))
