"""Pyramids whose levels are SubIFDs, as in OME-TIFF. OpenSlide does not look at those."""

import math
import weakref
from functools import lru_cache
from typing import Any

import numpy as np
import tifffile

from core.io.display import Window, colour_window, to_display
from core.io.pictures import ome
from core.io.pictures.colour import to_srgb
from core.io.slides import CACHE_BYTES
from core.support.errors import UnreadableImageError
from core.support.types import Array

_LARGEST_TILE = 4096**2
_GLASS = 255


class TiffLevels:
    """The `Levels` of a file's first image."""

    origin = (0, 0)

    def __init__(self, path: str) -> None:
        tiff = tifffile.TiffFile(path)
        weakref.finalize(self, tiff.close)
        tiff.filehandle.set_lock(True)
        self._levels = [pages_of(tiff, level) for level in range(len(tiff.series[0].levels))]
        first = self._levels[0][0].keyframe
        self._profile = first.iccprofile
        self.shape = first.imagelength, first.imagewidth
        self.downsamples: Any = [first.imagewidth / pages[0].keyframe.imagewidth for pages in self._levels]
        self.spacing_um = ome.spacing_um(tiff) or _resolution_um(first)
        largest = max(math.prod(pages[0].keyframe.chunks) for pages in self._levels)
        if largest > 4 * _LARGEST_TILE:
            raise UnreadableImageError("the slide's tiles are too large: the limit is 4,096 pixels a side")
        self._tile = lru_cache(max(1, CACHE_BYTES // largest))(_decode)
        coarsest = self._levels[-1][0]
        self._window = Window.between(0, 255)
        if first.dtype != np.uint8:
            middle = _decode(coarsest, len(coarsest.dataoffsets) // 2)
            self._window = Window.between(0, 65535) if middle is None else colour_window(middle)

    def region(self, level: int, top: int, left: int, rows: int, columns: int) -> Array:
        """A level's samples in 8 bits, put together from its tiles."""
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
        """Apply the slide's colour profile."""
        return to_srgb(samples, self._profile) if self._profile else samples


def pages_of(tiff: Any, level: int) -> list[Any]:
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
