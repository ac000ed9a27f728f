"""Whole files: write them so that an interruption never leaves half of one, and hash them."""

import hashlib
import ntpath
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.support.errors import UsageError


def check_name(path: Path) -> None:
    """On Windows, refuse a name that would reach a device or a hidden stream, such as `aux` or `a:b`."""
    if sys.platform == "win32" and ntpath.isreserved(path):
        raise UsageError(f"Windows does not allow the name {path}; choose another")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block has succeeded."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is a folder or a device, and will not be replaced by a file")
    check_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield temporary
        try:
            temporary.replace(path)
        except PermissionError as error:  # the system's own message would name the temporary file
            reason = "it is open in another program, or is read-only"
            raise PermissionError(f"{path} cannot be replaced: {reason}") from error
    finally:
        temporary.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    """The hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_files(folder: Path, files: dict[str, bytes]) -> dict[str, str]:
    """Write files below a folder, and return their hashes."""
    for name, content in files.items():
        with replacing(folder / name) as temporary:
            temporary.write_bytes(content)
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
