"""Directions and slice order in the patient's frame (DICOM PS3.3 C.7.6.2): x to the left, y back, z up."""

from collections.abc import Sequence

import numpy as np

_LETTERS = ("RL", "AP", "FH")
_OPPOSITE = str.maketrans("RLAPFH", "LRPAHF")
_WORTH_A_LETTER = 0.3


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


def slice_order(cosines: Sequence[float], positions: Sequence[Sequence[float]]) -> list[int] | None:
    """Indices along the slices' normal, or None unless each slice has a place of its own."""
    if len(cosines) != 6 or any(len(position) != 3 for position in positions):
        return None
    depths = (np.array(positions) @ np.cross(cosines[:3], cosines[3:])).round(3)
    return np.argsort(depths).tolist() if len(set(depths)) == len(depths) else None
