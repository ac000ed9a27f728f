"""The attributes of a DICOM file that shape its picture, read as scanners really write them."""

import math
import re
from collections.abc import Mapping
from itertools import chain, repeat

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

from core.io import anatomy
from core.io.display import Contrast, Table, Window
from core.support.types import Array

_CENTIMETRES = 3


def numbers(tags: Dataset, keyword: str) -> list[float]:
    """An attribute's values; none if it is absent, empty or not a number."""
    try:
        value = tags.get(keyword)
        found = [float(item) for item in (value if isinstance(value, MultiValue | list) else [value])]
    except TypeError, ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def fill(tags: Dataset, values: Mapping[str, object]) -> None:
    """Set attributes by their keywords."""
    for keyword, value in values.items():
        setattr(tags, keyword, value)


def word(tags: Dataset, keyword: str) -> str:
    """A code string in upper case, or the empty string."""
    return str(tags.get(keyword) or "").strip().upper()


def text(tags: Dataset, keyword: str) -> str:
    """An attribute as it is written; empty if it is absent or malformed."""
    try:
        value = tags.get(keyword)
    except Exception:  # pydicom raises several types, and a bad tag must not cost the picture
        return ""
    values = value if isinstance(value, MultiValue | list) else [value]
    return "\\".join("" if each is None else str(each) for each in values).strip()


def frame_count(tags: Dataset) -> int:
    """Number of Frames, which is often absent or zero for one."""
    return int(max([1, *numbers(tags, "NumberOfFrames")]))


def frame_group(tags: Dataset, keyword: str, frame: int) -> Dataset:
    """A frame's functional group: per frame, else shared, else the top level."""
    for holder, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if len(groups := tags.get(holder) or ()) > index and (group := groups[index].get(keyword)):
            found: Dataset = group[0]
            return found
    return tags


def lookup_table(item: Dataset, signed: bool) -> tuple[Array, int, int]:
    """A table's entries, the value that maps to the first of them, and their bit depth.

    `signed` says whether the table's input can be negative. Under implicit VR nothing else tells how to
    read the first value (PS3.3 C.11.1.1 and C.11.2.1.1).
    """
    count, first, bits = (int(number) for number in item.LUTDescriptor)
    count = count % 2**16 or 2**16
    if signed or item.original_encoding[0]:
        first = (first + 2**15) % 2**16 - 2**15 if signed else first % 2**16
    data = item.LUTData
    if isinstance(data, bytes):
        data = np.frombuffer(data, ">u2" if item.original_encoding[1] is False else "<u2", len(data) // 2)
    words = np.atleast_1d(data).astype("<u2")
    # Entries of 8 bits come two to a word, or one, whatever the VR; only the length tells.
    packed = len(words) == (count + 1) // 2 < count
    return (words.view(np.uint8)[:count] if packed else words).astype(np.float32), first, bits


def rescale(tags: Dataset, frame: int) -> tuple[float, float]:
    """A frame's slope and intercept."""
    group = frame_group(tags, "PixelValueTransformationSequence", frame)
    slope, intercept = numbers(group, "RescaleSlope"), numbers(group, "RescaleIntercept")
    return next(iter(slope), 1) or 1, next(iter(intercept), 0)


def _can_be_negative(tags: Dataset, frame: int) -> bool:
    """Whether the modality stage can give a value below zero."""
    if tags.get("ModalityLUTSequence"):
        return False
    levels = 2 ** (tags.get("BitsStored") or 16)
    lowest = -levels // 2 if tags.get("PixelRepresentation") else 0
    slope, intercept = rescale(tags, frame)
    return bool(min(slope * lowest, slope * (lowest + levels - 1)) + intercept < 0)


def contrasts(tags: Dataset, frame: int) -> list[Contrast]:
    """The file's VOI tables, then its windows (PS3.3 C.11.2)."""
    voi = frame_group(tags, "FrameVOILUTSequence", frame)
    found: list[Contrast] = []
    for item in voi.get("VOILUTSequence") or []:
        entries, first, bits = lookup_table(item, _can_be_negative(tags, frame))
        span = Window.between(first, first + len(entries) - 1)
        name = str(item.get("LUTExplanation") or "Contrast table")
        found.append(Table(entries / max(2**bits - 1, entries.max()), span.centre, span.width, name))
    function = word(voi, "VOILUTFunction")
    function = function if function in ("SIGMOID", "LINEAR_EXACT") else "LINEAR"
    said = voi.get("WindowCenterWidthExplanation") or []
    names = chain([said] if isinstance(said, str) else said, repeat(""))
    for centre, width, name in zip(
        numbers(voi, "WindowCenter"), numbers(voi, "WindowWidth"), names, strict=False
    ):
        if width > 0:
            found.append(Window(centre, width, function, name or f"Window {width:g}, level {centre:g}"))
    return found


def pair(tags: Dataset, keyword: str, frame: int) -> tuple[float, float] | None:
    """A vertical and a horizontal length, if both are positive."""
    found = numbers(frame_group(tags, "PixelMeasuresSequence", frame), keyword) or numbers(tags, keyword)
    return (found[0], found[1]) if len(found) == 2 and min(found) > 0 else None


def orientation(tags: Dataset, frame: int) -> list[float]:
    """The direction cosines of a frame's rows and columns."""
    return numbers(frame_group(tags, "PlaneOrientationSequence", frame), "ImageOrientationPatient")


def directions(tags: Dataset, frame: int) -> tuple[str, str] | None:
    """The letters of the right and bottom edges, from the cosines or else from Patient Orientation."""
    said = tags.get("PatientOrientation")
    if (
        isinstance(said, MultiValue)
        and len(said) == 2
        and all(re.fullmatch("[APRLHF]{1,3}", each) for each in said)
    ):
        return anatomy.edge_letters(orientation(tags, frame)) or (said[0], said[1])
    return anatomy.edge_letters(orientation(tags, frame))


def plane(tags: Dataset, frame: int) -> anatomy.Plane | None:
    """Where a frame lies in the patient, if the file says."""
    return anatomy.Plane.of(
        numbers(frame_group(tags, "PlanePositionSequence", frame), "ImagePositionPatient"),
        orientation(tags, frame),
        numbers(frame_group(tags, "PixelMeasuresSequence", frame), "SliceThickness"),
    )


def ultrasound_spacing(tags: Dataset) -> tuple[float, float] | None:
    """The scale of an ultrasound picture's tissue regions, if they have one and the same (PS3.3 C.8.5.5)."""
    scales = [
        [10 * abs(step) for axis in "YX" for step in numbers(region, f"PhysicalDelta{axis}")]
        for region in tags.get("SequenceOfUltrasoundRegions") or ()
        if all(region.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    ]
    scales = [scale for scale in scales if len(scale) == 2 and min(scale) > 0]
    return (scales[0][0], scales[0][1]) if scales and np.allclose(scales, scales[0], rtol=0.01) else None
