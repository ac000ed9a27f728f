"""DICOM files as format 1 displayed them. Frozen."""

import math
import re
from collections.abc import Sequence
from typing import BinaryIO

import cv2
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, get_decoder

from core.io.dicom import codecs
from core.io.dicom.header import check_inflated_size
from core.storage.format1.display import (
    Curve,
    Pictures,
    between,
    check_size,
    shown,
    spanning,
    without_false_colour,
)
from core.support.types import Array


def pictures(file: BinaryIO) -> Pictures:
    """The frames of a file."""
    check_inflated_size(file)
    tags = pydicom.dcmread(file, force=True)
    tags.NumberOfFrames = count = int(max([1, *_numbers(tags, "NumberOfFrames")]))
    check_size(tags.Rows, tags.Columns, count)
    if "TransferSyntaxUID" not in tags.file_meta:
        implicit, little = tags.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    order = _order(tags, count)
    tiled = tags.get("SOPClassUID") == uid.VLWholeSlideMicroscopyImageStorage
    return Pictures(
        [0] * count if tiled else order, lambda index: _display(tags, order[index]), _identity(tags)
    )


def _identity(tags: Dataset) -> tuple[str, ...]:
    groups = (group.replace("^", " ").strip() for group in str(tags.get("PatientName") or "").split("="))
    date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _word(tags, "StudyDate"))
    return tuple(filter(None, (" / ".join(filter(None, groups)), str(tags.get("PatientID") or ""), date)))


def _order(tags: Dataset, count: int) -> Sequence[int]:
    cosines = _numbers(_group(tags, "PlaneOrientationSequence", 0), "ImageOrientationPatient")
    places = [
        _numbers(_group(tags, "PlanePositionSequence", n), "ImagePositionPatient") for n in range(count)
    ]
    if len(cosines) != 6 or any(len(place) != 3 for place in places):
        return range(count)
    depths = (np.array(places) @ np.cross(cosines[:3], cosines[3:])).round(3)
    return np.argsort(depths).tolist() if len(set(depths)) == count else range(count)


def _display(tags: Dataset, frame: int) -> Array:
    syntax = tags.file_meta.TransferSyntaxUID
    plugin = codecs.PLUGIN if syntax in codecs.CODECS else ""
    stored, _ = get_decoder(syntax).as_array(tags, index=frame, decoding_plugin=plugin)
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    photometric, hidden = _word(tags, "PhotometricInterpretation"), np.zeros(stored.shape[:2], bool)
    if photometric == "PALETTE COLOR" or stored.ndim == 3:
        colour = stored if stored.ndim == 3 else apply_color_lut(stored, tags)[..., :3]
        bits = tags.BitsStored if stored.ndim == 3 else 8 if colour.max() < 256 else 16
        values = without_false_colour(colour.astype(np.float32) if colour.itemsize > 2 else colour)
        curve = between(0, 2**bits - 1)
    else:
        values = _modality(stored, tags, frame)
        if ends := _numbers(tags, "PixelPaddingValue"):
            limits = np.array(ends + _numbers(tags, "PixelPaddingRangeLimit"), np.int64).astype(stored.dtype)
            hidden = (stored >= limits.min()) & (stored <= limits.max())
        curve = _curve(tags, frame) or spanning(values[~hidden])
    if stored.ndim == values.ndim == 2 and not (covered := _shutter(tags)).all():
        hidden |= covered
    display = shown(
        values, curve, photometric == "MONOCHROME1" or _word(tags, "PresentationLUTShape") == "INVERSE"
    )
    display[hidden] = 0
    return display


def _modality(stored: Array, tags: Dataset, frame: int) -> Array:
    if tables := tags.get("ModalityLUTSequence"):
        entries, first, _ = _table(tables[0])
        return np.take(entries, stored.astype(np.int32) - first, mode="clip")
    rescale = _group(tags, "PixelValueTransformationSequence", frame)
    slope = next(iter(_numbers(rescale, "RescaleSlope")), 1) or 1
    intercept = next(iter(_numbers(rescale, "RescaleIntercept")), 0)
    if (slope, intercept) == (1, 0) and stored.dtype.kind != "f" and tags.BitsAllocated > 1:
        return stored
    return np.nan_to_num(stored.astype(np.float32) * slope + intercept, posinf=0, neginf=0)


def _curve(tags: Dataset, frame: int) -> Curve | None:
    voi = _group(tags, "FrameVOILUTSequence", frame)
    if tables := voi.get("VOILUTSequence"):
        entries, first, bits = _table(tables[0])
        span = between(first, first + len(entries) - 1)
        return span._replace(entries=entries / max(2**bits - 1, entries.max()))
    function = _word(voi, "VOILUTFunction")
    function = function if function in ("SIGMOID", "LINEAR_EXACT") else "LINEAR"
    windows = zip(_numbers(voi, "WindowCenter"), _numbers(voi, "WindowWidth"), strict=False)
    return next((Curve(centre, width, function) for centre, width in windows if width > 0), None)


def _table(item: Dataset) -> tuple[Array, int, int]:
    count, first, bits = (int(number) for number in item.LUTDescriptor)
    data = item.LUTData
    if isinstance(data, bytes):
        order = ">" if item.original_encoding[1] is False else "<"
        data = np.frombuffer(data, "u1" if len(data) == count else f"{order}u2")
    return np.atleast_1d(np.asarray(data, np.float32)), first, bits


def _shutter(tags: Dataset) -> Array:
    shapes = _word(tags, "ShutterShape")
    row, column = np.ogrid[1 : tags.Rows + 1, 1 : tags.Columns + 1]
    covered = np.zeros((tags.Rows, tags.Columns), bool)
    names = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
    edges = [value for name in names for value in _numbers(tags, f"Shutter{name}Edge")]
    if "RECTANGULAR" in shapes and len(edges) == 4:
        covered |= (column < edges[0]) | (column > edges[1]) | (row < edges[2]) | (row > edges[3])
    circle = _numbers(tags, "CenterOfCircularShutter") + _numbers(tags, "RadiusOfCircularShutter")
    if "CIRCULAR" in shapes and len(circle) == 3:
        covered |= (row - circle[0]) ** 2 > circle[2] ** 2 - (column - circle[1]) ** 2
    vertices = _numbers(tags, "VerticesOfThePolygonalShutter")
    if "POLYGONAL" in shapes and len(vertices) >= 6 and len(vertices) % 2 == 0:
        polygon = np.array(vertices, np.int32).reshape(-1, 2)[:, ::-1] - 1
        covered |= cv2.fillPoly(np.zeros(covered.shape, np.uint8), [polygon], (1,)) == 0
    return covered


def _numbers(tags: Dataset, keyword: str) -> list[float]:
    try:
        value = tags.get(keyword)
        found = [float(item) for item in (value if isinstance(value, MultiValue | list) else [value])]
    except TypeError, ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def _word(tags: Dataset, keyword: str) -> str:
    return str(tags.get(keyword) or "").strip().upper()


def _group(tags: Dataset, keyword: str, frame: int) -> Dataset:
    for holder, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if len(groups := tags.get(holder) or ()) > index and (group := groups[index].get(keyword)):
            found: Dataset = group[0]
            return found
    return tags
