"""NIfTI-1 and NIfTI-2, as one file or as a pair, and Analyze, through nibabel."""

import gzip
import os
from functools import partial
from typing import Any, BinaryIO

import nibabel
import numpy as np

from core.io import archives, formats
from core.io.voxels.block import Block, stream
from core.support.errors import UnreadableImageError

_MILLIMETRES = {1: 1000, 3: 0.001}
"""By NIfTI's codes for metres and microns."""
_FIRST_BYTES, _SECOND_BYTES = 348, 540


def read_block(path: str) -> Block:
    """The header of a file, which may be gzipped."""
    with stream(path, 0, _unpacked) as file:
        start = file.read(_SECOND_BYTES)
    header: Any
    if start[4:8] in (b"n+2\0", b"ni2\0"):
        header = nibabel.Nifti2Header(start)
    elif start[344:348] in (b"n+1\0", b"ni1\0"):
        header = nibabel.Nifti1Header(start[:_FIRST_BYTES])
    else:
        header = nibabel.Spm2AnalyzeHeader(start[:_FIRST_BYTES])
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    single = is_nifti and b"+" in header["magic"].item()
    offset = max(header.get_data_offset(), header.single_vox_offset if single else 0)
    units = _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1) if is_nifti else 1
    slope, intercept = header.get_slope_inter()
    return Block(
        header.get_data_shape(),
        header.get_data_dtype(),
        np.diag([units] * 3 + [1]) @ header.get_best_affine(),
        oriented=is_nifti and bool(header["sform_code"] or header["qform_code"]),
        scaled=True,
        samples=partial(stream, path if single else _data_file(path), 0, _unpacked, offset),
        rescale=(1 if slope is None else slope, intercept or 0),
        derived=formats.EXPORTED if header["descrip"].item().startswith(formats.EXPORT_MARK.encode()) else "",
    )


def _data_file(header: str) -> str:
    stem = header[: header.lower().rfind(".hdr")]
    for suffix in (".img", ".img.gz", ".IMG", ".IMG.GZ"):
        if archives.exists(stem + suffix):
            return stem + suffix
    raise UnreadableImageError(f"its voxels are in {os.path.basename(stem)}.img, which is not beside it")


def _unpacked(file: BinaryIO) -> Any:
    packed = file.read(len(formats.GZIP)) == formats.GZIP
    file.seek(0)
    return gzip.GzipFile(fileobj=file) if packed else file
