"""The lattice on which a file keeps its voxels, and how that lies to the slices that are shown."""

from dataclasses import dataclass

import numpy as np

from core.io.anatomy import Plane
from core.support.types import Array

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
"""From DICOM's patient frame to NIfTI's, and back."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A source's own grid. `nibabel.Nifti1Image(grid.to_source(mask), grid.affine)` lies on it.

    Attributes
    ----------
    shape
        The voxels along the file's axes i, j and k. For DICOM those are column, row and slice.
    affine
        From (i, j, k, 1) to RAS millimetres, as in nibabel.
    axes
        The file's axis that gives the slices, the rows and the columns.
    flipped
        Whether each of those three is shown from its last voxel to its first.
    oriented
        Whether the file says how it lies in the patient.
    scaled
        Whether the file gives the size of a voxel.
    """

    shape: tuple[int, ...]
    affine: Array
    axes: tuple[int, ...] = (2, 1, 0)
    flipped: tuple[bool, ...] = (False, False, False)
    oriented: bool = True
    scaled: bool = True

    def from_source(self, array: Array) -> Array:
        """A view as (slice, row, column) of an array on this grid."""
        return self._flip(array.transpose(*self.axes, *range(3, array.ndim)))

    def to_source(self, array: Array) -> Array:
        """A view on this grid of an array of (slice, row, column)."""
        return self._flip(array).transpose(*np.argsort(self.axes), *range(3, array.ndim))

    @property
    def shown_shape(self) -> tuple[int, ...]:
        """Slices, rows and columns."""
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def shown_affine(self) -> Array:
        """From (slice, row, column, 1) to LPS millimetres."""
        indices = np.zeros((4, 4))
        indices[3, 3] = 1
        for shown, (axis, flipped) in enumerate(zip(self.axes, self.flipped, strict=True)):
            indices[axis, [shown, 3]] = (-1, self.shape[axis] - 1) if flipped else (1, 0)
        affine: Array = LPS_TO_RAS @ self.affine @ indices
        return affine

    @property
    def frames(self) -> range:
        """The file's own index of each shown slice, and also the shown index of each of its own."""
        return range(self.shape[self.axes[0]])[:: -1 if self.flipped[0] else 1]

    def planes(self) -> tuple[Plane, ...]:
        """Where each shown slice lies."""
        through, down, across, origin = self.shown_affine[:3].T
        cosines = tuple(float(each) for axis in (across, down) for each in axis / np.linalg.norm(axis))
        thickness = float(np.linalg.norm(through)) if self.scaled else None
        positions = origin + np.arange(len(self.frames))[:, None] * through
        return tuple(Plane(tuple(position), cosines, thickness) for position in positions.tolist())

    def _flip(self, array: Array) -> Array:
        return array[tuple(slice(None, None, -1 if flipped else 1) for flipped in self.flipped)]
