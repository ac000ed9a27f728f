"""What a DICOM file is, and whose. Both a whole data set and a bare header are asked in the same way."""

import datetime
import re
from collections.abc import Callable, Iterable

from pydicom import Dataset, uid

from core.io import formats
from core.io.acquisition import Acquisition
from core.io.dicom import tags

type Text = Callable[[str], str]
"""Gives an attribute's value by its keyword."""

_AS_WRITTEN = {
    "patient_id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "accession_number": "AccessionNumber",
    "study_description": "StudyDescription",
    "institution": "InstitutionName",
    "series": "SeriesDescription",
    "series_number": "SeriesNumber",
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "instance_uid": "SOPInstanceUID",
    "sop_class_uid": "SOPClassUID",
    "frame_of_reference_uid": "FrameOfReferenceUID",
}
_CODES = {
    "sex": "PatientSex",
    "modality": "Modality",
    "body_part": "BodyPartExamined",
    "view_position": "ViewPosition",
}
_REQUESTED = "ReasonForTheRequestedProcedure"
_REASONS = ("ReasonForStudy", "AdmittingDiagnosesDescription", "AdditionalPatientHistory")
KEYWORDS = (
    *_AS_WRITTEN.values(),
    *_CODES.values(),
    *_REASONS,
    *(_REQUESTED, "RequestAttributesSequence", "PatientName", "ReferringPhysicianName", "Manufacturer"),
    *("PatientBirthDate", "PatientAge", "StudyDate", "StudyTime"),
    *("BurnedInAnnotation", "LossyImageCompression"),
)
_YEARS = {"Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_OLDEST = 120
_WITH_PIXELS = re.compile("Image|Segmentation|RT Dose|Parametric Map|US Volume|Thickness Map|Topography Map")


def acquisition(text: Text, requests: Iterable[Dataset] | None) -> Acquisition:
    """What a file says about the patient and the examination. `requests` are its Request Attributes."""
    birth, study = date(text("PatientBirthDate")), date(text("StudyDate"))
    asked = (tags.text(each, _REQUESTED) for each in requests or () if isinstance(each, Dataset))
    reasons = (text(_REQUESTED), *asked, *map(text, _REASONS))
    return Acquisition(
        patient_name=person(text("PatientName")),
        birth_date=birth,
        age_years=_age(text("PatientAge"), birth, study),
        study_date=study,
        study_time=":".join(re.findall(r"\d\d", text("StudyTime").partition(".")[0])),
        referrer=person(text("ReferringPhysicianName")),
        indication=next(filter(None, reasons), ""),
        burned_in=text("BurnedInAnnotation").upper() == "YES",
        lossy=text("LossyImageCompression") == "01",
        **{name: text(keyword) for name, keyword in _AS_WRITTEN.items()},
        **{name: text(keyword).upper() for name, keyword in _CODES.items()},
    )


def pictureless(text: Text, has_rows: bool) -> str:
    """What a file is, if it is of a kind that holds no picture. An image that has lost its pixels is not."""
    kind = uid.UID(text("SOPClassUID"), validation_mode=0)
    if kind.name == kind:  # private, or newer than pydicom's dictionary
        return "a maker's own data" if kind and text("Modality") and not has_rows else ""
    surface = kind == uid.SurfaceSegmentationStorage
    if (_WITH_PIXELS.search(kind.name) and not surface) or (has_rows and "Spectroscopy" not in kind.name):
        return ""
    return re.sub(r" Storage.*", "", kind.name)


def derived(text: Text) -> str:
    """What a file's picture is, if it is a result and no image of a patient."""
    if text("Modality") == "SEG":
        return "a segmentation"
    if text("Modality") == "RTDOSE":
        return "a radiotherapy dose map"
    return formats.EXPORTED if text("Manufacturer") == formats.EXPORT_MARK else ""


def person(name: str) -> str:
    """A DICOM name with all its scripts, for people."""
    return " / ".join(filter(None, (group.replace("^", " ").strip() for group in name.split("="))))


def date(text: str) -> str:
    """A DICOM date as year-month-day. Files from before 1993 have dots in theirs."""
    return re.sub(r"^(\d{4})\.?(\d\d)\.?(\d\d)$", r"\1-\2-\3", text)


def _age(said: str, birth: str, study: str) -> float | None:
    """The stated age comes first, because anonymisers keep it and move the dates."""
    if (found := re.fullmatch(r"(\d{1,3})([YMWD]?)", said.upper())) and int(found[1]):
        years = int(found[1]) * _YEARS[found[2] or "Y"]
    else:
        try:
            born, seen = map(datetime.date.fromisoformat, (birth, study))
        except ValueError:
            return None
        # Counted by the calendar, so that a birthday gives a whole number.
        years = seen.year - born.year + (seen.month - born.month) / 12 + (seen.day - born.day) / 372
    return years if 0 <= years <= _OLDEST else None
