"""Pictures as files."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL.PngImagePlugin import PngInfo

from core.export.pages import page_pictures
from core.io.formats import EXPORT_MARK
from core.processing.methods import codecs, contrast, geometry
from core.support.files import write_files
from core.support.types import Array

_SMALLEST_TEXT, _MOST_COVERED = 8, 0.35


def write_png(path: Path, picture: Array) -> None:
    """Save an 8-bit grey or RGB picture."""
    write_files(path.parent, {path.name: codecs.png(picture)})


def mask_png(mask: Array) -> bytes:
    """A mask in white on black, marked so that it is never taken for a new image."""
    (marks := PngInfo()).add_text("Software", EXPORT_MARK)
    Pillow.fromarray(mask.astype(np.uint8) * np.uint8(255)).save(buffer := io.BytesIO(), "PNG", pnginfo=marks)
    return buffer.getvalue()


def true_to_shape(picture: Array, pixel_aspect: float, longest_side: int) -> Array:
    """The picture with square pixels, at some size."""
    rows, columns = picture.shape[0] * pixel_aspect, picture.shape[1]
    factor = longest_side / max(rows, columns)
    return geometry.resize(picture, max(round(rows * factor), 1), max(round(columns * factor), 1))


def captioned(picture: Array, *lines: str, pixel_aspect: float = 1) -> Array:
    """An RGB copy with some lines written on a dark band along its foot."""
    picture = contrast.rgb(picture).copy()
    rows, columns = picture.shape[:2]
    height = rows * pixel_aspect
    size = max(min(columns / 60, height / 45), _SMALLEST_TEXT)
    letters = _lettered(lines, columns, size)
    if (excess := len(letters) / (_MOST_COVERED * height)) > 1:  # it grows as the size squared
        letters = _lettered(lines, columns, max(size / excess**0.5, 1))
    band = max(min(round(len(letters) / pixel_aspect), rows // 2), 1)
    letters = geometry.resize(letters, band, columns)
    foot = picture[rows - band :]
    foot[:] = np.maximum(foot // 4, letters[..., None])
    return picture


def _lettered(lines: Sequence[str], columns: int, size: float) -> Array:
    (content,) = page_pictures("caption", {"lines": lines, "width": max(columns, 8 * size), "size": size}, 72)
    with Pillow.open(io.BytesIO(content)) as band:
        return np.asarray(band.convert("L"))
