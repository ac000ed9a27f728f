"""Whether a chest film is the right way round, and holds both lungs."""

from collections.abc import Mapping

import numpy as np

from core.inference.manifest import softmax
from core.processing.methods import geometry, regions
from core.support.types import Array

FAULTS = {
    "negative": "the film looks like a negative, with dark bones; export it again the usual way round",
    "turned": "the film looks sideways or upside down; check it and its side marker",
    "partial": "part of a lung seems to lie outside the frame, and the chest tasks need both lungs whole",
}
STATES = ("whole", *FAULTS)
DOUBT = "part of a lung may lie outside the frame"

_REFUSED_UNDER, _DOUBTED_UNDER = 0.35, 0.75
"""The shares of `whole` under which a film is refused, and under which no opinion on it is confident."""
_GRID = 8
_RIM = 0.02
"""The width of the strip along each edge that counts as the edge, as a share of the side."""


def lung_layout(lung_scores: Array) -> Array:
    """How much of each edge lung touches, and how much of each cell of a coarse grid it fills.

    A lung that is hidden by fluid, collapse or surgery touches no edge, and leaves its place in the frame.
    """
    lungs = regions.largest(lung_scores > 0, 2)
    rim = max(round(_RIM * len(lungs)), 1)
    strips = lungs[:rim].any(0), lungs[:, :rim].any(1), lungs[-rim:].any(0), lungs[:, -rim:].any(1)
    grid = geometry.resize(lungs.astype(np.float32), _GRID, _GRID)
    layout: Array = np.r_[np.sqrt([strip.mean() for strip in strips]), grid.ravel()]
    return layout


def judge(model: Mapping[str, Array], description: Array, layout: Array) -> tuple[str | None, str | None]:
    """A reason to refuse the film, and failing that a reason for doubt."""
    shares = softmax(model["weights"] @ np.r_[description, layout] + model["bias"])
    if shares[0] < _REFUSED_UNDER:
        return FAULTS[STATES[1 + int(shares[1:].argmax())]], None
    return None, DOUBT if shares[0] < _DOUBTED_UNDER else None
