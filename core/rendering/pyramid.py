"""Sample a picture for the screen at a cost that depends on the screen, not on the picture."""

import cv2
import numpy as np

from core.io import Image
from core.support.types import Array

_SMALLEST_LEVEL = 256
_SHARP_FROM = 6
"""Screen pixels per picture pixel from which pixels are drawn as squares."""


class Pyramid:
    """A picture and its successive halvings."""

    def __init__(self, picture: Array, halve: bool = True) -> None:
        if picture.dtype not in (np.uint8, np.uint16, np.int16):
            picture = picture.astype(np.float32, copy=False)
        self.levels = [picture]
        while halve and max(picture.shape[:2]) > _SMALLEST_LEVEL and min(picture.shape[:2]) > 1:
            half = (picture.shape[1] // 2, picture.shape[0] // 2)
            self.levels.append(picture := cv2.resize(picture, half, interpolation=cv2.INTER_AREA))

    @classmethod
    def of_values(cls, image: Image) -> Pyramid:
        """An image's modality values, with any padding set to the value that shows darkest."""
        if image.padding is None or image.padding.all():
            return cls(image.values)
        exposed = image.values[~image.padding]
        return cls(np.where(image.padding, exposed.max() if image.inverted else exposed.min(), image.values))

    def visible(self, placement: Array, width: int, height: int) -> tuple[Array, Array] | None:
        """The part of a canvas that the picture covers: its (x, y) corner and its pixels."""
        corners = (placement @ [[0, 1], [0, 1], [1, 1]]).T
        start, stop = (
            np.rint(ends.clip(0, (width, height))).astype(int) for ends in (corners.min(0), corners.max(0))
        )
        if (stop <= start).any():
            return None
        return start, self.sample(
            placement - np.column_stack([np.zeros((2, 2)), start]), *(stop - start).tolist()
        )

    def sample(self, placement: Array, width: int, height: int) -> Array:
        """The picture on a canvas. `placement` (2 x 3) maps (x, y) fractions of the picture to the canvas."""
        drawn = np.hypot(*placement[:, :2])
        level = next(
            (each for each in self.levels[::-1] if (each.shape[1::-1] >= 0.8 * drawn).all()), self.levels[0]
        )
        size = np.array(level.shape[1::-1])
        to_level = cv2.invertAffineTransform(placement) * size[:, None]
        corners = to_level @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
        start = (corners.min(1) - 2).clip(0, size - 1).astype(int)
        stop = (corners.max(1) + 2).clip(start + 1, size).astype(int)
        to_level[:, 2] += to_level[:, :2].sum(1) / 2 - 0.5 - start  # OpenCV counts from pixel centres
        sharp = (drawn >= _SHARP_FROM * size).all() and level.shape[2:] != (4,)
        return cv2.warpAffine(
            level[start[1] : stop[1], start[0] : stop[0]],
            to_level,
            (width, height),
            flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if sharp else cv2.INTER_LINEAR),
            borderMode=cv2.BORDER_REPLICATE,
        )
