"""A volume's mask as a reader changes it."""

from itertools import pairwise

import cv2
import numpy as np

from core.inference.volume import connected
from core.rendering.sections import Cut
from core.storage.outlines import PackedMask
from core.support.types import Array

_MOST_UNDOS = 100


class MaskEditor:
    """Changes show in `mask` at once, and become one step of the history at `commit`.

    Attributes
    ----------
    original
        The model's mask, or an empty one.
    """

    def __init__(self, original: PackedMask, corrected: PackedMask | None = None) -> None:
        self.original = original
        self._history, self._place = [original, *filter(None, [corrected])], int(corrected is not None)
        self.mask = self.packed.unpacked()
        self._painted: dict[Cut, Array] = {}

    @property
    def packed(self) -> PackedMask:
        """The mask at the last commit."""
        return self._history[self._place]

    @property
    def corrected(self) -> bool:
        """Whether the mask differs from the model's."""
        return self.packed != self.original

    @property
    def can_fill(self) -> bool:
        """Whether two slices of one plane have been painted, with others between them."""
        return bool(self._gaps())

    def can_step(self, by: int) -> bool:
        """Whether there is something to undo, for -1, or to redo, for 1."""
        return 0 <= self._place + by < len(self._history)

    def paint(self, cut: Cut, start: Array, end: Array, radius_mm: float, erase: bool) -> None:
        """Draw a round brush along a line, in one layer."""
        brushed, layer = cut.near(start, end, radius_mm), cut.take(self.mask)
        cut.put(self.mask, layer & ~brushed if erase else layer | brushed)
        if not erase:
            self._painted = {other: each for other, each in self._painted.items() if other.axis == cut.axis}
            self._painted[cut] = self._painted.get(cut, False) | brushed

    def fill(self) -> None:
        """Join the shapes that were painted in slices of one plane since the last fill."""
        for first, last in self._gaps():
            ends = [_touched(cut.take(self.mask), self._painted[cut]) for cut in (first, last)]
            levels = first.sections.levels_mm[first.axis]
            for level in range(first.level + 1, last.level) if all(map(np.any, ends)) else ():
                share = (levels[level] - levels[first.level]) / (levels[last.level] - levels[first.level])
                cut = Cut(first.sections, first.axis, level)
                cut.put(self.mask, cut.take(self.mask) | _between(ends[0], ends[1], share))
        self._painted = {}

    def drop(self, voxel: tuple[int, ...]) -> None:
        """Erase the lesion that holds a voxel."""
        for box, inside in connected(self.mask):
            own = tuple(at - span.start for at, span in zip(voxel, box, strict=True))
            if all(0 <= at < size for at, size in zip(own, inside.shape, strict=True)) and inside[own]:
                self.mask[box][inside] = False
                return

    def replace(self, mask: Array) -> None:
        """Take another mask of the same shape."""
        self.mask, self._painted = mask, {}

    def commit(self) -> bool:
        """Make the changes one step of the history. Returns whether there were any."""
        if (packed := PackedMask.of(self.mask)) == self.packed:
            return False
        self._history = [*self._history[: self._place + 1], packed][-_MOST_UNDOS:]
        self._place = len(self._history) - 1
        return True

    def step(self, by: int) -> None:
        """Undo, for -1, or redo, for 1."""
        if self.can_step(by):
            self._place += by
            self.mask = self.packed.unpacked()

    def _gaps(self) -> list[tuple[Cut, Cut]]:
        cuts = sorted(self._painted, key=lambda cut: cut.level)
        return [(first, last) for first, last in pairwise(cuts) if last.level - first.level > 1]


def _touched(layer: Array, brushed: Array) -> Array:
    """The islands of a layer that the brush has been on."""
    _, labels = cv2.connectedComponents(layer.view(np.uint8))
    return np.isin(labels, labels[brushed & layer])


def _between(first: Array, last: Array, share: float) -> Array:
    """A shape part of the way from one to another, by their signed distances (Raya and Udupa 1990)."""
    from scipy import ndimage  # kept off the path to the first picture

    # Each is first moved to where the shape will be, or two that do not overlap would shrink to nothing.
    travel = np.argwhere(last).mean(0) - np.argwhere(first).mean(0)
    depth = np.zeros(first.shape)
    for shape, weight, moved in ((first, 1 - share, share), (last, share, share - 1)):
        signed = ndimage.distance_transform_edt(shape) - ndimage.distance_transform_edt(~shape)
        depth += weight * ndimage.shift(signed, travel * moved, order=1, mode="nearest")
    return depth > 0
