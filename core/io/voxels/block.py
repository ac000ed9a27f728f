"""What the header of a volume file says, in the same terms for every format."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from core.io import archives
from core.support.errors import UnreadableImageError
from core.support.types import Array


@dataclass(frozen=True, eq=False)
class Block:
    """A header.

    Attributes
    ----------
    shape
        The voxels along the file's axes; the first changes fastest. Those after the third count volumes.
    sample
        The type of a stored voxel. One with several channels has a field for each.
    affine
        From (i, j, k, 1) to RAS millimetres.
    oriented, scaled
        Whether the directions of `affine`, and its lengths, are the file's own or only assumed.
    samples
        Opens the decompressed stream, at the first voxel.
    rescale
        The slope and intercept from stored to modality values.
    derived
        What the volume is, if it is a result.
    """

    shape: tuple[int, ...]
    sample: np.dtype[Any]
    affine: Array
    oriented: bool
    scaled: bool
    samples: Callable[[], AbstractContextManager[Any]]
    rescale: tuple[float, float] = (1, 0)
    derived: str = ""


def channels(sample: np.dtype[Any], count: int) -> np.dtype[Any]:
    """The type of a voxel whose channels lie together."""
    return sample if count == 1 else np.dtype([(f"channel {index}", sample) for index in range(count)])


def affine_of(axes: Array, origin: Array) -> Array:
    """The affine of two or three axes, given as rows, in a space of two or three dimensions."""
    affine = np.eye(4)
    affine[: axes.shape[1], : len(axes)] = axes.T
    affine[: len(origin), 3] = origin
    if len(axes) == 2:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / (np.linalg.norm(normal) or 1)
    return affine


def beside(path: str, name: str) -> str:
    """The path of the data file that a header names. It cannot lead out of the header's folder."""
    if name.upper().startswith("LIST") or "%" in name:
        raise UnreadableImageError(
            "a volume with a file for each slice is not supported; save it as one file"
        )
    found = os.path.join(os.path.dirname(path), name.replace("\\", "/").rpartition("/")[2])
    if not archives.exists(found):
        raise UnreadableImageError(f"its voxels are in {os.path.basename(found)}, which is not beside it")
    return found


@contextmanager
def stream(
    path: str, start: int, unpack: Callable[[BinaryIO], Any] | None = None, skip: int = 0
) -> Iterator[Any]:
    """A file from `start` on, unpacked, less `skip` bytes. A negative start counts from the end."""
    with archives.open_file(path) as file:
        file.seek(start, io.SEEK_END if start < 0 else io.SEEK_SET)
        unpacked = unpack(file) if unpack else file
        if skip:
            unpacked.seek(skip, io.SEEK_CUR)
        yield unpacked


def stored_bytes(shape: tuple[int, ...], sample: np.dtype[Any]) -> int:
    """The size of all of a file's voxels."""
    return math.prod(shape) * sample.itemsize
