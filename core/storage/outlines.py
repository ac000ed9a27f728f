"""Masks of volumes in a compact form, and the store of those that a reader has corrected."""

import hashlib
import zlib
from typing import Self

import msgspec
import numpy as np

from core.io.volume import Volume
from core.storage.database import Database
from core.support.errors import StoreError
from core.support.paths import home
from core.support.types import Array

_TABLES = ("CREATE TABLE outlines (volume TEXT PRIMARY KEY, mask BLOB)",)


class PackedMask(msgspec.Struct, frozen=True):
    """A mask whose slices are compressed one by one. An empty slice takes no bytes."""

    rows: int
    columns: int
    slices: tuple[bytes, ...]

    @classmethod
    def of(cls, mask: Array) -> Self:
        """Pack a boolean array of (slice, row, column)."""
        slices = tuple(zlib.compress(np.packbits(each).tobytes(), 1) if each.any() else b"" for each in mask)
        return cls(mask.shape[1], mask.shape[2], slices)

    def slice(self, index: int) -> Array:
        """One slice, as booleans."""
        if not self.slices[index]:
            return np.zeros((self.rows, self.columns), bool)
        bits = np.frombuffer(zlib.decompress(self.slices[index]), np.uint8)
        return np.unpackbits(bits, count=self.rows * self.columns).view(bool).reshape(self.rows, -1)

    def unpacked(self) -> Array:
        """The whole mask, as a new array."""
        mask = np.zeros((len(self.slices), self.rows, self.columns), bool)
        for index, packed in enumerate(self.slices):
            if packed:
                mask[index] = self.slice(index)
        return mask


def volume_key(volume: Volume) -> str:
    """The name under which a volume's outline is stored. It stays when the files are moved or renamed."""
    name = hashlib.sha256(repr(volume.voxels.shape).encode())
    for each in volume.voxels:
        name.update(np.ascontiguousarray(each).data)
    return name.hexdigest()


class OutlineStore:
    """The readers' own outlines, by `volume_key`. It holds no names."""

    def __init__(self) -> None:
        self._database = Database(home() / "outlines.sqlite", [_TABLES])

    def get(self, key: str) -> PackedMask | None:
        """A volume's outline, if a reader has changed it."""
        with self._database.transaction() as store:
            row = store.execute("SELECT mask FROM outlines WHERE volume = ?", [key]).fetchone()
        try:
            return msgspec.msgpack.decode(row[0], type=PackedMask) if row else None
        except msgspec.DecodeError as error:
            raise StoreError(f"this volume's outline in {self._database.path} is damaged") from error

    def put(self, key: str, mask: PackedMask | None) -> None:
        """Keep an outline, or with None forget it."""
        with self._database.transaction(write=True) as store:
            if mask is None:
                store.execute("DELETE FROM outlines WHERE volume = ?", [key])
            else:
                store.execute("REPLACE INTO outlines VALUES (?, ?)", [key, msgspec.msgpack.encode(mask)])
