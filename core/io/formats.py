"""Tell a file's format from its first bytes. Only raw voxels, which have no signature, go by their name."""

import re
import zlib
from contextlib import suppress

from core.io import archives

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
    # The last is Analyze, whose header is a file of 348 bytes that starts with that number.
    "NIfTI": rb".{344}n[+i]1\x00|.{4}n[+i]2\x00|(\x5c\x01\x00\x00|\x00\x00\x01\x5c).{344}\Z",
    "NRRD": rb"NRRD000\d",
    "MetaImage": rb"(\w+ *=[^\n]*\n)*?(ObjectType *= *Image\s|NDims *= *\d)",
    "ZIP": rb"PK\x03\x04|PK\x05\x06",
}
_PATTERNS = {name: re.compile(mark, re.DOTALL) for name, mark in _SIGNATURES.items()}

NAMES = tuple(_SIGNATURES)
VOLUMES = ("NIfTI", "NRRD", "MetaImage")
LESSON_SUFFIX = ".lesson"
SUFFIXES = (
    *(".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".jp2", ".tif", ".tiff", ".svs", ".bmp", ".webp", ".heic"),
    *(".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".zip"),
)
GZIP = b"\x1f\x8b"

EXPORT_MARK = "Consilium"
"""Marks a result: as DICOM's Manufacturer, PNG's Software, and the start of NIfTI's description."""
EXPORTED = "a picture that Consilium exported"

_HEADERS = {"img": (".hdr", ".hdr.gz"), "raw": (".mhd", ".nhdr"), "zraw": (".mhd",)}
_RAW = re.compile(r"(.*)\.(img|raw|zraw)(\.gz)?", re.IGNORECASE | re.DOTALL)


def format_of(header: bytes) -> str | None:
    """The name of the format that starts with these bytes, if it is one that opens."""
    if header.startswith(GZIP):
        return "NIfTI" if _PATTERNS["NIfTI"].match(_inflated(header)) else None
    return next((name for name, pattern in _PATTERNS.items() if pattern.match(header)), None)


def header_of(path: str) -> str | None:
    """The header beside a file of raw voxels, which stands for both; None for any other file."""
    if raw := _RAW.fullmatch(path):
        suffixes = [spelt for suffix in _HEADERS[raw[2].lower()] for spelt in (suffix, suffix.upper())]
        return next((raw[1] + suffix for suffix in suffixes if archives.exists(raw[1] + suffix)), None)
    return None


def is_marked(header: bytes) -> bool:
    """Whether a PNG or NIfTI file that starts with these bytes is one of Consilium's results."""
    mark = EXPORT_MARK.encode()
    if format_of(header) == "NIfTI":
        header = _inflated(header) if header.startswith(GZIP) else header
        return header.startswith(mark, 240 if header[4:7] in (b"n+2", b"ni2") else 148)
    return header.startswith(b"\x89PNG") and b"tEXtSoftware\0" + mark in header


def _inflated(header: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(header, HEADER_BYTES)
    return b""


def is_lesson(path: str) -> bool:
    """Whether a file's name says that it holds a lesson for the lab."""
    return path.lower().endswith(LESSON_SUFFIX)
