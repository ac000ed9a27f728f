"""Open whole slides: OME-TIFF through tifffile, and scanners' formats and DICOM through OpenSlide."""

from typing import Any

import numpy as np
import openslide
from PIL import Image as Pillow

from core.io.display import Window
from core.io.image import Image
from core.io.pictures.colour import to_srgb
from core.io.slides import CACHE_BYTES, Slide
from core.support.errors import UnreadableImageError
from core.support.types import Array

_PLAIN_PICTURE_SIDE = 4096


def tiff_slide(path: str) -> Slide | None:
    """The slide in a TIFF file; None for one that is only a picture."""
    if (vendor := openslide.OpenSlide.detect_format(path)) not in (None, "generic-tiff"):
        return scanned_slide(path)
    import tifffile  # a scanner's own format does not wait for it

    from core.io.pictures.tiff_levels import TiffLevels, pages_of

    with tifffile.TiffFile(path) as tiff:
        page: Any = tiff.pages.first
        large = max(page.imagelength, page.imagewidth) > _PLAIN_PICTURE_SIDE
        if tiff.is_ome or page.subifds:
            is_slide = page.is_tiled and pages_of(tiff, 0) and (large or len(tiff.series[0].levels) > 1)
            return Slide(TiffLevels(path)) if is_slide else None
    if vendor is None or page.bitspersample != 8:  # OpenSlide would cut a tiled 16-bit film to 8 bits
        return None
    slide = scanned_slide(path)
    return slide if large or len(slide.level_sides) > 1 else None


def scanned_slide(path: str) -> Slide:
    """A slide that OpenSlide reads. For DICOM, any file of it will do."""
    return Slide(_OpenSlideLevels(path))


def overview(slide: Slide) -> Image:
    """The slide as one small picture that knows where its detail is."""
    picture = slide.overview()
    down, across = slide.spacing_um or (1, 1)
    spacing = down * slide.rows / picture.shape[0] / 1000, across * slide.columns / picture.shape[1] / 1000
    return Image(
        picture,
        (Window.between(0, 255),),
        spacing_mm=spacing if slide.spacing_um else None,
        pixel_aspect=down / across,
        slide=slide,
    )


class _OpenSlideLevels:
    def __init__(self, path: str) -> None:
        self._file = openslide.OpenSlide(path)
        self._file.set_cache(openslide.OpenSlideCache(CACHE_BYTES))
        self._profile = self._file.color_profile and self._file.color_profile.tobytes()
        columns, rows = self._file.dimensions

        def said(name: str) -> float:
            return float(self._file.properties.get(f"openslide.{name}") or 0)

        self.origin = int(said("bounds-y")), int(said("bounds-x"))
        self.shape = int(said("bounds-height")) or rows, int(said("bounds-width")) or columns
        self.downsamples: Any = self._file.level_downsamples
        self.spacing_um = (said("mpp-y") or said("mpp-x"), said("mpp-x")) if said("mpp-x") else None

    def region(self, level: int, top: int, left: int, rows: int, columns: int) -> Array:
        try:
            corner = left + self.origin[1], top + self.origin[0]
            scanned = self._file.read_region(corner, level, (columns, rows))
        except openslide.OpenSlideError as error:
            raise UnreadableImageError(f"the slide is damaged: {error}") from error
        picture = Pillow.new("RGB", scanned.size, "white")  # what was not scanned is glass
        picture.paste(scanned, mask=scanned)
        return np.asarray(picture)

    def to_srgb(self, samples: Array) -> Array:
        return to_srgb(samples, self._profile) if self._profile else samples
