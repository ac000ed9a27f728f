"""Tell a file's format from its first bytes, never from its name."""

import re
import zlib
from contextlib import suppress

HEADER_BYTES = 2048

_SIGNATURES = {
    "DICOM": rb".{128}DICM|[\x02\x08]\x00.\x00|\x00\x08\x00",  # the last two: no preamble
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{4}\x00{4}",
    "WebP": rb"RIFF.{4}WEBP",
    "JPEG 2000": rb"\x00{3}\x0cjP  |\xff\x4f\xff\x51",
    "HEIC": rb".{4}ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "NIfTI": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "ZIP": rb"PK\x03\x04|PK\x05\x06",
}

NAMES = tuple(_SIGNATURES)
SUFFIXES = (
    ".dcm",
    ".dicom",
    ".png",
    ".jpg",
    ".jpeg",
    ".jp2",
    ".tif",
    ".tiff",
    ".svs",
    ".bmp",
    ".webp",
    ".heic",
    ".nii",
    ".nii.gz",
    ".zip",
)
GZIP = b"\x1f\x8b"


def format_of(header: bytes) -> str | None:
    """The name of the format that starts with these bytes, if it is one that opens."""
    if header.startswith(GZIP):
        with suppress(zlib.error):
            inner = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(header, HEADER_BYTES)
            return "NIfTI" if re.match(_SIGNATURES["NIfTI"], inner, re.DOTALL) else None
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, header, re.DOTALL)), None)
