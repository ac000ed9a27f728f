"""The three-level wavelet transform and its principal components (Faisal and El Abbadi 2020)."""

import numpy as np

from core.support.types import Array

WAVELET, LEVELS = "db4", 3


def _decompose(picture: Array) -> list[Array]:
    import pywt  # kept off the path to the first window

    return list(pywt.wavedec2(picture / 255, WAVELET, mode="periodization", level=LEVELS))


def coarse_bands(picture: Array) -> Array:
    """The last level's approximation and its three details, as (rows, columns, 4)."""
    approximation, details = _decompose(picture)[:2]
    return np.dstack([approximation, *details])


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
    """The four principal component images, one above another. `basis` is the mean, then the components."""
    return np.vstack(list(np.moveaxis((bands - basis[0]) @ basis[1:].T, -1, 0)))


def tiled(components: Array) -> Array:
    """The magnitudes of four stacked component images, two by two."""
    first, second, third, fourth = map(magnitude, np.split(components, 4))
    return np.block([[first, second], [third, fourth]])
