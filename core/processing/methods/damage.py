"""Ways to make a picture worse on purpose."""

from functools import cache

import cv2
import numpy as np

from core.processing.methods import codecs, contrast, edges, geometry
from core.support.types import Array

_BANK, _BANK_DEVIATION = 1021, 32
_WIDEST_BLUR = 6


def add_noise(picture: Array, noise: float) -> Array:
    """Gaussian grain with this deviation. It is always the same, so that a sweep varies one thing."""
    rows, columns = picture.shape[:2]
    grain = np.tile(_grain(), (-(-rows // _BANK), -(-columns // _BANK)))[:rows, :columns]
    grain = grain if picture.ndim == 2 else cv2.merge([grain] * 3)
    return cv2.addWeighted(picture, 1, grain, noise / _BANK_DEVIATION, 0, dtype=cv2.CV_8U)


@cache
def _grain() -> Array:
    values = np.random.default_rng(0).standard_normal((_BANK, _BANK), np.float32) * _BANK_DEVIATION
    return np.rint(values).clip(-127, 127).astype(np.int8)


def defocus(picture: Array, blur: float) -> Array:
    """A Gaussian blur, in percent of the longer side. A wide one is made at a smaller size."""
    side = max(picture.shape[:2])
    if (sigma := blur * side / 100) <= _WIDEST_BLUR:
        return edges.smooth(picture, sigma) if sigma else picture
    small = geometry.fit(picture, round(side * _WIDEST_BLUR / sigma))
    return geometry.resize(edges.smooth(small, _WIDEST_BLUR), *picture.shape[:2])


def fade(picture: Array, contrast_kept: float) -> Array:
    """Pull every level towards middle grey."""
    return contrast.map_levels(picture, contrast_kept, 127.5 * (1 - contrast_kept))


def compress(picture: Array, quality: int) -> Array:
    """The picture after saving it as a JPEG file."""
    flags = cv2.IMREAD_GRAYSCALE if picture.ndim == 2 else cv2.IMREAD_COLOR_RGB
    return np.asarray(cv2.imdecode(np.frombuffer(codecs.jpeg(picture, quality), np.uint8), flags))
