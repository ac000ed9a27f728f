"""The scale of an image, and the numbers that go with each mark."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.annotations.markup import AREAS, Mark
from core.io import Image
from core.processing.methods import contrast
from core.support.types import Array

_MOST_SAMPLES = 400_000
"""Statistics of a larger region come from an even grid of its pixels, so that dragging stays smooth."""


@dataclass(frozen=True)
class Scale:
    """The row and column step of an image's pixels, in `unit`, and where that comes from."""

    spacing: tuple[float, float]
    unit: str
    note: str = ""

    @classmethod
    def of(cls, image: Image, millimetres: float | None = None) -> Scale:
        """The reader's calibration, or else the file's scale, or else pixels."""
        if millimetres:
            return cls((millimetres * image.pixel_aspect, millimetres), "mm", "calibrated")
        if image.spacing_mm:
            return cls(image.spacing_mm, "mm", "at detector" if image.spacing_at_detector else "")
        pixels = image.slide.columns / image.shape[1] if image.slide else 1
        return cls((pixels * image.pixel_aspect, pixels), "px")

    def quantity(self, value: float, power: int = 1) -> str:
        """A length or an area in words; small ones in micrometres."""
        small = self.unit == "mm" and value < 0.5**power / 10 ** (power - 1)
        value, unit = (value * 1000**power, "µm") if small else (value, self.unit)
        return f"{value:,.{0 if value >= 1000 else 1 if value >= 10 else 2}f} {unit}{'²' * (power - 1)}"


def physical(points: Array, image: Image, scale: Scale) -> Array:
    """Points in the scale's unit."""
    placed: Array = points * image.shape[::-1] * scale.spacing[::-1]
    return placed


def caption(mark: Mark, image: Image, scale: Scale) -> str:
    """What to write beside a mark."""
    points = physical(mark.outline(), image, scale)
    sides = np.diff(points, axis=0)
    if mark.shape == "length":
        return f"{scale.quantity(float(np.hypot(*sides[0])))} {scale.note}".strip()
    if mark.shape == "angle" and len(points) == 3:
        first, second = complex(*-sides[0]), complex(*sides[1])
        return f"{abs(np.angle(second * first.conjugate(), deg=True)):.1f}°"
    if mark.shape == "ratio":
        if len(points) < 4:
            return "heart; now drag across the chest"
        # The heart's borders lie at different heights, so widths are taken along the chest's line.
        return f"CTR {abs(sides[0] @ sides[2]) / max(sides[2] @ sides[2], 1e-12):.2f}"
    if mark.shape in AREAS:
        area = scale.quantity(area_of(mark, image, scale), 2)
        values = values_inside(mark, image)
        numbers = (
            f"\nmean {values.mean():.5g}, SD {values.std():.4g}\nmin {values.min():.5g}, "
            f"max {values.max():.5g}"
            if values.size
            else ""
        )
        return f"{mark.text}\n{area} {scale.note}".strip() + numbers
    return mark.text


def area_of(mark: Mark, image: Image, scale: Scale) -> float:
    """The area of a region without its holes, in the scale's unit squared."""
    return mark.area().area * float(physical(np.ones(2), image, scale).prod())


def values_inside(mark: Mark | None, image: Image) -> Array:
    """The modality values in a region or the whole image, without padding; grey values of a colour one."""
    rings = [each * image.shape[::-1] for each in (mark.outlines() if mark else [np.array([(0, 0), (1, 1)])])]
    corners = np.vstack(rings)
    start, stop = (
        np.rint(ends.clip(0, image.shape[::-1])).astype(int) for ends in (corners.min(0), corners.max(0))
    )
    stride = int(np.sqrt((stop - start).prod() / _MOST_SAMPLES)) + 1
    part = np.s_[start[1] : stop[1] : stride, start[0] : stop[0] : stride]
    if not image.values[part].size:
        return np.empty(0)
    values = contrast.grey(np.ascontiguousarray(image.values[part]))
    inside = np.ones(values.shape, bool)
    if mark and mark.shape != "rectangle":
        polygons = [np.rint((ring - start - 0.5) / stride * 16).astype(np.int32) for ring in rings]
        inside = cv2.fillPoly(np.zeros(values.shape, np.uint8), polygons, (1,), shift=4) > 0
    return values[inside if image.padding is None else inside & ~image.padding[part]].astype(float)
