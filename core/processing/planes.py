"""A volume's own axes, ordered and turned as radiologists view the three planes."""

import itertools
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from core.support.types import Array


class Orientation(StrEnum):
    """One of the three standard planes."""

    AXIAL = "axial"
    CORONAL = "coronal"
    SAGITTAL = "sagittal"

    @property
    def directions(self) -> Array:
        """Rows of unit vectors to left, posterior and superior: through the slices, down, and across."""
        return np.array(_DIRECTIONS[self], float)


_DIRECTIONS = {
    Orientation.AXIAL: ((0, 0, 1), (0, 1, 0), (1, 0, 0)),
    Orientation.CORONAL: ((0, 1, 0), (0, 0, -1), (1, 0, 0)),
    Orientation.SAGITTAL: ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}


@dataclass(frozen=True)
class Axes:
    """Which of a volume's axes run through, down and across a plane, and which run backwards."""

    order: tuple[int, ...]
    backwards: tuple[bool, ...]

    @classmethod
    def nearest(cls, affine: Array, orientation: Orientation) -> Self:
        """The axes that lie closest to the plane's. `affine` takes an index to LPS millimetres."""
        cosines = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
        # Matched once for all planes, so that a volume tilted by 45 degrees still has three different ones.
        along = max(itertools.permutations(range(3)), key=lambda axes: abs(cosines[range(3), axes]).sum())
        order = [along[patient] for patient in abs(orientation.directions).argmax(1)]
        return cls(tuple(order), tuple(((orientation.directions @ cosines)[range(3), order] < 0).tolist()))

    def turn(self, volume: Array) -> Array:
        """A view of the volume as (slices, rows, columns) of this plane. Writing to it writes the volume."""
        return volume.transpose(self.order)[tuple(slice(None, None, -1 if b else 1) for b in self.backwards)]

    def rulers(self, centres_mm: tuple[Array, ...]) -> tuple[Array, ...]:
        """The voxels' ascending positions along each turned axis, from those along the volume's axes."""
        return tuple(
            -centres_mm[axis][::-1] if backwards else centres_mm[axis]
            for axis, backwards in zip(self.order, self.backwards, strict=True)
        )


def acquired_in(affine: Array) -> Orientation:
    """The plane of thick slices, or axial for a volume that is sharp in every plane."""
    spacing_mm = np.linalg.norm(affine[:3, :3], axis=0)
    if spacing_mm.max() <= 2.2 or spacing_mm.max() < 1.3 * spacing_mm.min():
        return Orientation.AXIAL
    return max(Orientation, key=lambda plane: spacing_mm[Axes.nearest(affine, plane).order[0]])


def interpolation(known: Array, wanted: Array, blur: float = 0) -> Array:
    """The matrix (wanted, known) that interpolates linearly between ascending positions.

    With `blur`, each wanted value is the mean over that width, so that shrinking does not alias.
    Positions more than half a step beyond the ends get nothing.
    """
    weights = np.zeros((len(wanted), len(known)), np.float32)
    first, last = (known[1] - known[0], known[-1] - known[-2]) if len(known) > 1 else (1, 1)
    shifts = np.linspace(-0.4, 0.4, 9) * blur if blur > 0 else np.zeros(1)
    for shift in shifts:
        index = np.interp(wanted + shift, known, np.arange(len(known)))
        below = index.astype(int)
        weights[range(len(wanted)), below] += 1 - (index - below)
        weights[range(len(wanted)), np.minimum(below + 1, len(known) - 1)] += index - below
    weights[(wanted < known[0] - first / 2) | (wanted > known[-1] + last / 2)] = 0
    return weights / np.float32(len(shifts))
