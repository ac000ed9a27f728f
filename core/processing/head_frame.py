"""Put a head on the grid and grey scale that the volume network was trained on, and scores back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.processing.planes import Axes, Orientation, acquired_in, interpolation
from core.support.types import Array

SIDE = 160
TISSUE_LEVEL = 85
"""The grey level that a head's median tissue gets, which leaves room for three times that."""
NEIGHBOURS = (-2, -1, 0, 1, 2)

_HEAD_PIXELS = 150
_FINEST_STEP_MM = 3.0
_NEIGHBOUR_MM = 5.0
_DEEPEST_MM = 175
"""No brain reaches further below the crown. The neck is left out, since no training volume has one."""


def neighbours(count: int, step_mm: float) -> Array:
    """For each of `count` slices, the indices of the slices that the network sees with it."""
    gap = max(1, round(_NEIGHBOUR_MM / step_mm))
    around: Array = np.arange(count)[:, None] + gap * np.array(NEIGHBOURS)
    return around.clip(0, count - 1)


@dataclass(frozen=True)
class HeadFrame:
    """A box around a head, sampled as slices of `SIDE` pixels.

    Attributes
    ----------
    known, wanted
        For each of the plane's axes, the positions in millimetres of the volume's voxels and the frame's.
    floor, level
        The volume's values for air and for median tissue.
    padding
        The value outside the head, which lies above `floor` in a volume that was standardised.
    """

    axes: Axes
    known: tuple[Array, ...]
    wanted: tuple[Array, ...]
    steps_mm: tuple[float, float, float]
    floor: float
    level: float
    padding: float

    @classmethod
    def around(
        cls, voxels: Array, affine: Array, centres_mm: tuple[Array, ...], plane: Orientation | None = None
    ) -> Self | None:
        """The frame of the head in a volume, or None if the volume is blank.

        Parameters
        ----------
        affine
            From an index of `voxels` to LPS millimetres.
        centres_mm
            The voxels' ascending positions along each axis.
        plane
            That of the slices, if not the one that the volume is sharpest in.
        """
        plane = plane or acquired_in(affine)
        axes = Axes.nearest(affine, plane)
        turned, known = axes.turn(voxels), axes.rulers(centres_mm)
        strides = [max(1, size // 100) for size in turned.shape]
        coarse = np.nan_to_num(turned[:: strides[0], :: strides[1], :: strides[2]].astype(np.float32))
        padding = float(np.median(coarse[:, [0, -1]][:, :, [0, -1]]))
        if not (filled := coarse[coarse != padding]).size:
            return None
        low, high = np.percentile(filled, [0.1, 99]).tolist()
        floor = min(padding, low)
        head = (coarse > floor + 0.12 * (high - floor)) & (coarse != padding)
        if high <= floor or not head.any():
            return None
        rulers = [ruler[::stride] for ruler, stride in zip(known, strides, strict=True)]
        _clear_neck(head, rulers, plane)
        spans = [_span(head, axis, rulers[axis]) for axis in range(3)]
        pixel_mm = max(spans[1][1] - spans[1][0], spans[2][1] - spans[2][0], 1) / _HEAD_PIXELS
        through = known[0][(known[0] >= spans[0][0] - 3) & (known[0] <= spans[0][1] + 3)]
        step_mm = float(np.median(np.diff(through))) if len(through) > 1 else _FINEST_STEP_MM
        if step_mm < _FINEST_STEP_MM - 0.1:
            step_mm = _FINEST_STEP_MM
            through = np.linspace(through[0], through[-1], round(np.ptp(through) / step_mm) + 1)
        offsets = (np.arange(SIDE) - (SIDE - 1) / 2) * pixel_mm
        wanted = (through, sum(spans[1]) / 2 + offsets, sum(spans[2]) / 2 + offsets)
        level = float(np.median(coarse[head]))
        return cls(axes, known, wanted, (step_mm, pixel_mm, pixel_mm), floor, level, padding)

    @property
    def voxel_ml(self) -> float:
        """The volume of one of the frame's voxels."""
        return float(np.prod(self.steps_mm)) / 1000

    def slices(self, voxels: Array) -> Array:
        """The volume as 8-bit (slices, `SIDE`, `SIDE`)."""
        values = np.nan_to_num(voxels.astype(np.float32), copy=False, nan=self.floor, posinf=0, neginf=0)
        values[values == self.padding] = self.floor
        values -= self.floor
        return _bytes(self._sampled(values) * (TISSUE_LEVEL / (self.level - self.floor)))

    def shares(self, mask: Array) -> Array:
        """How much of each of the frame's voxels a mask of the volume fills, in 255ths."""
        return _bytes(self._sampled(mask.astype(np.float32)) * 255)

    def restore(self, scores: Array, shape: tuple[int, ...]) -> Array:
        """Scores on the frame's grid as 255ths on that of the volume, which has this shape."""
        through, down, across = map(interpolation, self.wanted, self.known, strict=True)
        restored = np.zeros(shape, np.uint8)
        turned, scored = self.axes.turn(restored), scores.max((1, 2)) > 0.05
        for index in np.flatnonzero(through @ scored):
            used = np.flatnonzero(through[index])
            turned[index] = _bytes(
                down @ np.tensordot(through[index, used], scores[used], 1) @ across.T * 255
            )
        return restored

    def slices_through(self, box: tuple[slice, ...]) -> Array:
        """Which of the volume's own slices cross a box of the frame."""
        axis = self.axes.order.index(0)
        wanted, known, step = self.wanted[axis][box[axis]], self.known[axis], self.steps_mm[axis]
        crossed: Array = (known > wanted[0] - 0.9 * step) & (known < wanted[-1] + 0.9 * step)
        return crossed[::-1] if self.axes.backwards[axis] else crossed

    def _sampled(self, values: Array) -> Array:
        through, down, across = (
            interpolation(known, wanted, np.sqrt(max(0, step**2 - np.diff(known).min(initial=step) ** 2)))
            for known, wanted, step in zip(self.known, self.wanted, self.steps_mm, strict=True)
        )
        turned = self.axes.turn(values)
        used = map(np.flatnonzero, through)
        mixed = (np.tensordot(row[at], turned[at], 1) for row, at in zip(through, used, strict=True))
        return np.stack([down @ picture @ across.T for picture in mixed])


def _bytes(values: Array) -> Array:
    rounded: Array = np.rint(values.clip(0, 255)).astype(np.uint8)
    return rounded


def _span(head: Array, axis: int, ruler: Array) -> tuple[float, float]:
    """Where the head starts and ends along an axis, without stray noise."""
    areas = head.sum(tuple(other for other in range(3) if other != axis))
    inside = ruler[areas >= 0.03 * areas.max()]
    return float(inside[0]), float(inside[-1])


def _clear_neck(head: Array, rulers: list[Array], plane: Orientation) -> None:
    if plane is Orientation.AXIAL:
        head[rulers[0] < _span(head, 0, rulers[0])[1] - _DEEPEST_MM] = False
    else:
        head[:, rulers[1] > _span(head, 1, rulers[1])[0] + _DEEPEST_MM] = False
