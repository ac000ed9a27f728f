"""Pictures as files."""

import textwrap
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

import resources
from core.processing.methods import codecs, contrast, geometry
from core.support.files import write_files
from core.support.types import Array


def write_png(path: Path, picture: Array) -> None:
    """Save an 8-bit grey or RGB picture."""
    write_files(path.parent, {path.name: codecs.png(picture)})


def true_to_shape(picture: Array, pixel_aspect: float, longest_side: int) -> Array:
    """The picture with square pixels, at some size."""
    rows, columns = picture.shape[0] * pixel_aspect, picture.shape[1]
    factor = longest_side / max(rows, columns)
    return geometry.resize(picture, max(round(rows * factor), 1), max(round(columns * factor), 1))


def captioned(picture: Array, *lines: str) -> Array:
    """An RGB copy with some lines written on a dark band along its foot."""
    canvas, size = Pillow.fromarray(contrast.rgb(picture)), max(picture.shape[1] // 48, 8)
    font = ImageFont.truetype(resources.FOLDER / "fonts" / "NotoSans-Regular.ttf", size)
    width = max(int(1.8 * picture.shape[1] / size), 1)
    text = "\n".join(textwrap.fill(line, width) for line in lines)
    pen, corner = ImageDraw.Draw(canvas, "RGBA"), (size // 2, canvas.height - size // 4)
    top = pen.multiline_textbbox(corner, text, font, "ld")[1]
    pen.rectangle((0, top - size // 2, *canvas.size), (0, 0, 0, 170))
    pen.multiline_text(corner, text, "white", font, "ld")
    return np.asarray(canvas)
