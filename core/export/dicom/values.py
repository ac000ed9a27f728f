"""Attribute values made valid, and data sets made into files."""

import io
import re
import unicodedata
from collections.abc import Iterable

from pydicom import Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataset import FileMetaDataset
from pydicom.valuerep import DA, MAX_VALUE_LEN, TM, format_number_as_ds, validate_value


def item(**values: object) -> Dataset:
    """A data set of attributes, by their keywords. Those that are None are left out."""
    tags = Dataset()
    for keyword, value in values.items():
        if value is not None:
            setattr(tags, keyword, value)
    return tags


def code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    """A code sequence with one item."""
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=line(meaning, 64))]


def decimals(numbers: Iterable[float]) -> list[str]:
    """Numbers as decimal strings, which have at most 16 characters."""
    return [format_number_as_ds(float(f"{number:.10g}")) for number in numbers]


def line(value: str, longest: int) -> str:
    """One line without the characters that DICOM reserves. PS3.5 6.2 counts characters, not bytes."""
    return paragraphs(value.replace("\\", " ").replace("\n", " "))[:longest].strip()


def paragraphs(value: str) -> str:
    """Text of any length, whose only control characters are line ends."""
    lines = (
        "".join(" " if unicodedata.category(char) == "Cc" else char for char in each)
        for each in value.encode(errors="replace").decode().splitlines()
    )
    return "\r\n".join(lines).strip()


def person_name(value: str) -> str:
    """A name of at most three component groups, each with five components and 64 characters."""
    return "=".join(line("^".join(group.split("^")[:5]), 64) for group in value.split("=")[:3])


def raw(tags: Dataset, keyword: str) -> str:
    """An attribute as the file has it; empty if it is absent or cannot be decoded."""
    try:
        return str(tags.get(keyword) or "").strip()
    except Exception:  # pydicom converts a value only when it is asked for
        return ""


def tidy(tags: Dataset, keyword: str) -> str:
    """An attribute with one value, mended if that is possible, and otherwise empty."""
    value, kind = raw(tags, keyword), dictionary_VR(keyword)
    if kind == "PN":
        return person_name(value)
    if kind in ("LO", "SH"):
        return line(value, MAX_VALUE_LEN[kind])
    if keyword == "PatientSex":
        return value[:1].upper() if value[:1].upper() in "MFO" else ""
    try:
        if kind in ("DA", "TM"):
            (DA if kind == "DA" else TM)(value := re.sub(r"[-./ ]" if kind == "DA" else "[: ]", "", value))
        validate_value(kind, value, config.RAISE)
    except ValueError:
        return ""
    return value


def with_file_meta(tags: Dataset) -> Dataset:
    """The data set, ready to be saved or sent in Explicit VR Little Endian."""
    tags.file_meta = FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    tags.file_meta.MediaStorageSOPClassUID = tags.SOPClassUID
    tags.file_meta.MediaStorageSOPInstanceUID = tags.SOPInstanceUID
    return tags


def encode(tags: Dataset) -> bytes:
    """The content of a DICOM file."""
    tags.save_as(buffer := io.BytesIO(), enforce_file_format=True)
    return buffer.getvalue()
