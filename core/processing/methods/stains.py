"""Nuclei of an H&E field, by colour deconvolution (Ruifrok and Johnston 2001)."""

import cv2
import numpy as np

from core.processing.methods import contrast, thresholds
from core.support.types import Array

_NO_LIGHT = 1e-6
"""The share of light that scikit-image counts as a density of 1."""


def haematoxylin(picture: Array) -> Array:
    """The amount of nuclear stain, as a grey picture in which more is brighter."""
    from skimage.color import rgb2hed, rgb_from_hed  # kept off the path to the first window

    colour = contrast.rgb(picture).astype(np.float32)
    glass = np.maximum(np.percentile(colour[::4, ::4], 99, axis=(0, 1)), 1).astype(np.float32)
    passed = (colour / glass).clip(1 / 255, 1)
    # Under a colour cast, bare glass can have the stain's hue, but it still absorbs no green.
    most = np.log(passed[..., 1]) / float(np.log(_NO_LIGHT) * rgb_from_hed[0, 1])
    amount = np.minimum(rgb2hed(passed)[..., 0], most)
    scaled: Array = (255 * amount / max(np.percentile(amount, 99.5), 0.01)).clip(0, 255).astype(np.uint8)
    return scaled


def nuclei(stain: Array) -> Array:
    """Pixels that hold more stain than both the field's Otsu level and their surroundings."""
    smooth = cv2.GaussianBlur(stain, (0, 0), max(stain.shape) / 800)
    around = cv2.blur(stain, (max(stain.shape) // 40 + 1,) * 2)
    found: Array = thresholds.otsu(smooth) & (smooth > around)
    return found


def tissue(picture: Array) -> Array:
    """Stained pixels, as opposed to glass."""
    saturation = cv2.cvtColor(contrast.rgb(picture), cv2.COLOR_RGB2HSV)[..., 1]
    return cv2.medianBlur(saturation, 5) > 18
