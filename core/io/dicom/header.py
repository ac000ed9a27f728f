"""The tags that say what a DICOM file is and where it belongs, read without building a whole data set."""

import io
import math
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, BinaryIO

import pydicom
from pydicom import Dataset, charset, uid
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from core.io import archives
from core.io.acquisition import Acquisition
from core.io.dicom import examination
from core.support.errors import UnreadableImageError

_KEYWORDS = [
    *examination.KEYWORDS,
    *("SpecificCharacterSet", "ImageType", "InstanceNumber", "NumberOfFrames", "Rows", "Columns"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"),
    *("EchoNumbers", "EchoTime", "InversionTime", "FlipAngle", "DiffusionBValue", "TriggerTime"),
    *("TemporalPositionIdentifier", "AcquisitionNumber"),
]
_TAGS = {keyword: int(Tag(keyword)) for keyword in _KEYWORDS}
_WANTED: list[Any] = list(_TAGS.values())
_LAST = max(_WANTED)
_SYNTAX = struct.pack("<HH2s", 2, 0x10, b"UI")
_META_START = 144
_META_BYTES = 4096
_USUAL_HEADER_BYTES = 16384


@dataclass(frozen=True)
class Header:
    """Undecoded elements by tag. Decoding them would take most of the time of listing a folder."""

    _elements: dict[int, Any]

    def raw(self, keyword: str) -> bytes:
        """A value's bytes without padding; empty if it is absent."""
        element = self._elements.get(_TAGS[keyword])
        return b"" if element is None else _as_bytes(element.value).strip(b" \x00")

    def text(self, keyword: str) -> str:
        """A value in the file's character set."""
        if (raw := self.raw(keyword)).isascii() and b"\x1b" not in raw:
            return raw.decode()
        names = self.raw("SpecificCharacterSet").decode("latin-1").split("\\")
        try:
            return charset.decode_bytes(raw, charset.convert_encodings(names), {ord("^"), ord("=")})
        except LookupError, ValueError:  # one damaged character set must not cost a folder its list
            return raw.decode("latin-1")

    def numbers(self, keyword: str) -> list[float]:
        """The numbers of a decimal or integer string; none if it is absent or malformed."""
        try:
            found = [float(part) for part in self.raw(keyword).split(b"\\")]
        except ValueError:
            return []
        return found if all(map(math.isfinite, found)) else []

    def decoded(self, keyword: str) -> Any:
        """A binary value or a sequence, as pydicom gives it; None if it is absent or malformed."""
        if _TAGS[keyword] in self._elements:
            with suppress(Exception):
                return Dataset({each.tag: each for each in self._elements.values()}).get(keyword)
        return None

    def acquisition(self) -> Acquisition:
        """What the file says about the patient and the examination."""
        return examination.acquisition(self.text, self.decoded("RequestAttributesSequence"))

    def pictureless(self) -> str:
        """What the file is, if it is of a kind that holds no picture."""
        return examination.pictureless(self.text, _TAGS["Rows"] in self._elements)

    def is_slide(self) -> bool:
        """Whether the file is part of a whole slide, so that its frames are tiles."""
        return self.text("SOPClassUID") == uid.VLWholeSlideMicroscopyImageStorage

    def is_enhanced(self) -> bool:
        """Whether the file keeps its geometry in functional groups, even for a single frame."""
        return "Enhanced" in uid.UID(self.text("SOPClassUID"), validation_mode=0).name

    def holds_several(self) -> bool:
        """Whether the file has frames, or is a mosaic of slices."""
        return max([1, *self.numbers("NumberOfFrames")]) > 1 or b"MOSAIC" in self.raw("ImageType")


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
        elements = _scan_start(file.read(_USUAL_HEADER_BYTES), first, implicit) or _scan(
            file, first, implicit
        )
    else:
        check_inflated_size(file)
        elements = pydicom.dcmread(
            file, force=True, stop_before_pixels=True, specific_tags=_WANTED
        ).elements()
    return Header({int(element.tag): element for element in elements})


def check_inflated_size(file: BinaryIO) -> None:
    """Refuse a deflated file that is too large, since pydicom would inflate all of it."""
    file.seek(0)
    start = file.read(_META_BYTES)
    if uid.DeflatedExplicitVRLittleEndian.encode() in start:
        file.seek(_META_START + int.from_bytes(start[140:_META_START], "little"))
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := file.read(_META_BYTES)):
            if (size := size + len(inflater.decompress(chunk))) > archives.MAX_UNPACKED_BYTES:
                raise UnreadableImageError(
                    f"the file is too large: it inflates past {archives.MAX_UNPACKED_BYTES >> 20} MiB"
                )
    file.seek(0)


@lru_cache(512)  # a file is met once when it is found, and again when it is sorted into its series
def _scan_start(start: bytes, first: int, implicit: bool) -> list[Any]:
    """The elements, or none if the header is longer. pydicom's many calls to `tell` are cheap in memory."""
    with suppress(Exception):
        elements = _scan(head := io.BytesIO(start), first, implicit)
        return elements if head.tell() <= _USUAL_HEADER_BYTES - 16 else []
    return []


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
