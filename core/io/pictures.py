"""Picture files: PNG, JPEG, JPEG 2000, TIFF, BMP, WebP and HEIC."""

import io
from functools import partial
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageCms, ImageFile, ImageOps

from core.io.display import Window
from core.io.image import Frames, Image, check_size, without_false_colour
from core.support.types import Array

Pillow.MAX_IMAGE_PIXELS = None  # check_size holds the one limit, with a plainer message

_PLUGINS = {"JPEG 2000": "JPEG2000", "HEIC": "HEIF"}
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def read_picture(file: BinaryIO, format_name: str) -> Frames:
    """The picture of a file, or the pages of a TIFF file."""
    if format_name == "HEIC":
        import pi_heif

        pi_heif.register_heif_opener()
    content, plugin = file.read(), _PLUGINS.get(format_name, format_name.upper())
    with Pillow.open(io.BytesIO(content), formats=[plugin]) as picture:
        count = getattr(picture, "n_frames", 1) if plugin == "TIFF" else 1
        check_size(picture.height, picture.width, count)
    return Frames(count, partial(_page, content, plugin))


def _page(content: bytes, plugin: str, index: int) -> Image:
    """Decode a picture upright, in sRGB, with any transparency laid over black."""
    with Pillow.open(io.BytesIO(content), formats=[plugin]) as picture:
        if index:
            picture.seek(index)
            check_size(picture.height, picture.width)
        inverted = False
        if picture.mode.startswith(("I", "F")):
            # Pillow undoes white-is-zero for 8-bit TIFF only.
            inverted = getattr(picture, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
            values = _finite(np.asarray(ImageOps.exif_transpose(picture)))
        elif any(";16" in str(tile.args) for tile in picture.tile) and plugin != "BMP":
            values = _deep_colour(content, index)
        else:
            values = _eight_bit(picture)
    values = without_false_colour(values)
    return Image(values, (Window.spanning(values),), inverted)


def _finite(values: Array) -> Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))


def _deep_colour(content: bytes, index: int) -> Array:
    """Pillow would cut 16-bit colour to 8 bits."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    decoded, pages = cv2.imdecodemulti(np.frombuffer(content, np.uint8), flags, None, (index, index + 1))
    if not decoded:
        raise ValueError("its pixels cannot be decoded")
    return cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)


def _eight_bit(file: ImageFile.ImageFile) -> Array:
    ImageOps.exif_transpose(file, in_place=True)
    picture: Pillow.Image = file
    if picture.has_transparency_data:
        black = Pillow.new("RGBA", picture.size, "black")
        picture = Pillow.alpha_composite(black, picture.convert("RGBA")).convert("RGB")
    if picture.mode in ("RGB", "CMYK") and (profile := file.info.get("icc_profile")):
        picture = to_srgb(picture, profile)
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def to_srgb(picture: Pillow.Image, profile: bytes) -> Pillow.Image:
    """Apply an ICC profile."""
    try:
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, source, target, outputMode="RGB") or picture
    except ImageCms.PyCMSError, OSError:
        return picture  # as browsers do with a profile that does not fit the pixels
