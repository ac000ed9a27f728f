"""Open files, including those inside ZIP archives. Nothing is ever extracted to disk.

A member's path is its archive's path followed by its own, as in `cd.zip/DICOM/IM1`.
"""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import PurePath, PurePosixPath
from typing import BinaryIO, cast

from core.support.errors import UnreadableImageError

MAX_UNPACKED_BYTES = 512 * 1024**2
"""For one member of an archive, or one deflated DICOM file; either is unpacked into memory."""
MAX_ARCHIVE_BYTES = 64 * 1024**3
MAX_MEMBERS = 50_000
MAX_NESTING = 2


def open_file(path: str) -> BinaryIO:
    """Open a regular file or a member of an archive, for reading."""
    with _explained():
        if (found := _locate(path)) is not None:
            return _member(*found[:2])
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise UnreadableImageError("this is not a regular file")
        return open(path, "rb")


def members(path: str) -> list[str]:
    """The paths of the files in an archive, which may itself lie in one."""
    with _explained():
        found = _locate(path)
        _, entries = _inner(*found) if found else _archive(path, fingerprint(path))
    return [os.path.join(path, *name.split("/")) for name in entries]


def exists(path: str) -> bool:
    """Whether a file is there, on disk or in an archive."""
    try:
        with _explained():
            return _locate(path) is not None or os.path.isfile(path)
    except UnreadableImageError:
        return False


def fingerprint(path: str) -> tuple[int, ...]:
    """Changes when the file, or the archive that holds it, does."""
    try:
        status = os.stat(_split(path)[0])
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _split(path: str) -> tuple[str, str]:
    """The file on disk, and the rest of the path inside it."""
    if not os.path.exists(path):
        for parent in PurePath(path).parents:
            if os.path.isfile(parent):
                return str(parent), PurePath(path).relative_to(parent).as_posix()
    return path, ""


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableImageError(f"the file cannot be opened: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, ValueError) as error:
        raise UnreadableImageError(f"the ZIP archive is damaged or of an unknown kind: {error}") from error


def _locate(path: str) -> tuple[zipfile.ZipFile, zipfile.ZipInfo, int] | None:
    """The archive that holds a path, its entry, and how many archives deep it lies; None if it is on disk."""
    holder, rest = _split(path)
    if not rest:
        return None
    (archive, entries), depth = _archive(holder, fingerprint(holder)), 1
    while rest not in entries:
        name = next((str(parent) for parent in PurePosixPath(rest).parents if str(parent) in entries), None)
        if name is None:
            raise UnreadableImageError("the archive holds no such file")
        (archive, entries), rest, depth = (
            _inner(archive, entries[name], depth),
            rest[len(name) + 1 :],
            depth + 1,
        )
    return archive, entries[rest], depth


_Index = tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]


class _Reopened(io.RawIOBase):
    """A file that is open only while it is read. Windows will not replace or eject one that stays open."""

    def __init__(self, path: str) -> None:
        self._path, self._position, self._size = path, 0, os.path.getsize(path)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError("the file is too short")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        with open(self._path, "rb") as file:
            file.seek(self._position)
            self._position += len(content := file.read(size))
        return content


def _index(file: io.IOBase) -> _Index:
    archive = zipfile.ZipFile(cast("BinaryIO", file))
    infos = [info for info in archive.infolist() if not info.is_dir()]
    if len(infos) > MAX_MEMBERS or sum(info.file_size for info in infos) > MAX_ARCHIVE_BYTES:
        limits = f"{MAX_MEMBERS:,} files and {MAX_ARCHIVE_BYTES >> 30} GiB unpacked"
        raise UnreadableImageError(f"the archive is too large: the limits are {limits}")
    entries: dict[str, zipfile.ZipInfo] = {}
    for number, info in enumerate(infos):
        # Results are named after their sources, so a name must not lead out of a folder.
        parts = info.filename.replace("\\", "/").replace(":", "_").split("/")
        name = "/".join(part for part in parts if part not in ("", ".", "..")) or "unnamed"
        entries[f"{name} ({number})" if name in entries else name] = info
    return archive, entries


@lru_cache(4)
def _archive(path: str, _: tuple[int, ...]) -> _Index:
    return _index(_Reopened(path))


@lru_cache(2)
def _inner(archive: zipfile.ZipFile, info: zipfile.ZipInfo, depth: int) -> _Index:
    if depth >= MAX_NESTING:
        raise UnreadableImageError(f"archives are nested too deeply: the limit is {MAX_NESTING}")
    with _member(archive, info) as file:
        return _index(io.BytesIO(file.read()))


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> BinaryIO:
    if info.flag_bits & 1:
        raise UnreadableImageError("the archive needs a password; unpack it first")
    if info.file_size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES >> 20} MiB"
        raise UnreadableImageError(f"the file is too large to read inside an archive: the limit is {limit}")
    return cast("BinaryIO", archive.open(info))
