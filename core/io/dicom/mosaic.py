"""Siemens mosaics, which lay the slices of a volume side by side in one frame."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from core.io.anatomy import Plane
from core.io.dicom.tags import numbers, pair, plane, text
from core.io.limits import check_size
from core.support.types import Array


@dataclass(frozen=True)
class Mosaic:
    """`count` tiles of `rows` by `columns`, `across` to a line. `step` leads from each slice to the next."""

    count: int
    across: int
    rows: int
    columns: int
    first: Plane | None
    step: Array

    def tile(self, pixels: Array, index: int) -> Array:
        """One slice of the frame."""
        line, place = divmod(index, self.across)
        return pixels[line * self.rows :, place * self.columns :][: self.rows, : self.columns].copy()

    def plane(self, index: int) -> Plane | None:
        """Where a slice lies."""
        if self.first is None:
            return None
        return self.first._replace(position=tuple((self.first.position + index * self.step).tolist()))


def of(tags: Dataset) -> Mosaic | None:
    """The layout of a mosaic; None for any other file, and for one whose count has been stripped."""
    if "MOSAIC" not in text(tags, "ImageType"):
        return None
    count, normal = _private(tags)
    across = math.ceil(math.sqrt(count))
    if not count or tags.Rows % across or tags.Columns % across:
        return None
    rows, columns = tags.Rows // across, tags.Columns // across
    check_size(rows, columns, count)
    whole, spacing = plane(tags, 0), pair(tags, "PixelSpacing", 0)
    apart = [abs(each) for name in ("SpacingBetweenSlices", "SliceThickness") for each in numbers(tags, name)]
    if whole is None or spacing is None or not any(apart):
        return Mosaic(count, across, rows, columns, None, np.zeros(3))
    # The position is that of a slice as large as the whole mosaic, about the first slice's centre.
    margins = (tags.Columns - columns) / 2 * spacing[1], (tags.Rows - rows) / 2 * spacing[0]
    position = whole.position + np.array(margins) @ np.reshape(whole.cosines, (2, 3))
    step = np.multiply(whole.normal if normal is None else normal, next(filter(None, apart)))
    return Mosaic(count, across, rows, columns, whole._replace(position=tuple(position.tolist())), step)


def _private(tags: Dataset) -> tuple[int, Array | None]:
    """The number of slices and the way that they run, from the CSA header or else the MR header."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # nibabel calls it experimental
        from nibabel.nicom import csareader

    with suppress(Exception):  # anonymisers leave these in every state
        csa = csareader.get_csa_header(tags)
        return int(csareader.get_n_mosaic(csa)), csareader.get_slice_normal(csa)
    with suppress(KeyError, TypeError):
        count = tags.private_block(0x0019, "SIEMENS MR HEADER")[0x0A].value
        return int.from_bytes(count, "little") if isinstance(count, bytes) else int(count), None
    return 0, None
