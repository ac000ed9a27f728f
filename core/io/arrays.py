"""Pixels that a program hands over, read as the same picture would be from a file."""

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from core.io.image import Image
from core.io.limits import check_size
from core.io.pictures.colour import from_pillow, from_samples
from core.support.errors import UnreadableImageError, UsageError
from core.support.types import Array

_SHAPES = "(rows, columns), or (rows, columns, channels) with 1 to 4 channels"


def from_pixels(pixels: object) -> Image:
    """The image of an array, a Pillow image or nested lists.

    A grey picture in three channels is grey, and transparency lies over black. Whole numbers from 0 to
    255 in a type that no picture file has, such as a list's, are 8-bit.

    Raises
    ------
    UsageError
        For anything but one picture within the limits on size.
    """
    try:
        if isinstance(pixels, Pillow.Image):
            return _from_picture(pixels)
        return from_samples(_samples(pixels))
    except UnreadableImageError as error:
        raise UsageError(str(error)) from error


def _from_picture(picture: Pillow.Image) -> Image:
    if not picture.width * picture.height:
        raise UsageError("the picture has no pixels")
    check_size(picture.height, picture.width)
    try:
        return from_pillow(ImageOps.exif_transpose(picture))
    except (OSError, ValueError) as error:
        raise UsageError(f"the picture cannot be decoded: {error}") from error


def _samples(pixels: object) -> Array:
    try:
        samples = np.asarray(pixels)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"pixels are numbers in the shape {_SHAPES}: {error}") from error
    if samples.dtype.kind not in "biuf":
        what = f"an array of {samples.dtype}" if isinstance(pixels, np.ndarray) else type(pixels).__name__
        raise UsageError(f"an image is a path, an array of real numbers or a Pillow image, not {what}")
    if not samples.size or not (samples.ndim == 2 or (samples.ndim == 3 and samples.shape[2] <= 4)):
        advice = "; give a volume as its file, or one slice at a time" if samples.ndim > 2 else ""
        raise UsageError(f"pixels are {_SHAPES}, not {samples.shape}{advice}")
    check_size(*samples.shape[:2])
    samples = samples[..., 0] if samples.shape[2:] == (1,) else samples
    if samples.dtype == bool:
        return np.where(samples, np.uint8(255), np.uint8(0))
    if samples.dtype.kind in "iu" and samples.itemsize == 8 and samples.min() >= 0:
        return samples.astype(np.min_scalar_type(samples.max()))
    return samples
