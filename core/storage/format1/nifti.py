"""NIfTI volumes as format 1 displayed them: always axial slices, from the lowest up. Frozen."""

import gzip
import io
from functools import cache
from typing import Any

import nibabel
import numpy as np
from nibabel import orientations

from core.io.voxels.reader import read_grid
from core.storage.format1.display import Curve, Pictures, shown, spanning
from core.support.types import Array


def pictures(path: str, content: bytes) -> Pictures:
    """The slices of a file's first volume."""
    grid = read_grid(path, "NIfTI")
    stream: Any = io.BytesIO(content)
    stream = gzip.GzipFile(fileobj=stream) if content.startswith(b"\x1f\x8b") else stream
    kind = nibabel.Nifti2Image if stream.read(8)[4:7] == b"n+2" else nibabel.Nifti1Image
    stream.seek(0)
    volume: Any = kind.from_file_map({"image": nibabel.FileHolder(fileobj=stream)}, mmap=False)
    axes: Any = orientations.ornt_transform(
        orientations.io_orientation(volume.affine), orientations.axcodes2ornt("LPS")
    )

    @cache
    def slices() -> tuple[Array, Curve]:
        whole = volume.dataobj[(slice(None),) * min(volume.ndim, 3) + (0,) * (volume.ndim - 3)]
        held = np.float32 if whole.itemsize > 2 else whole.dtype.newbyteorder("=")
        voxels = np.nan_to_num(np.atleast_3d(whole).astype(held), copy=False, posinf=0, neginf=0)
        return orientations.apply_orientation(voxels, axes).T, spanning(voxels)

    def display(index: int) -> Array:
        voxels, window = slices()
        return shown(np.ascontiguousarray(voxels[index]), window)

    upward = int(axes[:, 0].argmax())
    # Where a few coronal or sagittal slices were cut into axial slivers, the first slice stands for those.
    return Pictures(grid.frames if grid.axes[0] == upward else [0] * grid.shape[upward], display)
