"""Open any supported file, or say why not."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from core.io import archives, formats
from core.io.image import Frames, Image
from core.support.errors import UnreadableImageError

_KEPT_STACKS = 2
_stacks: dict[tuple[str, tuple[int, ...]], Frames] = {}

# Untidy tags are everyday fare, and these warnings can quote patient data.
warnings.filterwarnings("ignore", module=r"pydicom|highdicom|PIL|nibabel")
for _library in ("pydicom", "nibabel.global"):
    logging.getLogger(_library).disabled = True


def read_image(path: str | os.PathLike[str], frame: int = 0) -> Image:
    """Read a picture from a file of any supported format, whatever its name.

    Raises
    ------
    UnreadableImageError
        With the cause, for any file that gives no picture.
    """
    return read_frames(os.fspath(path)).read(frame)


def read_frames(path: str) -> Frames:
    """The pictures of a file. The latest files with several are kept, so that scrolling parses them once."""
    key = (path, archives.fingerprint(path))
    frames = _stacks.get(key) or _parse(path)
    if frames.count > 1:
        _stacks[key] = frames
        for old in list(_stacks)[:-_KEPT_STACKS]:
            _stacks.pop(old, None)
    return frames


def _parse(path: str) -> Frames:
    with archives.open_file(path) as file:
        with _decoding("ZIP"):
            header = file.read(formats.HEADER_BYTES)
        if not header:
            raise UnreadableImageError("the file is empty")
        if (name := formats.format_of(header)) is None:
            raise UnreadableImageError(f"this is not an image in a known format ({', '.join(formats.NAMES)})")
        if name == "ZIP":
            archives.members(path)  # names the cause if the archive is at fault
            raise UnreadableImageError("this archive holds no images")
        with _decoding(name):
            frames = _decoder(path, name, file if os.path.isfile(path) else io.BytesIO(header + file.read()))

    def read(index: int) -> Image:
        with _decoding(name):
            return frames.read(index)

    return Frames(frames.count, read)


def _decoder(path: str, name: str, file: BinaryIO) -> Frames:
    """Each decoder is imported on first use, so that a PNG does not wait for pydicom."""
    if name == "TIFF" and os.path.isfile(path):
        from core.io import slides

        if (slide := slides.open_slide(path)) is not None:
            return slides.overview(slide)
    if file.seek(0, os.SEEK_END) > archives.MAX_FILE_BYTES:
        raise UnreadableImageError(f"the file is too large: the limit is {archives.MAX_FILE_BYTES >> 30} GiB")
    file.seek(0)
    if name == "DICOM":
        from core.io.dicom.reader import read_dicom

        return read_dicom(file)
    if name == "NIfTI":
        from core.io.nifti import read_nifti

        return read_nifti(file)
    from core.io.pictures import read_picture

    return read_picture(file, name)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except Exception as error:  # decoders raise all manner of types on damaged input
        raise UnreadableImageError(f"the {name} file is truncated or damaged: {error}") from error
