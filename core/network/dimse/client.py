"""C-ECHO, C-FIND, C-GET, C-MOVE and C-STORE as a service user, in the Study Root model (PS3.4 B and C)."""

import ipaddress
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import batched

from pydicom import Dataset, uid
from pynetdicom import StoragePresentationContexts, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from core.io.dicom import codecs
from core.network.dimse.association import Handler, NotOfferedError, associated
from core.network.dimse.listener import Caller, Endpoint, listening
from core.network.instances import COMPRESSED, UNCOMPRESSED
from core.network.peers import DimsePeer, NetworkError
from core.network.query import RETURN_KEYS, Matches, Query, text_of
from core.network.transfers import Outgoing, Receipt, Retrieval
from core.support.errors import UnreadableImageError
from core.support.jobs import Stamp

_ECHO = "1.2.840.10008.1.1"
_FIND, _MOVE, _GET = (f"1.2.840.10008.5.1.4.1.2.2.{number}" for number in (1, 2, 3))
_MOST_CONTEXTS = 128
_PENDING = (0xFF00, 0xFF01)
_CANCELLED, _SOME_FAILED, _ALL_FAILED, _UNKNOWN_DESTINATION = 0xFE00, 0xB000, 0xA702, 0xA801
_OFTEN_COMPRESSED = (
    *(uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation, uid.CTImageStorage),
    *(uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.SecondaryCaptureImageStorage),
    *(uid.VLPhotographicImageStorage, uid.DermoscopicPhotographyImageStorage),
    *(uid.VLMicroscopicImageStorage, uid.VLWholeSlideMicroscopyImageStorage),
)


