"""Tell a file's format from its first bytes, never from its name."""

import re

HEADER_BYTES = 132

_SIGNATURES = {
    "DICOM": rb".{128}DICM|[\x02\x08]\x00.\x00|\x00\x08\x00",  # the last two: no preamble
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{4}\x00{4}",
    "WebP": rb"RIFF.{4}WEBP",
}

NAMES = tuple(_SIGNATURES)
SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".heic")


def format_of(header: bytes) -> str | None:
    """The name of the format that starts with these bytes, if it is one that opens."""
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, header, re.DOTALL)), None)
