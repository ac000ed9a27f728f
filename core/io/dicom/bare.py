"""A DICOM file without its identity, after the basic profile of PS3.15 annex E."""

import io

import pydicom
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from core.io import archives
from core.io.dicom.tags import fill

_PICTURE_GROUP = 0x0028
_KEPT = (
    *("SOPClassUID", "Modality", "BodyPartExamined", "ViewPosition", "PatientOrientation"),
    *("ImageOrientationPatient", "ImagerPixelSpacing", "PresentationLUTShape"),
    *("PixelData", "FloatPixelData", "DoubleFloatPixelData"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "PlaneOrientationSequence"),
)
_TEXT_AND_TIMES = ("LO", "LT", "PN", "SH", "ST", "UC", "UI", "UN", "UR", "UT", "AE", "DA", "DT", "TM")
_SHUTTERS = range(0x00181600, 0x00181625)


def stand_in_uid(original: str, salt: str) -> str:
    """A new UID that is the same for the same original and salt."""
    return uid.generate_uid(entropy_srcs=[salt, original])


def declare_anonymous(tags: Dataset) -> None:
    """Say in a data set that the profile was applied."""
    method = Dataset()
    method.CodeValue, method.CodingSchemeDesignator = "113100", "DCM"
    method.CodeMeaning = "Basic Application Confidentiality Profile"
    tags.PatientIdentityRemoved, tags.DeidentificationMethodCodeSequence = "YES", [method]
    tags.LongitudinalTemporalInformationModified = "REMOVED"


def bare_copy(path: str, salt: str) -> bytes:
    """The pixels with only the numbers and codes that draw them. Listing what stays errs on the safe side."""
    with archives.open_file(path) as file:
        tags = pydicom.dcmread(file, force=True)
    names = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
    uids = {name: stand_in_uid(str(tags.get(name, path)), salt) for name in names}
    syntax = tags.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    _strip(tags)
    fill(tags, uids | dict.fromkeys(("PatientName", "PatientID", "StudyDate", "AccessionNumber"), ""))
    tags.SOPClassUID = tags.get("SOPClassUID") or uid.SecondaryCaptureImageStorage
    declare_anonymous(tags)
    tags.preamble, tags.file_meta = None, FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(buffer := io.BytesIO(), tags, enforce_file_format=True)
    return buffer.getvalue()


def _strip(tags: Dataset) -> None:
    for tag in list(tags.keys()):
        keyword = pydicom.datadict.keyword_for_tag(tag)
        draws = keyword and (tag.group == _PICTURE_GROUP or tag in _SHUTTERS)
        if keyword not in _KEPT and not (
            draws and pydicom.datadict.dictionary_VR(tag) not in _TEXT_AND_TIMES
        ):
            del tags[tag]
        elif tags[tag].VR == "SQ":
            for item in tags[tag].value:
                _strip(item)
