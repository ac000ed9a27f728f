"""A search for studies and its matches, in the terms that C-FIND and QIDO-RS share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import msgspec

from core.support.errors import UsageError

if TYPE_CHECKING:
    from pydicom import Dataset

MOST_STUDIES = 1000
RETURN_KEYS = (
    *("StudyInstanceUID", "PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "StudyDate"),
    *("StudyTime", "AccessionNumber", "ModalitiesInStudy", "StudyDescription"),
    "NumberOfStudyRelatedInstances",
)
_RESERVED = re.compile(r"[*?\\,]")
"""Wildcards and list separators. DICOM has no way to escape them."""
_LAST_LATIN_LETTER = "\u024f"


class Study(msgspec.Struct, frozen=True):
    """One match. Dates are ISO 8601, and whatever the archive does not say is empty."""

    study_uid: str
    patient_name: str = ""
    patient_id: str = ""
    issuer: str = ""
    birth_date: str = ""
    date: str = ""
    time: str = ""
    accession_number: str = ""
    modalities: tuple[str, ...] = ()
    description: str = ""
    instances: int | None = None

    @classmethod
    def of(cls, tags: Dataset) -> Study:
        """Read a C-FIND identifier, a QIDO-RS match or an image's own header."""
        count = text_of(tags, "NumberOfStudyRelatedInstances")
        return cls(
            study_uid=text_of(tags, "StudyInstanceUID"),
            patient_name=text_of(tags, "PatientName"),
            patient_id=text_of(tags, "PatientID"),
            issuer=text_of(tags, "IssuerOfPatientID"),
            birth_date=_iso_date(text_of(tags, "PatientBirthDate")),
            date=_iso_date(text_of(tags, "StudyDate")),
            time=":".join(re.findall(r"\d\d", text_of(tags, "StudyTime").partition(".")[0])),
            accession_number=text_of(tags, "AccessionNumber"),
            modalities=tuple(re.findall(r"\w+", text_of(tags, "ModalitiesInStudy"))),
            description=text_of(tags, "StudyDescription"),
            instances=int(count) if count.isdecimal() else None,
        )

    def is_prior_of(self, current: Study) -> bool:
        """Whether this is another study of the same patient, and no later one.

        Two hospitals can issue the same id, so the birth date must agree too, or without one the name.
        """
        if self.birth_date and current.birth_date:
            same_person = self.birth_date == current.birth_date
        else:
            same_person = _name_parts(self.patient_name) == _name_parts(current.patient_name)
        return (
            same_person
            and self.patient_id == current.patient_id != ""
            and (self.issuer == current.issuer or "" in (self.issuer, current.issuer))
            and self.study_uid != current.study_uid
            and (self.date <= current.date or not current.date)
        )


@dataclass(frozen=True)
class Query:
    """What the user typed. Each word of a name matches a beginning; ids and numbers match whole."""

    patient_name: str = ""
    patient_id: str = ""
    accession_number: str = ""
    since: date | None = None
    until: date | None = None
    modality: str = ""

    def __post_init__(self) -> None:
        for words, text, longest in (
            ("name", self.patient_name, 64),
            ("patient id", self.patient_id, 64),
            ("accession number", self.accession_number, 16),
        ):
            if len(text.strip()) > longest or not "".join(text.split()).isprintable():
                raise UsageError(f"a DICOM {words} has at most {longest} printable characters")
        if not re.fullmatch(r"[A-Za-z0-9_]{0,16}", self.modality.strip()):
            raise UsageError("a modality is one code, such as CR, DX or MR")
        if self.since and self.until and self.since > self.until:
            raise UsageError("the first date is after the last")

    def keys(self) -> dict[str, str]:
        """The matching keys. A reserved character goes as "any one", and `accepts` drops what that adds."""
        name = "".join(f"{_RESERVED.sub('?', part)}*" for part in _name_parts(self.patient_name, fold=False))
        since, until = (f"{day:%Y%m%d}" if day else "" for day in (self.since, self.until))
        keys = {
            # A name in another script is stored after its Latin form (PS3.5 6.2.1).
            "PatientName": "*" * (name[:1] > _LAST_LATIN_LETTER) + name,
            "PatientID": _RESERVED.sub("?", self.patient_id.strip()),
            "AccessionNumber": _RESERVED.sub("?", self.accession_number.strip()),
            "StudyDate": since if since == until else f"{since}-{until}",
            "ModalitiesInStudy": self.modality.strip().upper(),
        }
        return {keyword: value for keyword, value in keys.items() if value}

    def accepts(self, study: Study) -> bool:
        """Whether a match is what was asked for. Archives may ignore an optional key such as the modality."""
        exact = ((self.patient_id, study.patient_id), (self.accession_number, study.accession_number))
        return (
            all(typed.strip().casefold() in ("", found.casefold()) for typed, found in exact)
            and (self.is_in_name(study) or not re.search(r"[*?\\]", self.patient_name))
            and (not study.modalities or self.modality.strip().upper() in ("", *study.modalities))
        )

    def is_in_name(self, study: Study) -> bool:
        """Whether the patient's name holds each word that was typed, letter for letter."""
        return all(part in study.patient_name.casefold() for part in _name_parts(self.patient_name))


@dataclass(frozen=True)
class Matches:
    """The studies found, newest first, and anything that the user should know about the list."""

    studies: list[Study]
    warnings: list[str]

    @classmethod
    def of(cls, query: Query, replies: Iterable[Dataset], warnings: list[str]) -> Matches:
        """Gather replies up to the limit. `warnings` may grow while they are read."""
        found: dict[str, Study] = {}
        for number, tags in enumerate(replies):
            if number == MOST_STUDIES:
                warnings.append(f"only the first {MOST_STUDIES} matches were read; narrow the search")
                break
            if not (study := Study.of(tags)).study_uid:
                warnings.append("a match without a study UID was left out")
            elif query.accepts(study):
                found[study.study_uid] = study
        newest_first = sorted(found.values(), key=lambda study: (study.date, study.time), reverse=True)
        return cls(newest_first, list(dict.fromkeys(warnings)))


def parse_date(text: str) -> date | None:
    """A day written 2027-01-31 or 20270131, or None for no text."""
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise UsageError(f"{text!r} is not a date; write the year first, as in 2027-01-31") from None


def checked_uid(text: str) -> str:
    """A UID that is safe in a query and in an address. Leading zeros pass, as real archives hold them."""
    if len(text) > 64 or not re.fullmatch(r"[0-9]+(\.[0-9]+)*", text):
        raise UsageError(f"{text[:80]!r} is not a UID: that is up to 64 digits and dots")
    return text


def text_of(tags: Dataset, keyword: str) -> str:
    """An attribute as DICOM writes it, or nothing if it is absent or malformed."""
    try:
        element = tags[keyword]
        values = element.value if element.VM > 1 else [element.value] * element.VM
        return "\\".join(map(str, values)).strip(" \0")
    except Exception:  # pydicom converts a value only when it is asked for
        return ""


def _name_parts(name: str, fold: bool = True) -> list[str]:
    return re.findall(r"[^\s,^=/]+", name.casefold() if fold else name)


def _iso_date(text: str) -> str:
    digits = re.sub(r"\D", "", text)
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}" if len(digits) == 8 else ""
