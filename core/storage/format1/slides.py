"""A whole slide's overview as format 1 displayed it. Frozen."""

import math
from contextlib import suppress
from itertools import pairwise

import cv2
import numpy as np
import openslide
from PIL import Image as Pillow

from core.storage.format1.display import Pictures, check_size
from core.storage.format1.plain import to_srgb
from core.support.types import Array

_OVERVIEW_SIDE, _PLAIN_PICTURE_SIDE = 1536, 4096
_STRIP_PIXELS = 4_000_000


def pictures(path: str) -> Pictures | None:
    """The slide at a path; None for a TIFF file that counted as a picture."""
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor == "generic-tiff":
        with suppress(OSError), Pillow.open(path) as picture:
            if picture.mode.startswith(("I", "F")):
                return None
        with openslide.OpenSlide(path) as slide:
            if slide.level_count == 1 and max(slide.dimensions) <= _PLAIN_PICTURE_SIDE:
                return None
    return None if vendor is None else Pictures([0], lambda _: _overview(path))


def _overview(path: str) -> Array:
    with openslide.OpenSlide(path) as slide:
        width, height = slide.dimensions
        sides = [max(size) for size in slide.level_dimensions]
        side = min((each for each in sides if each >= _OVERVIEW_SIDE / 2), default=sides[0])
        rows, columns = (
            max(1, round(each * (min(side, _OVERVIEW_SIDE) / sides[0]))) for each in (height, width)
        )
        level = slide.get_best_level_for_downsample(1.01 * width / columns)
        step = slide.level_downsamples[level]
        across, down = max(1, round(width / step)), max(1, round(height / step))
        check_size(down, across)
        cuts = np.linspace(0, rows, min(math.ceil(across * down / _STRIP_PIXELS), rows) + 1).astype(int)
        strips = []
        for first, last in pairwise(cuts.tolist()):
            top, bottom = first / rows * height, last / rows * height
            size = across, max(1, round((bottom - top) / step))
            scanned = slide.read_region((0, round(top)), level, size)
            picture = Pillow.new("RGB", size, "white")
            picture.paste(scanned, mask=scanned)
            if slide.color_profile:
                picture = to_srgb(picture, slide.color_profile.tobytes())
            shrunk = min(columns, size[0]), min(last - first, size[1])
            strip = cv2.resize(np.asarray(picture), shrunk, interpolation=cv2.INTER_AREA)
            strips.append(cv2.resize(strip, (columns, last - first), interpolation=cv2.INTER_LINEAR))
    return np.vstack(strips)
