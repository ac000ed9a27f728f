"""Whole files: write them so that an interruption never leaves half of one, and hash them."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.support.errors import UsageError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block has succeeded."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is a folder or a device, and will not be replaced by a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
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
