"""DICOM files: stored pixels through the modality stage, ready for a window."""

from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder

from core.io.dicom import codecs, examination, mosaic
from core.io.dicom.graphics import overlay_planes, shutter
from core.io.dicom.header import check_inflated_size
from core.io.dicom.tags import (
    contrasts,
    directions,
    frame_count,
    lookup_table,
    numbers,
    pair,
    plane,
    rescale,
    text,
    ultrasound_spacing,
    word,
)
from core.io.display import Window, default_windows
from core.io.image import Frames, Image, without_false_colour
from core.io.limits import check_size
from core.io.pictures import streams
from core.support.errors import UnreadableImageError
from core.support.types import Array

_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PROJECTIONS = ("CR", "DX", "MG", "RG", "RF", "XA")
_SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio")


def read_dicom(file: BinaryIO) -> Frames:
    """Parse a DICOM file, with or without its preamble."""
    check_inflated_size(file)
    tags = pydicom.dcmread(file, force=True)
    if not any(tags.get(keyword) for keyword in _PIXEL_ELEMENTS):
        if kind := examination.pictureless(partial(text, tags), "Rows" in tags):
            raise UnreadableImageError(
                f"this DICOM file is not an image, and has no pixel data: it holds {kind}"
            )
        raise UnreadableImageError("this DICOM file holds no pixel data, or is cut off before them")
    tags.NumberOfFrames = count = frame_count(tags)
    check_size(
        tags.Rows, tags.Columns, count, 4 * (tags.get("SamplesPerPixel") or 1) * (tags.BitsAllocated > 16)
    )
    if "TransferSyntaxUID" not in tags.file_meta:
        implicit, little = tags.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    if (tiles := mosaic.of(tags)) is not None:
        return Frames(tiles.count, partial(_tile, _frame(tags, 0), tiles))
    return Frames(count, partial(_frame, tags))


def _tile(whole: Image, tiles: mosaic.Mosaic, index: int) -> Image:
    arrays = (whole.samples, whole.padding, whole.graphics)
    samples, padding, graphics = (None if each is None else tiles.tile(each, index) for each in arrays)
    values = tiles.tile(whole.values, index)
    return replace(
        whole, values=values, samples=samples, padding=padding, graphics=graphics, plane=tiles.plane(index)
    )


def _frame(tags: Dataset, frame: int) -> Image:
    stored = _stored(tags, frame)
    photometric = word(tags, "PhotometricInterpretation")
    is_colour = photometric == "PALETTE COLOR" or stored.ndim == 3
    image = _colour(stored, tags, frame) if is_colour else _grey(stored, tags, frame)

    padding = image.padding
    if (covered := shutter(tags)) is not None and stored.ndim == image.values.ndim == 2:
        padding = covered if padding is None else padding | covered

    spacing, detector, aspect = (pair(tags, name, frame) for name in _SPACINGS)
    # Equal spacings say that nothing has been corrected, in any modality (PS3.3 10.7.1.1).
    uncorrected = spacing == detector or (detector is None and word(tags, "Modality") in _PROJECTIONS)
    inverted, notices = _polarity(photometric, word(tags, "PresentationLUTShape"))
    if spacing is None and (spacing := ultrasound_spacing(tags)):
        notices += ("The scale holds only in the picture of tissue, not on traces or margins.",)
    height, width = spacing or detector or aspect or (1, 1)
    return replace(
        image,
        inverted=inverted,
        padding=padding,
        spacing_mm=spacing or detector,
        spacing_at_detector=spacing is None
        or (uncorrected and not word(tags, "PixelSpacingCalibrationType")),
        pixel_aspect=height / width,
        acquisition=examination.acquisition(partial(text, tags), tags.get("RequestAttributesSequence")),
        graphics=overlay_planes(tags, frame),
        directions=directions(tags, frame),
        notices=notices,
        plane=plane(tags, frame),
        derived=examination.derived(partial(text, tags)),
    )


def _grey(stored: Array, tags: Dataset, frame: int) -> Image:
    values, padding = _modality(stored, tags, frame), _padding(stored, tags)
    seen = values if padding is None else values[~padding]
    own = contrasts(tags, frame)
    windows = (*own, Window.spanning(seen)) if own else default_windows(seen)
    if values is stored or stored.dtype.kind == "f":
        return Image(values, windows, padding=padding)
    linear = None if tags.get("ModalityLUTSequence") else rescale(tags, frame)
    return Image(values, windows, padding=padding, samples=stored, rescale=linear)


def _colour(stored: Array, tags: Dataset, frame: int) -> Image:
    colour = stored if stored.ndim == 3 else apply_color_lut(stored, tags)[..., :3]
    white = 2 ** (tags.BitsStored if stored.ndim == 3 else 8 if colour.max() < 256 else 16) - 1
    values = without_false_colour(colour.astype(np.float32) if colour.itemsize > 2 else colour)
    samples = None
    holder = next(iter(tags.get("OpticalPathSequence") or ()), tags)
    if profile := holder.get("ICCProfile") if values.ndim == 3 else None:
        from core.io.pictures.colour import to_srgb

        samples, values = values, to_srgb(values, profile, white)
    windows = (Window.between(0, white), *contrasts(tags, frame))
    return Image(values, windows, samples=samples)


def _stored(tags: Dataset, frame: int) -> Array:
    syntax = tags.file_meta.TransferSyntaxUID
    plugin = codecs.PLUGIN if syntax in codecs.CODECS else ""
    try:
        stored, _ = get_decoder(syntax).as_array(tags, index=frame, decoding_plugin=plugin)
        if syntax == uid.JPEGBaseline8Bit:
            stream = get_frame(tags.PixelData, frame, number_of_frames=tags.NumberOfFrames)
            streams.check_jpeg(stream, stored[-1, -1])
    except NotImplementedError as error:
        raise UnreadableImageError(f"this DICOM encoding is not supported: {syntax.name}") from error
    except (ValueError, RuntimeError) as error:
        cause = (
            str(error).rpartition("\n")[2].strip().removeprefix(f"{plugin}: ")
        )  # pydicom lists its plug-ins first
        raise UnreadableImageError(
            f"the DICOM pixel data are cut off or damaged ({cause}); their encoding is {syntax.name}"
        ) from error
    return stored.astype(stored.dtype.newbyteorder("="), copy=False)


def _modality(stored: Array, tags: Dataset, frame: int) -> Array:
    """Apply the modality table or the rescale (PS3.3 C.11.1)."""
    if tables := tags.get("ModalityLUTSequence"):
        entries, first, bits = lookup_table(tables[0], stored.dtype.kind == "i")
        # An 8-bit result shows as it is, like any other 8-bit picture.
        entries = entries.astype(np.uint8) if bits <= 8 and entries.max() < 256 else entries
        return np.take(entries, stored.astype(np.int32) - first, mode="clip")
    slope, intercept = rescale(tags, frame)
    if stored.dtype.kind != "f" and tags.BitsAllocated > 1 and slope == 1:
        if intercept == 0:
            return stored
        # Hounsfield units fit in 16 bits, which halves the memory of a CT volume.
        ends = (intercept, int(stored.min()) + intercept, int(stored.max()) + intercept)
        if intercept.is_integer() and max(map(abs, ends)) < 2**15:
            return stored.astype(np.int16) + np.int16(intercept)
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
