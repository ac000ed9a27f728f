"""A series as one block of voxels with its place in the patient."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.io.acquisition import Acquisition
from core.io.anatomy import Plane
from core.io.display import Contrast
from core.io.grid import LPS_TO_RAS, Grid
from core.io.image import Image
from core.io.limits import check_volume
from core.io.reader import read_frames, read_image
from core.io.series import Series, Source
from core.support.errors import UnreadableImageError
from core.support.types import Array

type Progress = Callable[[int, int], None]

_EVEN = 0.05
"""How far a slice may lie from its place on an even grid, as a share of the step."""


@dataclass(frozen=True, eq=False)
class Volume:
    """Parallel slices, in the order of their series' `sources`.

    Attributes
    ----------
    voxels
        Modality values as (slice, row, column), with a last axis of 3 if they are colours. Not to be
        changed: the file's images share them.
    positions
        The centre of each slice's first voxel in LPS millimetres, as (slice, 3). They are exact where
        `affine` is not, that is, for unevenly spaced slices.
    grid
        The source's own grid, for writing masks that lie on it.
    contrasts, inverted, acquisition
        Those of the middle slice.
    """

    voxels: Array
    positions: Array
    grid: Grid
    contrasts: tuple[Contrast, ...]
    inverted: bool
    acquisition: Acquisition

    @property
    def shape(self) -> tuple[int, ...]:
        """Slices, rows and columns."""
        return self.voxels.shape[:3]

    @cached_property
    def affine(self) -> Array:
        """From (slice, row, column, 1) to LPS millimetres. A tilted gantry makes it sheared."""
        return self.grid.shown_affine

    @property
    def oriented(self) -> bool:
        """Whether the file says how it lies in the patient. If not, no side may be named."""
        return self.grid.oriented

    @property
    def scaled(self) -> bool:
        """Whether the file gives a voxel's size in all three directions. If not, no millilitres may be."""
        return self.grid.scaled

    @cached_property
    def normal(self) -> Array:
        """The unit vector perpendicular to the slices, from the first towards the last."""
        through, down, across = self.affine[:3, :3].T
        normal = np.cross(across, down)
        unit: Array = normal / np.linalg.norm(normal) * np.sign(normal @ through)
        return unit

    @cached_property
    def depths_mm(self) -> Array:
        """Each slice's distance from the first, along the normal."""
        depths: Array = (self.positions - self.positions[0]) @ self.normal
        return depths

    @cached_property
    def centres_mm(self) -> tuple[Array, ...]:
        """The voxels' ascending positions along each of the three axes."""
        steps = zip(self.shape[1:], self.spacing_mm[1:], strict=True)
        return self.depths_mm, *(np.arange(count) * step for count, step in steps)

    @property
    def spacing_mm(self) -> tuple[float, float, float]:
        """The mean distance between slices, and the steps between rows and between columns."""
        through, down, across = self.affine[:3, :3].T
        return float(through @ self.normal), float(np.linalg.norm(down)), float(np.linalg.norm(across))

    @property
    def thickness_mm(self) -> Array:
        """The depth that each slice stands for: half way to each neighbour."""
        return np.asarray(np.gradient(self.depths_mm) if len(self.voxels) > 1 else self.spacing_mm[:1])

    @property
    def even(self) -> bool:
        """Whether `affine` puts every slice where it was taken."""
        regular = self.affine[:3, 3] + np.arange(len(self.voxels))[:, None] * self.affine[:3, 0]
        return bool(np.linalg.norm(self.positions - regular, axis=1).max() <= _EVEN * self.spacing_mm[0])


def read_volume(series: Series, progress: Progress | None = None) -> Volume:
    """Read every slice of a series.

    Parameters
    ----------
    series
        From `list_series`. One that is not `is_volume` gives a volume that is not `scaled`, unless it
        is a single slice of known thickness.
    progress
        Is told the slices read and their total, and may raise to cancel.

    Raises
    ------
    UnreadableImageError
        If a slice cannot be read or differs in size, or the volume is too large.
    """
    count = len(series.sources)
    middle = _slice(series, series.sources[count // 2])
    block = read_frames(series.sources[count // 2].path).block
    if block and len(block[0]) == count:
        voxels, grid = block
        positions = np.array([plane.position for plane in grid.planes()])
        if progress:
            progress(count, count)
    else:
        voxels = _stacked(series, middle, progress)
        positions, grid = _geometry(series.planes, middle, count)
    return Volume(voxels, positions, grid, middle.contrasts, middle.inverted, middle.acquisition)


def _slice(series: Series, source: Source) -> Image:
    try:
        return read_image(*source)
    except UnreadableImageError as error:
        if series.sources[0].path == series.sources[-1].path:
            raise
        raise UnreadableImageError(f"{os.path.basename(source.path)}: {error}") from error


def _stacked(series: Series, middle: Image, progress: Progress | None) -> Array:
    count = len(series.sources)
    check_volume(count, *middle.shape, middle.values[0, 0].nbytes)
    voxels = np.empty((count, *middle.values.shape), middle.values.dtype)
    for index, source in enumerate(series.sources):
        values = _slice(series, source).values
        if values.shape[:2] != middle.shape:
            raise UnreadableImageError("the pictures differ in size, so they make no volume")
        # A colour series can have grey slices, and each slice has a rescale of its own.
        if values.ndim == voxels.ndim or not np.can_cast(values.dtype, voxels.dtype):
            kind = np.result_type(values, voxels)
            kind = np.dtype(np.float32) if kind.itemsize > 2 else kind
            check_volume(count, *middle.shape, kind.itemsize * values[0, 0].size)
            voxels = np.stack([voxels] * 3, -1) if values.ndim == voxels.ndim else voxels
            voxels[index:] = 0
            voxels = voxels.astype(kind, copy=False)
        voxels[index] = np.atleast_3d(values) if voxels.ndim == 4 else values
        if progress:
            progress(index + 1, count)
    return voxels


def _geometry(planes: tuple[Plane, ...], middle: Image, count: int) -> tuple[Array, Grid]:
    plane = middle.plane or Plane((0, 0, 0), (1, 0, 0, 0, 1, 0))
    if spaced := len(planes) > 1:
        positions = np.array([each.position for each in planes])
        through = (positions[-1] - positions[0]) / (count - 1)
    else:
        through = np.multiply(plane.normal, plane.thickness_mm or 1)
        positions = plane.position + np.arange(count)[:, None] * through
    down, across = middle.spacing_mm or (middle.pixel_aspect, 1)
    affine = np.eye(4)
    affine[:3] = np.transpose(
        [np.multiply(plane.cosines[:3], across), np.multiply(plane.cosines[3:], down), through, positions[0]]
    )
    return positions, Grid(
        (*middle.shape[::-1], count),
        LPS_TO_RAS @ affine,
        oriented=middle.plane is not None and (spaced or count == 1),
        scaled=middle.spacing_mm is not None and (spaced or (count == 1 and plane.thickness_mm is not None)),
    )
