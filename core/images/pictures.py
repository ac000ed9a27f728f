"""PNG, JPEG, TIFF, BMP and WebP files."""

import io
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageCms, ImageFile, ImageOps

from core.images.display import Window
from core.images.image import Image, check_size, without_false_colour
from core.types import Array

Pillow.MAX_IMAGE_PIXELS = None  # check_size holds the one limit, with a plainer message

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def read_picture(file: BinaryIO, format_name: str) -> Image:
    """Decode a picture upright, in sRGB, with any transparency laid over black."""
    with Pillow.open(file, formats=[format_name.upper()]) as picture:
        check_size(picture.height, picture.width)
        frames = getattr(picture, "n_frames", 1) if picture.format != "MPO" else 1
        inverted = False
        if picture.mode.startswith(("I", "F")):
            # Pillow undoes white-is-zero for 8-bit TIFF only.
            inverted = getattr(picture, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
            values = _finite(np.asarray(ImageOps.exif_transpose(picture)))
        elif any(";16" in str(tile.args) for tile in picture.tile) and format_name != "BMP":
            values = _deep_colour(file)
        else:
            values = _eight_bit(picture)
    values = without_false_colour(values)
    notices = (f"The file has {frames} pages; this is the first.",) if frames > 1 else ()
    return Image(values, (Window.spanning(values),), inverted, notices=notices)


def _finite(values: Array) -> Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))


def _deep_colour(file: BinaryIO) -> Array:
    """Pillow would cut 16-bit colour to 8 bits."""
    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if values is None:
        raise ValueError("its pixels cannot be decoded")
    return cv2.cvtColor(values, cv2.COLOR_BGR2RGB)


def _eight_bit(file: ImageFile.ImageFile) -> Array:
    ImageOps.exif_transpose(file, in_place=True)
    picture: Pillow.Image = file
    if picture.has_transparency_data:
        black = Pillow.new("RGBA", picture.size, "black")
        picture = Pillow.alpha_composite(black, picture.convert("RGBA")).convert("RGB")
    if picture.mode in ("RGB", "CMYK") and (profile := file.info.get("icc_profile")):
        picture = _to_srgb(picture, profile)
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def _to_srgb(picture: Pillow.Image, profile: bytes) -> Pillow.Image:
    try:
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, source, target, outputMode="RGB") or picture
    except (ImageCms.PyCMSError, OSError):
        return picture  # as browsers do with a profile that does not fit the pixels
