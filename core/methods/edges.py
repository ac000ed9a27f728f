"""CEED-Canny (Hwa et al. 2020): toggle contrast, then Canny's detector."""

import cv2
import numpy as np

from core.types import Array


def toggle_contrast(picture: Array, radius: int) -> Array:
    """Move each pixel to the nearer of its neighbourhood's maximum and minimum; ties go down."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    highest, lowest = cv2.dilate(picture, square), cv2.erode(picture, square)
    rises = cv2.compare(cv2.subtract(highest, picture), cv2.subtract(picture, lowest), cv2.CMP_LT)
    return cv2.copyTo(highest, rises, lowest)


def canny(picture: Array, sigma: float, low: float, high: float) -> Array:
    """White edges on black. The thresholds are Sobel magnitudes, 8 for a slope of one level a pixel."""
    smooth = cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    return cv2.Canny(smooth, low, high, L2gradient=True)
