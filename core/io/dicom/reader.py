"""DICOM files: stored pixels through the modality stage, ready for a window."""

import zlib
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, get_decoder

from core.io import anatomy
from core.io.archives import MAX_UNPACKED_BYTES
from core.io.dicom import codecs
from core.io.dicom.graphics import overlay_planes, shutter
from core.io.dicom.tags import (
    acquisition,
    contrasts,
    directions,
    frame_group,
    lookup_table,
    numbers,
    orientation,
    pair,
    word,
)
from core.io.display import Window
from core.io.image import Frames, Image, check_size, without_false_colour
from core.support.errors import UnreadableImageError
from core.support.types import Array

_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_META_BYTES = 4096
_PROJECTIONS = ("CR", "DX", "MG", "RG", "RF", "XA")


def read_dicom(file: BinaryIO) -> Frames:
    """Parse a DICOM file, with or without its preamble."""
    check_inflated_size(file)
    tags = pydicom.dcmread(file, force=True)
    if not any(tags.get(keyword) for keyword in _PIXEL_ELEMENTS):
        raise UnreadableImageError("this DICOM file holds no pixel data, or is cut off before them")
    tags.NumberOfFrames = count = int(max([1, *numbers(tags, "NumberOfFrames")]))
    check_size(tags.Rows, tags.Columns, count)
    if "TransferSyntaxUID" not in tags.file_meta:
        implicit, little = tags.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    positions = [
        numbers(frame_group(tags, "PlanePositionSequence", n), "ImagePositionPatient") for n in range(count)
    ]
    order = anatomy.slice_order(orientation(tags, 0), positions) or range(count)
    return Frames(count, lambda index: _frame(tags, order[index]))


def check_inflated_size(file: BinaryIO) -> None:
    """Refuse a deflated file that is too large, since pydicom would inflate all of it."""
    file.seek(0)
    start = file.read(_META_BYTES)
    if uid.DeflatedExplicitVRLittleEndian.encode() in start:
        file.seek(144 + int.from_bytes(start[140:144], "little"))
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := file.read(_META_BYTES)):
            if (size := size + len(inflater.decompress(chunk))) > MAX_UNPACKED_BYTES:
                raise UnreadableImageError(
                    f"the file is too large: it inflates past {MAX_UNPACKED_BYTES >> 20} MiB"
                )
    file.seek(0)


def _frame(tags: Dataset, frame: int) -> Image:
    stored = _stored(tags, frame)
    photometric = word(tags, "PhotometricInterpretation")
    padding = None
    if photometric == "PALETTE COLOR" or stored.ndim == 3:
        colour = stored if stored.ndim == 3 else apply_color_lut(stored, tags)[..., :3]
        bits = tags.BitsStored if stored.ndim == 3 else 8 if colour.max() < 256 else 16
        values = without_false_colour(colour.astype(np.float32) if colour.itemsize > 2 else colour)
        windows = [Window.between(0, 2**bits - 1), *contrasts(tags, frame)]
    else:
        values, padding = _modality(stored, tags, frame), _padding(stored, tags)
        windows = [*contrasts(tags, frame), Window.spanning(values if padding is None else values[~padding])]

    if (covered := shutter(tags)) is not None and stored.ndim == values.ndim == 2:
        padding = covered if padding is None else padding | covered

    spacing, detector, aspect = (
        pair(tags, name, frame) for name in ("PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio")
    )
    height, width = spacing or detector or aspect or (1, 1)
    uncorrected = word(tags, "Modality") in _PROJECTIONS and not word(tags, "PixelSpacingCalibrationType")
    inverted, notices = _polarity(photometric, word(tags, "PresentationLUTShape"))
    return Image(
        values,
        tuple(windows),
        inverted,
        padding,
        spacing_mm=spacing or detector,
        spacing_at_detector=spacing is None or (uncorrected and detector in (None, spacing)),
        pixel_aspect=height / width,
        acquisition=acquisition(tags),
        graphics=overlay_planes(tags, frame),
        directions=directions(tags, frame),
        notices=notices,
    )


def _stored(tags: Dataset, frame: int) -> Array:
    syntax = tags.file_meta.TransferSyntaxUID
    plugin = codecs.PLUGIN if syntax in codecs.CODECS else ""
    try:
        stored, _ = get_decoder(syntax).as_array(tags, index=frame, decoding_plugin=plugin)
    except NotImplementedError as error:
        raise UnreadableImageError(f"this DICOM encoding is not supported: {syntax.name}") from error
    except (ValueError, RuntimeError) as error:
        raise UnreadableImageError(
            f"the DICOM pixel data ({syntax.name}) are truncated or damaged: {error}"
        ) from error
    return stored.astype(stored.dtype.newbyteorder("="), copy=False)


def _modality(stored: Array, tags: Dataset, frame: int) -> Array:
    """Apply the modality table or the rescale (PS3.3 C.11.1)."""
    if tables := tags.get("ModalityLUTSequence"):
        entries, first, _ = lookup_table(tables[0])
        return np.take(entries, stored.astype(np.int32) - first, mode="clip")
    rescale = frame_group(tags, "PixelValueTransformationSequence", frame)
    slope = next(iter(numbers(rescale, "RescaleSlope")), 1) or 1
    intercept = next(iter(numbers(rescale, "RescaleIntercept")), 0)
    if (slope, intercept) == (1, 0) and stored.dtype.kind != "f" and tags.BitsAllocated > 1:
        return stored
    return np.nan_to_num(stored.astype(np.float32) * slope + intercept, posinf=0, neginf=0)


def _padding(stored: Array, tags: Dataset) -> Array | None:
    if not (ends := numbers(tags, "PixelPaddingValue")):
        return None
    ends += numbers(tags, "PixelPaddingRangeLimit")
    # Writers often give a signed value the unsigned representation.
    limits = np.array(ends, np.int64).astype(stored.dtype)
    padding: Array = (stored >= limits.min()) & (stored <= limits.max())
    return padding if padding.any() else None


def _polarity(photometric: str, shape: str) -> tuple[bool, tuple[str, ...]]:
    """Whether low values are white. Either tag can say so; both together invert once."""
    said = (photometric == "MONOCHROME1", shape == "INVERSE")
    if shape in ("IDENTITY", "INVERSE") and said[0] != said[1]:
        return True, (f"The polarity tags disagree ({photometric}, {shape}); low values show white.",)
    return any(said), ()
