"""Expand the paths that a user gives into the files to read."""

import os
import re
from collections.abc import Iterable, Iterator

from core.io import archives, formats
from core.support.errors import UnreadableImageError

_MASK_NAME = re.compile(r"\.mask\.png$")


def find_images(paths: Iterable[str]) -> Iterator[str]:
    """Yield each named file as given, and the images in each folder or archive in natural order.

    In those, a file counts if its name or its content says that it is an image, so that a broken
    image is reported and a stray note is not. A DICOMDIR stands for its folder: its entries often
    differ from the names on the disc, and the files themselves say all that it does.

    DICOM objects without pixels and Consilium's own results are passed over there. A volume or a slide
    that is kept in several files is yielded once.
    """
    for path in paths:
        if os.path.isdir(path):
            yield from _images(_walk(path))
        elif _is_index(path) and os.path.isfile(path):
            yield from _images(_walk(os.path.dirname(path) or "."))
        else:
            yield from (formats.format_of(_start(path) or b"") == "ZIP" and list(_unpacked(path))) or [path]


def natural(name: str) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub(r"\d+", lambda run: run[0].zfill(24), name.casefold())


def _walk(path: str) -> Iterator[str]:
    unlisted: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=unlisted.append):
        folders[:] = sorted(filter(_is_visible, folders), key=natural)
        yield from (os.path.join(folder, name) for name in sorted(filter(_is_visible, names), key=natural))
    yield from (error.filename for error in unlisted)


def _unpacked(archive: str) -> Iterator[str]:
    try:
        inside = archives.members(archive)
    except UnreadableImageError:
        yield archive  # the reader will name the cause
        return
    visible = (path for path in inside if all(map(_is_visible, path[len(archive) :].split(os.sep))))
    yield from _images(sorted(visible, key=natural))


def _images(paths: Iterable[str]) -> Iterator[str]:
    slides: set[object] = set()
    for path in paths:
        if path.lower().endswith(".zip"):
            yield from _unpacked(path)
        elif not formats.header_of(path) and _is_image(path, slides):
            yield path


def _is_image(path: str, slides: set[object]) -> bool:
    """`slides` are the DICOM slides that have been met; this adds to them."""
    if (start := _start(path)) is None:
        return True  # the reader will name the cause
    name = formats.format_of(start)
    if name == "DICOM":
        return _is_dicom_image(path, start, slides)
    if formats.is_marked(start) or _is_unmarked_mask(path):
        return False
    # Office documents are ZIP files too, so inside a folder only the name makes an archive.
    return path.lower().endswith(formats.SUFFIXES) or name not in (None, "ZIP")


def _is_dicom_image(path: str, start: bytes, slides: set[object]) -> bool:
    from core.io.dicom import examination
    from core.io.dicom.header import read_header

    try:
        with archives.open_file(path) as file:
            header = read_header(file, start)
    except Exception:
        return True  # the reader will name the cause
    if header.is_slide():
        slide = os.path.dirname(path), header.raw("SeriesInstanceUID") or path
        if slide in slides:
            return False
        slides.add(slide)
    return not (header.pictureless() or examination.derived(header.text))


def _is_unmarked_mask(path: str) -> bool:
    """The first release did not mark its masks, so they are known by their name."""
    return _MASK_NAME.search(os.path.basename(path)) is not None


def _is_index(path: str) -> bool:
    return os.path.basename(path).upper().startswith("DICOMDIR")


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX")) and not _is_index(name)


def _start(path: str) -> bytes | None:
    try:
        with archives.open_file(path) as file:
            return file.read(formats.HEADER_BYTES)
    except Exception:  # an archive's codecs raise several types
        return None
