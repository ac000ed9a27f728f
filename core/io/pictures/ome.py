"""What OME-TIFF's XML adds to its pages: their scale, and which are the colours of one picture."""

from typing import Any
from xml.etree import ElementTree

_MICRONS = {"µm": 1, "μm": 1, "um": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
_PRIMARIES = {0xFF0000: 0, 0x00FF00: 1, 0x0000FF: 2}
_NAMES = {"red": 0, "r": 0, "green": 1, "g": 1, "blue": 2, "b": 2}


def spacing_um(tiff: Any) -> tuple[float, float] | None:
    """The steps between rows and between columns of the first image."""
    if (pixels := _pixels(tiff)) is None:
        return None
    down, across = (
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * _MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "YX"
    )
    return (down, across) if down > 0 and across > 0 else None


def colour_pages(tiff: Any, level: int = 0) -> list[Any]:
    """The red, green and blue pages of a level, if the file keeps one picture's colours apart."""
    if (pixels := _pixels(tiff)) is None or tiff.series[0].axes != "CYX":
        return []
    pages = tiff.series[0].levels[level].pages
    channels = pixels.findall("{*}Channel")
    if len(pages) != 3 or len(channels) != 3:
        return []
    colours = [
        _NAMES.get(each.get("Name", "").lower(), _PRIMARIES.get(int(each.get("Color", -1)) >> 8 & 0xFFFFFF))
        for each in channels
    ]
    # Bio-Formats writes a brightfield scan as three 8-bit channels that have neither name nor colour.
    if pages[0].dtype == "uint8" and not any(each.get("Name") or each.get("Color") for each in channels):
        colours = [0, 1, 2]
    return [pages[colours.index(colour)].aspage() for colour in range(3)] if set(colours) == {0, 1, 2} else []


def _pixels(tiff: Any) -> ElementTree.Element | None:
    return ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels") if tiff.is_ome else None
