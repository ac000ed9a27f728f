"""Format 1's last stage, from modality values to 8 bits. Frozen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from core.support.types import Array


class Pictures(NamedTuple):
    """A file as format 1 read it. `frames_now` has today's frame for each of its frames."""

    frames_now: Sequence[int]
    display: Callable[[int], Array]
    identity: tuple[str, ...] = ()


class Curve(NamedTuple):
    """A window, or with `entries` a table that is stretched over one."""

    centre: float
    width: float
    function: str = "LINEAR_EXACT"
    entries: Array | None = None


def between(low: float, high: float) -> Curve:
    """The straight window from black at `low` to white at `high`."""
    return Curve((low + high) / 2, high - low) if high > low else Curve(low + 0.5, 1.0)


def spanning(values: Array) -> Curve:
    """The window for values that came with none."""
    if values.dtype == np.uint8 or values.size == 0:
        return between(0, 255)
    return between(float(values.min()), float(values.max()))


def shown(values: Array, curve: Curve, inverted: bool = False) -> Array:
    """Modality values in 8 bits."""
    if values.dtype.kind in "iu" and values.size > (levels := 256**values.itemsize):
        bits = f"u{values.itemsize}"
        table = shown(np.arange(levels, dtype=bits).view(values.dtype), curve, inverted)
        return np.asarray(table.take(values.view(bits)))
    linear = curve.function == "LINEAR"
    centre, width = (curve.centre - 0.5, curve.width - 1) if linear else (curve.centre, curve.width)
    offset = (values.astype(np.float32) - np.float32(centre)) / np.float32(
        width if width > 0 else curve.width
    )
    brightness = (0.5 + 0.5 * np.tanh(2 * offset) if curve.function == "SIGMOID" else offset + 0.5).clip(0, 1)
    if curve.entries is not None:
        brightness = curve.entries[np.rint(brightness * (len(curve.entries) - 1)).astype(np.intp)]
    display: Array = np.rint((1 - brightness if inverted else brightness) * 255).astype(np.uint8)
    return display


def without_false_colour(values: Array) -> Array:
    """One channel for a grey picture that was saved as RGB."""
    if values.ndim == 2:
        return values
    red, green, blue = cv2.split(values)
    tint = max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue))
    allowed = 3 if values.dtype == np.uint8 else 0
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if tint <= allowed else values


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    """Refuse what was past format 1's limits."""
    if frames > 20_000 or rows * columns > 160_000_000:
        raise ValueError("format 1 did not read a picture this large")
