"""Local texture: binary patterns and local contrast."""

import cv2
import numpy as np

from core.support.types import Array

_CLOCKWISE = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def binary_pattern(picture: Array) -> Array:
    """The 3 x 3 local binary pattern of a grey picture.

    A bit is 1 where the neighbour is at least the centre. The top left neighbour is the
    highest bit and the rest follow clockwise; the border repeats the edge pixels.
    """
    rows, columns = picture.shape
    padded = cv2.copyMakeBorder(picture, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    pattern = np.zeros_like(picture)
    for top, left in _CLOCKWISE:
        pattern += pattern
        pattern += (padded[top : top + rows, left : left + columns] >= picture).view(np.uint8)
    return pattern


def local_contrast(picture: Array, neighbourhood: float) -> Array:
    """The strength of fine detail around each pixel, from 0 (smooth) to 1 (the picture's roughest).

    It is the root mean square of what a Gaussian blur removes, so a steady slope counts as smooth.
    """
    values = picture.astype(np.float32)
    detail = values - cv2.GaussianBlur(values, (0, 0), 2)
    strength = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), neighbourhood))
    scaled: Array = (strength / max(float(np.percentile(strength, 98)), 1)).clip(0, 1)
    return scaled
