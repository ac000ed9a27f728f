"""Where on a chest film a heat map peaks, in a reader's words."""

import cv2
import numpy as np

from core.processing.methods import geometry, regions
from core.support.types import Array

_ZONES = ("upper", "middle", "lower")
_NEARLY_AS_STRONG = 0.8
"""The other lung is named too if its peak reaches this share of the highest."""
_MARGIN = 0.12
"""How far outside the outline, as a share of the film, evidence counts. Fluid and collapse lie there."""


def lung_zone(heat: Array, lung_scores: Array, directions: tuple[str, str] | None) -> str:
    """The side and the third of the lungs' height where `heat` peaks.

    `directions[0]` is the anatomical direction of the picture's right edge. Without it the film is taken to
    face the reader, and the words say so.
    """
    lungs = geometry.resize(regions.largest(lung_scores > 0, 2).astype(np.float32), *heat.shape) > 0.5
    lungs = lungs if lungs.any() else np.ones_like(lungs)
    rows, columns = np.nonzero(lungs)
    near = cv2.distanceTransform((~lungs).astype(np.uint8), cv2.DIST_L2, 3) <= _MARGIN * len(heat)
    middle = int(columns.min() + columns.max() + 1) // 2
    halves = np.hsplit(np.where(near, heat, 0), [max(middle, 1)])
    edge = directions[0][:1] if directions else ""
    sides = ("left", "right") if edge == "R" else ("right", "left")
    strongest, zones = max(half.max() for half in halves), {}
    for side, half in sorted(zip(sides, halves, strict=True), key=lambda pair: -pair[1].max()):
        if half.max() >= _NEARLY_AS_STRONG * strongest:
            height = (half.max(1).argmax() - rows.min()) / (np.ptp(rows) + 1)
            zones[side] = _ZONES[int(np.clip(3 * height, 0, 2))]
    if len(zones) == 2 and len(set(zones.values())) == 1:
        return f"both {zones['left']} zones"
    words = " and ".join(f"{side} {zone} zone" for side, zone in zones.items())
    return words if edge in ("L", "R") else f"{words} (side assumed)"
