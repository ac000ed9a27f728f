"""Files of one picture: PNG, JPEG, JPEG 2000, BMP, WebP and HEIC."""

import io
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, ImageOps
from PIL import Image as Pillow

from core.io import formats
from core.io.image import Frames, Image
from core.io.limits import check_size
from core.io.pictures import streams
from core.io.pictures.colour import from_pillow, from_samples
from core.support.types import Array

Pillow.MAX_IMAGE_PIXELS = None  # check_size holds the one limit, with a plainer message

_PLUGINS = {"JPEG 2000": "JPEG2000", "HEIC": "HEIF"}
_PNG_DEPTH = 24


def read_picture(file: BinaryIO, format_name: str) -> Frames:
    """The picture of a file: upright, in sRGB, with any transparency laid over black."""
    if format_name == "HEIC":
        import pi_heif

        pi_heif.register_heif_opener()
    content, plugin = file.read(), _PLUGINS.get(format_name, format_name.upper())
    with Pillow.open(io.BytesIO(content), formats=[plugin]) as picture:
        check_size(picture.height, picture.width)
    return Frames(1, lambda _: _decode(content, plugin))


def upright(samples: Array, orientation: int) -> Array:
    """Undo one of the eight orientations of TIFF and EXIF."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    return samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _decode(content: bytes, plugin: str) -> Image:
    with Pillow.open(io.BytesIO(content), formats=[plugin]) as picture:
        if (deep := _deep_colour(content, plugin, picture)) is not None:
            turned = upright(deep, picture.getexif().get(ExifTags.Base.Orientation, 1))
            image = from_samples(turned, picture.info.get("icc_profile"))
        else:
            if plugin == "JPEG":
                streams.check_jpeg(content, np.array(picture.getpixel((-1, -1))))
            elif plugin == "JPEG2000":
                streams.check_jpeg_2000(content)
            ImageOps.exif_transpose(picture, in_place=True)
            image = from_pillow(picture)
    marked = formats.is_marked(content[: formats.HEADER_BYTES])
    return replace(image, derived=formats.EXPORTED) if marked else image


def _deep_colour(content: bytes, plugin: str, picture: Pillow.Image) -> Array | None:
    """The samples of a picture that Pillow would cut to 8 bits."""
    if picture.mode not in ("RGB", "RGBA", "LA"):
        return None
    if plugin == "PNG" and content[_PNG_DEPTH] == 16:
        import imagecodecs

        return np.asarray(imagecodecs.png_decode(content))
    return None
