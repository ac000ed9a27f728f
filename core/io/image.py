"""One picture with what is needed to show and measure it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.io.display import Contrast, Window, to_display
from core.support.errors import UnreadableImageError
from core.support.types import Array

if TYPE_CHECKING:
    from core.io.slides import Slide

MAX_FRAMES = 20_000
MAX_PIXELS = 160_000_000
"""Above the largest radiographs (about 25 million pixels) and phone photos (108 million)."""

_CODEC_TINT = 3
"""Grey levels by which a lossy codec pulls the channels of a grey picture apart."""


@dataclass(frozen=True)
class Acquisition:
    """What a DICOM file says about how it was made. Empty where it says nothing."""

    modality: str = ""
    body_part: str = ""
    view_position: str = ""
    series: str = ""
    identity: tuple[str, ...] = ()
    """The patient's name and id and the study's date, for the corner of a pane."""


@dataclass(frozen=True, eq=False)
class Image:
    """A decoded picture.

    Attributes
    ----------
    values
        Modality values at full depth, (rows, columns) or (rows, columns, 3).
    contrasts
        The file's windows and tables. The first is the one the picture opens with.
    inverted
        Whether low values are white.
    padding
        True where a pixel is padding or lies behind a shutter; such pixels show black.
    spacing_mm
        Row step and column step, if the file gives a scale.
    spacing_at_detector
        Whether that scale holds at the detector, where anatomy is magnified.
    pixel_aspect
        A pixel's height over its width.
    graphics
        True where the file's overlay planes draw. They are shown, but kept from the models.
    directions
        The anatomical directions of the picture's right and bottom edges, as DICOM's letters.
    slide
        The whole slide, if this picture is only its overview.
    notices
        Things about the file that the reader should know.
    """

    values: Array
    contrasts: tuple[Contrast, ...]
    inverted: bool = False
    padding: Array | None = None
    spacing_mm: tuple[float, float] | None = None
    spacing_at_detector: bool = False
    pixel_aspect: float = 1.0
    acquisition: Acquisition = field(default_factory=Acquisition)
    graphics: Array | None = None
    directions: tuple[str, str] | None = None
    slide: Slide | None = None
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Array) -> Image:
        """An image of bare pixels, with no file behind it."""
        return cls(values, (Window.spanning(values),))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.values.shape[0], self.values.shape[1]

    @property
    def is_colour(self) -> bool:
        """Whether the picture has three channels that differ."""
        return self.values.ndim == 3

    @cached_property
    def display(self) -> Array:
        """The picture as first shown, in 8 bits. Every view and model starts from this."""
        display = to_display(self.values, self.contrasts[0], self.inverted)
        return display if self.padding is None else np.where(self.padding, np.uint8(0), display)


@dataclass(frozen=True, eq=False)
class Frames:
    """The pictures of one file, in anatomical order if they have one, each decoded on demand."""

    count: int
    read: Callable[[int], Image]


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    """Refuse a picture from its header, before memory is spent on it."""
    if frames > MAX_FRAMES:
        raise UnreadableImageError(f"the file claims {frames:,} frames, and the limit is {MAX_FRAMES:,}")
    if rows * columns > MAX_PIXELS:
        raise UnreadableImageError(
            f"the image is too large: its header claims {columns} x {rows} pixels, "
            f"and the limit is {MAX_PIXELS // 10**6} million"
        )


def without_false_colour(values: Array) -> Array:
    """Give a grey picture that was saved as RGB its single channel back."""
    if values.ndim == 2:
        return values
    red, green, blue = cv2.split(values)
    tint = max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue))
    allowed = _CODEC_TINT if values.dtype == np.uint8 else 0
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if tint <= allowed else values
