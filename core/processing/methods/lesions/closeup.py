"""A lesion brought to one size, so that no measure depends on the camera's distance or resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods import contrast, geometry, regions
from core.support.types import Array

RADIUS = 64
"""In a close-up, a lesion has the area of a disc with this radius in pixels."""

_WORKING_SIDE, _MARGIN = 768, 0.5
_LEAST_RADIUS = 8
"""In pixels. The outline of anything smaller is mostly the staircase of the grid."""
_MOST_ON_EDGE = 0.05
"""A lesion may graze the photo's edge with this share of its outline and still count as whole."""


@dataclass(frozen=True, eq=False)
class CloseUp:
    """A lesion and the skin around it, with square pixels.

    Attributes
    ----------
    photo
        8-bit RGB, black beyond the photo's edge.
    cover
        How much of each pixel is lesion, from 0 to 1.
    to_photo
        The 2 x 3 matrix that takes (x, y) here to (x, y) fractions of the photo.
    whole
        Whether the lesion lies within the photo.
    """

    photo: Array
    cover: Array
    to_photo: Array
    whole: bool

    @property
    def mask(self) -> Array:
        """True in the lesion."""
        return self.cover > 0.5

    def placement(self, shape: tuple[int, ...]) -> Array:
        """The 2 x 3 matrix that takes (x, y) here to the pixels of the photo at some size."""
        matrix: Array = self.to_photo * [[shape[1]], [shape[0]]] - [0, 0, 0.5]
        return matrix


def close_up(photo: Array, mask: Array, aspect: float = 1) -> CloseUp | None:
    """The largest piece of a mask with its holes filled; None if there is none, or it is a speck.

    Parameters
    ----------
    photo, mask
        They span the same field, and may differ in size.
    aspect
        The height of the mask's pixels over their width.
    """
    field = np.array([mask.shape[1], mask.shape[0] * aspect])
    lesion = regions.largest(geometry.shrink(mask, _WORKING_SIDE), 1)
    if lesion.sum() < np.pi * _LEAST_RADIUS**2:
        return None
    columns, rows = field * RADIUS / np.sqrt(lesion.mean() * field.prod() / np.pi)
    box = geometry.mask_box(lesion, 0) * (rows, columns, rows, columns)
    start = box[1::-1] - _MARGIN * RADIUS
    size = np.ceil(box[:1:-1] + _MARGIN * RADIUS - start).astype(int).tolist()
    to_photo = np.column_stack([np.eye(2), start + 0.5]) / [[columns], [rows]]

    def sample(picture: Array) -> Array:
        # Warping does not average, so a picture with finer pixels is shrunk first.
        height, width = np.minimum(picture.shape[:2], np.ceil([rows, columns])).astype(int).tolist()
        matrix = to_photo * [[width], [height]] - [0, 0, 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(geometry.resize(picture, height, width), matrix, size, flags=flags)

    cover = sample(lesion.astype(np.float32))
    if cover.max() <= 0.5:  # a line too thin to survive
        return None
    return CloseUp(sample(contrast.rgb(photo)), cover, to_photo, is_whole(lesion))


def is_whole(mask: Array) -> bool:
    """Whether next to none of a mask's outline runs along the picture's edge."""
    rim = mask & (cv2.erode(np.pad(mask, 1).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1] == 0)
    return bool(rim[1:-1, 1:-1].sum() >= (1 - _MOST_ON_EDGE) * rim.sum())


def lab(photo: Array) -> Array:
    """8-bit sRGB as CIELAB, in which a distance of about 2 is just noticeable."""
    return cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
