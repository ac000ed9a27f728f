"""The few tags that place a DICOM file in its series, read without building a whole data set."""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import pydicom
from pydicom import charset, uid
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from core.io.dicom.reader import check_inflated_size
from core.io.dicom.tags import date, person

_KEYWORDS = [
    "SpecificCharacterSet",
    "StudyDate",
    "Modality",
    "StudyDescription",
    "SeriesDescription",
    "PatientName",
    "PatientID",
    "EchoNumbers",
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "SeriesNumber",
    "InstanceNumber",
    "ImagePositionPatient",
    "ImageOrientationPatient",
    "TemporalPositionIdentifier",
    "NumberOfFrames",
    "Rows",
    "Columns",
]
_TAGS = {keyword: int(Tag(keyword)) for keyword in _KEYWORDS}
_WANTED: list[Any] = list(_TAGS.values())
_LAST = max(_WANTED)
_SYNTAX = struct.pack("<HH2s", 2, 0x10, b"UI")
_META_START = 144
_USUAL_HEADER_BYTES = 16384


@dataclass(frozen=True)
class Header:
    """Raw values by tag, decoded on request."""

    _values: dict[int, bytes]

    def raw(self, keyword: str) -> bytes:
        """A value's bytes without padding; empty if it is absent."""
        return (self._values.get(_TAGS[keyword]) or b"").strip(b" \x00")

    def text(self, keyword: str) -> str:
        """A value in the file's character set, with names and dates in their usual form."""
        encodings = charset.convert_encodings(self.raw("SpecificCharacterSet").decode("latin-1").split("\\"))
        text = charset.decode_bytes(self.raw(keyword), encodings, {ord("^"), ord("=")})
        return person(text) if keyword == "PatientName" else date(text) if keyword == "StudyDate" else text

    def numbers(self, keyword: str) -> list[float]:
        """A value's numbers; none if it is absent or malformed."""
        try:
            return [float(part) for part in self.raw(keyword).split(b"\\")]
        except ValueError:
            return []


def read_header(file: BinaryIO, start: bytes) -> Header:
    """Read from the beginning of a file, whose first bytes are `start`."""
    at = start.find(_SYNTAX)
    syntax = start[at + 8 :][: start[at + 6]].rstrip(b"\x00 ").decode() if at > 0 else ""
    elements: Any = None
    if start[128:138] == b"DICM\x02\x00\x00\x00UL" and syntax not in (
        "",
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
    ):
        first, implicit = (
            _META_START + int.from_bytes(start[140:_META_START], "little"),
            syntax == uid.ImplicitVRLittleEndian,
        )
        # pydicom asks for its position at every element, which is cheap only in memory.
        head = io.BytesIO(file.read(_USUAL_HEADER_BYTES))
        with suppress(Exception):  # a longer header is cut short there
            elements = _scan(head, first, implicit)
        if not elements or head.tell() > _USUAL_HEADER_BYTES - 16:
            elements = _scan(file, first, implicit)
    else:
        check_inflated_size(file)
        elements = pydicom.dcmread(
            file, force=True, stop_before_pixels=True, specific_tags=_WANTED
        ).elements()
    return Header({int(element.tag): _as_bytes(element.value) for element in elements})


def _scan(file: BinaryIO, first: int, implicit: bool) -> list[Any]:
    file.seek(first)
    return list(
        data_element_generator(file, implicit, True, lambda tag, *_: int(tag) > _LAST, specific_tags=_WANTED)
    )


def _as_bytes(value: object) -> bytes:
    """pydicom has already decoded the character set's own element."""
    if isinstance(value, bytes):
        return value
    return "\\".join(value if isinstance(value, MultiValue) else [str(value or "")]).encode()
