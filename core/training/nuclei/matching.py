"""Match found nuclei to outlined ones."""

from typing import NamedTuple

import numpy as np
from skimage.draw import polygon

from core.inference.nuclei import Nuclei
from core.support.types import Array


class Tally(NamedTuple):
    """How many nuclei were found and outlined, and how many of those are the same."""

    matched: int
    found: int
    outlined: int

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.matched / max(self.found + self.outlined, 1)


def tally(nuclei: Nuclei, instances: Array) -> Tally:
    """Two are the same if their intersection is over half of their union, which pairs each at most once."""
    areas, matched = np.bincount(instances.ravel()), set()
    for outline in nuclei.outlines() - 0.5:
        covered = np.bincount(instances[polygon(outline[:, 1], outline[:, 0], instances.shape)], minlength=2)
        best = int(covered[1:].argmax()) + 1
        if covered[best] and 2 * covered[best] > covered.sum() + areas[best] - covered[best]:
            matched.add(best)
    return Tally(len(matched), len(nuclei), int(np.count_nonzero(areas[1:])))
