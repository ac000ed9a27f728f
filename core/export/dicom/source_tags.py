"""What an export takes from the file that a picture came from."""

from collections.abc import Iterable
from dataclasses import dataclass

import pydicom
from pydicom import Dataset, uid

from core.export.dicom.values import decimals, item, raw, tidy
from core.io import archives, formats
from core.io.dicom.tags import numbers, word
from core.io.series import Source

PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"),
    *("StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_LOSSY_METHODS = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEGExtended12Bit: "ISO_10918_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
}


@dataclass(frozen=True)
class SourceTags:
    """A file's attributes, which are empty unless it is DICOM, and the index of one of its frames."""

    path: str
    format: str | None
    tags: Dataset
    frame: int
    lossy_format: bool

    @classmethod
    def read(cls, source: Source) -> SourceTags:
        """Read the header alone."""
        tags = Dataset()
        with archives.open_file(source.path) as file:
            if (name := formats.format_of(start := file.read(formats.HEADER_BYTES))) == "DICOM":
                file.seek(0)
                tags = pydicom.dcmread(file, force=True, stop_before_pixels=True)
        lossy = name in ("JPEG", "HEIC") or (name == "WebP" and b"VP8 " in start)
        return cls(source.path, name, tags, source.frame, lossy)

    @property
    def burnt_in(self) -> bool:
        """Whether the file says that its pixels show the patient's identity."""
        return word(self.tags, "BurnedInAnnotation") == "YES"

    @property
    def several_frames(self) -> bool:
        """Whether a reference to the picture needs a frame number."""
        return max([1, *numbers(self.tags, "NumberOfFrames")]) > 1

    def study(self) -> Dataset:
        """The patient and the study, with every value made valid. The study's UID is left to the caller."""
        study = item(**{keyword: tidy(self.tags, keyword) for keyword in PATIENT_AND_STUDY})
        study.update(self.present("IssuerOfPatientID", "StudyDescription"))
        return study

    def present(self, *keywords: str) -> Dataset:
        """Those of some attributes that have a valid value."""
        return item(**{keyword: tidy(self.tags, keyword) or None for keyword in keywords})

    def lossy(self) -> Dataset:
        """The marks of lossy compression, which hold for everything derived (PS3.3 C.7.6.1.1.5)."""
        syntax = raw(getattr(self.tags, "file_meta", Dataset()), "TransferSyntaxUID")
        method = "ISO_10918_1" if self.format == "JPEG" else _LOSSY_METHODS.get(uid.UID(syntax))
        said = word(self.tags, "LossyImageCompression")
        if said != "01" and not method and not self.lossy_format:
            return item(LossyImageCompression="00" if said == "00" else None)
        return item(
            LossyImageCompression="01",
            LossyImageCompressionRatio=decimals(numbers(self.tags, "LossyImageCompressionRatio")[:1]) or None,
            LossyImageCompressionMethod=tidy(self.tags, "LossyImageCompressionMethod") or method,
        )


def lossy_marks(sources: Iterable[SourceTags]) -> Dataset:
    """The marks for something derived from several pictures: those of a lossy one, if there is any."""
    marks = [each.lossy() for each in sources]
    return max(marks, key=lambda each: {"00": 0, None: 1, "01": 2}[each.get("LossyImageCompression")])
