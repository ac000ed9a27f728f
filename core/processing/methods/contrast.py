"""Grey conversion and contrast."""

import cv2
import numpy as np

from core.support.types import Array


def grey(picture: Array) -> Array:
    """0.299 R + 0.587 G + 0.114 B."""
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def rgb(picture: Array) -> Array:
    """The picture with three channels."""
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def clahe(picture: Array, clip_limit: float, tiles: int) -> Array:
    """Contrast-limited adaptive histogram equalisation; of the luma alone in a colour picture.

    The parameters are OpenCV's: `clip_limit` is a multiple of the mean height of a histogram
    bin, and `tiles` counts tiles along each side.
    """
    equaliser = cv2.createCLAHE(clip_limit, (tiles, tiles))
    if picture.ndim == 2:
        return equaliser.apply(picture)
    luma, *chroma = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([equaliser.apply(luma), *chroma]), cv2.COLOR_YCrCb2RGB)


def clahe_curve(counts: Array, clip_limit: float) -> Array:
    """The level that CLAHE gives each level of a tile with this histogram."""
    clipped = np.minimum(counts, max(int(clip_limit * counts.sum() / 256), 1))
    curve: Array = 255 * (clipped + (counts.sum() - clipped.sum()) / 256).cumsum() / counts.sum()
    return curve


def map_levels(picture: Array, gain: float, offset: float) -> Array:
    """`gain * picture + offset`, rounded and clipped to 8 bits."""
    return cv2.LUT(picture, np.rint(np.arange(256) * gain + offset).clip(0, 255).astype(np.uint8))


def stretch(picture: Array, tail: float = 0.005) -> Array:
    """Spread a grey picture over the full range, letting a share at each end saturate."""
    below = cv2.calcHist([picture], [0], None, [256], [0, 256]).cumsum() / picture.size
    low, high = np.searchsorted(below, [tail, 1 - tail]).tolist()
    gain = 255 / max(high - low, 16)
    return map_levels(picture, gain, -low * gain)


def standardise(picture: Array, template: Array) -> Array:
    """Give a grey picture the template's (mean, standard deviation)."""
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(picture))
    gain = template[1] / deviation if deviation else 0.0
    return map_levels(picture, gain, template[0] - mean * gain)
