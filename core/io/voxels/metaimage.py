"""ITK's MetaImage: lines of `name = value`, then the voxels (.mha) or the name of their file (.mhd)."""

import io
import zlib
from functools import partial
from typing import BinaryIO

import numpy as np

from core.io import archives
from core.io.grid import LPS_TO_RAS
from core.io.voxels.block import Block, affine_of, beside, channels, stored_bytes, stream
from core.support.errors import UnreadableImageError
from core.support.types import Array

_TYPES = {
    "CHAR": "i1",
    "SHORT": "i2",
    "INT": "i4",
    "LONG": "i4",
    "LONG_LONG": "i8",
    "UCHAR": "u1",
    "USHORT": "u2",
    "UINT": "u4",
    "ULONG": "u4",
    "ULONG_LONG": "u8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_LONGEST_LINE, _MOST_LINES = 65536, 10_000
_CHUNK = 65536


def read_block(path: str) -> Block:
    """The header of a file."""
    fields: dict[str, str] = {}
    with archives.open_file(path) as file:
        for _ in range(_MOST_LINES):
            name, _, value = file.readline(_LONGEST_LINE).decode(errors="replace").partition("=")
            fields[name.strip()] = value.strip()
            if "ElementDataFile" in fields:
                break
        start = file.tell()

    def numbers(*names: str) -> Array | None:
        return next((np.array(fields[name].split(), float) for name in names if name in fields), None)

    def said(*names: str) -> bool:
        return any(fields.get(name, "").lower() in ("true", "1") for name in names)

    if "BinaryData" in fields and not said("BinaryData"):
        raise UnreadableImageError("MetaImage files whose voxels are text are not supported")
    shape = tuple(map(int, fields["DimSize"].split()))
    order = ">" if said("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
    number = np.dtype(order + _TYPES[fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")])
    sample = channels(number, int(fields.get("ElementNumberOfChannels", 1)))

    steps, origin = numbers("ElementSpacing", "ElementSize"), numbers("Offset", "Position", "Origin")
    matrix = numbers("TransformMatrix", "Rotation", "Orientation")
    axes = np.eye(len(shape)) if matrix is None else matrix.reshape(len(shape), -1)
    axes = axes if steps is None else axes * steps[:, None]
    affine = LPS_TO_RAS @ affine_of(axes[:3, :3], np.zeros(3) if origin is None else origin[:3])

    if (name := fields["ElementDataFile"]).upper() != "LOCAL":
        path, start = beside(path, name), 0
    skip = int(fields.get("HeaderSize", 0))
    start = -stored_bytes(shape, sample) if skip < 0 else skip or start
    unpack = (lambda file: io.BufferedReader(_Inflating(file))) if said("CompressedData") else None
    oriented = matrix is not None and len(shape) > 2
    return Block(shape, sample, affine, oriented, steps is not None, partial(stream, path, start, unpack))


class _Inflating(io.RawIOBase):
    """A zlib stream as a file, which the standard library has only for gzip."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater = file, zlib.decompressobj(32 + zlib.MAX_WBITS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK)
            if (part := self._inflater.decompress(packed, len(buffer))) or not packed:
                buffer[: len(part)] = part
                return len(part)
        return 0
