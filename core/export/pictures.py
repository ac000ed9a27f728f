"""Pictures as PNG files."""

from pathlib import Path

import cv2

from core.files import replacing
from core.types import Array


def write_png(path: Path, picture: Array) -> None:
    """Save an 8-bit grey or RGB picture."""
    encoded = cv2.imencode(
        ".png", picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    )[1]
    with replacing(path) as temporary:
        temporary.write_bytes(encoded.tobytes())
