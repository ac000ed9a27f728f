"""Notice a compressed stream that ends early. Decoders paint what is missing grey, and say nothing."""

import numpy as np

from core.support.types import Array

_START, _END = b"\xff\xd8", b"\xff\xd9"
_LS_FRAME = b"\xff\xf7"
_NOISE = bytes(range(1, 255)) * 4
_CUT = "the compressed stream ends before the picture does"


def check_whole(stream: bytes, decoded: Array) -> None:
    """Raise ValueError if a JPEG, JPEG-LS or JPEG 2000 stream does not hold all of `decoded`."""
    # The end marker cannot occur inside coded data, but writers pad after it, and thumbnails have their own.
    end = stream.rfind(_END)
    closed = (
        end > stream.rfind(b"\xff\xda")
        if stream.startswith(_START)
        else end >= len(stream.rstrip(b"\0")) - 16
    )
    if not stream.startswith(_START) or _is_jpeg_ls(stream):
        if not closed:
            raise ValueError(_CUT)
        return
    # libjpeg's filler is the middle of the range, whatever the depth.
    last = {abs(int(each)) for each in np.atleast_1d(decoded[-1, -1])}
    filled = len(last) == 1 and last.pop().bit_count() == 1
    if (filled or not closed) and _takes_more(stream[:end] if closed else stream):
        raise ValueError(_CUT)


def _is_jpeg_ls(stream: bytes) -> bool:
    at = len(_START)
    while stream[at : at + 1] == b"\xff" and stream[at + 1 : at + 2] not in (b"\xda", b"\xf7"):
        at += 2 + int.from_bytes(stream[at + 2 : at + 4])
    return stream[at : at + 2] == _LS_FRAME


def _takes_more(coded: bytes) -> bool:
    """Whether bytes added to a JPEG stream change its picture. After a whole one they are never read."""
    import imagecodecs

    if 0xD0 <= coded[-1] <= 0xD7 and coded[-2] == 0xFF:  # a restart marker promises more
        return True
    plain, longer = (imagecodecs.jpeg8_decode(coded + more + _END) for more in (b"", _NOISE))
    return not np.array_equal(plain, longer)
