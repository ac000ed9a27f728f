"""Sort files into patients, studies and series, with slices in anatomical order."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from core.io import anatomy, archives, formats
from core.io.image import MAX_FRAMES

if TYPE_CHECKING:
    from core.io.headers import Header

_STACKED_MODALITIES = (b"CT", b"MR", b"PT", b"NM")
"""Other files stay apart even if their UIDs match: two radiographs are two cases."""


class Source(NamedTuple):
    """One picture of one file."""

    path: str
    frame: int = 0


@dataclass(frozen=True, eq=False)
class Series:
    """Pictures to scroll through. `patient` and `study` are empty for files that do not say."""

    sources: tuple[Source, ...]
    description: str = ""
    patient: str = ""
    study: str = ""
    study_uid: bytes = b""

    @property
    def name(self) -> str:
        """The file's name, or the folder's if there are several files."""
        first, last = self.sources[0].path, self.sources[-1].path
        return os.path.basename(first if first == last else os.path.dirname(os.path.abspath(first)))


def list_series(files: Iterable[str]) -> list[Series]:
    """DICOM series by patient, study date and number; then every other file, in the order given.

    A damaged file is listed on its own, so that opening it names the cause. DICOM objects that hold
    no picture, such as reports, are passed over unless there is nothing else.
    """
    stacks: dict[object, list[tuple[str, Header]]] = {}
    loose, pictureless = [], []
    for path in dict.fromkeys(files):
        header, frames = _inspect(path)
        if header is None:
            loose.append(Series(_frames(path, frames)))
        elif not header.raw("Rows") and header.raw("Modality") in _NO_PICTURE:
            pictureless.append(Series(_frames(path, 1)))
        else:
            stacks.setdefault(_stack_key(header) or path, []).append((path, header))
    ordered = sorted(stacks.values(), key=lambda files: _place(files[0][1]))
    return [*map(_series, ordered), *loose] or pictureless


_NO_PICTURE = (b"SR", b"PR", b"KO", b"DOC", b"ECG", b"REG", b"RTPLAN", b"RTSTRUCT")


def _inspect(path: str) -> tuple[Header | None, int]:
    try:
        with archives.open_file(path) as file:
            name = formats.format_of(start := file.read(formats.HEADER_BYTES))
            file.seek(0)
            if name == "DICOM":
                from core.io.headers import read_header

                return read_header(file, start), 1
            if name == "NIfTI":
                from core.io.nifti import count_slices

                return None, count_slices(file)
            if name == "TIFF":
                from core.io.reader import read_frames

                return None, read_frames(path).count
    except Exception:
        pass  # opening the file will name the cause
    return None, 1


def _frames(path: str, count: float) -> tuple[Source, ...]:
    return tuple(Source(path, frame) for frame in range(int(count) if 1 <= count <= MAX_FRAMES else 1))


def _stack_key(header: Header) -> object:
    """Echoes, time points, planes and sizes of one series are kept apart."""
    several_frames = max([1, *header.numbers("NumberOfFrames")]) > 1
    if (
        header.raw("Modality") not in _STACKED_MODALITIES
        or not header.raw("SeriesInstanceUID")
        or several_frames
    ):
        return None
    same = (
        "PatientID",
        "PatientName",
        "StudyInstanceUID",
        "SeriesInstanceUID",
        "EchoNumbers",
        "TemporalPositionIdentifier",
        "Rows",
        "Columns",
    )
    return *map(header.raw, same), *(round(cosine, 2) for cosine in header.numbers("ImageOrientationPatient"))


def _place(header: Header) -> tuple[object, ...]:
    return *map(header.raw, ("PatientName", "PatientID", "StudyDate", "StudyInstanceUID")), header.numbers(
        "SeriesNumber"
    )


def _series(files: list[tuple[str, Header]]) -> Series:
    files.sort(key=lambda file: file[1].numbers("InstanceNumber"))
    header = files[0][1]
    positions = [each.numbers("ImagePositionPatient") for _, each in files]
    order = anatomy.slice_order(header.numbers("ImageOrientationPatient"), positions) or range(len(files))
    frames = max([1, *header.numbers("NumberOfFrames")])

    def joined(*keywords: str) -> str:
        return "  ".join(filter(None, map(header.text, keywords)))

    return Series(
        tuple(source for index in order for source in _frames(files[index][0], frames)),
        joined("Modality", "SeriesDescription"),
        joined("PatientName", "PatientID"),
        joined("StudyDate", "StudyDescription"),
        header.raw("StudyInstanceUID"),
    )
