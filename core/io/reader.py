"""Open any supported file, or say why not."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from core.io import archives, formats
from core.io.image import Frames, Image
from core.io.limits import MAX_FILE_BYTES
from core.support.errors import UnreadableImageError

_SLIDE_CLASS = b"1.2.840.10008.5.1.4.1.1.77.1.6"
_KEPT_STACKS = 2
_stacks: dict[tuple[str, tuple[int, ...]], Frames] = {}

# Untidy tags are everyday fare, and these warnings can quote patient data.
warnings.filterwarnings("ignore", module=r"pydicom|highdicom|PIL|nibabel")
for _library in ("pydicom", "nibabel.global", "tifffile"):
    logging.getLogger(_library).disabled = True


def read_image(path: str | os.PathLike[str], frame: int = 0) -> Image:
    """Read a picture from a file of any supported format, whatever its name.

    `frame` is the file's own, counted from 0.

    Raises
    ------
    UnreadableImageError
        With the cause, for any file that gives no picture.
    """
    return read_frames(os.fspath(path)).read(frame)


def read_frames(path: str) -> Frames:
    """The pictures of a file. The latest files with several are kept, so that scrolling parses them once."""
    key = (path, archives.fingerprint(path))
    frames = _stacks.get(key) or _parse(formats.header_of(path) or path)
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
            frames = _decoder(path, name, file, header)

    def read(index: int) -> Image:
        if not 0 <= index < frames.count:
            raise UnreadableImageError(f"the file has no frame {index + 1}: it holds {frames.count}")
        with _decoding(name):
            image = frames.read(index)
        return replace(image, frame_number=index + 1) if frames.count > 1 else image

    return replace(frames, read=read)


def _decoder(path: str, name: str, file: BinaryIO, header: bytes) -> Frames:
    """Each decoder is imported on first use, so that a PNG does not wait for pydicom."""
    if name in formats.VOLUMES:
        from core.io.voxels.reader import read_voxels

        return read_voxels(path, name)
    if not os.path.isfile(path):
        file = io.BytesIO(header + file.read())  # a member of an archive is slow to seek in
    if (slide := _slide(path, name, file, header)) is not None:
        return slide
    if file.seek(0, os.SEEK_END) > MAX_FILE_BYTES:
        raise UnreadableImageError(f"the file is too large: the limit is {MAX_FILE_BYTES >> 30} GiB")
    file.seek(0)
    if name == "DICOM":
        from core.io.dicom.reader import read_dicom

        return read_dicom(file)
    if name == "TIFF":
        from core.io.pictures.tiff import read_tiff

        return read_tiff(file)
    from core.io.pictures.plain import read_picture

    return read_picture(file, name)


def _slide(path: str, name: str, file: BinaryIO, header: bytes) -> Frames | None:
    """A whole slide, as one frame: its overview."""
    if name == "TIFF" and os.path.isfile(path):
        from core.io.pictures import pyramids

        slide = pyramids.tiff_slide(path)
        return None if slide is None else Frames(1, lambda _: pyramids.overview(slide))
    if name == "DICOM" and _SLIDE_CLASS in header:
        from core.io.dicom.header import read_header
        from core.io.pictures import pyramids

        file.seek(0)
        if not (tags := read_header(file, header)).is_slide():
            return None
        if not os.path.isfile(path):
            raise UnreadableImageError("a DICOM slide cannot be read inside an archive; unpack it first")
        scanned = pyramids.scanned_slide(path)
        return Frames(1, lambda _: replace(pyramids.overview(scanned), acquisition=tags.acquisition()))
    return None


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except MemoryError as error:
        raise UnreadableImageError("there is not enough free memory to read this file") from error
    except Exception as error:  # decoders raise all manner of types on damaged input
        raise UnreadableImageError(f"the {name} file is truncated or damaged: {error}") from error
