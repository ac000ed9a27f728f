"""Open any supported file, or say why not."""

import logging
import os
import stat
import warnings
from typing import BinaryIO

from core.errors import UnreadableImageError
from core.images import formats
from core.images.image import Image

MAX_FILE_BYTES = 2 * 1024**3

# Untidy tags are everyday fare, and these warnings can quote patient data.
warnings.filterwarnings("ignore", module=r"pydicom|PIL")
logging.getLogger("pydicom").propagate = False


def read_image(path: str | os.PathLike[str]) -> Image:
    """Read a DICOM, PNG, JPEG, TIFF, BMP or WebP file, whatever its name.

    Raises
    ------
    UnreadableImageError
        With the cause, for any file that gives no picture.
    """
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImageError("this is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableImageError(f"the file is too large: the limit is {MAX_FILE_BYTES >> 30} GiB")
        with open(path, "rb") as file:
            return _decode(file)
    except OSError as error:
        raise UnreadableImageError(f"the file cannot be opened: {error.strerror}") from error


def _decode(file: BinaryIO) -> Image:
    header = file.read(formats.HEADER_BYTES)
    file.seek(0)
    if not header:
        raise UnreadableImageError("the file is empty")
    name = formats.format_of(header)
    if name is None:
        raise UnreadableImageError(f"this is not an image in a known format ({', '.join(formats.NAMES)})")
    try:
        # Imported here so that a PNG does not wait for pydicom, nor a film for Pillow.
        if name == "DICOM":
            from core.images.dicom import read_dicom

            return read_dicom(file)
        from core.images.pictures import read_picture

        return read_picture(file, name)
    except UnreadableImageError:
        raise
    except Exception as error:  # decoders raise all manner of types on damaged input
        raise UnreadableImageError(f"the {name} file is truncated or damaged: {error}") from error
