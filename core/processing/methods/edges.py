"""CEED-Canny (Hwa et al. 2020): toggle contrast, then Canny's detector. Also the older edge filters."""

import cv2
import numpy as np

from core.support.types import Array

KERNELS = {
    "sobel": np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8,
    "prewitt": np.array([[-1, 0, 1]] * 3) / 6,
    "roberts": np.array([[1, 0], [0, -1]]) / 2**0.5,
}
"""Each answers 1 to a slope of one grey level a pixel, and is paired with its quarter turn."""
_GAIN = 16


def toggle_contrast(picture: Array, radius: int) -> Array:
    """Move each pixel to the nearer of its neighbourhood's maximum and minimum; ties go down."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    highest, lowest = cv2.dilate(picture, square), cv2.erode(picture, square)
    rises = cv2.compare(cv2.subtract(highest, picture), cv2.subtract(picture, lowest), cv2.CMP_LT)
    return cv2.copyTo(highest, rises, lowest)


def smooth(picture: Array, sigma: float) -> Array:
    """A Gaussian blur."""
    return cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def slope(picture: Array, kernel: str = "sobel") -> Array:
    """The size of the gradient, with white at 16 grey levels a pixel."""
    pair = (KERNELS[kernel], np.rot90(KERNELS[kernel]))
    across, down = (cv2.filter2D(picture, cv2.CV_32F, each, borderType=cv2.BORDER_REPLICATE) for each in pair)
    return cv2.convertScaleAbs(cv2.magnitude(across, down), alpha=_GAIN)


def laplacian(picture: Array) -> Array:
    """The size of the second derivative, with white at 32 grey levels."""
    return cv2.convertScaleAbs(cv2.Laplacian(picture, cv2.CV_16S, borderType=cv2.BORDER_REPLICATE), alpha=8)


def ridges(picture: Array) -> Array:
    """The gradient, brightened, where it is the greatest across an edge, and black elsewhere."""
    return cv2.bitwise_and(cv2.convertScaleAbs(slope(picture), alpha=3), canny(picture, 0, 0))


def canny(picture: Array, low: float, high: float) -> Array:
    """White edges on black. The thresholds are Sobel magnitudes, 8 for a slope of one level a pixel."""
    return cv2.Canny(picture, low, high, L2gradient=True)