class DimseClient:
    """The requests of `core.network.client.Client`, over DIMSE."""

    def __init__(self, peer: DimsePeer, stamp: Stamp) -> None:
        self.peer, self._stamp = peer, stamp

    def echo(self) -> None:
        """Send a C-ECHO."""
        with associated(self.peer, self._stamp, [_context(_ECHO)]) as association:
            if self._code(reply := association.send_c_echo()):
                raise self._refusal("the test", reply)

    def find(self, query: Query) -> Matches:
        """Send a C-FIND."""
        warnings: list[str] = []
        with closing(self._search(dict.fromkeys(RETURN_KEYS, "") | query.keys(), warnings)) as replies:
            return Matches.of(query, replies, warnings)

    def _search(self, keys: dict[str, str], warnings: list[str]) -> Generator[Dataset]:
        with associated(self.peer, self._stamp, [_context(_FIND)]) as association:
            matched = False
            for reply, match in association.send_c_find(_identifier(keys), _FIND):
                if (code := self._code(reply)) in _PENDING and match is not None:
                    matched = True
                    yield match
                elif code in _PENDING:
                    warnings.append("a damaged match was left out")
                elif code and (matched or code == _CANCELLED):
                    warnings.append(f"the archive cut the list short (status {code:04X}); narrow the search")
                elif code:
                    raise self._refusal("the search", reply)

    def retrieve(self, retrieval: Retrieval) -> None:
        """Use C-GET, and then C-MOVE for whatever that did not bring, if we have a port for it."""
        handler: Handler = (evt.EVT_C_STORE, lambda event: retrieval.keep(event.encoded_dataset()))
        try:
            for contexts in self._proposals(retrieval):
                self._get(retrieval, contexts, handler)
                if retrieval.stopped or not retrieval.missing:
                    return
        except NotOfferedError:
            if self.peer.move_port is None:
                raise NetworkError(
                    f"{self.peer} does not allow C-GET. For C-MOVE, give the port at which it knows "
                    f"{self.peer.own_title} (--move-port, or the archive's settings)"
                ) from None
        if self.peer.move_port is not None:
            self._move(retrieval, self.peer.move_port, handler)

    def _proposals(self, retrieval: Retrieval) -> Iterator[list[PresentationContext]]:
        """What to offer to receive, in one C-GET after another until the study is whole.

        A context settles on one transfer syntax and an association has 128, so every class cannot be
        offered in every syntax. An archive that names the study's classes needs a single C-GET.
        """
        keys = {"StudyInstanceUID": retrieval.study_uid, "SOPClassesInStudy": ""}
        try:
            named = [text_of(match, "SOPClassesInStudy") for match in self._search(keys, [])]
        except _RefusedError, NotOfferedError:
            named = [""]
        if not named:
            raise NetworkError(f"{self.peer} has no study with that UID")
        classes = sorted({each for text in named for each in text.split("\\") if uid.UID(each).is_valid})
        syntaxes = [UNCOMPRESSED, *((each,) for each in COMPRESSED)]
        if classes:
            yield from _in_batches([_context(each, offer) for each in classes for offer in syntaxes])
            return
        usual = [str(each.abstract_syntax) for each in StoragePresentationContexts]
        yield from _in_batches([_context(each) for each in dict.fromkeys([*_OFTEN_COMPRESSED, *usual])])
        yield from _in_batches(
            [_context(each, offer) for each in _OFTEN_COMPRESSED for offer in syntaxes[1:]]
        )

    def _get(self, retrieval: Retrieval, contexts: list[PresentationContext], handler: Handler) -> None:
        classes = dict.fromkeys(str(each.abstract_syntax) for each in contexts)
        roles = [build_role(each, scp_role=True) for each in classes]
        with associated(self.peer, self._stamp, [_context(_GET), *contexts], roles, [handler]) as association:
            if not _accepted(association, _GET):
                raise NotOfferedError
            replies = association.send_c_get(_identifier({"StudyInstanceUID": retrieval.study_uid}), _GET)
            self._follow(association, replies, retrieval)

    def _move(self, retrieval: Retrieval, port: int, handler: Handler) -> None:
        peer = self.peer
        with associated(peer, self._stamp, [_context(_MOVE)]) as association:
            # Only the archive is admitted, and only on the interface that leads to it.
            archive = Caller(None, (ipaddress.ip_network(association.acceptor.address),))
            endpoint = Endpoint(port, association.requestor.address, peer.own_title, (archive,), peer.tls)
            with listening(endpoint, [handler]):
                identifier = _identifier({"StudyInstanceUID": retrieval.study_uid})
                self._follow(
                    association, association.send_c_move(identifier, peer.own_title, _MOVE), retrieval
                )

    def _follow(
        self, association: Association, replies: Iterable[tuple[Dataset, object]], retrieval: Retrieval
    ) -> None:
        for reply, _ in replies:
            if retrieval.stopped:
                association.abort()  # many archives read a C-CANCEL only when they have sent everything
                return
            code = self._code(reply)
            counts = [
                reply.get(f"NumberOf{kind}Suboperations") or 0
                for kind in ("Remaining", "Completed", "Warning", "Failed")
            ]
            if code in (_SOME_FAILED, _ALL_FAILED, _CANCELLED) and not any(counts):
                counts = [len(retrieval.files) + 1]
            retrieval.expected = max(retrieval.expected or 0, sum(counts)) or None
            if code == _UNKNOWN_DESTINATION:
                raise NetworkError(f"{self.peer} does not know {self.peer.own_title} as a C-MOVE destination")
            if code not in (0, _SOME_FAILED, *_PENDING) and not (retrieval.missing or retrieval.refusals):
                raise self._refusal("to send the study", reply)

    def store(self, files: Sequence[Outgoing]) -> Iterator[Receipt]:
        """Send each file as it is, or decompressed if the archive takes it no other way."""
        kinds = list(dict.fromkeys((file.sop_class, file.syntax) for file in files))
        for batch in batched(kinds, _MOST_CONTEXTS // 2, strict=False):
            contexts = [_context(sop_class, [syntax]) for sop_class, syntax in batch]
            contexts += map(_context, dict.fromkeys(sop_class for sop_class, _ in batch))
            chosen = [file for file in files if (file.sop_class, file.syntax) in batch]
            try:
                with associated(self.peer, self._stamp, contexts) as association:
                    for file in chosen:
                        yield self._store(association, file)
            except NotOfferedError:
                yield from map(_not_taken, chosen)

    def _store(self, association: Association, file: Outgoing) -> Receipt:
        if not association.is_established:
            raise self._broken()
        accepted = _accepted(association, file.sop_class)
        if file.syntax not in accepted and not (accepted & {*UNCOMPRESSED} and file.syntax.is_little_endian):
            return _not_taken(file)
        try:
            tags = file.read()
            if file.syntax not in accepted and file.syntax.is_compressed:
                _decompress(tags)
            reply = association.send_c_store(tags)
        except UnreadableImageError as error:
            return Receipt(file.path, False, str(error))
        except ValueError, AttributeError:
            return Receipt(file.path, False, "it cannot be encoded as its header says")
        return Receipt.of(file.path, self._code(reply))

    def _code(self, reply: Dataset) -> int:
        if "Status" not in reply:
            raise self._broken()
        return int(reply.Status)

    def _broken(self) -> NetworkError:
        return NetworkError(
            f"{self.peer} broke off or fell silent; if it always does, "
            f"ask its administrator to allow this request from {self.peer.own_title}"
        )

    def _refusal(self, what: str, reply: Dataset) -> NetworkError:
        comment = text_of(reply, "ErrorComment")
        return _RefusedError(
            f"{self.peer} refused {what} (status {reply.Status:04X}{comment and f': {comment!r}'})"
        )


class _RefusedError(NetworkError):
    """A request ended with a failure status."""


def _context(sop_class: str, syntaxes: Sequence[str] = UNCOMPRESSED) -> PresentationContext:
    return build_context(sop_class, list(syntaxes))


def _in_batches(contexts: list[PresentationContext]) -> Iterator[list[PresentationContext]]:
    return map(list, batched(contexts, _MOST_CONTEXTS - 1, strict=False))


def _accepted(association: Association, sop_class: str) -> set[uid.UID]:
    return {
        each.transfer_syntax[0] for each in association.accepted_contexts if each.abstract_syntax == sop_class
    }


def _not_taken(file: Outgoing) -> Receipt:
    return Receipt(file.path, False, f"the archive does not take {file.sop_class.name} as {file.syntax.name}")


def _identifier(keys: dict[str, str]) -> Dataset:
    identifier = Dataset()
    # Older archives know no UTF-8, so the narrowest character set that will do is named.
    if (widest := max("".join(keys.values()), default="")) > "\x7f":
        identifier.SpecificCharacterSet = "ISO_IR 100" if widest <= "\xff" else "ISO_IR 192"
    identifier.QueryRetrieveLevel = "STUDY"
    identifier.update(keys)  # type: ignore[arg-type]
    return identifier


def _decompress(tags: Dataset) -> None:
    plugin = codecs.PLUGIN if tags.file_meta.TransferSyntaxUID in codecs.CODECS else ""
    try:
        tags.decompress(generate_instance_uid=False, decoding_plugin=plugin)
    except Exception as error:  # each codec has errors of its own
        raise UnreadableImageError(
            "the archive takes it only uncompressed, and it cannot be decoded"
        ) from error
