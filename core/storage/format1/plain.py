"""PNG, JPEG, JPEG 2000, TIFF, BMP, WebP and HEIC as format 1 displayed them. Frozen."""

import io
from functools import partial
from itertools import accumulate

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageCms, ImageFile, ImageOps, ImageSequence

from core.io import read_frames
from core.storage.format1.display import Pictures, check_size, shown, spanning, without_false_colour
from core.support.types import Array

_PLUGINS = {"JPEG 2000": "JPEG2000", "HEIC": "HEIF"}
_SUBFILE_TYPE, _REDUCED_OR_MASK = 254, 0b101
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def pictures(path: str, content: bytes, format_name: str) -> Pictures:
    """The picture of a file, or the pages of a TIFF file."""
    count_now = read_frames(path).count  # this also sets Pillow up for HEIC and for large pictures
    plugin = _PLUGINS.get(format_name, format_name.upper())
    frames_now = [0]
    if plugin == "TIFF":
        with Pillow.open(io.BytesIO(content), formats=[plugin]) as file:
            kinds = [
                getattr(page, "tag_v2", {}).get(_SUBFILE_TYPE, 0) for page in ImageSequence.Iterator(file)
            ]
        # A reduced page goes with the full one before it.
        counts = accumulate(int(not kind & _REDUCED_OR_MASK) for kind in kinds)
        frames_now = [min(max(count, 1), count_now) - 1 for count in counts]
    return Pictures(frames_now, partial(_page, content, plugin))


def to_srgb(picture: Pillow.Image, profile: bytes) -> Pillow.Image:
    """Apply an ICC profile."""
    try:
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, source, target, outputMode="RGB") or picture
    except ImageCms.PyCMSError, OSError:
        return picture


def _page(content: bytes, plugin: str, index: int) -> Array:
    with Pillow.open(io.BytesIO(content), formats=[plugin]) as picture:
        if index:
            picture.seek(index)
        check_size(picture.height, picture.width)
        inverted = False
        if picture.mode.startswith(("I", "F")):
            inverted = getattr(picture, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
            values = _finite(np.asarray(ImageOps.exif_transpose(picture)))
        elif any(";16" in str(tile.args) for tile in picture.tile) and plugin != "BMP":
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
            _, pages = cv2.imdecodemulti(np.frombuffer(content, np.uint8), flags, None, (index, index + 1))
            values = cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)
        else:
            values = _eight_bit(picture)
    values = without_false_colour(values)
    return shown(values, spanning(values), inverted)


def _finite(values: Array) -> Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))


def _eight_bit(file: ImageFile.ImageFile) -> Array:
    ImageOps.exif_transpose(file, in_place=True)
    picture: Pillow.Image = file
    if picture.has_transparency_data:
        black = Pillow.new("RGBA", picture.size, "black")
        picture = Pillow.alpha_composite(black, picture.convert("RGBA")).convert("RGB")
    if picture.mode in ("RGB", "CMYK") and (profile := file.info.get("icc_profile")):
        picture = to_srgb(picture, profile)
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))
