"""8-bit grey or RGB pictures as the bytes of a file."""

import cv2

from core.support.types import Array


def png(picture: Array) -> bytes:
    """Lossless."""
    return _encode(".png", picture)


def jpeg(picture: Array, quality: int) -> bytes:
    """Lossy; `quality` runs to 100."""
    return _encode(".jpg", picture, cv2.IMWRITE_JPEG_QUALITY, quality)


def _encode(suffix: str, picture: Array, *options: int) -> bytes:
    ordered = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, ordered, options)[1].tobytes()
