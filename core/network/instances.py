"""Objects that come from the network: check that one is whole, name its file, and put it safely on disk."""

import hashlib
import io
import os
import shutil
import sys
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path

import pydicom
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.pixels.utils import get_expected_length

from core.io.dicom import examination
from core.network.peers import NetworkError
from core.network.query import text_of
from core.support.files import replacing

MOST_BYTES = 512 << 20
"""The largest object. Each is held in memory until it is on disk."""
SPARE_BYTES = 256 << 20
"""Left free on the disk, so that the queue and the readings can still be written."""
UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
COMPRESSED = (
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless),
    *(uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000, uid.JPEGLSNearLossless),
    *(uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K),
)
_UNDEFINED_LENGTH = 0xFFFFFFFF
_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData", "SpectroscopyData")


class StoreStatus(IntEnum):
    """Answers to a C-STORE (PS3.4 B.2.3 and PS3.7 C.5)."""

    SUCCESS = 0x0000
    NOT_AUTHORISED = 0x0124
    OUT_OF_RESOURCES = 0xA700
    MISMATCH = 0xA900
    CANNOT_UNDERSTAND = 0xC000
    CONFLICT = 0xC001


class RefusalError(NetworkError):
    """An object will not be kept. The message names no patient, so it may be logged."""

    def __init__(self, status: StoreStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def digest(*words: str) -> str:
    """A name for a file or a log line, which can neither leave its folder nor show what it stands for."""
    return hashlib.sha256(repr(words).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Instance:
    """A whole DICOM object: the content of its file, and the same parsed."""

    content: bytes
    tags: Dataset

    @classmethod
    def parse(cls, content: bytes) -> Instance:
        """Check a file's content, or raise `RefusalError`. Pixels are not decoded."""
        try:
            tags = pydicom.dcmread(io.BytesIO(content))
            whole = is_whole(tags)
        except Exception:  # pydicom fails on damaged data with errors of many types
            whole = False
        if not whole:
            raise RefusalError(StoreStatus.CANNOT_UNDERSTAND, "it is damaged or cut short")
        for keyword in ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID"):
            if not text_of(tags, keyword):
                raise RefusalError(StoreStatus.MISMATCH, f"it has no {keyword}")
        return cls(content, tags)

    @property
    def is_image(self) -> bool:
        """Whether it is an image of a patient, and neither a document nor anyone's result."""
        return "Rows" in self.tags and not examination.derived(partial(text_of, self.tags))

    @property
    def series_name(self) -> str:
        """It includes the patient, as careless anonymisers give several patients the same UIDs."""
        keywords = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID")
        return digest(*(text_of(self.tags, keyword) for keyword in keywords))

    @property
    def name(self) -> str:
        """The same for every copy of this object, however it is encoded."""
        return digest(self.series_name, text_of(self.tags, "SOPInstanceUID"))


def is_whole(tags: Dataset) -> bool:
    """Whether a freshly read object has all its data. pydicom reads a truncated one without complaint."""
    for element in tags.values():
        if (
            isinstance(element, RawDataElement)
            and element.length != _UNDEFINED_LENGTH
            and len(element.value or b"") < element.length
        ):
            return False
    if "Rows" not in tags and "Image Storage" not in uid.UID(text_of(tags, "SOPClassUID")).name:
        return len(tags) > 0
    if "PixelData" in tags and not tags.file_meta.TransferSyntaxUID.is_encapsulated:
        return len(tags.PixelData) >= get_expected_length(tags)
    return any(keyword in tags for keyword in _PIXELS)


def write_whole(path: Path, content: bytes, *, durable: bool, spare_bytes: int = SPARE_BYTES) -> None:
    """Write a file that appears whole or not at all. A `durable` one then outlasts a power cut."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < len(content) + spare_bytes:
            raise RefusalError(StoreStatus.OUT_OF_RESOURCES, "the disk is full")
        with replacing(path) as temporary, temporary.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if durable and sys.platform != "win32":  # which cannot open a folder, and journals names itself
            for folder in path.parents[:2]:
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
    except OSError as error:
        reason = f"it could not be written: {str(error.strerror).lower()}"
        raise RefusalError(StoreStatus.OUT_OF_RESOURCES, reason) from error
