"""The log of unexpected errors: types and lines of code, but no message, which could name a patient."""

import os
import traceback
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath

from core.support.paths import home

_MOST_BYTES = 1 << 20


def log_path() -> Path:
    """Where the log is."""
    return home() / "errors.log"


def log_fault(error: BaseException) -> None:
    """Add an entry. A full log is set aside once, and one that cannot be written is no further error."""
    lines = [f"{date.today()} {type(error).__module__}.{type(error).__qualname__}"]
    for frame in traceback.extract_tb(error.__traceback__):
        lines.append(f"  {'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}")
    with suppress(OSError):
        home().mkdir(0o700, parents=True, exist_ok=True)
        if log_path().exists() and log_path().stat().st_size > _MOST_BYTES:
            log_path().replace(log_path().with_suffix(".old"))
        with open(
            log_path(), "a", encoding="utf-8", opener=lambda path, how: os.open(path, how, 0o600)
        ) as file:
            file.write("\n".join(lines) + "\n")
