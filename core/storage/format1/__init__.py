"""Find what storage format 1 stored about a picture.

Format 1 named a picture by a hash of its 8-bit display, and counted a file's frames in anatomical order.
The modules of this package are that display pipeline, faults included. They are frozen: a correction to
them loses people's readings, and they share no logic with `core.io` that could change a pixel.
"""

import hashlib
import io
import os
from contextlib import suppress
from functools import lru_cache

import numpy as np

from core.io import archives, formats
from core.io.series import Source
from core.storage.format1.display import Pictures
from core.storage.keys import Key

_MOST_PARTS = 1024
_LARGEST_FILE = 2 * 1024**3


def keys(source: Source) -> list[Key]:
    """The keys that format 1 gave a picture. Each call decodes the picture again.

    There is one as a rule, and none for a file that format 1 could not read. There are several where it
    took the parts of one picture for pictures, such as the colours of an OME-TIFF file.
    """
    with suppress(Exception):  # decoders raise all manner of types
        pictures = _pictures(source.path, archives.fingerprint(source.path))
        parts = [index for index, frame in enumerate(pictures.frames_now) if frame == source.frame]
        return [_key(pictures, index) for index in parts[:_MOST_PARTS]]
    return []


def source(path: str, frame: int) -> Source:
    """Today's name for a frame that format 1 stored. It is unchanged if the file cannot be read."""
    with suppress(Exception):
        return Source(path, _pictures(path, archives.fingerprint(path)).frames_now[frame])
    return Source(path, frame)


def _key(pictures: Pictures, index: int) -> Key:
    display = pictures.display(index)
    digest = hashlib.sha256("x".join(map(str, display.shape)).encode())
    digest.update(np.ascontiguousarray(display).data)
    pixels = digest.hexdigest()
    digest.update("\n".join(pictures.identity).encode(errors="backslashreplace"))
    return Key(digest.hexdigest(), pixels)


@lru_cache(1)
def _pictures(path: str, _: tuple[int, ...]) -> Pictures:
    """Each decoder is imported on first use. The latest file is kept for its other frames."""
    with archives.open_file(path) as file:
        name = formats.format_of(start := file.read(formats.HEADER_BYTES))
        if name == "TIFF" and os.path.isfile(path):
            from core.storage.format1 import slides

            if slide := slides.pictures(path):
                return slide
        if name is None or name in ("NRRD", "MetaImage", "ZIP") or _size(path) > _LARGEST_FILE:
            raise ValueError("format 1 did not read this file")
        content = start + file.read()
    if name == "DICOM":
        from core.storage.format1 import dicom

        return dicom.pictures(io.BytesIO(content))
    if name == "NIfTI":
        from core.storage.format1 import nifti

        return nifti.pictures(path, content)
    from core.storage.format1 import plain

    return plain.pictures(path, content, name)


def _size(path: str) -> int:
    """A member of an archive has a lower limit of its own."""
    return os.path.getsize(path) if os.path.isfile(path) else 0
