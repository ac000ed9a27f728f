"""A report as DICOM objects in its source's study."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydicom import Dataset, uid

from core.annotations.rulers import Scale
from core.export.deidentify import declare
from core.export.dicom.pixels import plane_tags
from core.export.dicom.source_tags import lossy_marks
from core.export.dicom.values import code, item, line, person_name, raw, tidy
from core.export.formats.capture import capture
from core.export.formats.pdf import pdf
from core.export.formats.segmentation import segmentation
from core.export.formats.structured import structured_report
from core.export.formats.study import Setting, character_set, image_uids, sop_reference
from core.export.report import Report
from core.export.report.document import Outline, Part
from core.export.report.subject import Subject
from core.storage.records import new_id

_NOT_OUTLINED = "Not assessed: nothing was outlined"


def dicom_results(report: Report, superseded: Sequence[Dataset] = ()) -> dict[str, Dataset]:
    """The Secondary Capture, the Segmentation and the Structured Report, by their files' suffixes.

    `superseded` has the four UIDs of each earlier result that these replace.
    """
    return {suffix: make() for suffix, make in DicomObjects(report, superseded).results().items()}


def numbered(suffix: str, index: int) -> str:
    """The suffix of a file that each subject of a report has."""
    return f".{index + 1}{suffix}" if index else suffix


class DicomObjects:
    """Makes each object apart from the others, so that one failure costs one file."""

    def __init__(self, report: Report, superseded: Sequence[Dataset] = ()) -> None:
        self._report, document, first = report, report.document, report.subjects[0]
        seed = (document.signature.id if document.signature else "") or new_id()
        terms = [] if report.anonymous else character_set(first.tags(0).tags)
        self._setting = Setting(document, Dataset(), terms, superseded, seed)
        self._setting.study.update(self._study(first))

    def results(self) -> dict[str, Callable[[], Dataset]]:
        """The maker of each object, by its file's suffix."""
        makers: dict[str, Callable[[], Dataset]] = {}
        for index, subject in enumerate(self._report.subjects):
            makers[numbered(".sc.dcm", index)] = partial(self._capture, subject)
            makers[numbered(".seg.dcm", index)] = partial(self._segmentation, subject)
        return makers | {".sr.dcm": self._structured}

    def encapsulated_pdf(self) -> Dataset:
        """The pages as an Encapsulated PDF (PS3.3 A.45.1)."""
        setting, content = self._setting, pdf(self._report.illustrated)
        sources = [image_uids(each) for part in setting.document.parts for each in part.references]
        tags = setting.begin(uid.EncapsulatedPDFStorage, "DOC", 4, "pdf")
        tags.update(
            item(
                ConversionType="WSD",
                AcquisitionDateTime="",
                BurnedInAnnotation="NO" if self._report.anonymous else "YES",
                DocumentTitle=f"Imaging report. {line(setting.document.status, 900)}",
                ConceptNameCodeSequence=code("18748-4", "LN", "Diagnostic Imaging Report"),
                VerificationFlag="VERIFIED" if setting.document.signature else "UNVERIFIED",
                SourceInstanceSequence=[
                    sop_reference(item(SOPClassUID=kind, SOPInstanceUID=name))
                    for name, kind in {each.SOPInstanceUID: each.SOPClassUID for each in sources}.items()
                ]
                or None,
                MIMETypeOfEncapsulatedDocument="application/pdf",
                EncapsulatedDocumentLength=len(content),
                EncapsulatedDocument=content + b"\0" * (len(content) % 2),
            )
        )
        return self._finish(setting, tags)

    def _capture(self, subject: Subject) -> Dataset:
        setting, part, index = self._about(subject)
        tags = capture(setting, f"sc {index}", part, subject.image, self._report.clearance(subject)[1])
        source = subject.tags(part.key_picture)
        tags.update(source.lossy())
        tags.update(source.present("RecognizableVisualFeatures"))
        if source.burnt_in:
            tags.BurnedInAnnotation = "YES"
        return self._finish(setting, tags, subject)

    def _segmentation(self, subject: Subject) -> Dataset:
        setting, part, index = self._about(subject)
        image, key = subject.image, part.key_picture
        outline = part.outline or Outline.of(np.zeros((1, *image.shape), bool), _NOT_OUTLINED, False)
        pictures = list(range(outline.shape[0])) if outline.shape[0] > 1 else [key]
        sources = [image_uids(part.references[each]) for each in pictures if part.references]
        planes = self._planes(subject, pictures) if sources or len(pictures) > 1 else []
        if not (sources or planes):  # nothing else says where the outline lies
            outline = outline.only(key)
            sources = [setting.named(uid.SecondaryCaptureImageStorage, f"sc {index}")]
        scale = Scale.of(image, None if planes else part.calibration_mm)
        spacing = scale.spacing if scale.unit == "mm" else None
        tags = segmentation(setting, f"seg {index}", outline, sources, planes, spacing)
        tags.update(lossy_marks(map(subject.tags, pictures)))
        return self._finish(setting, tags, subject)

    def _structured(self) -> Dataset:
        setting = self._setting
        parts = setting.document.parts
        shown = [
            image_uids(part.references[part.key_picture])
            if part.references
            else setting.named(uid.SecondaryCaptureImageStorage, f"sc {index}")
            for index, part in enumerate(parts)
        ]
        evidence = [image_uids(each) for part in parts for each in part.references]
        return self._finish(setting, structured_report(setting, shown, evidence))

    def _about(self, subject: Subject) -> tuple[Setting, Part, int]:
        """An object that refers to a source image lies in that image's study."""
        index = self._report.part_of(subject)
        setting, part = self._setting, self._setting.document.parts[index]
        return replace(setting, study=self._study(subject)) if part.references else setting, part, index

    def _study(self, subject: Subject) -> Dataset:
        source, setting = subject.tags(0), self._setting
        if (deidentifier := self._report.deidentifier) is not None:
            return deidentifier.study(source)
        study, facts = source.study(), setting.document.header()
        if not (study.PatientName or study.PatientID) and (said := self._report.assignment):
            study.PatientName, study.PatientID = person_name(said.name), line(said.patient_id, 64)
            study.PatientBirthDate = said.birth_date.replace("-", "")
            study.StudyDate = study.StudyDate or said.date.replace("-", "")
        if not study.AccessionNumber and len(number := facts.get("Accession number", "")) <= 16:
            study.AccessionNumber = line(number, 16)
        # A malformed UID gives the same stand-in each time, so that its study's results stay together.
        known = ascii(raw(source.tags, "StudyInstanceUID") or setting.seed)
        study.StudyInstanceUID = tidy(source.tags, "StudyInstanceUID") or uid.generate_uid(
            entropy_srcs=[known]
        )
        return study

    def _planes(self, subject: Subject, pictures: Sequence[int]) -> list[Dataset]:
        """Each picture's place, if all that a Segmentation needs is known."""
        series, image, several = subject.series, subject.image, len(pictures) > 1
        planes = series.planes if several else tuple(filter(None, [image.plane]))
        if not planes or image.spacing_mm is None:
            return []
        step = abs(planes[0].depth_mm(planes[-1].position)) / (len(planes) - 1) if several else None
        frame = tidy(subject.tags(0).tags, "FrameOfReferenceUID")
        if not (thickness := planes[0].thickness_mm or step) or not (frame or several):
            return []
        if frame and (deidentifier := self._report.deidentifier):
            frame = deidentifier.uid(frame)
        found = [plane_tags(each._replace(thickness_mm=thickness)) for each in planes]
        found[0].FrameOfReferenceUID = frame or self._setting.uid("frame of reference", 0)
        return found

    def _finish(self, setting: Setting, tags: Dataset, subject: Subject | None = None) -> Dataset:
        if self._report.anonymous:
            declare(tags, self._report.clearance(subject)[0] if subject else self._report.burnt_in)
        return setting.finish(tags)
