"""The last stage of the display chain: modality values to 8-bit grey (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from core.support.types import Array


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


def to_display(values: Array, contrast: Contrast, inverted: bool = False) -> Array:
    """Map modality values, grey or RGB, to 8 bits. Inversion follows the contrast curve."""
    if values.dtype == np.uint8 and contrast == Window.between(0, 255) and not inverted:
        return values
    levels = 256**values.itemsize
    if values.dtype.kind in "iu" and values.size > levels:
        return np.take(_table(values.dtype, contrast, inverted), values.view(f"u{values.itemsize}"))
    brightness = contrast.brightness(values)
    display: Array = np.rint((1 - brightness if inverted else brightness) * 255).astype(np.uint8)
    return display


@lru_cache(maxsize=4)
def _table(form: np.dtype[Any], contrast: Contrast, inverted: bool) -> Array:
    """Every value's grey level, by its bits. The panes of a frame all ask for the same one."""
    return to_display(np.arange(256**form.itemsize, dtype=f"u{form.itemsize}").view(form), contrast, inverted)
