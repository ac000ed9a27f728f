"""What can be asked of an archive, by either protocol."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from core.network.peers import DimsePeer, NetworkError, Peer
from core.network.query import Matches, Query, Study, checked_uid
from core.network.transfers import Outgoing, Receipt, Retrieval
from core.support.errors import UnreadableImageError, UsageError, describe
from core.support.jobs import Stamp


class Client(Protocol):
    """One protocol's requests. Each opens and closes its own connection, and may raise `NetworkError`."""

    def echo(self) -> None:
        """Check that the archive answers and accepts us."""

    def find(self, query: Query) -> Matches:
        """Search for studies."""

    def retrieve(self, retrieval: Retrieval) -> None:
        """Ask for a study, and hand each object to `retrieval`."""

    def store(self, files: Sequence[Outgoing]) -> Iterator[Receipt]:
        """Send files, with a receipt for each as soon as the archive has answered."""


def client_for(peer: Peer, secret: str = "", stamp: Stamp | None = None) -> Client:
    """The client for a peer.

    Parameters
    ----------
    secret
        Stands in for the stored one, to test an archive before saving it.
    stamp
        Cancelling it ends a DIMSE request at once. A DICOMweb request ends with the object in hand.
    """
    # Each protocol's library takes longer to import than a small transfer takes.
    if isinstance(peer, DimsePeer):
        from core.network.dimse.client import DimseClient

        return DimseClient(peer, stamp or Stamp())
    from core.network.dicomweb import WebClient

    return WebClient(peer, secret)


def find_priors(peer: Peer, current: Study, stamp: Stamp | None = None) -> Matches:
    """The same patient's earlier studies, newest first."""
    if not current.patient_id:
        raise UsageError("this image has no patient id, so its priors cannot be found")
    found = client_for(peer, stamp=stamp).find(Query(patient_id=current.patient_id))
    return Matches([study for study in found.studies if study.is_prior_of(current)], found.warnings)


def retrieve(peer: Peer, retrieval: Retrieval) -> None:
    """Fetch a whole study, or raise `NetworkError` with what is missing. A cancelled one raises nothing."""
    checked_uid(retrieval.study_uid)
    try:
        client_for(peer, stamp=retrieval.stamp).retrieve(retrieval)
    except NetworkError:
        if not retrieval.stopped:
            raise
    if retrieval.stamp.cancelled:
        return
    count = f"{len(retrieval.files)} of {retrieval.expected}" if retrieval.expected else len(retrieval.files)
    if retrieval.refusals:
        raise NetworkError(f"{count} objects arrived; one was not kept because {retrieval.refusals[-1]}")
    if retrieval.missing:
        raise NetworkError(f"{count} objects arrived; {peer} could not send the rest")
    if not retrieval.files:
        raise NetworkError(f"{peer} has no study with that UID")


def send(peer: Peer, paths: Iterable[Path], stamp: Stamp | None = None) -> Iterator[Receipt]:
    """Store files in an archive. One that cannot be read or is refused does not stop the others."""
    files = []
    for path in paths:
        try:
            files.append(Outgoing.of(path))
        except (UnreadableImageError, OSError) as error:
            yield Receipt(path, False, describe(error))
    if files:
        for receipt in client_for(peer, stamp=stamp).store(files):
            yield receipt
            if stamp is not None and stamp.cancelled:
                return
