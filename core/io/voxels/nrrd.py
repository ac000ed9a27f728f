"""NRRD, attached or detached. pynrrd parses the header; its own reading of the voxels has no bound."""

import bz2
import gzip
import io
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import nrrd
import numpy as np

from core.io import archives
from core.io.voxels.block import Block, affine_of, beside, channels, stored_bytes, stream
from core.support.errors import UnreadableImageError

_TO_RAS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (-1, 1)),
    **dict.fromkeys(("left-posterior-superior", "lps"), (-1, -1)),
}
_MILLIMETRES = {"m": 1000, "cm": 10, "um": 0.001, "microns": 0.001}
_SPATIAL = ("domain", "space", "???", "none")
_LONGEST_NUMBER = 32


def read_block(path: str) -> Block:
    """The header of a file."""
    with archives.open_file(path) as file:
        header = nrrd.read_header(file)
        start = file.tell()
    sizes, sample = [int(size) for size in header["sizes"]], _sample(header)
    directions = header.get("space directions")
    if directions is None:
        spatial = [kind.lower() in _SPATIAL for kind in header.get("kinds", ["domain"] * len(sizes))]
        steps = np.asarray(header.get("spacings", [np.nan] * len(sizes)))[spatial][:3]
        scaled = bool(np.isfinite(steps).all())
        axes = np.diag(np.nan_to_num(steps, nan=1))
    else:
        spatial = np.isfinite(directions).all(1).tolist()
        axes, scaled = directions[spatial][:3, :3], True
    if not spatial[0]:
        sample, sizes, spatial = channels(sample, sizes[0]), sizes[1:], spatial[1:]
    if len(axes) < 2 or not all(spatial[: len(axes)]):
        raise UnreadableImageError("this NRRD file is not a picture or a volume")
    shape = (*sizes[:2], 1, *sizes[2:]) if len(axes) == 2 else tuple(sizes)

    space = header.get("space", "").lower().removesuffix("-time")
    units = _MILLIMETRES.get(next(iter(header.get("space units", ())), "mm"), 1)
    to_ras = np.diag([*np.multiply((*_TO_RAS.get(space, (-1, -1)), 1), units), 1])
    affine = to_ras @ affine_of(axes, np.nan_to_num(header.get("space origin", np.zeros(3)))[:3])

    if name := header.get("data file") or header.get("datafile"):
        path, start = beside(path, name), 0
    if header.get("line skip") or header.get("lineskip"):
        raise UnreadableImageError("NRRD files with a line skip are not supported")
    skip = header.get("byte skip", header.get("byteskip", 0))
    if skip < 0:
        start, skip = -stored_bytes(shape, sample), 0
    samples = partial(stream, path, start, _unpacking(header["encoding"].lower(), shape, sample), skip)
    return Block(shape, sample, affine, space in _TO_RAS and directions is not None, scaled, samples)


def _sample(header: dict[str, Any]) -> np.dtype[Any]:
    """pynrrd tells which of its many names means which type only by reading a voxel."""
    one = {"type": header["type"], "encoding": "ascii", "dimension": 1, "sizes": np.array([1])}
    sample: np.dtype[Any] = nrrd.read_data(one, io.BytesIO(b"0")).dtype
    return sample.newbyteorder(">" if header.get("endian") == "big" else "<")


def _unpacking(
    encoding: str, shape: tuple[int, ...], sample: np.dtype[Any]
) -> Callable[[BinaryIO], Any] | None:
    match encoding:
        case "raw":
            return None
        case "gzip" | "gz":
            return lambda file: gzip.GzipFile(fileobj=file)
        case "bzip2" | "bz2":
            return bz2.BZ2File
        case "ascii" | "text" | "txt":
            number = sample[0] if sample.names else sample
            most = _LONGEST_NUMBER * stored_bytes(shape, sample) // number.itemsize
            return lambda file: io.BytesIO(np.fromstring(file.read(most), number, sep=" ").tobytes())
    raise UnreadableImageError(f"this NRRD encoding is not supported: {encoding}")
