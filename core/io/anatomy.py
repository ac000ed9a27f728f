"""Directions and planes in the patient's frame (DICOM PS3.3 C.7.6.2): x to the left, y back, z up."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

_LETTERS = ("RL", "AP", "FH")
_OPPOSITE = str.maketrans("RLAPFH", "LRPAHF")
_WORTH_A_LETTER = 0.3
_SAME_COSINE = 0.01
"""About half a degree. Scanners round each slice's cosines anew."""


class Plane(NamedTuple):
    """Where a picture lies in the patient.

    Attributes
    ----------
    position
        The centre of its first pixel, in millimetres.
    cosines
        The unit vector along a row, then the one down a column.
    thickness_mm
        The slice's nominal thickness, if the file gives one.
    """

    position: tuple[float, ...]
    cosines: tuple[float, ...]
    thickness_mm: float | None = None

    @classmethod
    def of(
        cls, position: Sequence[float], cosines: Sequence[float], thickness: Sequence[float] = ()
    ) -> Self | None:
        """The plane that a file's numbers describe; None if they describe none."""
        if len(position) != 3 or len(cosines) != 6:
            return None
        plane = cls(tuple(position), tuple(cosines), next((each for each in thickness if each > 0), None))
        return plane if 0.8 < sum(each * each for each in plane.normal) < 1.2 else None

    @property
    def normal(self) -> tuple[float, float, float]:
        """The direction in which slices are stacked."""
        a, b, c, d, e, f = self.cosines
        return b * f - c * e, c * d - a * f, a * e - b * d

    def depth_mm(self, point: Sequence[float]) -> float:
        """How far a point lies from the plane, along its normal."""
        return sum(n * (p - q) for n, p, q in zip(self.normal, point, self.position, strict=True))

    def is_parallel_to(self, other: Plane) -> bool:
        """Whether the rows and columns of both run the same ways."""
        return all(abs(a - b) <= _SAME_COSINE for a, b in zip(self.cosines, other.cosines, strict=True))


def edge_letters(cosines: Sequence[float]) -> tuple[str, str] | None:
    """The directions of the right and bottom edges. An oblique one gets several letters, strongest first."""
    if len(cosines) != 6:
        return None
    right, bottom = (
        "".join(
            _LETTERS[axis][int(vector[axis] > 0)]
            for axis in np.argsort(-abs(vector))
            if abs(vector[axis]) > _WORTH_A_LETTER
        )
        for vector in np.reshape(cosines, (2, 3))
    )
    return (right, bottom) if right and bottom else None


def opposite(letters: str) -> str:
    """The direction of the other edge."""
    return letters.translate(_OPPOSITE)
