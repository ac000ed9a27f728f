"""A whole slide: a pyramid of which any box can be read at any size."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from core.processing.methods import geometry
from core.support.types import Array

OVERVIEW_SIDE = 1536
CACHE_BYTES = 32 * 1024**2
"""For the decoded tiles of one slide."""
_PIECE_SIDE = 2 * OVERVIEW_SIDE
_PLAUSIBLE_MICRONS = (0.05, 20)
_WHOLE_PIXELS, _PATCHES, _PATCH_SIDE = 2048**2, 4, 256


class Levels(Protocol):
    """What a format provides. Threads share it.

    Attributes
    ----------
    shape
        The rows and columns of the scanned area, at full resolution.
    origin
        Its first row and column in the scanner's own picture.
    downsamples
        How many full-resolution pixels a pixel of each level spans, from the finest.
    spacing_um
        The steps between rows and between columns at full resolution, if the file says.
    """

    shape: tuple[int, int]
    origin: tuple[int, int]
    downsamples: Sequence[float]
    spacing_um: tuple[float, float] | None

    def region(self, level: int, top: int, left: int, rows: int, columns: int) -> Array:
        """Stored RGB samples of a level, from a corner given in full-resolution pixels of the area."""

    def to_srgb(self, samples: Array) -> Array:
        """Apply the slide's colour profile."""


class Slide:
    """The scanned area of a slide. Threads may share it.

    Attributes
    ----------
    rows, columns
        Its size at full resolution.
    origin
        Its first row and column in the scanner's own picture. QuPath counts from here too.
    spacing_um
        The steps between rows and between columns at full resolution, if the file says.
    level_sides
        The longer side of each level.
    """

    def __init__(self, levels: Levels) -> None:
        self._levels = levels
        self.rows, self.columns = levels.shape
        self.origin = levels.origin
        self.level_sides = [round(max(levels.shape) / step) for step in levels.downsamples]
        # A plain TIFF often carries a printer's resolution, which is no scale.
        least, most = _PLAUSIBLE_MICRONS
        spacing = levels.spacing_um
        self.spacing_um = spacing if spacing and least <= min(spacing) <= max(spacing) <= most else None

    @property
    def microns(self) -> float | None:
        """The width of a full-resolution pixel, if the file says."""
        return self.spacing_um[1] if self.spacing_um else None

    def read(self, box: Array, rows: int, columns: int) -> Array:
        """A box (top, left, bottom, right, in fractions of the slide) as an sRGB picture of a given size."""
        top, left, bottom, right = box * (self.rows, self.columns, self.rows, self.columns)
        wanted = 1.01 * (right - left) / columns
        level = max(0, int(np.searchsorted(self._levels.downsamples, wanted, "right")) - 1)
        step = self._levels.downsamples[level]
        picture = np.empty((rows, columns, 3), np.uint8)
        # A slide without coarse levels is shrunk in pieces, which bounds the memory.
        for first_row, last_row, above, height in _pieces(top, bottom, step, rows):
            for first, last, beside, width in _pieces(left, right, step, columns):
                piece = self._levels.to_srgb(self._levels.region(level, above, beside, height, width))
                picture[first_row:last_row, first:last] = geometry.resize(
                    piece, last_row - first_row, last - first
                )
        return picture

    def overview(self) -> Array:
        """The whole slide as one small picture."""
        # A level that is nearly large enough is far quicker than shrinking the one below it.
        side = min(
            (each for each in self.level_sides if each >= OVERVIEW_SIDE / 2), default=self.level_sides[0]
        )
        scale = min(side, OVERVIEW_SIDE) / self.level_sides[0]
        return self.read(
            geometry.WHOLE, max(1, round(self.rows * scale)), max(1, round(self.columns * scale))
        )

    @cached_property
    def stored(self) -> Array:
        """Stored samples that tell this slide from others: its coarsest level, or patches of a large one.

        Stored records are found by these, so the recipe is part of the storage format.
        """
        level = len(self._levels.downsamples) - 1
        rows, columns = (int(side / self._levels.downsamples[level]) or 1 for side in self._levels.shape)
        if rows * columns <= _WHOLE_PIXELS:
            return self._levels.region(level, 0, 0, rows, columns)
        corners = [(2 * index + 1) / (2 * _PATCHES) for index in range(_PATCHES)]
        half = _PATCH_SIDE * self._levels.downsamples[level] / 2
        return np.hstack(
            [
                self._levels.region(
                    level,
                    max(0, round(down * self.rows - half)),
                    max(0, round(across * self.columns - half)),
                    _PATCH_SIDE,
                    _PATCH_SIDE,
                )
                for down in corners
                for across in corners
            ]
        )


def _pieces(start: float, stop: float, step: float, size: int) -> list[tuple[int, int, int, int]]:
    """Along an axis, each piece's range in the picture, start on the slide, and length in the level."""
    count = min(max(1, math.ceil((stop - start) / step / _PIECE_SIDE)), size)
    cuts = np.linspace(0, size, count + 1).astype(int).tolist()
    scale = (stop - start) / size
    return [
        (first, last, round(start + first * scale), max(1, round((last - first) * scale / step)))
        for first, last in pairwise(cuts)
    ]
