"""A decoded image as the attributes that draw it again: its values, contrast, polarity and scale."""

from fractions import Fraction

import numpy as np
from pydicom import Dataset

from core.export.dicom.values import decimals, item
from core.io import Image
from core.io.anatomy import Plane
from core.io.display import Table, Window
from core.support.errors import UsageError
from core.support.types import Array

LONGEST_SIDE = 2**16 - 1


def pixel_tags(stored: Array, photometric: str, bits: int | None = None) -> Dataset:
    """The Image Pixel module for one uncompressed frame."""
    rows, columns = stored.shape[:2]
    if max(rows, columns) > LONGEST_SIDE:
        raise UsageError(f"the image is {columns} x {rows} pixels, and DICOM allows {LONGEST_SIDE:,} a side")
    bits = bits or 8 * stored.itemsize
    tags = item(
        SamplesPerPixel=3 if stored.ndim == 3 else 1,
        PlanarConfiguration=0 if stored.ndim == 3 else None,
        PhotometricInterpretation=photometric,
        Rows=rows,
        Columns=columns,
        BitsAllocated=8 * stored.itemsize,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=int(stored.dtype.kind == "i"),
    )
    content = stored.astype(stored.dtype.newbyteorder("<"), copy=False).tobytes()
    tags.add_new("PixelData", "OB" if stored.itemsize == 1 else "OW", content + b"\0" * (len(content) % 2))
    return tags


def scale_tags(spacing_mm: tuple[float, float] | None, at_detector: bool, aspect: float) -> Dataset:
    """The size of a pixel if it is known, and otherwise its shape (PS3.3 10.7)."""
    if spacing_mm:
        return item(**{"ImagerPixelSpacing" if at_detector else "PixelSpacing": decimals(spacing_mm)})
    ratio = Fraction(aspect).limit_denominator(10_000)
    return item(PixelAspectRatio=None if ratio in (0, 1) else [ratio.numerator, ratio.denominator])


def plane_tags(plane: Plane) -> Dataset:
    """A picture's position and orientation in the patient, and its thickness, which may be empty."""
    return item(
        ImagePositionPatient=decimals(plane.position),
        ImageOrientationPatient=decimals(plane.cosines),
        SliceThickness=decimals(filter(None, [plane.thickness_mm])),
    )


def image_tags(image: Image) -> Dataset:
    """Attributes that read back as the image, without its overlay planes.

    Whole values of up to 16 bits are kept exactly. Others are spread over 16 bits.
    """
    tags = _colour(image) if image.is_colour else _grey(image)
    tags.update(scale_tags(image.spacing_mm, image.spacing_at_detector, image.pixel_aspect))
    return tags


def _colour(image: Image) -> Dataset:
    for bits in range(1, 8 * image.values.itemsize + 1) if image.values.dtype.kind == "u" else ():
        if image.contrasts[0] == Window.between(0, 2**bits - 1):
            return pixel_tags(image.values, "RGB", bits)
    return pixel_tags(image.display, "RGB")  # DICOM gives a colour picture no window


def _grey(image: Image) -> Dataset:
    stored, rescale = _as_stored(image) or _stored(image.values)
    padding = None
    if image.padding is not None:
        stored, padding = _padded(stored, image.padding)
    tags = pixel_tags(stored, "MONOCHROME1" if image.inverted else "MONOCHROME2")
    tags.update(rescale)
    if padding is not None:
        tags.add_new("PixelPaddingValue", "SS" if stored.dtype.kind == "i" else "US", padding)
    match image.contrasts[0]:
        case Table() as table:
            entries = np.rint(table.entries * 65535).astype("<u2")
            first = round(table.centre - table.width / 2)
            signed = first < 0 or (stored.dtype.kind == "i" and first < 2**15)
            tags.VOILUTSequence = [lookup := Dataset()]
            count = len(entries) % 2**16
            lookup.add_new("LUTDescriptor", "SS" if signed else "US", [count, first, 16])
            lookup.add_new("LUTData", "OW", entries.tobytes())
        case window:
            tags.WindowCenter, tags.WindowWidth = decimals([window.centre, window.width])
            tags.VOILUTFunction = window.function
    return tags


def _as_stored(image: Image) -> tuple[Array, Dataset] | None:
    """The file's own samples with their modality stage, so that the copy keeps the image's key."""
    if (samples := image.samples) is None or samples.dtype not in (np.uint8, np.uint16, np.int16):
        return None
    if image.rescale:
        slope, intercept = decimals(image.rescale)
        return samples, item(RescaleSlope=slope, RescaleIntercept=intercept, RescaleType="US")
    if samples.ndim == 3 or image.padding is not None:
        return None
    first = int(samples.min())
    entries = np.zeros(int(samples.max()) - first + 1, "<u2")
    entries[samples.astype(np.int32) - first] = image.values
    lookup = item(ModalityLUTType="US")
    lookup.add_new(
        "LUTDescriptor", "SS" if samples.dtype.kind == "i" else "US", [len(entries) % 2**16, first, 16]
    )
    lookup.add_new("LUTData", "OW", entries.tobytes())
    return samples, item(ModalityLUTSequence=[lookup])


def _stored(values: Array) -> tuple[Array, Dataset]:
    if values.dtype in (np.uint8, np.uint16, np.int16):
        return values, Dataset()
    low, high = float(values.min()), float(values.max())
    if np.array_equal(values, np.rint(values)):
        for kind in (np.uint16, np.int16):
            if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
                return values.astype(kind), Dataset()
    slope, intercept = decimals([(high - low) / 65534 or 1, low])
    stored = np.rint((values.astype(np.float64) - float(intercept)) / float(slope)).clip(0, 65535)
    return stored.astype(np.uint16), item(RescaleSlope=slope, RescaleIntercept=intercept, RescaleType="US")


def _padded(stored: Array, padding: Array) -> tuple[Array, int]:
    """Give the padding one value that the picture does not use. What a shutter hid is then gone."""
    if (used := np.unique(stored[padding])).size == 1 and not (stored[~padding] == used[0]).any():
        return stored, int(used[0])
    stored = stored.astype(np.uint16 if stored.itemsize == 1 else stored.dtype)
    lowest = np.iinfo(stored.dtype).min
    counts = np.bincount(stored[~padding].astype(np.int32) - lowest, minlength=2**16)
    stored[padding] = value = int(counts.argmin()) + lowest
    return stored, value
