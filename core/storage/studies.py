"""A study as the worklist knows it: its series, its patient, and what has been learned of its pictures."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from core.io.acquisition import Acquisition
from core.io.series import Series, Source
from core.storage.keys import Key
from core.storage.records import Assignment, Case
from core.storage.results import digest


class Answer(Struct, frozen=True):
    """A series' encoded opinions, and the organ that had to be named for them."""

    opinions: bytes
    organ: str = ""


class Known(Struct, frozen=True, omit_defaults=True):
    """What scoring and opening have shown of a series, so that a list need not open its files again.

    Attributes
    ----------
    tasks
        The tasks that answered, by name; None until the models have been asked.
    answers
        By the digest of the models and the chosen task. A few are kept, as two windows may differ.
    case, position, subject
        Copies of what the reading store holds, by which the series is filed.
    """

    keys: tuple[tuple[Source, Key], ...] = ()
    tasks: tuple[str, ...] | None = None
    answers: dict[str, Answer] = {}
    case: Case | None = None
    position: int = 0
    subject: Assignment | None = None


class Patient(NamedTuple):
    """Whose study it is. A field is empty where nobody has said."""

    name: str = ""
    id: str = ""
    issuer: str = ""
    birth_date: str = ""
    sex: str = ""


@dataclass(frozen=True, eq=False)
class Item:
    """One series of a study."""

    id: int
    series: Series
    known: Known = field(default_factory=Known)

    @property
    def middle(self) -> Source:
        """The picture that stands for the series, and on which a reading of all of it is stored."""
        return self.series.sources[len(self.series.sources) // 2]

    @property
    def key(self) -> Key | None:
        """The middle picture's key, once that has been read."""
        return dict(self.known.keys).get(self.middle)

    @property
    def filing(self) -> str:
        """Equal for the series of one study. Files that name different patients never share it."""
        about = self.series.acquisition
        patient = about.patient_name, about.patient_id
        if self.known.case:
            return digest(self.known.case.id, *patient)
        if about.study_uid:
            return digest(about.study_uid, about.issuer, about.study_date, *patient)
        return digest(self.series.sources[0])


@dataclass(frozen=True, eq=False)
class Study:
    """One row of the worklist: a DICOM study, a case that a user has put together, or a file on its own."""

    id: int
    items: tuple[Item, ...]

    @property
    def series(self) -> list[Series]:
        """Its series, in order."""
        return [item.series for item in self.items]

    @property
    def located(self) -> list[tuple[Key, Source]]:
        """The pictures whose keys are known."""
        return [(key, source) for item in self.items for source, key in item.known.keys]

    @property
    def pictures(self) -> int:
        """How many pictures it holds."""
        return sum(len(item.series.sources) for item in self.items)

    @property
    def acquisition(self) -> Acquisition:
        """What its first file says."""
        return self.items[0].series.acquisition

    @property
    def case(self) -> Case | None:
        """The case that it stands for, if it is one."""
        return self.items[0].known.case

    @property
    def subject(self) -> Assignment | None:
        """The person that its photos were assigned to. A file's own patient is never overruled."""
        about = self.acquisition
        if about.patient_name or about.patient_id:
            return None
        return next((item.known.subject for item in self.items if item.known.subject), None)

    @property
    def patient(self) -> Patient:
        """Whose it is."""
        if subject := self.subject:
            return Patient(subject.name, subject.patient_id, "", subject.birth_date)
        about = self.acquisition
        return Patient(about.patient_name, about.patient_id, about.issuer, about.birth_date, about.sex)

    @property
    def name(self) -> str:
        """The patient's name, or else the case's, or else the file's."""
        return self.patient.name or (self.case and self.case.name) or self.items[0].series.name

    @property
    def number(self) -> str:
        """The patient's id, or else the accession number."""
        return self.patient.id or self.accession

    @property
    def accession(self) -> str:
        """The case's accession number, or else the file's."""
        return (self.case and self.case.accession) or self.acquisition.accession_number

    @property
    def date(self) -> str:
        """The day on which it was taken, in ISO 8601; empty if that is not known."""
        return (self.subject and self.subject.date) or self.acquisition.study_date

    @property
    def moment(self) -> str:
        """The day and the time, which sort as text."""
        return f"{self.date} {self.acquisition.study_time}" if self.date else ""

    @property
    def age(self) -> float | None:
        """The patient's age on that day, in years."""
        if (subject := self.subject) and subject.birth_date and subject.date:
            return (
                int(subject.date[:4])
                - int(subject.birth_date[:4])
                - (subject.date[5:] < subject.birth_date[5:])
            )
        return self.acquisition.age_years

    @property
    def modality(self) -> str:
        """The modalities of its series."""
        return "/".join(dict.fromkeys(filter(None, (each.acquisition.modality for each in self.series))))

    @property
    def site(self) -> str:
        """The part of the body."""
        return (self.subject and self.subject.site) or self.acquisition.body_part

    @property
    def words(self) -> str:
        """All that a search looks through, folded."""
        own = self.name, self.number, self.accession, self.date, self.modality, self.site
        case, files = self.case.name if self.case else "", (each.name for each in self.series)
        return folded("\n".join(dict.fromkeys((*own, case, self.acquisition.study_description, *files))))


def folded(text: str) -> str:
    """A text without its letter case and its accents, so that "muller" finds "Müller"."""
    apart = unicodedata.normalize("NFKD", text.encode(errors="replace").decode())
    return "".join(each for each in apart if not unicodedata.combining(each)).casefold()


def name_parts(name: str) -> str:
    """A person's name in a form that does not depend on the order or the punctuation of its parts."""
    return " ".join(sorted(re.findall(r"\w+", folded(name))))
