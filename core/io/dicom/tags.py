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
from core.io.image import Acquisition
from core.support.types import Array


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


def frame_group(tags: Dataset, keyword: str, frame: int) -> Dataset:
    """A frame's functional group: per frame, else shared, else the top level."""
    for holder, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if len(groups := tags.get(holder) or ()) > index and (group := groups[index].get(keyword)):
            found: Dataset = group[0]
            return found
    return tags


def lookup_table(item: Dataset) -> tuple[Array, int, int]:
    """A table's entries, the value that maps to the first of them, and their bit depth."""
    count, first, bits = (int(number) for number in item.LUTDescriptor)
    data = item.LUTData
    if isinstance(data, bytes):
        order = ">" if item.original_encoding[1] is False else "<"
        data = np.frombuffer(data, "u1" if len(data) == count else f"{order}u2")
    return np.atleast_1d(np.asarray(data, np.float32)), first, bits


def contrasts(tags: Dataset, frame: int) -> list[Contrast]:
    """The file's VOI tables, then its windows (PS3.3 C.11.2)."""
    voi = frame_group(tags, "FrameVOILUTSequence", frame)
    found: list[Contrast] = []
    for item in voi.get("VOILUTSequence") or []:
        entries, first, bits = lookup_table(item)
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


def acquisition(tags: Dataset) -> Acquisition:
    """What the file says about the patient and the examination."""
    identity = (
        person(str(tags.get("PatientName") or "")),
        str(tags.get("PatientID") or ""),
        date(word(tags, "StudyDate")),
    )
    codes = (word(tags, keyword) for keyword in ("Modality", "BodyPartExamined", "ViewPosition"))
    modality, body_part, view = codes
    return Acquisition(
        modality, body_part, view, str(tags.get("SeriesDescription") or ""), tuple(filter(None, identity))
    )


def person(name: str) -> str:
    """A DICOM name with all its scripts, for people."""
    return " / ".join(filter(None, (group.replace("^", " ").strip() for group in name.split("="))))


def date(text: str) -> str:
    """A DICOM date as year-month-day."""
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
