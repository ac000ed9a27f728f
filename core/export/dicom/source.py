"""The patient, study and image that a DICOM export refers to, with every value made valid."""

import re
import unicodedata

import pydicom
from pydicom import Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, MAX_VALUE_LEN, TM, validate_value

from core.export.report import Report
from core.io import archives, formats
from core.io.dicom.bare import stand_in_uid
from core.io.dicom.tags import fill, numbers, word

_PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"),
    *("StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_UIDS = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID")


def read_source(report: Report, salt: str) -> tuple[Dataset, Dataset | None]:
    """The study's attributes, and a stand-in for the source image if an export can refer to it.

    It cannot if identity is hidden, if the file is not DICOM or has several frames, or if its
    UIDs are malformed. `salt` keeps the images of one study together under a new UID.
    """
    tags = Dataset()
    with archives.open_file(report.source.path) as file:
        if formats.format_of(file.read(formats.HEADER_BYTES)) == "DICOM":
            file.seek(0)
            tags = pydicom.dcmread(file, force=True, stop_before_pixels=True)
    study, known = Dataset(), _raw(tags, "StudyInstanceUID")
    fill(study, {keyword: "" if report.anonymous else _tidy(tags, keyword) for keyword in _PATIENT_AND_STUDY})
    if not known:
        study.StudyInstanceUID = uid.generate_uid()
    elif report.anonymous or not _tidy(tags, "StudyInstanceUID"):
        study.StudyInstanceUID = stand_in_uid(known, salt * report.anonymous)
    else:
        study.StudyInstanceUID = known
    if issuer := "" if report.anonymous else _tidy(tags, "IssuerOfPatientID"):
        study.IssuerOfPatientID = issuer
    uids = {keyword: _tidy(tags, keyword) for keyword in _UIDS}
    single = "Multi-frame" not in (name := uid.UID(uids["SOPClassUID"]).name) and "Enhanced" not in name
    if (
        study.StudyInstanceUID != known
        or not all(uids.values())
        or not single
        or max([1, *numbers(tags, "NumberOfFrames")]) > 1
    ):
        return study, None
    image = Dataset()
    image.update(study)
    fill(image, uids | _geometry(tags))
    image.Rows, image.Columns = report.image.shape
    if word(tags, "LossyImageCompression") == "01":
        image.LossyImageCompression = "01"
    return study, image


def text(value: str, longest: int) -> str:
    """One line that fits a length in UTF-8, without the characters that DICOM reserves."""
    plain = "".join(" " if char == "\\" or unicodedata.category(char) == "Cc" else char for char in value)
    return plain.strip().encode(errors="replace")[:longest].decode(errors="ignore")


def _geometry(tags: Dataset) -> dict[str, object]:
    counts = {"ImagePositionPatient": 3, "ImageOrientationPatient": 6, "PixelSpacing": 2, "SliceThickness": 1}
    found = {keyword: [f"{number:.9g}" for number in numbers(tags, keyword)] for keyword in counts}
    frame = _tidy(tags, "FrameOfReferenceUID")
    if frame and all(len(found[keyword]) == count for keyword, count in counts.items()):
        return {**found, "FrameOfReferenceUID": frame, "PositionReferenceIndicator": ""}
    return {}


def _raw(tags: Dataset, keyword: str) -> str:
    try:
        return str(tags.get(keyword) or "").strip()
    except Exception:  # pydicom converts a value only when it is asked for
        return ""


def _tidy(tags: Dataset, keyword: str) -> str:
    value, kind = _raw(tags, keyword), dictionary_VR(keyword)
    if kind == "PN":
        return text("=".join("^".join(group.split("^")[:5]) for group in value.split("=")[:3]), 64)
    if kind in ("LO", "SH"):
        return text(value, MAX_VALUE_LEN[kind])
    if keyword == "PatientSex":
        return value[:1].upper() if value[:1].upper() in "MFO" else ""
    try:
        if kind in ("DA", "TM"):
            (DA if kind == "DA" else TM)(value := re.sub(r"[-./ ]" if kind == "DA" else "[: ]", "", value))
        validate_value(kind, value, config.RAISE)
    except ValueError:
        return ""
    return value
