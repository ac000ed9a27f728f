"""Connected regions of a mask: choosing, tidying and measuring them."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.support.types import Array


def _contours(mask: Array) -> list[Array]:
    return list(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _filled(contours: list[Array], shape: tuple[int, ...]) -> Array:
    return cv2.drawContours(np.zeros(shape, np.uint8), contours, -1, (1,), cv2.FILLED) > 0


def largest(mask: Array, count: int, least_share: float = 0.1) -> Array:
    """The `count` largest regions with their holes filled, bar any dwarfed by the first."""
    contours = sorted(_contours(mask), key=cv2.contourArea, reverse=True)[:count]
    kept = [c for c in contours if cv2.contourArea(c) >= least_share * cv2.contourArea(contours[0])]
    return _filled(kept, mask.shape)


def solid(mask: Array, solidity: float) -> Array:
    """The regions whose area over their convex hull's area exceeds `solidity`."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    keep = np.arange(count) > 0
    # A region that fills enough of its bounding box fills enough of its hull.
    boxes = stats[:, cv2.CC_STAT_WIDTH] * stats[:, cv2.CC_STAT_HEIGHT]
    for label in np.flatnonzero(keep & (stats[:, cv2.CC_STAT_AREA] <= solidity * boxes)):
        left, top, width, height, area = stats[label]
        region = (labels[top : top + height, left : left + width] == label).astype(np.uint8)
        hull = cv2.fillConvexPoly(np.zeros_like(region), cv2.convexHull(cv2.findNonZero(region)), (1,))
        keep[label] = area > solidity * np.count_nonzero(hull)
    kept: Array = keep[np.asarray(labels, np.intp)]
    return kept


def tidy(mask: Array, closing: int, smallest: int) -> Array:
    """Close gaps up to a radius, fill holes, and drop regions of fewer than `smallest` pixels."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * closing + 1,) * 2)
    whole = _filled(_contours(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, disc)), mask.shape)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(whole.astype(np.uint8))
    kept: Array = whole & (stats[:, cv2.CC_STAT_AREA] >= smallest)[np.asarray(labels, np.intp)]
    return kept


def dice(first: Array, second: Array) -> float:
    """Overlap of two masks, from 0 to 1; 1 if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0


@dataclass(frozen=True)
class Size:
    """A region's area, its longest diameter, and its width at right angles to that."""

    area: float
    long_axis: float
    short_axis: float


def sizes(mask: Array, spacing: tuple[float, float] = (1, 1)) -> list[Size]:
    """Each region's size, from the picture's left to its right, in the units of (row, column) `spacing`."""
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.int32)
    found = []
    for contour in sorted(_contours(mask), key=lambda contour: contour[..., 0].mean()):
        left, top, width, height = cv2.boundingRect(contour)
        own = (
            _filled([contour - (left, top)], (height, width)) & mask[top : top + height, left : left + width]
        )
        hull = cv2.convexHull((contour + corners).reshape(-1, 2))[:, 0] * spacing[::-1]
        chords = (hull[:, None] - hull).reshape(-1, 2)
        longest = chords[np.argmax(np.hypot(*chords.T))]
        length = float(np.hypot(*longest))
        across = hull @ (-longest[1], longest[0]) / length
        found.append(Size(int(own.sum()) * spacing[0] * spacing[1], length, float(np.ptp(across))))
    return found
