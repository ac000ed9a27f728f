"""Search an archive, and retrieve its studies into the worklist."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from psygnal import Signal

from core.io.acquisition import Acquisition
from core.network.peers import Peer
from core.network.query import Matches, Query, Study
from core.session.archives.activity import Activity, counted
from core.session.privacy import Privacy
from core.support.errors import sentence
from core.support.jobs import Stamp
from core.support.paths import home

if TYPE_CHECKING:
    from core.network.transfers import Retrieval

COLUMNS = ("Patient", "Id", "Born", "Study date", "Accession", "Modality", "Description", "Objects")
_HANDOVER_SECONDS = 1
"""The first image is handed over at once. The others come in batches, as each sorts the list afresh."""


def retrieved_folder() -> Path:
    """Where the window keeps its copies, until the user deletes them."""
    return home() / "retrieved"


class Browser(Activity):
    """The matches of the last search, which are always retrieved from the archive that gave them."""

    listed = Signal(description="The rows have changed.")
    arrived = Signal(list, bool, description="Paths of images, and whether to open the first.")
    cut_short = Signal(str, description="A study in the worklist is incomplete.")

    def __init__(self, privacy: Privacy) -> None:
        super().__init__()
        self.privacy, self.studies, self.are_priors = privacy, list[Study](), False
        self._peer: Peer | None = None
        self._retrievals: list[Retrieval] = []
        self._expected = self._handed_over = 0
        self._handed_at = 0.0
        privacy.changed.connect(self._announce)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The matches, under `COLUMNS`."""
        return [
            (
                self.privacy.mask(
                    " ".join(each.patient_name.replace("^", " ").replace("=", " / ").split()), "Hidden"
                ),
                *map(self.privacy.mask, (each.patient_id, each.birth_date, each.date, each.accession_number)),
                " ".join(each.modalities),
                self.privacy.mask(each.description),
                "" if each.instances is None else str(each.instances),
            )
            for each in self.studies
        ]

    @property
    def progress(self) -> tuple[int, int]:
        """How many objects have come, and of how many."""
        total = max(self._expected, sum(each.expected or 0 for each in self._retrievals))
        return (sum(len(each.files) for each in self._retrievals), total) if total else (0, 0)

    def search(self, peer: Peer, query: Query) -> None:
        """List the studies that match."""

        def find(stamp: Stamp) -> Matches:
            from core.network.client import client_for

            return client_for(peer, stamp=stamp).find(query)

        self._find(peer, find, priors=False)

    def find_priors(self, peer: Peer, current: Acquisition) -> None:
        """List a patient's earlier studies. Retrieving them leaves the open image open."""

        def find(stamp: Stamp) -> Matches:
            from core.network.client import find_priors

            patient = (current.patient_name, current.patient_id, current.issuer, current.birth_date)
            return find_priors(
                peer, Study(current.study_uid, *patient, current.study_date, current.study_time), stamp
            )

        self._find(peer, find, priors=True)

    def clear(self) -> None:
        """Forget the matches, and any request about them."""
        super().clear()
        self._peer, self.studies = None, []
        self._announce()

    def retrieve(self, rows: Sequence[int]) -> None:
        """Fetch some of the matches, one after another."""
        if (peer := self._peer) is None or self.busy or not rows:
            return
        studies, begun = [self.studies[row] for row in rows], list["Retrieval"]()

        def fetch(stamp: Stamp) -> None:
            from core.network.client import retrieve
            from core.network.instances import digest
            from core.network.transfers import Retrieval

            home().mkdir(0o700, parents=True, exist_ok=True)
            for study in studies:
                if not stamp.cancelled:
                    folder = retrieved_folder() / digest(study.patient_id, study.study_uid)
                    begun.append(Retrieval(study.study_uid, folder, stamp=stamp))
                    retrieve(peer, begun[-1])

        def done(_: None) -> str:
            self._hand_over()
            images, self._retrievals = self._handed_over, []
            return (
                f"Retrieved {counted(len(studies), 'study', 'studies')} with {counted(images, 'image file')}."
            )

        self._retrievals, self._handed_over, self._handed_at = begun, 0, 0
        self._expected = sum(each.instances or 0 for each in studies)
        self._start("Retrieving…", fetch, done)

    def delete_copies(self) -> None:
        """Delete every retrieved file. Readings stay, and are found again if a study is retrieved again."""

        def delete(stamp: Stamp) -> None:
            if retrieved_folder().exists():
                shutil.rmtree(retrieved_folder())

        self._expected = 0
        self._start("Deleting…", delete, lambda _: "The retrieved copies have been deleted.")

    def poll(self) -> None:
        """Hand over the images that have come, and take the outcome if there is one yet."""
        if time.monotonic() - self._handed_at > _HANDOVER_SECONDS:
            self._hand_over()
        super().poll()

    def cancel(self) -> None:
        """Give up the request. The images that have come stay in the worklist."""
        if self.busy:
            super().cancel()
            self._end_early()

    def fail(self, error: Exception) -> None:
        """Show why something could not be done."""
        super().fail(error)
        if not self.busy:
            self._end_early()

    def _find(self, peer: Peer, find: Callable[[Stamp], Matches], priors: bool) -> None:
        def done(found: Matches) -> str:
            self._peer, self.studies, self.are_priors = peer, found.studies, priors
            self._announce()
            kind = "earlier " * priors
            count = counted(len(found.studies), f"{kind}study", f"{kind}studies")
            first = f"Found {count}" if found.studies else f"No {kind}study matches"
            return " ".join(map(sentence, (first, *found.warnings)))

        self.clear()
        self._expected = 0
        self._start("Searching…", find, done)

    def _hand_over(self) -> None:
        images = [str(path) for each in self._retrievals for path in each.images]
        if new := images[self._handed_over :]:
            show = not self._handed_over and not self.are_priors
            self._handed_over, self._handed_at = len(images), time.monotonic()
            self.arrived.emit(new, show)

    def _end_early(self) -> None:
        self._hand_over()
        retrievals, self._retrievals = self._retrievals, []
        if retrievals and retrievals[-1].images:
            self.cut_short.emit(
                "The study that was being retrieved may lack images, which can change its result. "
                "Retrieve it again before you read it."
            )

    def _announce(self) -> None:
        self.listed.emit()
