"""Cut a volume in its three planes, true to scale, whether its slices are oblique, sheared or uneven."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from core.io.anatomy import edge_letters, opposite
from core.io.display import Contrast, Window, to_display
from core.io.volume import Volume
from core.processing.methods import contrast as colours
from core.processing.planes import Axes, Orientation
from core.rendering.layers import OPACITY, OUTLINE_COLOUR
from core.support.types import Array

_MOST_ROWS = 4096
_COMPUTED = ("Full range", "Without outliers")
_FILL = 0.15
"""How strongly the inside of an outline is tinted, at full opacity."""


class Slab(NamedTuple):
    """A thick slice. One that is thinner than a voxel is the plain slice."""

    thickness_mm: float = 0
    mean: bool = False


class Sections:
    """A volume's planes. They follow its own axes, so no voxel is interpolated through the plane.

    Attributes
    ----------
    directions
        Unit vectors in the patient: through the slices, down their columns and along their rows.
    shifts_mm
        How far each slice lies down and across from the first, which a tilted gantry makes other than 0.
    levels_mm
        For each axis, where the planes across it lie.
    """

    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self.directions = np.vstack([volume.normal, (volume.affine[:3, 1:3] / volume.spacing_mm[1:]).T])
        self.shifts_mm = (volume.positions - volume.positions[0]) @ self.directions[1:].T
        self.levels_mm = (volume.depths_mm, self._levels(1), self._levels(2))
        self._axes = {each: Axes.nearest(self.directions.T, each) for each in Orientation}

    @property
    def acquired(self) -> Orientation:
        """The plane of the series' own slices."""
        return next(each for each, axes in self._axes.items() if axes.order[0] == 0)

    @cached_property
    def contrast(self) -> Contrast:
        """The window to open in: the file's own, or else one that spans the volume and not just a slice."""
        own = self.volume.contrasts[0]
        if own.name not in _COMPUTED or self.volume.voxels.ndim == 4:
            return own
        # Far less is clipped than in a picture, since a bright lesion is a tiny share of a volume.
        sample = self.volume.voxels[tuple(slice(None, None, size // 64 + 1) for size in self.volume.shape)]
        return replace(Window.between(*np.percentile(sample, (0.01, 99.99)).tolist()), name="Whole volume")

    @property
    def centre(self) -> Array:
        """The middle voxel, in the patient."""
        return self.point(tuple(size // 2 for size in self.volume.shape))

    def point(self, index: tuple[int, ...]) -> Array:
        """Where a voxel lies in the patient."""
        steps_mm = np.multiply(index[1:], self.volume.spacing_mm[1:])
        return np.asarray(self.volume.positions[index[0]] + steps_mm @ self.directions[1:])

    def voxel(self, point: Array) -> tuple[int, ...] | None:
        """The voxel that holds a point of the patient, if any."""
        own = self.own(point)
        index = int(abs(self.levels_mm[0] - own[0]).argmin())
        within = np.rint((own[1:] - self.shifts_mm[index]) / self.volume.spacing_mm[1:]).astype(int)
        near = abs(self.levels_mm[0][index] - own[0]) <= self.volume.thickness_mm[index]
        inside = near and (within >= 0).all() and (within < self.volume.shape[1:]).all()
        return (index, *within.tolist()) if inside else None

    def own(self, point: Array) -> Array:
        """A point of the patient in millimetres along `directions`, from the first voxel."""
        return np.asarray(self.directions @ (point - self.volume.positions[0]))

    def clamped(self, point: Array) -> Array:
        """The nearest point within the volume's box."""
        low, high = np.transpose([(levels[0], levels[-1]) for levels in self.levels_mm])
        return np.asarray(self.volume.positions[0] + self.own(point).clip(low, high) @ self.directions)

    def screen(self, orientation: Orientation) -> Array:
        """The unit vectors that point right and down on screen, as rows."""
        axes = self._axes[orientation]
        return np.array([self.directions[axes.order[n]] * (-1 if axes.backwards[n] else 1) for n in (2, 1)])

    def extent_mm(self, orientation: Orientation) -> Array:
        """The width and height of a plane."""
        order, steps = self._axes[orientation].order, self.volume.spacing_mm
        return np.array([np.ptp(self.levels_mm[order[n]]) + steps[order[n]] for n in (2, 1)])

    def edges(self, orientation: Orientation) -> list[tuple[str, tuple[float, float]]]:
        """The letters of the four edges, each with its place as (x, y) fractions, if the file gives them."""
        letters = edge_letters(self.screen(orientation).ravel().tolist())
        if letters is None or not self.volume.oriented:
            return []
        right, bottom = letters
        return [
            (opposite(right), (0, 0.5)),
            (right, (1, 0.5)),
            (opposite(bottom), (0.5, 0)),
            (bottom, (0.5, 1)),
        ]

    def cut(self, orientation: Orientation, point: Array) -> Cut:
        """The plane that passes nearest to a point."""
        axis = self._axes[orientation].order[0]
        return Cut(self, axis, int(abs(self.levels_mm[axis] - self.own(point)[axis]).argmin()))

    def stepped(self, orientation: Orientation, point: Array, steps: int) -> Array:
        """The point, moved through some planes."""
        cut = self.cut(orientation, point)
        levels = self.levels_mm[cut.axis]
        wanted = levels[np.clip(cut.level + steps, 0, len(levels) - 1)]
        return np.asarray(point + (wanted - self.own(point)[cut.axis]) * self.directions[cut.axis])

    def _levels(self, axis: int) -> Array:
        step, shifts = self.volume.spacing_mm[axis], self.shifts_mm[:, axis - 1]
        first, last = round(shifts.min() / step), round(shifts.max() / step) + self.volume.shape[axis]
        return np.arange(first, last) * step


@dataclass(frozen=True)
class Cut:
    """One layer of voxels: a slice of the series, or one row or column from each slice."""

    sections: Sections
    axis: int
    level: int

    @property
    def count(self) -> int:
        """How many such layers the volume has."""
        return len(self.sections.levels_mm[self.axis])

    @property
    def normal(self) -> Array:
        """The unit vector across the layer."""
        return np.asarray(self.sections.directions[self.axis])

    @property
    def steps_mm(self) -> tuple[float, float]:
        """The mean distance between the layer's rows, and between its columns."""
        down, across = (self.sections.volume.spacing_mm[axis] for axis in self._spanned)
        return down, across

    def take(self, array: Array, outside: float = 0) -> Array:
        """A copy of the layer, from an array on the volume's grid."""
        if self.axis == 0:
            return np.array(array[self.level])
        slices, lines = self._lines
        layer = np.full((len(array), *array.swapaxes(1, self.axis).shape[2:]), outside, array.dtype)
        layer[slices] = array.swapaxes(1, self.axis)[slices, lines]
        return layer

    def put(self, array: Array, layer: Array) -> None:
        """Write a layer back."""
        if self.axis == 0:
            array[self.level] = layer
        else:
            slices, lines = self._lines
            array.swapaxes(1, self.axis)[slices, lines] = layer[slices]

    def near(self, start: Array, end: Array, radius_mm: float) -> Array:
        """Which of the layer's voxels lie within a distance of a line, measured in the plane."""
        sections, (_, second) = self.sections, self._spanned
        across = sections.volume.centres_mm[second]
        if self.axis == 0:
            down = sections.volume.centres_mm[1] + sections.shifts_mm[self.level, 0]
            across = across + sections.shifts_mm[self.level, 1]
        else:
            down, across = sections.levels_mm[0], across + sections.shifts_mm[:, second - 1, None]
        (y, x), (dy, dx) = (sections.own(each)[list(self._spanned)] for each in (start, end))
        down, across, dy, dx = down[:, None] - y, across - x, dy - y, dx - x
        along = ((down * dy + across * dx) / max(dy * dy + dx * dx, 1e-9)).clip(0, 1)
        squares = (down - along * dy) ** 2 + (across - along * dx) ** 2
        return np.asarray(squares <= max(radius_mm**2, min(squares.min(), max(self.steps_mm) ** 2)))

    def values(self, slab: Slab) -> Array:
        """The layer's values, or the maximum or mean of the layers around it."""
        voxels, levels = self.sections.volume.voxels, self.sections.levels_mm[self.axis]
        near = np.flatnonzero(abs(levels - levels[self.level]) <= slab.thickness_mm / 2 + 1e-6)
        if self.axis == 0 or np.ptp(self.sections.shifts_mm[:, self.axis - 1]) < 0.01:
            layers = np.moveaxis(voxels, self.axis, 0)[near[0] : near[-1] + 1]
        else:
            air = voxels[0].min()
            layers = np.stack(
                [Cut(self.sections, self.axis, level).take(voxels, air) for level in near.tolist()]
            )
        if len(layers) == 1:
            return np.ascontiguousarray(layers[0])
        return np.asarray(layers.mean(0, np.float32) if slab.mean else layers.max(0))

    def grey(self, contrast: Contrast, slab: Slab, inverted: bool = False) -> Array:
        """The layer in 8 bits."""
        return to_display(self.values(slab), contrast, self.sections.volume.inverted != inverted)

    def placed(self, layer: Array, projection: Array, size: tuple[int, int]) -> Array:
        """An 8-bit layer on a picture of some (width, height).

        `projection` is the 2 x 4 map from the patient to the picture's (x, y), with pixels' centres whole.
        """
        sections, (first, second) = self.sections, self._spanned
        start, steps = np.zeros(3), list(self.steps_mm)
        start[self.axis] = sections.levels_mm[self.axis][self.level]
        if self.axis == 0:
            start[1:] = sections.shifts_mm[self.level]
        elif not sections.volume.even or np.ptp(sections.shifts_mm[:, second - 1]) >= 0.01:
            layer, steps[0] = self._evened(layer)
            start[second] = sections.levels_mm[second][0]
        origin = sections.volume.positions[0] + start @ sections.directions
        axes = (sections.directions[second] * steps[1], sections.directions[first] * steps[0], origin)
        matrix = projection @ np.vstack([np.column_stack(axes), (0, 0, 1)])
        return cv2.warpAffine(layer, matrix, size, flags=cv2.INTER_LINEAR)

    @property
    def _spanned(self) -> tuple[int, int]:
        return (1, 2) if self.axis == 0 else (0, 3 - self.axis)

    @cached_property
    def _lines(self) -> tuple[Array, Array]:
        """The slices that the layer crosses, and its row or column in each."""
        sections, axis = self.sections, self.axis
        wanted_mm = sections.levels_mm[axis][self.level] - sections.shifts_mm[:, axis - 1]
        lines = np.floor(wanted_mm / sections.volume.spacing_mm[axis] + 0.5 + 1e-6).astype(int)
        slices = np.flatnonzero((lines >= 0) & (lines < sections.volume.shape[axis]))
        return slices, lines[slices]

    def _evened(self, layer: Array) -> tuple[Array, float]:
        """The layer with its rows evenly spaced and in line, and their spacing."""
        sections, second = self.sections, self._spanned[1]
        depths = sections.levels_mm[0]
        count = min(round(depths[-1] / np.diff(depths).min()) + 1, _MOST_ROWS)
        wanted = np.linspace(0, depths[-1], count)
        shifts = np.interp(wanted, depths, sections.shifts_mm[:, second - 1])[:, None]
        columns = ((sections.levels_mm[second] - shifts) / self.steps_mm[1]).astype(np.float32)
        rows = (
            np.zeros_like(columns) + np.interp(wanted, depths, range(len(depths))).astype(np.float32)[:, None]
        )
        return cv2.remap(layer, columns, rows, cv2.INTER_LINEAR), float(wanted[1])


def projection(screen: Array, centre: Array, pixels_per_mm: float, size: tuple[int, int]) -> Array:
    """The 2 x 4 map that puts a point of the patient in the middle of a picture of some (width, height)."""
    linear = screen * pixels_per_mm
    return np.column_stack([linear, (np.array(size) - 1) / 2 - linear @ centre])


def outlined(picture: Array, mask: Array, opacity: float = OPACITY) -> Array:
    """A picture in colour, with the outline of a placed 8-bit mask."""
    left, top, width, height = cv2.boundingRect(mask)
    picture = colours.rgb(picture).copy()
    box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    inside = (mask[box] > 127).view(np.uint8)
    reach = np.ones((3, 3), np.uint8)
    alpha = np.where(cv2.erode(inside, reach, iterations=2), _FILL * opacity, inside * min(1, 1.4 * opacity))
    picture[box] = picture[box] + alpha[..., None] * (np.array(OUTLINE_COLOUR) - picture[box])
    return picture
