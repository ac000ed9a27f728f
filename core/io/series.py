"""Sort files into patients, studies and series, with slices in anatomical order."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from core.io import archives, formats
from core.io.acquisition import Acquisition
from core.io.anatomy import Plane
from core.io.dicom.stacks import Slice, stacks
from core.io.reader import read_frames

if TYPE_CHECKING:
    from core.io.dicom.header import Header

STACKED_MODALITIES = ("CT", "MR", "PT", "NM")
"""Other files stay apart even if their UIDs match: two radiographs are two cases."""
_SAME_IN_A_STACK = ("PatientID", "PatientName", "StudyInstanceUID", "SeriesInstanceUID", "Rows", "Columns")


class Source(NamedTuple):
    """One picture of one file. `frame` is the file's own, counted from 0."""

    path: str
    frame: int = 0


@dataclass(frozen=True, eq=False)
class Series:
    """Pictures to scroll through.

    Attributes
    ----------
    acquisition
        What the first file says about the patient and the examination.
    planes
        Where each picture lies, in rising order along their normal. Empty unless each has a place of
        its own.
    label
        What tells this stack from the others of its DICOM series, such as "b 1000".
    multi_frame
        Whether the pictures come from files that hold several.
    """

    sources: tuple[Source, ...]
    acquisition: Acquisition = field(default_factory=Acquisition)
    planes: tuple[Plane, ...] = ()
    label: str = ""
    multi_frame: bool = False

    @property
    def name(self) -> str:
        """The file's name, or the folder's if there are several files."""
        first, last = self.sources[0].path, self.sources[-1].path
        return os.path.basename(first if first == last else os.path.dirname(os.path.abspath(first)))

    @property
    def is_volume(self) -> bool:
        """Whether the pictures are parallel slices, at two positions or more."""
        return len(self.planes) > 1

    @property
    def description(self) -> str:
        """The modality and the series' own description, for a list."""
        return _joined(self.acquisition.modality, self.acquisition.series, self.label)

    @property
    def patient(self) -> str:
        """The patient's name and id, for a list."""
        return _joined(self.acquisition.patient_name, self.acquisition.patient_id)

    @property
    def study(self) -> str:
        """The study's date and description, for a list."""
        return _joined(self.acquisition.study_date, self.acquisition.study_description)

    @property
    def study_uid(self) -> str:
        """Empty for files that are not DICOM."""
        return self.acquisition.study_uid

    def frame_number(self, index: int) -> int | None:
        """A picture's number in its file, from 1; None if the file has only one."""
        return self.sources[index].frame + 1 if self.multi_frame else None


def list_series(files: Iterable[str], pictureless: bool = True) -> list[Series]:
    """DICOM series by patient, study date and number; then every other file, in the order given.

    A damaged file is listed on its own, so that opening it names the cause. DICOM objects that hold
    no picture, such as reports, are passed over. With `pictureless` they are listed if there is nothing
    else, so that opening one says what it is.
    """
    groups: dict[object, list[tuple[Header, list[Slice]]]] = {}
    loose, others, seen = [], [], set()
    for path in files:
        if path in seen:
            continue
        seen.add(path)
        found = _inspect(path)
        if isinstance(found, Series):
            loose.append(found)
        elif found[0].pictureless():
            others.append(Series((Source(path),)))
        else:
            groups.setdefault(_group(found[0]) or path, []).append(found)
    ordered = sorted(groups.values(), key=lambda files: _place(files[0][0]))
    listed = [*(series for files in ordered for series in _series(files)), *loose]
    return others if pictureless and not listed else listed


def _inspect(path: str) -> Series | tuple[Header, list[Slice]]:
    """A DICOM file's header and slices; any other file as a series of its own."""
    described = formats.header_of(path) or path
    with suppress(Exception), archives.open_file(described) as file:  # opening the file will name the cause
        name = formats.format_of(start := file.read(formats.HEADER_BYTES))
        file.seek(0)
        if name == "DICOM":
            from core.io.dicom.header import read_header
            from core.io.dicom.slices import slices_of

            header = read_header(file, start)
            return header, slices_of(path, file, header)
        if name in formats.VOLUMES:
            from core.io.voxels.reader import read_grid

            grid = read_grid(described, name)
            sources = tuple(Source(path, frame) for frame in grid.frames)
            return Series(sources, planes=grid.planes(), multi_frame=len(sources) > 1)
        if name == "TIFF":
            count = read_frames(path).count
            return Series(tuple(Source(path, frame) for frame in range(count)), multi_frame=count > 1)
    return Series((Source(path),))


def _group(header: Header) -> object:
    """What the files of a slide, or that may share a stack, have in common; None if it stays apart."""
    if header.is_slide():
        return header.raw("SeriesInstanceUID")
    if (
        header.text("Modality") not in STACKED_MODALITIES
        or not header.raw("SeriesInstanceUID")
        or header.holds_several()
    ):
        return None
    return *map(header.raw, _SAME_IN_A_STACK), *(f"{step:.3g}" for step in header.numbers("PixelSpacing"))


def _place(header: Header) -> tuple[object, ...]:
    texts = map(header.raw, ("PatientName", "PatientID", "StudyDate", "StudyInstanceUID"))
    return *texts, header.numbers("SeriesNumber")


def _series(files: Sequence[tuple[Header, list[Slice]]]) -> Iterator[Series]:
    files = files[:1] if files[0][0].is_slide() else files  # any of a slide's files opens all of it
    headers = {slices[0].path: header for header, slices in files}
    for stack in stacks(_without_copies(files)):
        header = headers[stack.slices[0].path]
        yield Series(
            tuple(Source(each.path, each.frame) for each in stack.slices),
            header.acquisition(),
            tuple(each.plane for each in stack.slices if stack.placed and each.plane),
            stack.label,
            multi_frame=len(files[0][1]) > 1,
        )


def _without_copies(files: Sequence[tuple[Header, list[Slice]]]) -> Iterator[Slice]:
    """A copy repeats the UID and all else. Some anonymisers give every file the same UID."""
    kept: dict[object, list[Slice]] = {}
    uids = Counter(header.raw("SOPInstanceUID") for header, _ in files)
    for header, slices in files:
        first, uid = slices[0], header.raw("SOPInstanceUID")
        same: object = (uid, first.plane, first.number, *first.traits.values())
        if not uid or (uids[uid] > 1 and not first.plane):
            same = _content(first.path) if len(files) > 1 else first.path
        # A file manager's copy has the longer name.
        kept[same] = min(kept.get(same, slices), slices, key=lambda each: len(each[0].path))
    for slices in kept.values():
        yield from slices


def _content(path: str) -> object:
    with suppress(Exception), archives.open_file(path) as file:  # opening the file will name the cause
        return hashlib.sha256(file.read()).digest()
    return path


def _joined(*parts: str) -> str:
    return "  ".join(filter(None, parts))
