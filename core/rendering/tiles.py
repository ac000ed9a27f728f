"""Draw a slide from the tiles in sight, over its overview."""

import itertools
import math
from collections import OrderedDict
from collections.abc import Callable

import cv2
import numpy as np

from core.io import Image
from core.rendering.pyramid import Pyramid
from core.support.types import Array

TILE = 512
_KEPT_TILES = 160

Tile = tuple[int, int, int]
"""How many times the slide is halved, then the tile's row and column."""


class TiledPyramid(Pyramid):
    """Never waits for a tile: it asks through `request` and shows the best that it has meanwhile.

    Only `read` may be called from a worker thread.
    """

    def __init__(self, image: Image) -> None:
        super().__init__(image.values)
        assert image.slide is not None
        self._slide = image.slide
        self.request: Callable[[Tile], None] = lambda tile: None
        self._tiles: OrderedDict[Tile, Pyramid | None] = OrderedDict()
        self._in_sight: set[Tile] = set()

    def sample(self, placement: Array, width: int, height: int) -> Array:
        """The slide on a canvas."""
        canvas, size = (
            super().sample(placement, width, height),
            np.array([self._slide.columns, self._slide.rows]),
        )
        drawn = np.hypot(*placement[:, 0])
        if drawn <= 1.2 * self.levels[0].shape[1]:
            return canvas
        halvings = max(0, math.floor(math.log2(1.25 * size[0] / drawn)))
        corners = cv2.invertAffineTransform(placement) @ [[0, width], [0, height], [1, 1]]
        for level in (halvings + 1, halvings):
            first, last = (
                (ends.clip(0, 1 - 1e-9) * size // (TILE << level)).astype(int)
                for ends in (corners.min(1), corners.max(1))
            )
            tiles = list(
                itertools.product([level], range(first[1], last[1] + 1), range(first[0], last[0] + 1))
            )
            if level == halvings or not self._in_sight <= {
                tile for tile, kept in self._tiles.items() if kept
            }:
                for tile in tiles:
                    self._paint(canvas, placement, tile)
        self._in_sight = set(tiles)
        for tile in tiles:
            if tile not in self._tiles:
                self._tiles[tile] = None
                self.request(tile)
            self._tiles.move_to_end(tile)
        while len(self._tiles) > max(_KEPT_TILES, len(tiles)):
            self._tiles.popitem(last=False)
        return canvas

    def read(self, tile: Tile) -> Pyramid | None:
        """Decode a tile, unless the view has moved on."""
        if tile not in self._in_sight:
            return None
        box = self._box(tile)
        shape = (box[2:] - box[:2]) * (self._slide.rows, self._slide.columns) / 2 ** tile[0]
        return Pyramid(self._slide.read(box, *np.rint(shape).clip(1).astype(int).tolist()), halve=False)

    def keep(self, tile: Tile, pixels: Pyramid | None) -> None:
        """Take the outcome of `read`. A skipped tile is asked for again when it is next in sight."""
        if pixels is None:
            self._tiles.pop(tile, None)
        else:
            self._tiles[tile] = pixels

    def forget_pending(self) -> None:
        """Drop the note of requests that were cancelled."""
        self._tiles = OrderedDict((tile, kept) for tile, kept in self._tiles.items() if kept)

    def _box(self, tile: Tile) -> Array:
        level, row, column = tile
        box: Array = (
            np.array([row, column, row + 1, column + 1])
            * (TILE << level)
            / ((self._slide.rows, self._slide.columns) * 2)
        )
        return box.clip(0, 1)

    def _paint(self, canvas: Array, placement: Array, tile: Tile) -> None:
        if (pixels := self._tiles.get(tile)) is None:
            return
        top, left, bottom, right = self._box(tile)
        own = placement @ [[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]]
        if (part := pixels.visible(own, canvas.shape[1], canvas.shape[0])) is not None:
            (x, y), patch = part
            canvas[y : y + patch.shape[0], x : x + patch.shape[1]] = patch.reshape(*patch.shape[:2], -1)
