"""A volume file as slices: axial and seen from the feet, unless it has only a few in another plane."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from nibabel import orientations

from core.io import anatomy
from core.io.display import colour_window, default_windows
from core.io.grid import LPS_TO_RAS, Grid
from core.io.image import Frames, Image, without_false_colour
from core.io.limits import check_volume
from core.io.voxels import metaimage, nifti, nrrd
from core.io.voxels.block import Block
from core.support.types import Array

_READERS = {"NIfTI": nifti.read_block, "NRRD": nrrd.read_block, "MetaImage": metaimage.read_block}
_SHOWN = ("RIP", "PIL", "SPL")
"""Where the slices, rows and columns lead when they are sagittal, coronal and axial."""
_AXIAL = 2
_FEW_SLICES = 16
_SLAB_BYTES = 16 * 1024**2


def read_grid(path: str, format_name: str) -> Grid:
    """The grid of a file, from its header alone."""
    return _grid(_READERS[format_name](path))


def read_voxels(path: str, format_name: str) -> Frames:
    """Read the first volume of a file."""
    block = _READERS[format_name](path)
    grid = _grid(block)
    voxels = grid.from_source(_values(block, grid.shape))
    voxels.flags.writeable = False
    planes = grid.planes()
    down, across = np.linalg.norm(grid.shown_affine[:3, 1:3], axis=0).tolist()
    several = math.prod(block.shape[3:]) > 1 or (block.sample.names is not None and voxels.ndim == 3)
    common = Image(
        voxels[0],
        (colour_window(voxels),) if voxels.ndim == 4 else default_windows(voxels),
        spacing_mm=(down, across) if grid.scaled else None,
        pixel_aspect=down / across,
        directions=anatomy.edge_letters(planes[0].cosines) if grid.oriented else None,
        notices=("The file holds several volumes; this is the first.",) if several else (),
        derived=block.derived,
    )

    def read(frame: int) -> Image:
        index = grid.frames[frame]
        return replace(common, values=without_false_colour(voxels[index].copy()), plane=planes[index])

    return Frames(len(voxels), read, (voxels, grid))


def _grid(block: Block) -> Grid:
    shape, affine = (*block.shape, 1, 1)[:3], block.affine
    if min(shape) < 1:
        raise ValueError("its header gives it no voxels")
    usable = bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)
    affine = affine if usable else LPS_TO_RAS
    stored = orientations.io_orientation(affine)
    # Axial cuts through a few coronal or sagittal slices would be slivers.
    thin = int(np.argmin(shape))
    few = shape[thin] < _FEW_SLICES and 8 * shape[thin] <= sorted(shape)[1]
    plane = int(stored[thin, 0]) if few or shape.count(1) == 1 else _AXIAL
    turn = orientations.ornt_transform(stored, orientations.axcodes2ornt(_SHOWN[plane]))
    axes = tuple(np.argsort(turn[:, 0]).tolist())
    flipped = tuple(bool(turn[axis, 1] < 0) for axis in axes)
    grid = Grid(shape, affine, axes, flipped, block.oriented and usable, block.scaled and usable)
    slices, rows, columns = grid.shown_shape
    check_volume(slices, rows, columns, _held(block).itemsize)
    return grid


def _held(block: Block) -> np.dtype[Any]:
    """The type of a voxel in memory: as stored up to 16 bits, and otherwise single precision."""
    sample = block.sample
    if sample.names and len(sample.names) in (3, 4) and sample[0] == np.uint8:
        return np.dtype((np.uint8, 3))
    sample = sample[0] if sample.names else sample
    narrow = sample.kind in "iu" and sample.itemsize <= 2 and block.rescale == (1, 0)
    return sample.newbyteorder("=") if narrow else np.dtype(np.float32)


def _values(block: Block, shape: tuple[int, ...]) -> Array:
    """Modality values on the file's own axes. They are read in slabs, so that wide types are never whole."""
    held, count = _held(block), math.prod(shape)
    values = np.empty(count, held)
    step = max(1, _SLAB_BYTES // block.sample.itemsize)
    with block.samples() as file, np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, count, step):
            size = min(step, count - start) * block.sample.itemsize
            if len(content := file.read(size)) < size:
                raise ValueError("it ends before its voxels do")
            values[start : start + step] = _converted(np.frombuffer(content, block.sample), block, held)
    return values.reshape(*shape[::-1], *held.shape).transpose(2, 1, 0, *range(3, 3 + held.ndim))


def _converted(stored: Array, block: Block, held: np.dtype[Any]) -> Array:
    if names := stored.dtype.names:
        if held.shape:
            return np.column_stack([stored[name] for name in names[:3]])
        stored = stored[names[0]]
    if held != np.float32:
        return stored
    values = abs(stored) if stored.dtype.kind == "c" else stored
    if block.rescale != (1, 0):
        values = values * np.float64(block.rescale[0]) + block.rescale[1]
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
