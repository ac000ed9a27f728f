"""Test, save and remove archives."""

from dataclasses import dataclass
from typing import Literal

from psygnal import Signal

from core.network.peers import (
    OWN_TITLE,
    DimsePeer,
    Peer,
    Tls,
    WebPeer,
    checked_name,
    parse_address,
    saved_archives,
)
from core.session.archives.activity import Activity
from core.support.errors import UsageError
from core.support.jobs import Stamp


@dataclass
class Form:
    """An archive as the user types it. `secret` is a password, or a token if there is no `user`."""

    name: str = ""
    protocol: Literal["DICOM", "DICOMweb"] = "DICOM"
    title: str = ""
    host: str = ""
    port: str = "104"
    own_title: str = OWN_TITLE
    move_port: str = ""
    encrypted: bool = False
    url: str = ""
    signs_in: bool = False
    user: str = ""
    secret: str = ""
    authority: str = ""
    certificate: str = ""
    key: str = ""

    @classmethod
    def of(cls, name: str, peer: Peer) -> Form:
        """A saved archive. Its secret stays in the keyring."""
        tls = peer.tls or Tls()
        form = cls(name, authority=tls.authority, certificate=tls.certificate, key=tls.key)
        if isinstance(peer, WebPeer):
            form.protocol, form.url, form.signs_in, form.user = (
                "DICOMweb",
                peer.url,
                peer.needs_secret,
                peer.user,
            )
        else:
            form.title, form.host, form.port = peer.title, peer.host, str(peer.port)
            form.own_title, form.move_port = peer.own_title, str(peer.move_port or "")
            form.encrypted = peer.tls is not None
        return form

    @property
    def uses_tls(self) -> bool:
        """Whether the certificates matter."""
        return self.encrypted if self.protocol == "DICOM" else self.url.strip().lower().startswith("https")

    def peer(self) -> Peer:
        """The archive, or `UsageError` with what is wrong."""
        tls = (
            Tls(self.authority.strip(), self.certificate.strip(), self.key.strip()) if self.uses_tls else None
        )
        if self.protocol == "DICOMweb":
            if "://" not in self.url:
                raise UsageError("a DICOMweb address begins with https:// or http://")
            user = self.user.strip() if self.signs_in else ""
            return WebPeer(str(parse_address(self.url)), user, self.signs_in and not user, tls or Tls())
        title, host, own_title = self.title.strip(), self.host.strip(), self.own_title.strip()
        if not (title and host):
            raise UsageError("give the archive's AE title and its host; its administrator knows both")
        move_port = _port(self.move_port) if self.move_port.strip() else None
        return DimsePeer(title, host, _port(self.port), own_title, move_port, tls)


def _port(text: str) -> int:
    if not text.strip().isdecimal():
        raise UsageError("a port is a number, such as 104 or 11112")
    return int(text)


class Setup(Activity):
    """Saving is a request too, because the keyring may wait for the user to unlock it."""

    saved = Signal(str, description="The list has changed; this is the archive to choose, if any.")

    def test(self, form: Form) -> None:
        """Ask the archive to answer, without saving it."""

        def echo(stamp: Stamp) -> None:
            from core.network.client import client_for

            client_for(form.peer(), form.secret, stamp).echo()

        self._start("Testing…", echo, lambda _: "The archive answers.")

    def save(self, form: Form, replacing: str | None = None) -> None:
        """Save a new archive, or one in place of the archive of that name."""

        def write(stamp: Stamp) -> str:
            from core.network.credentials import remove_archive, save_archive, secret_of

            name, peer = checked_name(form.name.strip()), form.peer()
            if name != replacing and name in saved_archives():
                raise UsageError(f"there is an archive named {name} already")
            if isinstance(peer, WebPeer) and peer.needs_secret and not form.secret:
                secret_of(peer)  # one that is stored for this address and user will do
            save_archive(name, peer, form.secret)
            if replacing not in (None, name):
                remove_archive(str(replacing))
            return name

        self._start("Saving…", write, self._saved)

    def remove(self, name: str) -> None:
        """Take an archive off the list, with its secret."""

        def write(stamp: Stamp) -> str:
            from core.network.credentials import remove_archive

            remove_archive(name)
            return ""

        self._start("Removing…", write, self._saved)

    def _saved(self, name: str) -> str:
        self.saved.emit(name)
        return ""
