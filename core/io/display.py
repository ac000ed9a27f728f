"""The last stage of the display chain: modality values to 8-bit grey (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from core.support.types import Array

_OUTLYING_PERCENT = 1
_SAMPLE = 250_000
_SPARSE = 2e-4
"""The share of a picture's pixels that the soft edge of a marker puts in a quarter of its range."""


@dataclass(frozen=True)
class Window:
    """A range of values spread from black to white, by one of DICOM's VOI LUT functions."""

    centre: float
    width: float
    function: str = "LINEAR_EXACT"
    name: str = field(default="Full range", compare=False)

    @classmethod
    def between(cls, low: float, high: float) -> Window:
        """The straight window that shows `low` as black and `high` as white."""
        return cls((low + high) / 2, high - low) if high > low else cls(low + 0.5, 1.0)

    @classmethod
    def spanning(cls, values: Array) -> Window:
        """The window for values that come with none: 8-bit as they are, others by their range."""
        if values.dtype == np.uint8 or values.size == 0:
            return cls.between(0, 255)
        return cls.between(float(values.min()), float(values.max()))

    def brightness(self, values: Array) -> Array:
        """Brightness from 0 to 1 for each value."""
        # LINEAR counts whole values, so its range is one less than its width.
        centre, width = (
            (self.centre - 0.5, self.width - 1) if self.function == "LINEAR" else (self.centre, self.width)
        )
        offset = (values.astype(np.float32) - np.float32(centre)) / np.float32(
            width if width > 0 else self.width
        )
        brightness: Array = 0.5 + 0.5 * np.tanh(2 * offset) if self.function == "SIGMOID" else offset + 0.5
        return brightness.clip(0, 1)


@dataclass(frozen=True, eq=False)
class Table:
    """A file's own contrast curve, with entries from 0 to 1, stretched over a window."""

    entries: Array
    centre: float
    width: float
    name: str

    def brightness(self, values: Array) -> Array:
        """Brightness from 0 to 1 for each value."""
        position = Window(self.centre, self.width).brightness(values) * (len(self.entries) - 1)
        brightness: Array = self.entries[np.rint(position).astype(np.intp)]
        return brightness


type Contrast = Window | Table


def default_windows(values: Array) -> tuple[Window, ...]:
    """The windows for grey values that come with none.

    The first spans the values but for a few that lie far from the rest, such as a lead marker or a
    dead pixel. If there are any, the full range follows.
    """
    full = Window.spanning(values)
    if values.dtype == np.uint8 or values.size < 100 / _OUTLYING_PERCENT:
        return (full,)
    step = max(1, round((values.size / _SAMPLE) ** (1 / values.ndim)))
    sample = values[(slice(None, None, step),) * values.ndim]
    low = float(np.percentile(sample, _OUTLYING_PERCENT, method="higher"))
    high = float(np.percentile(sample, 100 - _OUTLYING_PERCENT, method="lower"))
    if low >= high:
        return (full,)
    least, most, span = float(values.min()), float(values.max()), high - low
    if most - high > span / 4:
        most = high + _reach(values[values > high].astype(np.float64) - high, span, values.size)
    if low - least > span / 4:
        least = low - _reach(low - values[values < low].astype(np.float64), span, values.size)
    usual = replace(Window.between(least, most), name="Without outliers")
    return (
        (full,)
        if np.allclose((usual.centre, usual.width), (full.centre, full.width), atol=0)
        else (usual, full)
    )


def _reach(tail: Array, span: float, total: int) -> float:
    """How far the picture's own values go beyond the `span` of most of them, given those that do."""
    tail = np.sort(np.append(tail, 0))
    if len(gaps := np.flatnonzero(np.diff(tail) > (span + tail[:-1]) / 4)):
        tail = tail[: gaps[0] + 1]
    # A resampled marker leaves no gap, only a thin trail that is longer than the whole picture's range.
    ahead = np.searchsorted(tail, tail + span / 4) - np.arange(len(tail))
    thin = tail[np.argmax(ahead <= max(1, _SPARSE * total))]
    return float(thin if tail[-1] - thin > 1.5 * (span + thin) else tail[-1])


def colour_window(values: Array) -> Window:
    """The window for colour samples. Zero stays black, since stretching a range would change the hues."""
    most = float(values.max())
    whites = (255, 1023, 4095, 16383, 65535)
    if values.dtype.kind == "f" and most < 2:
        return Window.between(0, 1)
    return Window.between(0, next((white for white in whites if most <= white), most))


def to_display(values: Array, contrast: Contrast, inverted: bool = False) -> Array:
    """Map modality values, grey or RGB, to 8 bits. Inversion follows the contrast curve."""
    if values.dtype == np.uint8 and contrast == Window.between(0, 255) and not inverted:
        return values
    levels = 256**values.itemsize
    if values.dtype.kind in "iu" and values.size > levels:
        bits = values.view(f"u{values.itemsize}").reshape(len(values), -1)
        return cv2.LUT(bits, _table(values.dtype, contrast, inverted)).reshape(values.shape)
    brightness = contrast.brightness(values)
    display: Array = np.rint((1 - brightness if inverted else brightness) * 255).astype(np.uint8)
    return display


@lru_cache(maxsize=4)
def _table(form: np.dtype[Any], contrast: Contrast, inverted: bool) -> Array:
    """Every value's grey level, by its bits. The panes of a frame all ask for the same one."""
    return to_display(np.arange(256**form.itemsize, dtype=f"u{form.itemsize}").view(form), contrast, inverted)
