"""Hair removal and cropping for dermoscopy (Abu Owida et al. 2024)."""

import cv2
import numpy as np

from core.processing.methods import contrast, geometry
from core.support.types import Array

_REFERENCE_SIDE = 224


def hair_mask(picture: Array, hair_width: int, darkness: int) -> Array:
    """Long dark strands, found by a black-hat filter. `hair_width` is in pixels at a side of 224."""
    scale = np.sqrt(picture.shape[0] * picture.shape[1]) / _REFERENCE_SIDE
    side = 2 * max(1, round(hair_width * scale)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    dark = (cv2.morphologyEx(contrast.grey(picture), cv2.MORPH_BLACKHAT, disc) > darkness).astype(np.uint8)
    # Dots and pigment network are dark too, but no straight line fits inside them.
    reach = max(2, round(9 * scale))
    strands: Array = np.zeros_like(dark)
    thick = cv2.dilate(dark, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))  # slack for bends
    for angle in np.linspace(0, np.pi, 16, endpoint=False):
        end = np.rint(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        line = cv2.line(
            np.zeros((2 * reach + 1,) * 2, np.uint8), (reach - end).tolist(), (reach + end).tolist(), (1,)
        )
        strands |= cv2.dilate(cv2.erode(thick, line), line[::-1, ::-1])
    return cv2.dilate(strands & dark, np.ones((3, 3), np.uint8)) > 0


def inpaint(picture: Array, mask: Array) -> Array:
    """Fill the masked pixels from their surroundings (Telea's method)."""
    if min(mask.shape) < 2:
        return picture
    return cv2.inpaint(picture, mask.astype(np.uint8), 2, cv2.INPAINT_TELEA)


def crop_surround(picture: Array, border: float) -> Array:
    """Cut a share off each side, where lens rims and rulers lie."""
    return geometry.cut(picture, np.array([border, border, 1 - border, 1 - border]))
