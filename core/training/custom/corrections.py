"""Labels that the user has changed after seeing a task's mistakes. Their own files are never touched."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from core.storage.results import digest
from core.support.errors import StoreError
from core.support.files import write_files
from core.support.paths import home
from core.training.custom.labelled_images import LabelledImage

LEFT_OUT = ""


def relabel(name: str, image: LabelledImage, label: str) -> None:
    """Give an image another label, or `LEFT_OUT`, whenever the task of this name is learned.

    `image` has the label that its table or folder gives. Once that is changed, this correction lapses.
    """
    content = msgspec.json.encode(_read(name) | {_name_of(image): label})
    home().mkdir(0o700, parents=True, exist_ok=True)
    write_files(_path(name).parent, {_path(name).name: content})


def corrected(name: str, images: Iterable[LabelledImage]) -> dict[LabelledImage, str]:
    """The images whose labels were changed for a task, each with its new one."""
    known = _read(name)
    labels = ((each, known.get(_name_of(each), each.label)) for each in images)
    return {each: label for each, label in labels if label != each.label}


def forget(name: str) -> None:
    """Drop a task's corrections."""
    _path(name).unlink(missing_ok=True)


def _name_of(image: LabelledImage) -> str:
    return digest(os.path.abspath(image.source.path), image.source.frame, image.box, image.label)


def _read(name: str) -> dict[str, str]:
    if not (path := _path(name)).is_file():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged; delete it to drop this task's changed labels") from error


def _path(name: str) -> Path:
    return home() / "relabelled" / f"{name}.json"
