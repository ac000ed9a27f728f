"""Typeset a page of `resources/pages`. Typst shapes any script, and falls back from font to font."""

import base64
import json
from collections.abc import Mapping
from functools import cache
from typing import Literal

import typst

import resources
from core.inference.opinion import DISCLAIMER
from core.processing.methods import codecs, geometry
from core.support.types import Array

_LONGEST_SIDE = 720


def typeset(page: str, data: Mapping[str, object], kind: Literal["pdf", "png"] = "pdf") -> bytes:
    """The file's content."""
    text = (
        json.dumps({**data, "disclaimer": DISCLAIMER}, ensure_ascii=False).encode(errors="replace").decode()
    )
    source = (resources.FOLDER / "pages" / f"{page}.typ").read_bytes()
    content = typst.compile(source, font_paths=_fonts(), format=kind, ppi=250, sys_inputs={"data": text})
    assert isinstance(content, bytes)
    return content


def embedded(picture: Array, pixel_aspect: float = 1, lossless: bool = False) -> str:
    """A picture as SVG text, which reaches a page without a patient's pixels touching a temporary file."""
    small = geometry.shrink(picture, _LONGEST_SIDE)
    kind, content = ("png", codecs.png(small)) if lossless else ("jpeg", codecs.jpeg(small, 88))
    size = f'width="{picture.shape[1]}" height="{picture.shape[0] * pixel_aspect}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} preserveAspectRatio="none" '
        f'href="data:image/{kind};base64,{base64.b64encode(content).decode()}"/></svg>'
    )


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(include_embedded_fonts=False, font_paths=[str(resources.FOLDER / "fonts")])
