"""QIDO-RS, WADO-RS and STOW-RS (PS3.18 10), on dicomweb-client."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from typing import Any

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from requests.adapters import HTTPAdapter

from core.network.connections import cause_of, client_context
from core.network.credentials import secret_of
from core.network.instances import MOST_BYTES
from core.network.peers import CONNECT_SECONDS, REPLY_SECONDS, NetworkError, WebPeer
from core.network.query import RETURN_KEYS, Matches, Query, Study, text_of
from core.network.transfers import Outgoing, Receipt, Retrieval
from core.support.errors import UnreadableImageError

_PAGE = 200
_CHUNK_BYTES = 1 << 18
_AS_STORED = (("application/dicom", "*"),)
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: "it wants another user, password or token",
    HTTPStatus.FORBIDDEN: "this account may not do that",
    HTTPStatus.NOT_FOUND: "check the address, which usually ends in a path such as /dicom-web",
    HTTPStatus.TOO_MANY_REQUESTS: "it is busy; try again later",
    HTTPStatus.SERVICE_UNAVAILABLE: "it is busy or down; try again later",
}
_ESCAPED = re.compile(r"[^A-Za-z0-9_.~*?-]+")
_OBJECT_REFUSED = (400, 409, 413, 415)
"""STOW-RS statuses that are about what was sent, and not about the archive."""


class _Adapter(HTTPAdapter):
    """Verifies with our TLS context, follows no redirection, and bounds what a reply may bring."""

    def __init__(self, peer: WebPeer) -> None:
        super().__init__()
        self._peer = peer
        self._context = client_context(peer.tls) if peer.url.startswith("https") else None
        self.unclaimed_bytes = 0
        """Read since the reply began, or since the last object in it ended."""
        self.last: requests.Response | None = None

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, _ = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {"ssl_context": self._context} if self._context else {}

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """The context verifies. Here requests would add its own authorities to the user's."""

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> requests.Response:
        request.headers.pop("Host", None)  # dicomweb-client writes it without the port
        # RFC 3986 allows wildcards as they are, and "+" for a space is only a habit of forms.
        path, mark, query = str(request.url).partition("?")
        request.url = path + mark + query.replace("%2A", "*").replace("%3F", "?").replace("+", "%20")
        self.last = response = super().send(request, *arguments, **options)
        if response.is_redirect:
            response.close()
            raise NetworkError(
                f"{self._peer} redirects elsewhere, which is not followed; give its own address"
            )
        self.unclaimed_bytes = 0
        response.iter_content = partial(self._bounded, response)  # type: ignore[method-assign]
        return response

    def _bounded(self, response: requests.Response, *arguments: Any, **options: Any) -> Iterator[bytes]:
        for chunk in requests.Response.iter_content(response, *arguments, **options):
            self.unclaimed_bytes += len(chunk)
            if self.unclaimed_bytes > MOST_BYTES:
                raise NetworkError(f"{self._peer} sent an object larger than {MOST_BYTES >> 20} MiB")
            yield chunk


