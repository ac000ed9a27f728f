"""The per-user folder."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """`CONSILIUM_HOME`, or else the system's place for a user's data."""
    return Path(os.environ.get("CONSILIUM_HOME") or platformdirs.user_data_path("consilium", appauthor=False))
