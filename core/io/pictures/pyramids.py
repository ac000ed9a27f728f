"""Open whole slides: OME-TIFF through tifffile, and scanners' formats and DICOM through OpenSlide."""

import math
import weakref
from functools import lru_cache
from typing import Any

import numpy as np
import openslide
import tifffile
from PIL import Image as Pillow

from core.io.display import Window, colour_window, to_display
from core.io.image import Image
from core.io.pictures import ome
from core.io.pictures.colour import to_srgb
from core.io.slides import Slide
from core.support.errors import UnreadableImageError
from core.support.types import Array

_PLAIN_PICTURE_SIDE = 4096
_CACHE_BYTES = 32 * 1024**2
_LARGEST_TILE = 4096**2
_GLASS = 255


def tiff_slide(path: str) -> Slide | None:
    """The slide in a TIFF file; None for one that is only a picture."""
    with tifffile.TiffFile(path) as tiff:
        page: Any = tiff.pages.first
        large = max(page.imagelength, page.imagewidth) > _PLAIN_PICTURE_SIDE
        if tiff.is_ome or page.subifds:
            is_slide = page.is_tiled and _pages(tiff, 0) and (large or len(tiff.series[0].levels) > 1)
            return Slide(_TiffLevels(path)) if is_slide else None
        deep = page.bitspersample != 8  # OpenSlide would cut a tiled 16-bit film to 8 bits
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is None or (vendor == "generic-tiff" and deep):
        return None
    slide = scanned_slide(path)
    return None if vendor == "generic-tiff" and len(slide.level_sides) == 1 and not large else slide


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
        self._file.set_cache(openslide.OpenSlideCache(_CACHE_BYTES))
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


class _TiffLevels:
    """Pyramids whose levels are SubIFDs, which OpenSlide does not look at."""

    origin = (0, 0)

    def __init__(self, path: str) -> None:
        tiff = tifffile.TiffFile(path)
        weakref.finalize(self, tiff.close)
        tiff.filehandle.set_lock(True)
        self._levels = [_pages(tiff, level) for level in range(len(tiff.series[0].levels))]
        first = self._levels[0][0].keyframe
        self._profile = first.iccprofile
        self.shape = first.imagelength, first.imagewidth
        self.downsamples: Any = [first.imagewidth / pages[0].keyframe.imagewidth for pages in self._levels]
        self.spacing_um = ome.spacing_um(tiff) or _resolution_um(first)
        largest = max(math.prod(pages[0].keyframe.chunks) for pages in self._levels)
        if largest > 4 * _LARGEST_TILE:
            raise UnreadableImageError("the slide's tiles are too large: the limit is 4,096 pixels a side")
        self._tile = lru_cache(max(1, _CACHE_BYTES // largest))(_decode)
        coarsest = self._levels[-1][0]
        self._window = Window.between(0, 255)
        if first.dtype != np.uint8:
            middle = _decode(coarsest, len(coarsest.dataoffsets) // 2)
            self._window = Window.between(0, 65535) if middle is None else colour_window(middle)

    def region(self, level: int, top: int, left: int, rows: int, columns: int) -> Array:
        top, left = (round(each / self.downsamples[level]) for each in (top, left))
        pages = self._levels[level]
        layout = pages[0].keyframe
        planes, _, height, width, _ = layout.shaped
        tall, wide = (
            (layout.tilelength, layout.tilewidth) if layout.is_tiled else (layout.rowsperstrip, width)
        )
        down, across = math.ceil(height / tall), math.ceil(width / wide)
        bottom, right = min(top + rows, height), min(left + columns, width)
        picture = np.full((rows, columns, 3), _GLASS, np.uint8)
        for y in range(max(top, 0) // tall * tall, bottom, tall):
            for x in range(max(left, 0) // wide * wide, right, wide):
                index = y // tall * across + x // wide
                parts = [
                    self._tile(page, index + plane * down * across)
                    for page in pages
                    for plane in range(planes)
                ]
                if any(part is None for part in parts):
                    continue
                tile = np.dstack(parts)[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x, :3]  # type: ignore[arg-type]
                place = picture[max(y - top, 0) :, max(x - left, 0) :]
                place[: tile.shape[0], : tile.shape[1]] = to_display(tile, self._window)
        return picture

    def to_srgb(self, samples: Array) -> Array:
        return to_srgb(samples, self._profile) if self._profile else samples


def _pages(tiff: Any, level: int) -> list[Any]:
    """The pages that hold a level's colours; none if it is not one colour picture."""
    series = tiff.series[0]
    whole = series.axes in ("YXS", "SYX") and series.keyframe.samplesperpixel >= 3
    return [series.levels[level].pages[0]] if whole else ome.colour_pages(tiff, level)


def _resolution_um(page: Any) -> tuple[float, float] | None:
    if page.resolutionunit == tifffile.RESUNIT.NONE:
        return None
    across, down = page.get_resolution(tifffile.RESUNIT.MICROMETER)
    return (1 / down, 1 / across) if down and across else None


def _decode(page: Any, index: int) -> Array | None:
    """One tile as (rows, columns, samples); None if it was not scanned."""
    file = page.parent.filehandle
    try:
        if not (size := page.databytecounts[index]):
            return None
        with file.lock:
            file.seek(page.dataoffsets[index])
            content = file.read(size)
        if len(content) < size:
            raise ValueError("the file ends before its tiles do")
        tile: Array = page.decode(content, index, jpegtables=page.jpegtables)[0][0]
    except Exception as error:  # each codec has a type of its own
        raise UnreadableImageError(f"the slide is damaged: {error}") from error
    return tile
