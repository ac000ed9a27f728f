"""The two directions of a transfer, whatever the protocol: a study coming in, and files going out."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pydicom
from pydicom import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.uid import UID

from core.network.instances import MOST_BYTES, Instance, RefusalError, StoreStatus, is_whole, write_whole
from core.network.query import text_of
from core.support.errors import UnreadableImageError
from core.support.jobs import Stamp


@dataclass
class Retrieval:
    """A study on its way into a folder.

    Attributes
    ----------
    arrived
        Called with each new file, on one of the transfer's threads.
    stamp
        Cancelling it ends the transfer. The files so far stay.
    expected
        How many objects the archive has, once it has said.
    files, images
        Every file so far, and those of them that are images.
    """

    study_uid: str
    folder: Path
    arrived: Callable[[Path], None] = lambda path: None
    stamp: Stamp = field(default_factory=Stamp)
    expected: int | None = None
    files: dict[str, Path] = field(default_factory=dict)
    images: list[Path] = field(default_factory=list)
    refusals: list[RefusalError] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def keep(self, content: bytes) -> StoreStatus:
        """Write an object of the study, unless it has come before, and give the archive's answer."""
        if self.stamp.cancelled:
            return StoreStatus.OUT_OF_RESOURCES
        try:
            instance = Instance.parse(content)
            if text_of(instance.tags, "StudyInstanceUID") != self.study_uid:
                raise RefusalError(StoreStatus.NOT_AUTHORISED, "it belongs to another study")
            with self._lock:
                if (name := instance.name) not in self.files:
                    write_whole(path := self.folder / f"{name}.dcm", content, durable=False)
                    self.files[name] = path
                    if instance.is_image:
                        self.images.append(path)
                    self.arrived(path)
        except RefusalError as refusal:
            self.refusals.append(refusal)
            return refusal.status
        return StoreStatus.SUCCESS

    @property
    def stopped(self) -> bool:
        """Whether there is no point in going on."""
        full = any(each.status is StoreStatus.OUT_OF_RESOURCES for each in self.refusals)
        return full or self.stamp.cancelled

    @property
    def missing(self) -> int:
        """How many objects have yet to come, as far as is known."""
        return max(0, (self.expected or 0) - len(self.files))


class Outgoing(NamedTuple):
    """A file to send, with what must be negotiated for it."""

    path: Path
    sop_class: UID
    syntax: UID

    @classmethod
    def of(cls, path: Path) -> Outgoing:
        """Read a file's header."""
        if path.stat().st_size > MOST_BYTES:
            raise UnreadableImageError(f"it is larger than {MOST_BYTES >> 20} MiB")
        tags = _read(path, header_only=True)
        sop_class, syntax = (
            UID(text_of(tags, "SOPClassUID")),
            UID(text_of(tags.file_meta, "TransferSyntaxUID")),
        )
        if not (sop_class.is_valid and syntax.is_transfer_syntax and text_of(tags, "SOPInstanceUID")):
            raise UnreadableImageError("it lacks a SOP class, an instance UID or a known transfer syntax")
        return cls(path, sop_class, syntax)

    def read(self) -> Dataset:
        """The whole object."""
        return _read(self.path, header_only=False)


def _read(path: Path, header_only: bool) -> Dataset:
    try:
        tags = pydicom.dcmread(path, stop_before_pixels=header_only)
        if header_only or is_whole(tags):
            return tags
    except InvalidDicomError:
        raise UnreadableImageError("it is not a DICOM file") from None
    except Exception as error:  # pydicom fails on damaged data with errors of many types
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableImageError(f"it cannot be read: {error.strerror.lower()}") from error
    raise UnreadableImageError("it is damaged or cut short")


class Receipt(NamedTuple):
    """What became of a file. `remark` is the reason or a warning, and names no patient."""

    path: Path
    stored: bool
    remark: str = ""

    @classmethod
    def of(cls, path: Path, status: int) -> Receipt:
        """Read a C-STORE status, or a STOW-RS failure or warning reason, which uses the same codes."""
        if status == StoreStatus.SUCCESS:
            return cls(path, True)
        warning = status >> 12 == 0xB or status in (0x0001, 0x0107, 0x0111, 0x0116)
        words = next((words for codes, words in _STORE_STATUSES if status in codes), "gave no reason")
        return cls(path, warning, f"the archive {words} (status {status:04X})")


_STORE_STATUSES = (
    (range(0xA700, 0xA800), "is out of space or other resources"),
    (range(0xA900, 0xAA00), "finds that it does not match its SOP class"),
    ((0xC122,), "does not take its transfer syntax"),
    (range(0xC000, 0xD000), "cannot understand it"),
    ((0x0110,), "failed to process it"),
    ((0x0111,), "already has an object with this UID"),
    ((0x0122,), "does not take its SOP class"),
    ((0x0124,), "does not allow us to store it"),
    ((0xB000,), "changed some of its attributes"),
    ((0xB006,), "discarded some of its attributes"),
    ((0xB007,), "kept it, although it does not match its SOP class"),
)
