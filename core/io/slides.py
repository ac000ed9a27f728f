"""Whole slides through OpenSlide. A slide opens as its overview, and its detail is read on demand."""

import math
from contextlib import suppress

import numpy as np
import openslide
from PIL import Image as Pillow

from core.io.display import Window
from core.io.image import Frames, Image, check_size
from core.io.pictures import to_srgb
from core.processing.methods import geometry
from core.support.errors import UnreadableImageError
from core.support.types import Array

OVERVIEW_SIDE = 1536
_PLAIN_PICTURE_SIDE = 4096
_CACHE_BYTES = 32 * 1024**2
_STRIP_PIXELS = 4_000_000
_PLAUSIBLE_MICRONS = (0.05, 20)


class Slide:
    """A slide's pyramid. Threads may share it.

    `microns` is the size of a full-resolution pixel, if the file says.
    """

    def __init__(self, path: str) -> None:
        self._file = openslide.OpenSlide(path)
        self._file.set_cache(openslide.OpenSlideCache(_CACHE_BYTES))
        self._profile = self._file.color_profile and self._file.color_profile.tobytes()
        self.columns, self.rows = self._file.dimensions
        self.level_sides = [max(size) for size in self._file.level_dimensions]
        microns = float(self._file.properties.get(openslide.PROPERTY_NAME_MPP_X) or 0)
        # A plain TIFF often carries a printer's resolution, which is no scale.
        self.microns = microns if _PLAUSIBLE_MICRONS[0] <= microns <= _PLAUSIBLE_MICRONS[1] else None

    def read(self, box: Array, rows: int, columns: int) -> Array:
        """A box of the slide, in fractions of it, as an sRGB picture of a given size."""
        top, left, bottom, right = box * (self.rows, self.columns, self.rows, self.columns)
        level = self._file.get_best_level_for_downsample(1.01 * (right - left) / columns)
        step = self._file.level_downsamples[level]
        width, height = max(1, round((right - left) / step)), max(1, round((bottom - top) / step))
        check_size(height, width)
        strips = min(math.ceil(width * height / _STRIP_PIXELS), rows)
        cuts = np.linspace(0, rows, strips + 1).astype(
            int
        )  # a slide without coarse levels is shrunk in parts
        edges = box[0] + (box[2] - box[0]) * cuts / rows
        parts = zip(edges, edges[1:], np.diff(cuts), strict=False)
        return np.vstack(
            [self._piece(np.array([a, box[1], b, box[3]]), level, int(n), columns) for a, b, n in parts]
        )

    def _piece(self, box: Array, level: int, rows: int, columns: int) -> Array:
        top, left, bottom, right = box * (self.rows, self.columns, self.rows, self.columns)
        step = self._file.level_downsamples[level]
        size = max(1, round((right - left) / step)), max(1, round((bottom - top) / step))
        try:
            scanned = self._file.read_region((round(left), round(top)), level, size)
        except openslide.OpenSlideError as error:
            raise UnreadableImageError(f"the slide is damaged: {error}") from error
        picture = Pillow.new("RGB", size, "white")  # what was not scanned is glass
        picture.paste(scanned, mask=scanned)
        return geometry.resize(
            np.asarray(to_srgb(picture, self._profile) if self._profile else picture), rows, columns
        )


def open_slide(path: str) -> Slide | None:
    """The slide at a path; None for a TIFF file that is only a picture."""
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is None or (vendor == "generic-tiff" and _is_deep(path)):
        return None
    slide = Slide(path)
    plain = (
        vendor == "generic-tiff"
        and len(slide.level_sides) == 1
        and max(slide.rows, slide.columns) <= _PLAIN_PICTURE_SIDE
    )
    return None if plain else slide


def _is_deep(path: str) -> bool:
    """OpenSlide would cut a tiled 16-bit film to 8 bits."""
    with suppress(OSError), Pillow.open(path) as picture:
        return picture.mode.startswith(("I", "F"))
    return False


def overview(slide: Slide) -> Frames:
    """The slide as one small picture that knows where its detail is."""
    # A level that is nearly large enough is far quicker than shrinking the one below it.
    side = min(
        (each for each in slide.level_sides if each >= OVERVIEW_SIDE / 2), default=slide.level_sides[0]
    )
    scale = min(side, OVERVIEW_SIDE) / slide.level_sides[0]
    rows, columns = (max(1, round(side * scale)) for side in (slide.rows, slide.columns))
    spacing = slide.microns and (
        slide.microns * slide.rows / rows / 1000,
        slide.microns * slide.columns / columns / 1000,
    )
    return Frames(
        1,
        lambda _: Image(
            slide.read(geometry.WHOLE, rows, columns),
            (Window.between(0, 255),),
            spacing_mm=spacing or None,
            slide=slide,
        ),
    )
