"""One picture with what is needed to show and measure it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from core.io.acquisition import Acquisition
from core.io.anatomy import Plane
from core.io.display import Contrast, colour_window, default_windows, to_display
from core.io.grid import Grid
from core.io.slides import Slide
from core.support.types import Array

_CODEC_TINT = 3
"""Grey levels by which a lossy codec pulls the channels of a grey picture apart."""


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
    plane
        Where the picture lies in the patient, if it is a slice.
    frame_number
        Its number in its file, from 1; None if the file has only one picture.
    derived
        What the picture is, such as "a segmentation", if it is a result and must never be scored.
    samples
        The file's samples where they differ from `values`; see `stored`.
    rescale
        The slope and intercept that took `samples` to `values`; None if a table or a profile did.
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
    plane: Plane | None = None
    frame_number: int | None = None
    derived: str = ""
    samples: Array | None = None
    rescale: tuple[float, float] | None = None

    @classmethod
    def of(cls, values: Array) -> Image:
        """An image of bare pixels, with no file behind it."""
        return cls(values, (colour_window(values),) if values.ndim == 3 else default_windows(values))

    @property
    def stored(self) -> Array:
        """The decoded samples, before any modality table, rescale or colour profile."""
        return self.values if self.samples is None else self.samples

    @property
    def sides_known(self) -> bool:
        """Whether the file says which edge of the picture is the patient's left."""
        return any(letters[0] in "LR" for letters in self.directions or ())

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.values.shape[0], self.values.shape[1]

    @property
    def full_shape(self) -> tuple[int, int]:
        """Rows and columns at full resolution, which a slide's overview is not."""
        return (self.slide.rows, self.slide.columns) if self.slide else self.shape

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
    """The pictures of one file, in the file's own order, each decoded on demand.

    A file that is one block of voxels also gives them whole, as (slice, row, column), with their grid.
    """

    count: int
    read: Callable[[int], Image]
    block: tuple[Array, Grid] | None = None


def finite(values: Array) -> Array:
    """Values in the machine's byte order, with those that are not numbers as the darkest."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind != "f" or (known := np.isfinite(values)).all():
        return values
    return np.where(known, values, values[known].min(initial=0))


def without_false_colour(values: Array) -> Array:
    """Give a grey picture that was saved as RGB its single channel back."""
    if values.ndim == 2:
        return values
    red, green, blue = cv2.split(values)
    tint = max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue))
    allowed = _CODEC_TINT if values.dtype == np.uint8 else 0
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if tint <= allowed else values
