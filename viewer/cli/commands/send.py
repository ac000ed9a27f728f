"""`consilium send`: store DICOM files in an archive."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from pydicom.misc import is_dicom
from tqdm import tqdm

from core.network.client import send
from core.support.errors import UsageError
from viewer.cli.arguments import Add
from viewer.cli.peers import add_peer, chosen_peer
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("paths", metavar="PATH", nargs="+", type=Path, help="a DICOM file, or a folder that holds some")
    add_peer(add, "--to")


def run(options: Namespace) -> int:
    """Send every file, and say which were not stored."""
    peer = chosen_peer(options)
    if not (files := list(dict.fromkeys(file for path in options.paths for file in _files(path)))):
        raise UsageError(f"there are no DICOM files in {', '.join(map(str, options.paths))}")
    stored = 0
    try:
        for receipt in tqdm(
            send(peer, files), total=len(files), unit="file", delay=1, leave=False, disable=None
        ):
            stored += receipt.stored
            if receipt.remark:
                tqdm.write(printable(f"{receipt.path}: {receipt.remark}"), sys.stderr)
    finally:
        print(f"Stored {stored} of {len(files)} in {peer}.")
    return int(stored < len(files))


def _files(path: Path) -> Iterator[Path]:
    """A named file as it is, and a folder's DICOM files, reports included."""
    if not path.is_dir():
        yield path
        return
    for folder, folders, names in path.walk(on_error=_raise):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.startswith(".") or name.upper() == "DICOMDIR" or not (file := folder / name).is_file():
                continue
            if file.suffix.lower() == ".dcm" or is_dicom(file):
                yield file


def _raise(error: OSError) -> None:
    raise error
