"""Typeset a page of `resources/pages`. Typst shapes any script, and falls back from font to font."""

import base64
import io
import json
from collections.abc import Mapping
from functools import cache
from typing import Literal

import typst
from PIL import Image as Pillow

import resources
from core.inference.opinion import DISCLAIMER
from core.processing.methods import codecs, geometry
from core.support.types import Array

_LONGEST_SIDE = 720


def typeset(page: str, data: Mapping[str, object], kind: Literal["pdf", "png"] = "pdf") -> bytes:
    """The content of a PDF file, or of a PNG file of a single page."""
    (content,) = _compile(page, data, kind, 250)
    return content


def page_pictures(page: str, data: Mapping[str, object], pixels_per_inch: float) -> list[bytes]:
    """Each page as a PNG file."""
    return _compile(page, data, "png", pixels_per_inch)


def embedded(picture: Array, pixel_aspect: float = 1, lossless: bool = False) -> str:
    """A picture in the form in which it reaches a page."""
    small = geometry.shrink(picture, _LONGEST_SIDE)
    return as_svg(codecs.png(small) if lossless else codecs.jpeg(small, 88), pixel_aspect)


def as_svg(content: bytes, pixel_aspect: float = 1) -> str:
    """A PNG or JPEG file as SVG text, so that a patient's pixels never touch a temporary file."""
    with Pillow.open(io.BytesIO(content)) as picture:
        size = f'width="{picture.width}" height="{picture.height * pixel_aspect}"'
        kind = picture.get_format_mimetype()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} preserveAspectRatio="none" '
        f'href="data:{kind};base64,{base64.b64encode(content).decode()}"/></svg>'
    )


def _compile(page: str, data: Mapping[str, object], kind: Literal["pdf", "png"], ppi: float) -> list[bytes]:
    # A file's name may hold bytes that are no text.
    text = json.dumps({**data, "disclaimer": DISCLAIMER}, ensure_ascii=False).encode(errors="replace")
    source = (resources.FOLDER / "pages" / f"{page}.typ").read_bytes()
    made = typst.compile(
        source, font_paths=_fonts(), format=kind, ppi=ppi, sys_inputs={"data": text.decode()}
    )
    return made if isinstance(made, list) else [made]


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(include_embedded_fonts=False, font_paths=[str(resources.FOLDER / "fonts")])
