"""Notice a compressed stream that ends early, where its decoder would paint the rest and say nothing.

The JPEG-LS and RLE decoders need no such help, and JPEG 2000's only where whole tiles are missing.
"""

import math
import re
import struct

import numpy as np

from core.support.types import Array

_END, _SCAN = b"\xff\xd9", b"\xff\xda"
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _COEFFICIENTS = 0xC2, 64
_NOISE = bytes(range(1, 255)) * 4
_CODESTREAM, _TILE = b"\xff\x4f\xff\x51", b"\xff\x90"
_CUT = "the compressed stream ends before the picture does"


def check_jpeg(stream: bytes, last_pixel: Array) -> None:
    """Raise ValueError if a JPEG stream does not hold all of its picture, whose last pixel is given."""
    # The end marker cannot occur inside coded data, but writers pad after it, and thumbnails have their own.
    end = stream.rfind(_END)
    closed = end > stream.rfind(_SCAN)
    # libjpeg's filler is the middle of the range, whatever the depth. CMYK comes out inverted.
    last = set(np.atleast_1d(last_pixel).tolist())
    filled = np.size(last_pixel) == 4 or (len(last) == 1 and last.pop().bit_count() == 1)
    if (filled or not closed or _lacks_scans(stream)) and _takes_more(stream[:end] if closed else stream):
        raise ValueError(_CUT)


def check_jpeg_2000(stream: bytes) -> None:
    """Raise ValueError if a JPEG 2000 stream or file lacks some of its tiles (T.800 A.4.2 and A.5.1)."""
    at = stream.index(_CODESTREAM) + 2
    width, height, _, _, wide, tall, left, top = struct.unpack_from(">8I", stream, at + 6)
    while at < len(stream) and not stream.startswith(_TILE, at):
        at += 2 + int.from_bytes(stream[at + 2 : at + 4])
    tiles = set()
    while stream.startswith(_TILE, at):
        tile, length = struct.unpack_from(">HI", stream, at + 4)
        tiles.add(tile)
        at += length or len(stream)
    if len(tiles) < math.ceil((width - left) / wide) * math.ceil((height - top) / tall):
        raise ValueError(_CUT)


def _lacks_scans(stream: bytes) -> bool:
    """Whether a progressive stream leaves some coefficients without their last bit."""
    at = 2
    while at + 9 < len(stream) and stream[at + 1] not in _FRAMES:
        at += 2 + int.from_bytes(stream[at + 2 : at + 4])
    if at + 9 >= len(stream) or stream[at + 1] != _PROGRESSIVE:
        return False
    finished = 0
    for scan in re.compile(rb"\xff\xda\x00([\x08\x0a\x0c\x0e])(.{12})", re.DOTALL).finditer(stream, at):
        components, (first, last, bits) = scan[2][0], scan[2][scan[1][0] - 5 :][:3]
        finished += 0 if bits & 0xF else components * (last - first + 1)
    return finished < _COEFFICIENTS * stream[at + 9]


def _takes_more(coded: bytes) -> bool:
    """Whether bytes added to a JPEG stream change its picture. After a whole one they are never read."""
    import imagecodecs

    if 0xD0 <= coded[-1] <= 0xD7 and coded[-2] == 0xFF:  # a restart marker promises more
        return True
    plain, longer = (imagecodecs.jpeg8_decode(coded + more + _END) for more in (b"", _NOISE))
    return not np.array_equal(plain, longer)
