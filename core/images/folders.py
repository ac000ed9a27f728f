"""Expand the paths that a user gives into the files to read."""

import os
import re
from collections.abc import Iterable, Iterator

from core.images import formats


def find_images(paths: Iterable[str]) -> Iterator[str]:
    """Yield each named file as given, and the images below each folder in natural order.

    In a folder, a file counts if its name or its content says that it is an image, so that
    a broken image is reported and a stray note is not.
    """
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        unlisted: list[OSError] = []
        for folder, folders, names in os.walk(path, onerror=unlisted.append):
            folders[:] = _visible(folders)
            yield from filter(_is_image, (os.path.join(folder, name) for name in _visible(names)))
        yield from (error.filename for error in unlisted)


def _visible(names: list[str]) -> list[str]:
    shown = (name for name in names if not name.startswith(".") and name.upper() != "DICOMDIR")
    return sorted(shown, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(24), name.casefold()))


def _is_image(path: str) -> bool:
    if path.lower().endswith(formats.SUFFIXES):
        return True
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return formats.format_of(file.read(formats.HEADER_BYTES)) is not None
    except OSError:
        return True  # the reader will name the cause
