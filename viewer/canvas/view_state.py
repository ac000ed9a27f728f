"""How the image is being looked at. Every pane draws from the one state."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from core.annotations.markup import Mark
from core.io import Image
from core.io.display import Contrast, Window
from core.rendering.layers import OPACITY
from core.session.viewport import Viewport
from core.support.types import Array
from viewer.canvas.pen import Pen

CLOCKWISE, MIRROR, UPSIDE_DOWN = np.array([[0, -1], [1, 0]]), np.diag([-1, 1]), np.diag([1, -1])
_MIDDLE, _UPRIGHT = np.array([0.5, 0.5]), np.eye(2)
_LEAST_ZOOM, _MOST_ZOOM = 0.25, 1000
_DRAG_SPAN = 300
"""Screen pixels of drag that double the window's width or move its centre by one width."""


class ViewState(QObject):
    """Pan, zoom, window and cursor. Points are (x, y) fractions of the image.

    `zoom` is relative to the size that fits a pane, so panes of any size show the same part.
    """

    contrast: Contrast
    centre: Array
    zoom: float

    changed = Signal()
    marks_changed = Signal()
    """Something drawn over the picture has changed, but not the picture."""
    tool_changed = Signal()
    shown = Signal()
    """The picture is another one."""
    moved = Signal()
    """The user has panned or zoomed."""

    def __init__(self, viewport: Viewport) -> None:
        super().__init__()
        self._viewport = viewport
        self._series: object = None
        self.image: Image | None = None
        self.cursor: Array | None = None
        self.opacity, self.overlays = OPACITY, True
        self.tool, self.brush_pixels = "", 12
        self.draft: Mark | None = None
        self.replaced: Mark | None = None
        """The mark that is being drawn, and the one that it will replace."""
        self.opened: Contrast | None = None
        self.painters: list[Callable[[Pen, bool], None]] = []
        """What features draw under the marks. Each is told whether its pane is the leading one."""
        self.reset()
        viewport.events.connect_state(self._follow_image)
        viewport.events.tile_read.connect(self.changed.emit)
        for signal in (viewport.events.marked, viewport.events.measured, viewport.events.opinion_given):
            signal.connect(self.marks_changed.emit)

    def _follow_image(self) -> None:
        opened = self._viewport.image
        image, series = (opened.image, opened.series) if opened else (None, None)
        if image is not self.image or (image is None and series is not self._series):
            self._show(image, same_series=series is self._series)
            self.shown.emit()
        self._series = series
        self.marks_changed.emit()

    def _show(self, image: Image | None, same_series: bool) -> None:
        """Start on another image. Within a series the view is kept, and so is a window that the user set."""
        self.image, self.draft, self.replaced = image, None, None
        if not same_series:
            self.cursor = None
            self._reset()
            return
        if image is not None and (self.opened is None or self.contrast is self.opened):
            self.contrast = self.opened = image.contrasts[0]
        self.changed.emit()

    def reset(self) -> None:
        """Show the image as it opened."""
        self._reset()
        self.moved.emit()

    def _reset(self) -> None:
        self.contrast = self.image.contrasts[0] if self.image else Window.between(0, 255)
        self.opened, self.inverted, self.turned = self.contrast, False, np.eye(2, dtype=int)
        self.centre, self.zoom = _MIDDLE, 1.0
        self.changed.emit()

    def turn(self, by: Array) -> None:
        """Rotate or flip what is on screen."""
        self.turned = by @ self.turned
        self.changed.emit()

    def follow(self, other: ViewState) -> None:
        """Take another state's pan and zoom."""
        if self.zoom != other.zoom or self.centre is not other.centre:
            self.centre, self.zoom = other.centre, other.zoom
            self.changed.emit()

    def use_tool(self, tool: str) -> None:
        """Give the left button a job. Marks cannot be drawn while overlays are hidden."""
        self.tool = tool
        self.sketch(None)
        if tool and not self.overlays:
            self.toggle_overlays()
        self.tool_changed.emit()

    def take_tools(self, other: ViewState) -> None:
        """Take another state's tool, and its way of showing overlays."""
        self.brush_pixels = other.brush_pixels
        if self.tool != other.tool:
            self.use_tool(other.tool)
        if (self.overlays, self.opacity) != (other.overlays, other.opacity):
            self.overlays, self.opacity = other.overlays, other.opacity
            self.changed.emit()

    def sketch(self, draft: Mark | None, replaced: Mark | None = None) -> None:
        """Show a mark that is not finished."""
        self.draft, self.replaced = draft, replaced
        self.marks_changed.emit()

    def fit(self) -> None:
        """Show the whole image."""
        self.centre, self.zoom = _MIDDLE, 1.0
        self.changed.emit()
        self.moved.emit()

    def placement(self, width: float, height: float) -> Array:
        """The 2 x 3 map from points of the image to pixels of a pane."""
        rows, columns = self.image.shape if self.image else (1, 1)
        shape = np.array([columns, rows * (self.image.pixel_aspect if self.image else 1)])
        return centred(shape, (width, height), self.zoom, self.centre, self.turned)

    def pan(self, shift: Array) -> None:
        """Move the image by a fraction of its size, keeping some of it in view."""
        self.centre = (self.centre - shift).clip(0, 1)
        self.changed.emit()
        self.moved.emit()

    def zoom_by(self, factor: float, anchor: Array | None = None) -> None:
        """Zoom, holding one point still."""
        zoom = float(np.clip(self.zoom * factor, _LEAST_ZOOM, _MOST_ZOOM))
        shift = (self.centre - (self.centre if anchor is None else anchor)) * (1 - self.zoom / zoom)
        self.zoom = zoom
        self.pan(shift)

    def drag_window(self, right: float, down: float) -> None:
        """Right widens the window and up brightens the picture, whatever its polarity."""
        if self.image is None:
            return
        opening = self.image.contrasts[0].width
        width = float(np.clip(self.contrast.width * 2 ** (right / _DRAG_SPAN), opening / 500, opening * 50))
        sign = -1 if self.image.inverted != self.inverted else 1
        self.contrast = replace(
            self.contrast, width=width, centre=self.contrast.centre + sign * down * width / _DRAG_SPAN
        )
        self.changed.emit()

    def use_preset(self, index: int) -> None:
        """Switch to one of the file's windows, if it has that many."""
        if self.image and index < len(self.image.contrasts):
            self.contrast = self.image.contrasts[index]
            self.changed.emit()

    def invert(self) -> None:
        """Swap black and white."""
        self.inverted = not self.inverted
        self.changed.emit()

    def toggle_overlays(self) -> None:
        """Hide or show every overlay."""
        self.overlays = not self.overlays
        self.changed.emit()

    def set_opacity(self, percent: int) -> None:
        """Set how strongly overlays show."""
        self.opacity, self.overlays = min(max(percent, 0), 100) / 100, True
        self.changed.emit()

    def point_at(self, cursor: Array | None) -> None:
        """Move the shared cursor; it vanishes outside the image."""
        self.cursor = cursor if cursor is not None and ((cursor >= 0) & (cursor < 1)).all() else None
        self.marks_changed.emit()


def centred(
    shape: Array,
    pane: tuple[float, float],
    zoom: float = 1,
    centre: Array = _MIDDLE,
    turned: Array = _UPRIGHT,
) -> Array:
    """The placement of a picture of some (width, height) with its point `centre` in the middle of a pane."""
    linear = turned * shape * max((pane / abs(turned @ shape)).min(), 1e-6) * zoom
    return np.column_stack([linear, np.divide(pane, 2) - linear @ centre])
