"""The three-level wavelet transform and its principal components (Faisal and El Abbadi 2020)."""

import numpy as np

from core.types import Array

WAVELET, LEVELS = "db4", 3


def _decompose(picture: Array) -> list[Array]:
    import pywt  # kept off the path to the first window

    return list(pywt.wavedec2(picture / 255, WAVELET, mode="periodization", level=LEVELS))


def coarse_bands(picture: Array) -> Array:
    """The last level's approximation and its three details, side by side."""
    approximation, details = _decompose(picture)[:2]
    return np.hstack([approximation, *details])


def mosaic(picture: Array) -> Array:
    """Every sub-band's magnitude in the usual nested layout, each scaled to its own peak."""
    approximation, *levels = _decompose(picture)
    layout = magnitude(approximation)
    for horizontal, vertical, diagonal in (map(magnitude, details) for details in levels):
        layout = np.block([[layout, vertical], [horizontal, diagonal]])
    return layout


def magnitude(coefficients: Array) -> Array:
    """Absolute values as an 8-bit picture, on a square-root scale that shows the small ones."""
    size = np.abs(coefficients)
    picture: Array = np.rint(255 * np.sqrt(size / max(size.max(), 1e-3))).astype(np.uint8)
    return picture


def project(bands: Array, basis: Array) -> Array:
    """Each row of the bands in principal components. `basis` is the mean row, then the components."""
    projected: Array = (bands - basis[0]) @ basis[1:].T
    return projected
