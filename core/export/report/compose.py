"""A study's report: a draft from today's results and readings, or the report as it was signed."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from core.analysis.groups import combined
from core.export.deidentify import Box, BurntIn, Deidentifier
from core.export.report.additions import Analysed
from core.export.report.anonymous import without_identity
from core.export.report.conclusions import conclusions
from core.export.report.document import Document, Signature
from core.export.report.subject import Subject
from core.inference import wording
from core.storage.records import Assignment, Reading, Record, new_id, now, when
from core.storage.reports import Addendum, Letterhead, ReportStore, Words
from core.support.errors import UsageError
from core.support.release import release


class Report:
    """What is said of one patient's subjects. Nothing is worked out until a format asks for it.

    Parameters
    ----------
    reports
        Where drafts, signed reports and the letterhead are kept. Without it there are none.
    deidentifier
        If given, the report leaves identity out.

    Raises
    ------
    BurntInIdentityError
        If identity is to be left out, a file declares it in its pixels, and the user has not said what to do.
    """

    def __init__(
        self,
        subjects: Sequence[Analysed],
        reports: ReportStore | None = None,
        deidentifier: Deidentifier | None = None,
    ) -> None:
        self.subjects, self.deidentifier, self._reports = list(map(Subject, subjects)), deidentifier, reports
        acquisitions = [each.image.acquisition for each in self.subjects]
        named = {(each.patient_name.casefold(), each.patient_id, each.issuer) for each in acquisitions}
        said = (record.subject for record in self._records() if record.subject)
        if len(named) > 1 or len({(each.name.casefold(), each.patient_id) for each in said}) > 1:
            raise UsageError("these images do not all name the same patient, so they cannot share a report")
        self._clearances = {each: self._clear(each) for each in self.subjects}

    @property
    def anonymous(self) -> bool:
        """Whether identity is left out."""
        return self.deidentifier is not None

    @property
    def burnt_in(self) -> BurntIn:
        """What is known of text in the pixels of all the subjects."""
        return max(state for state, _ in self._clearances.values())

    def clearance(self, subject: Subject) -> tuple[BurntIn, Sequence[Box]]:
        """What is known of text in a subject's pixels, and what must be blanked."""
        return self._clearances[subject]

    @cached_property
    def document(self) -> Document:
        """What the report says. A draft has no key images here, since only pages need them."""
        return self._leaving(self._signed or self._draft)

    @cached_property
    def illustrated(self) -> Document:
        """The document with its key images."""
        if self._signed:
            return self.document
        pairs = zip(self._draft.parts, self.subjects, strict=True)
        parts = [replace(part, pictures=subject.pictures()) for part, subject in pairs]
        return self._leaving(replace(self._draft, parts=parts))

    def part_of(self, subject: Subject) -> int:
        """Where a subject stands in the document. A signed one may have more parts than are at hand."""
        if self._signed is None:
            return self.subjects.index(subject)
        return [part.subject for part in self._signed.parts].index(subject.key)

    @property
    def assignment(self) -> Assignment | None:
        """Whose photos these are said to be."""
        return next((record.subject for record in self._records() if record.subject), None)

    @property
    def keys(self) -> list[str]:
        """The names under which the report is filed."""
        return [each.key for each in self.subjects]

    def sign(self, document: Document, name: str) -> Document:
        """File the document that the reader has before them, for good."""
        if document.anonymous:
            raise UsageError("a report cannot be signed while the patient's identity is hidden")
        if document.unread:
            raise UsageError("record a reading or write an impression before you sign")
        if not name.strip():
            raise UsageError("enter your name before you sign")
        signature = Signature(name.strip(), now(), new_id())
        signed = replace(document, signature=signature)
        images = {each.key: [key.whole for key in each.analysed.keys] for each in self.subjects}
        self._store.sign(signature.id, images, signed.encode())
        return signed

    def add(self, document: Document, addendum: Addendum) -> Document:
        """File later words under a signed document."""
        assert document.signature is not None
        if not addendum.text.strip() or not addendum.author.strip():
            raise UsageError("an addendum needs your name and some words")
        self._store.add(document.signature.id, addendum)
        signed = self._store.find(self.keys)
        assert signed is not None
        return Document.of_signed(signed)

    @property
    def _store(self) -> ReportStore:
        assert self._reports is not None and not self.anonymous
        return self._reports

    @cached_property
    def _signed(self) -> Document | None:
        signed = self._reports and self._reports.find(self.keys)
        return Document.of_signed(signed) if signed else None

    @cached_property
    def _draft(self) -> Document:
        reports, subjects = self._reports, self.subjects
        readings: dict[str, list[Reading]] = {}
        for number, subject in enumerate(subjects, 1):
            for place, own in subject.readings().items():
                readings[f"{place} ({number})" if place in readings else place] = own
        versions = {name: version for each in subjects for name, version in each.versions.items()}
        return Document(
            letterhead=reports.letterhead() if reports else Letterhead(),
            filed_at=subjects[0].image.acquisition.institution,
            facts=self._facts(),
            words=reports.draft(self.keys) if reports else Words(),
            conclusions=conclusions(readings),
            notes=[
                ", ".join(filter(None, (str(each.by), each.time and when(each.time), place)))
                + f": {each.text}"
                for subject in subjects
                for place, record in subject.placed_records(several=len(subjects) > 1)
                for each in record.notes
            ],
            parts=[each.part() for each in subjects],
            overall=combined(dict(enumerate(each.result for each in subjects))).summary * (len(subjects) > 1),
            meaning=wording.NOT_A_RISK if versions else "",
            release=release(),
            versions=versions,
            made=now(),
        )

    def _facts(self) -> dict[str, str]:
        known, said = self.subjects[0].image.acquisition, self.assignment or Assignment("", "")
        case = next((record.case for record in self._records() if record.case), None)
        if known.patient_name or known.patient_id:
            said = Assignment("", "", site=said.site)
        return {
            "Patient": known.patient_name or said.name,
            "Patient ID": known.patient_id or said.patient_id,
            "Birth date": known.birth_date or said.birth_date,
            "Sex": known.sex,
            "Accession number": known.accession_number or (case.accession if case else ""),
            "Study date": f"{known.study_date} {known.study_time[:5]}".strip()
            if known.study_date
            else said.date,
            "Referrer": known.referrer,
            "Indication": known.indication,
            "Study": known.study_description,
            "Body site": said.site,
            "Case": case.name if case else "",
        }

    def _records(self) -> Iterable[Record]:
        return (record for subject in self.subjects for record in subject.analysed.records)

    def _clear(self, subject: Subject) -> tuple[BurntIn, Sequence[Box]]:
        if self.deidentifier is None:
            return BurntIn.UNKNOWN, ()
        # A series' pictures have one size, so the key picture stands for each in the question.
        sources = map(subject.tags, range(len(subject.series.sources)))
        found = [self.deidentifier.clearance(each, subject.image) for each in sources]
        return max(state for state, _ in found), list(dict.fromkeys(b for _, boxes in found for b in boxes))

    def _leaving(self, document: Document) -> Document:
        if not self.anonymous:
            return document
        boxes = {self.part_of(each): self.clearance(each)[1] for each in self.subjects}
        return without_identity(document, boxes, self.burnt_in)
