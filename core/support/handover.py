"""A second launch hands its files to the open window, as a note in a private folder that the window watches.

Whoever deletes a note has it, so the files open in exactly one window.
"""

import hashlib
import json
import os
import platform
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from core.support.paths import home

LOCK = "window.lock"
"""The open window holds this file in the folder."""

_PATIENCE_SECONDS, _GLANCE_SECONDS = 3, 0.01
_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "SESSIONNAME")


def folder() -> Path:
    """There is one for each desktop, since a user's folder may be shared between machines and log-ins."""
    desktop = repr([platform.node(), *map(os.environ.get, _DESKTOP)])
    return home() / "handover" / hashlib.sha256(desktop.encode()).hexdigest()[:12]


def hand_over(paths: Sequence[str]) -> bool:
    """Offer some files to an open window, and give whether it took them. A busy one does not."""
    note = folder() / f"{time.time_ns()}-{secrets.token_hex(4)}.json"
    try:
        (draft := note.with_suffix(".draft")).write_text(
            json.dumps(list(map(os.path.abspath, paths))), "ascii"
        )
        draft.replace(note)
    except OSError:
        return False
    end = time.monotonic() + _PATIENCE_SECONDS
    while note.exists() and time.monotonic() < end:
        time.sleep(_GLANCE_SECONDS)
    try:
        note.unlink()
    except OSError:  # it has been taken, or on Windows is being read
        return True
    return False


def collect() -> Iterator[list[str]]:
    """Take each waiting note's paths, the oldest first."""
    for note in sorted(folder().glob("*.json")):
        with suppress(OSError, ValueError):
            text = note.read_text("ascii")
            note.unlink()
            yield json.loads(text)
