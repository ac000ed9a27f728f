"""The addresses of archives, and the list of those that the user has saved."""

import ipaddress
import re
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from core.support.errors import ConsiliumError, StoreError, UsageError
from core.support.files import replacing
from core.support.paths import home

OWN_TITLE = "CONSILIUM"
CONNECT_SECONDS = 10
"""How long a peer may take to accept a connection, and again to answer an association request."""
REPLY_SECONDS = 60
"""How long a peer may stay silent while a reply is due."""


class NetworkError(ConsiliumError):
    """An archive cannot be reached, or has refused a request."""


class Tls(msgspec.Struct, frozen=True, omit_defaults=True):
    """Paths of PEM files.

    Attributes
    ----------
    authority
        What the other side's certificate must be signed by. Empty for the system's authorities.
    certificate, key
        Our own. The key may be in the certificate's file.
    """

    authority: str = ""
    certificate: str = ""
    key: str = ""


class DimsePeer(msgspec.Struct, frozen=True, omit_defaults=True, tag="dimse"):
    """An application entity. `move_port` is where it expects `own_title` to listen during a C-MOVE."""

    title: str
    host: str
    port: int
    own_title: str = OWN_TITLE
    move_port: int | None = None
    tls: Tls | None = None

    def __post_init__(self) -> None:
        checked_title(self.title)
        checked_title(self.own_title)
        if not re.fullmatch(r"[\w.:%-]{1,253}", self.host):
            raise UsageError(f"{self.host!r} is not a host's name or address")
        for port in (self.port, self.move_port):
            if port is not None and not 0 < port < 65536:
                raise UsageError(f"{port} is not a port; ports run from 1 to 65535")

    def __str__(self) -> str:
        return f"{self.title}@{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class WebPeer(msgspec.Struct, frozen=True, omit_defaults=True, tag="dicomweb"):
    """A DICOMweb service. It wants a password if `user` is set, and a bearer token if `token` is."""

    url: str
    user: str = ""
    token: bool = False
    tls: Tls = Tls()

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        # The address is not quoted, as it may hold a password.
        if not valid or re.search(r"[\s?#]", self.url):
            raise UsageError("a DICOMweb address looks like https://pacs.example.org/dicom-web")
        if "@" in parts.netloc:
            raise UsageError("an address must not hold a user or a password; save them with the archive")
        if self.user and self.token:
            raise UsageError("an archive takes either a user with a password or a token")
        if parts.scheme == "http" and self.tls != Tls():
            raise UsageError("certificates need an https address")
        if parts.scheme == "http" and self.needs_secret and not is_loopback(parts.hostname or ""):
            raise UsageError("a password or a token is never sent unencrypted; use an https address")

    @property
    def needs_secret(self) -> bool:
        """Whether requests carry a password or a token."""
        return bool(self.user) or self.token

    def __str__(self) -> str:
        return self.url


type Peer = DimsePeer | WebPeer


def checked_title(title: str) -> str:
    """An application entity title, if PS3.5 allows it."""
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or title != title.strip():
        raise UsageError(f"{title!r} is not an AE title: that is 1 to 16 ASCII characters, with no backslash")
    return title


def is_loopback(host: str) -> bool:
    """Whether a name or an address is this machine's own, without asking a name server."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse_address(text: str) -> Peer:
    """The peer written as `TITLE@HOST:PORT` or as a DICOMweb address."""
    if "://" in text:
        scheme, _, rest = text.strip().partition("://")
        return WebPeer(f"{scheme.lower()}://{rest.rstrip('/')}")
    if found := re.fullmatch(r"(.+)@\[?([^@\[\]]+?)\]?:([0-9]{1,9})", text.strip()):
        return DimsePeer(found[1], found[2], int(found[3]))
    raise UsageError(f"{text!r} is not an archive's address; write TITLE@HOST:PORT, or https://HOST/PATH")


def peer_named(text: str) -> Peer:
    """The peer that a command's argument stands for: an address, or a saved archive's name."""
    if "@" in text or "://" in text:
        return parse_address(text)
    if peer := (saved := saved_archives()).get(text):
        return peer
    known = f"the saved ones are {', '.join(saved)}" if saved else "none is saved"
    raise UsageError(f"there is no archive named {text!r} ({known}); an address is written TITLE@HOST:PORT")


class _Saved(msgspec.Struct):
    archives: dict[str, DimsePeer | WebPeer]
    format: int = 1


def _file() -> Path:
    return home() / "archives.json"


def saved_archives() -> dict[str, Peer]:
    """The user's archives, by name."""
    try:
        saved = msgspec.json.decode(_file().read_bytes(), type=_Saved)
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UsageError) as error:
        raise StoreError(f"{_file()} is damaged ({error}); correct it or remove it") from error
    if saved.format != 1:
        raise StoreError(f"{_file()} was written by a newer release of Consilium")
    return saved.archives


def checked_name(name: str) -> str:
    """A name for an archive, if it cannot be taken for an address or an option."""
    if not re.fullmatch(r"\w[\w .'-]{0,39}", name):
        raise UsageError("an archive's name has up to 40 letters, digits, spaces, dots and hyphens")
    return name


def write_archives(archives: dict[str, Peer]) -> None:
    """Replace the saved list."""
    home().mkdir(0o700, parents=True, exist_ok=True)
    with replacing(_file()) as temporary:
        temporary.write_bytes(msgspec.json.format(msgspec.json.encode(_Saved(archives))))
