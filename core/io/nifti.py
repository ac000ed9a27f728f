"""NIfTI volumes, as axial slices seen from the feet, from the lowest up."""

import gzip
import math
from typing import Any, BinaryIO

import nibabel
import numpy as np
from nibabel.affines import voxel_sizes

from core.io import formats
from core.io.display import Window
from core.io.image import Frames, Image, check_size
from core.support.errors import UnreadableImageError

MAX_VOXELS = 500_000_000
_MILLIMETRES = {"meter": 1000, "micron": 0.001}


def read_nifti(file: BinaryIO) -> Frames:
    """Read the first volume of a file, which may be gzipped."""
    volume = _open(file)
    whole = volume.dataobj[(slice(None),) * min(volume.ndim, 3) + (0,) * (volume.ndim - 3)]
    voxels = np.nan_to_num(
        np.atleast_3d(whole).astype(np.float32 if whole.itemsize > 2 else whole.dtype.newbyteorder("=")),
        copy=False,
        posinf=0,
        neginf=0,
    )
    axes, steps = _axes(volume)
    slices = nibabel.apply_orientation(voxels, axes).T
    windows = (Window.spanning(slices),)
    known = bool(volume.header["sform_code"] or volume.header["qform_code"])
    scaled = min(steps) > 0 and math.isfinite(sum(steps))
    notices = (
        ("The file holds several volumes; this is the first.",) if math.prod(volume.shape[3:]) > 1 else ()
    )

    def read(index: int) -> Image:
        return Image(
            np.ascontiguousarray(slices[index]),
            windows,
            spacing_mm=(steps[1], steps[0]) if scaled else None,
            pixel_aspect=steps[1] / steps[0] if scaled else 1,
            directions=("L", "P") if known else None,
            notices=notices,
        )

    return Frames(len(slices), read)


def count_slices(file: BinaryIO) -> int:
    """How many slices `read_nifti` gives, from the header alone."""
    volume = _open(file)
    return int((*volume.shape, 1, 1)[int(_axes(volume)[0][:, 0].argmax())])


def _open(file: BinaryIO) -> Any:
    stream: Any = gzip.GzipFile(fileobj=file) if file.read(2) == formats.GZIP else file
    file.seek(0)
    second_version = stream.read(8)[4:7] == b"n+2"
    stream.seek(0)
    kind = nibabel.Nifti2Image if second_version else nibabel.Nifti1Image
    holder = nibabel.FileHolder(fileobj=stream)
    volume = kind.from_file_map({"image": holder}, mmap=False)
    shape = sorted((*volume.shape, 1, 1)[:3])
    check_size(shape[1], shape[2], shape[2])
    if math.prod(shape) > MAX_VOXELS:
        raise UnreadableImageError(
            f"the volume is too large: the limit is {MAX_VOXELS // 10**6} million voxels"
        )
    return volume


def _axes(volume: Any) -> tuple[Any, list[float]]:
    """How to turn the stored axes to left, back and up, and the millimetres per voxel after that."""
    orientations = nibabel.orientations
    axes = orientations.ornt_transform(
        nibabel.io_orientation(volume.affine), orientations.axcodes2ornt("LPS")
    )
    steps = voxel_sizes(volume.affine) * _MILLIMETRES.get(volume.header.get_xyzt_units()[0], 1)
    return axes, steps[np.argsort(axes[:, 0])].tolist()
