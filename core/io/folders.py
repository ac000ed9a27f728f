"""Expand the paths that a user gives into the files to read."""

import os
import re
from collections.abc import Iterable, Iterator

from core.io import archives, formats
from core.support.errors import UnreadableImageError


def find_images(paths: Iterable[str]) -> Iterator[str]:
    """Yield each named file as given, and the images in each folder or archive in natural order.

    In those, a file counts if its name or its content says that it is an image, so that a broken
    image is reported and a stray note is not. A DICOMDIR stands for its folder: its entries often
    differ from the names on the disc, and the files themselves say all that it does.
    """
    for path in paths:
        if os.path.isdir(path):
            yield from _images(_walk(path))
        elif _is_index(path) and os.path.isfile(path):
            yield from _images(_walk(os.path.dirname(path) or "."))
        else:
            yield from (_format(path) == "ZIP" and list(_unpacked(path))) or [path]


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
    for path in paths:
        if path.lower().endswith(".zip"):
            yield from _unpacked(path)
        # Office documents are ZIP files too, so inside a folder only the name makes an archive.
        elif path.lower().endswith(formats.SUFFIXES) or _format(path) not in (None, "ZIP"):
            yield path


def _is_index(path: str) -> bool:
    return os.path.basename(path).upper().startswith("DICOMDIR")


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX")) and not _is_index(name)


def _format(path: str) -> str | None:
    try:
        with archives.open_file(path) as file:
            return formats.format_of(file.read(formats.HEADER_BYTES))
    except Exception:
        return "unknown"  # the reader will name the cause
