"""Segmentation by grey level, with the six ways that Faisal and El Abbadi 2020 compare."""

import cv2
import numpy as np

from core.processing.methods import contrast, regions
from core.support.types import Array

_LEVELS = np.arange(256.0)
_ROUNDS = 50


def _histogram(picture: Array) -> Array:
    return np.bincount(picture.ravel(), minlength=256).astype(float)


def above_mean(picture: Array, deviations: float) -> Array:
    """Pixels brighter than the mean plus some standard deviations."""
    mean, deviation = cv2.meanStdDev(picture)
    bright: Array = picture > mean[0, 0] + deviations * deviation[0, 0]
    return bright


def otsu(picture: Array) -> Array:
    """Pixels above the level that best separates two classes."""
    return picture > cv2.threshold(picture, 0, 255, cv2.THRESH_OTSU)[0]


def histogram_tail(picture: Array) -> Array:
    """Pixels past the foot of the tissue peak, by the triangle rule, with the dark surround left out."""
    counts = _histogram(picture) * (picture.mean() < _LEVELS)
    if not counts.any():
        return np.zeros(picture.shape, bool)
    peak, end = int(counts[:255].argmax()), int(np.flatnonzero(counts)[-1])
    line = np.linspace(counts[peak], 0, end - peak + 1)
    return picture > peak + int(np.argmax(line - counts[peak : end + 1]))


def brightest_cluster(picture: Array, clusters: int, fuzzy: bool) -> Array:
    """The brightest of the grey-level clusters of k-means, or of fuzzy c-means with exponent 2."""
    counts = _histogram(picture)
    centres = np.linspace(picture.min(), picture.max(), 2 * clusters + 1)[1::2]
    for _ in range(_ROUNDS):
        nearness = 1 / ((_LEVELS[:, None] - centres) ** 2 + 1e-9)
        if fuzzy:
            weights = (nearness / nearness.sum(1, keepdims=True)) ** 2 * counts[:, None]
        else:
            weights = np.eye(clusters)[nearness.argmax(1)] * counts[:, None]
        mass = weights.sum(0)
        centres = np.divide(_LEVELS @ weights, mass, out=centres, where=mass > 0)
    bright: Array = picture > np.sort(centres)[-2:].mean() + 1e-6
    return bright


def watershed(picture: Array) -> Array:
    """Flood the gradient from sure bright and sure dark pixels; keep the bright basins."""
    from skimage import filters, segmentation  # slow to import, and this view is seldom open

    markers = np.where(above_mean(picture, 2), 2, ~above_mean(picture, 0.75))
    bright: Array = segmentation.watershed(filters.sobel(picture), markers) == 2
    return bright


def dark_centre(photo: Array) -> Array:
    """The largest dark region of the blue channel, with darkness discounted towards the lens rim."""
    blue = cv2.GaussianBlur(contrast.rgb(photo)[..., 2], (0, 0), max(photo.shape[:2]) / 150)
    row, column = np.meshgrid(*(np.linspace(-1, 1, side) for side in blue.shape), indexing="ij", sparse=True)
    nearness = (1.6 * (1 - np.hypot(row, column))).clip(0, 1)
    darkness = (np.percentile(blue, 75) - blue).clip(0) * nearness
    return regions.largest(otsu(darkness.astype(np.uint8)), 1)
