"""The attributes of a DICOM file that shape its picture, read as scanners really write them."""

import math

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

from core.images.display import Contrast, Table, Window
from core.types import Array


def numbers(tags: Dataset, keyword: str) -> list[float]:
    """An attribute's values; none if it is absent, empty or not a number."""
    try:
        value = tags.get(keyword)
        found = [float(item) for item in (value if isinstance(value, MultiValue | list) else [value])]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def word(tags: Dataset, keyword: str) -> str:
    """A code string in upper case, or the empty string."""
    return str(tags.get(keyword) or "").strip().upper()


def frame_group(tags: Dataset, keyword: str) -> Dataset:
    """The first frame's functional group: per frame, else shared, else the top level."""
    for holder in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if (groups := tags.get(holder)) and (group := groups[0].get(keyword)):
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


def contrasts(tags: Dataset) -> list[Contrast]:
    """The file's VOI tables, then its windows (PS3.3 C.11.2)."""
    voi = frame_group(tags, "FrameVOILUTSequence")
    found: list[Contrast] = []
    for item in voi.get("VOILUTSequence") or []:
        entries, first, bits = lookup_table(item)
        span = Window.between(first, first + len(entries) - 1)
        found.append(Table(entries / max(2**bits - 1, entries.max()), span.centre, span.width))
    function = word(voi, "VOILUTFunction")
    for centre, width in zip(numbers(voi, "WindowCenter"), numbers(voi, "WindowWidth"), strict=False):
        if width > 0:
            found.append(
                Window(centre, width, function if function in ("SIGMOID", "LINEAR_EXACT") else "LINEAR")
            )
    return found


def pair(tags: Dataset, keyword: str) -> tuple[float, float] | None:
    """A vertical and a horizontal length, if both are positive."""
    found = numbers(frame_group(tags, "PixelMeasuresSequence"), keyword) or numbers(tags, keyword)
    return (found[0], found[1]) if len(found) == 2 and min(found) > 0 else None
