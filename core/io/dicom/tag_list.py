"""Every tag of a DICOM file as text, for the tag browser."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import pydicom
from pydicom import DataElement, Dataset

from core.io import archives, formats
from core.io.dicom.header import check_inflated_size

MAX_TAGS = 20_000
_LONGEST_VALUE = 300
_PLAIN_NUMBERS_AND_CODES = ("CS", "DS", "IS", "US", "SS", "UL", "SL", "FL", "FD", "AT", "SQ")
_PATIENT_GROUP = 0x0010


class TagRow(NamedTuple):
    """`identifying` errs on the safe side: it marks all free text, dates, UIDs and private tags."""

    depth: int
    tag: str
    name: str
    value: str
    identifying: bool


def list_tags(path: str) -> list[TagRow]:
    """A file's tags, up to the pixel data; none if it is not DICOM."""
    with archives.open_file(path) as file:
        if formats.format_of(file.read(formats.HEADER_BYTES)) != "DICOM":
            return []
        check_inflated_size(file)
        tags = pydicom.dcmread(file, force=True, stop_before_pixels=True)
    return list(islice(chain(_rows(tags.file_meta, 0), _rows(tags, 0)), MAX_TAGS))


def _rows(tags: Dataset, depth: int) -> Iterator[TagRow]:
    for tag in sorted(tags.keys()):
        try:
            element = tags[tag]
        except Exception:
            yield TagRow(depth, str(tag), "", "(malformed)", False)
            continue
        identifying = (
            element.VR not in _PLAIN_NUMBERS_AND_CODES or tag.is_private or tag.group == _PATIENT_GROUP
        )
        yield TagRow(depth, str(tag), element.name, _value(element), identifying)
        for item in element.value if element.VR == "SQ" else ():
            yield from _rows(item, depth + 1)


def _value(element: DataElement) -> str:
    if element.VR == "SQ":
        return f"{len(element.value)} item(s)"
    if isinstance(element.value, bytes):
        return f"{len(element.value):,} bytes"
    values = element.value if element.VM > 1 else [element.value] * element.VM
    return " \\ ".join(map(str, islice(values, _LONGEST_VALUE)))[:_LONGEST_VALUE]