class WebClient:
    """The requests of `core.network.client.Client`, over DICOMweb."""

    def __init__(self, peer: WebPeer, secret: str = "") -> None:
        self.peer, self._secret, self._adapter = peer, secret, _Adapter(peer)

    @contextmanager
    def _connected(self) -> Iterator[DICOMwebClient]:
        peer = self.peer
        with requests.Session() as session:
            session.trust_env = False  # no proxy or .netrc that the user did not name here
            session.headers["Accept"] = "application/dicom+json"
            for scheme in ("http://", "https://"):
                session.mount(scheme, self._adapter)
            if peer.needs_secret:
                secret = self._secret or secret_of(peer)
                if peer.user:
                    session.auth = (peer.user.encode(), secret.encode())  # type: ignore[assignment]
                elif secret.isascii() and secret.isprintable():
                    session.headers["Authorization"] = f"Bearer {secret.strip()}"
                else:
                    raise NetworkError("a token is one line of ASCII characters")
            client = DICOMwebClient(
                peer.url,
                session,
                chunk_size=_CHUNK_BYTES,
                permissive_uid=True,
                timeout=(CONNECT_SECONDS, REPLY_SECONDS),
            )
            client.set_http_retry_params(retry=False)  # the user, or the service's queue, tries again
            try:
                yield client
            except requests.HTTPError as error:
                raise NetworkError(f"{peer} answered {_in_words(_status(error))}") from error
            except (
                requests.ConnectionError,
                requests.Timeout,
                requests.exceptions.ChunkedEncodingError,
            ) as error:
                raise NetworkError(f"the connection to {peer} failed: {cause_of(error)}") from error
            except NetworkError:
                raise
            except Exception as error:  # the JSON, XML, multipart and DICOM parsers each have their own
                raise NetworkError(f"{peer} gave a reply that is damaged or not DICOMweb") from error
            finally:
                if self._adapter.last is not None:
                    self._adapter.last.close()

    def echo(self) -> None:
        """DICOMweb has no echo, so this searches for a study that cannot exist."""
        with self._connected() as client:
            for match in client.search_for_studies(limit=1, search_filters={"StudyInstanceUID": "2.25.0"}):
                Dataset.from_json(match)

    def find(self, query: Query) -> Matches:
        """Search page by page."""
        keys, warnings = query.keys(), list[str]()
        with self._connected() as client:
            found = Matches.of(query, self._pages(client, keys, warnings), warnings)
            # Debian's Orthanc decodes no escape, and would deny having any Müller. Wildcards need none.
            wider = {keyword: _ESCAPED.sub("*", value) for keyword, value in keys.items()}
            if found.studies or wider == keys or not "".join(wider.values()).strip("*?"):
                return found
            found = Matches.of(query, self._pages(client, wider, warnings), warnings)
        return Matches(list(filter(query.is_in_name, found.studies)), found.warnings)

    def _pages(self, client: DICOMwebClient, keys: dict[str, str], warnings: list[str]) -> Iterator[Dataset]:
        seen, offset = set[str](), 0
        # A short page proves nothing, as an archive may have a lower limit of its own and not say so.
        while page := client.search_for_studies(
            limit=_PAGE, offset=offset, fields=RETURN_KEYS, search_filters=keys
        ):
            assert self._adapter.last is not None
            warning = self._adapter.last.headers.get("Warning", "")
            more = "additional results" in warning
            if warning and not more:
                warnings.append(f"the archive warns: {warning}")
            matches = [Dataset.from_json(each) for each in page]
            if seen >= (uids := {text_of(each, "StudyInstanceUID") for each in matches}):
                if more or len(page) >= _PAGE:
                    warnings.append("the archive gives only its first page of matches; narrow the search")
                return
            seen |= uids
            offset += len(page)
            yield from matches

    def retrieve(self, retrieval: Retrieval) -> None:
        """Stream the study as the archive stores it, or else in the default transfer syntax."""
        with self._connected() as client:
            keys = {"StudyInstanceUID": retrieval.study_uid}
            try:
                for match in client.search_for_studies(fields=RETURN_KEYS, search_filters=keys):
                    if (study := Study.of(Dataset.from_json(match))).study_uid == retrieval.study_uid:
                        retrieval.expected = study.instances
            except requests.HTTPError:
                pass  # an archive need not offer searches in order to serve a study
            try:
                objects = client.iter_study(retrieval.study_uid, _AS_STORED)
            except requests.HTTPError as error:
                if _status(error) in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                    return
                if _status(error) not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_ACCEPTABLE):
                    raise
                objects = client.iter_study(retrieval.study_uid)
            for tags in objects:
                self._adapter.unclaimed_bytes = 0
                # Writing would give a truncated value a length that fits, so the bytes are taken as read.
                retrieval.keep(tags.buffer.getvalue())
                if retrieval.stopped:
                    return

    def store(self, files: Sequence[Outgoing]) -> Iterator[Receipt]:
        """Send one file to a request, so that each has its own answer."""
        with self._connected() as client:
            for file in files:
                yield self._store(client, file)

    def _store(self, client: DICOMwebClient, file: Outgoing) -> Receipt:
        try:
            client.store_instances([file.read()])
        except UnreadableImageError as error:
            return Receipt(file.path, False, str(error))
        except requests.HTTPError as error:
            if _status(error) not in _OBJECT_REFUSED:
                raise
        assert self._adapter.last is not None
        return _receipt(file, self._adapter.last)


def _receipt(file: Outgoing, response: requests.Response) -> Receipt:
    """Read the Store Instances Response Module (PS3.18 I.1)."""
    is_json = "json" in response.headers.get("Content-Type", "") and response.content
    try:
        reply = Dataset.from_json(response.json()) if is_json else Dataset()
    except ValueError, TypeError, KeyError, AttributeError:
        reply = Dataset()
    for item in reply.get("FailedSOPSequence") or ():
        return Receipt.of(file.path, item.get("FailureReason") or 0x0110)
    for item in reply.get("ReferencedSOPSequence") or ():
        return Receipt.of(file.path, item.get("WarningReason") or 0)
    if not response.ok:
        return Receipt(file.path, False, f"the archive answered {_in_words(response.status_code)}")
    # A sign-in page also answers 200, so success needs the archive's own word or an empty reply.
    if response.status_code == HTTPStatus.ACCEPTED or response.content:
        return Receipt(file.path, False, "the archive's reply does not say that it was stored")
    return Receipt(file.path, True)


def _status(error: requests.HTTPError) -> int:
    assert error.response is not None
    return error.response.status_code


def _in_words(status: int) -> str:
    if status not in HTTPStatus:
        return f"HTTP {status}"
    advice = _ADVICE.get(known := HTTPStatus(status))
    return f"HTTP {status} {known.phrase}" + (f": {advice}" if advice else "")
