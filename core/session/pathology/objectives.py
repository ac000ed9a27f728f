"""The scale of each objective of the user's microscope, for pictures whose files give none."""

from pathlib import Path
from typing import Annotated

import msgspec

from core.support.errors import StoreError
from core.support.files import write_files
from core.support.paths import home


class Objective(msgspec.Struct, frozen=True):
    """A scale holds only for pictures of the size at which it was measured, given by its longer side."""

    name: str
    um_per_pixel: Annotated[float, msgspec.Meta(gt=0)]
    longer_side: int


def saved_objectives() -> list[Objective]:
    """Every objective that has been remembered."""
    if not _path().is_file():
        return []
    try:
        return msgspec.json.decode(_path().read_bytes(), type=list[Objective])
    except msgspec.DecodeError as error:
        raise StoreError(f"{_path()} is damaged; delete it, and enter the objectives again") from error


def remember(objective: Objective) -> None:
    """Keep an objective, in place of any of the same name and size."""
    known = {(each.name.casefold(), each.longer_side): each for each in (*saved_objectives(), objective)}
    home().mkdir(0o700, parents=True, exist_ok=True)
    write_files(home(), {_path().name: msgspec.json.format(msgspec.json.encode(list(known.values())))})


def _path() -> Path:
    return home() / "objectives.json"
