"""Draws one view of the image."""

from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from core.io.display import to_display
from core.processing.methods import contrast
from core.rendering.layers import blend
from core.session.open_image import Drawn, OpenImage
from core.support.types import Array
from viewer.canvas.overlays import Overlays
from viewer.canvas.pen import Pen
from viewer.canvas.view_state import ViewState, centred
from viewer.widgets import theme

BLENDS = {"": "Side by side", "wipe": "Wipe", "flicker": "Flicker", "difference": "Difference"}
"""The ways to show a canvas against another."""

_LOUPE_PIXELS, _LOUPE_POWER = 180, 3


class Sampled(NamedTuple):
    """Pixels at the screen's resolution, and the corner of the widget where they go."""

    pixels: Array
    corner: QPointF
    pixmap: QPixmap


class Canvas(QWidget):
    """Samples its pictures at the screen's resolution, so a frame costs only the pane's pixels.

    The `leading` canvas of a group also carries the corner text, the scale bar and the overview.
    """

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state, self.leading, self.small, self._framed = state, False, False, False
        self._graphics: object = None
        self.opened: OpenImage | None = None
        self.drawn: Drawn | None = None
        self.message, self._stale = "", True
        self.other: Canvas | None = None
        self.blend, self.wipe = "", 0.5
        """How the `other` canvas shows in this one, and the share of the width that it takes in a wipe."""
        self.picture: Sampled | None = None
        self.loupe: Sampled | None = None
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        state.changed.connect(self.refresh)
        state.marks_changed.connect(self.update)

    def display(self, opened: OpenImage | None, drawn: Drawn | None = None, message: str = "") -> None:
        """Show an image's own values, a view, or an overlay on the values; or with no image, a message."""
        graphics = opened and opened.graphics
        other = (opened, drawn, graphics) != (self.opened, self.drawn, self._graphics)
        if other or message != self.message:
            self._stale |= other
            self.picture = None if other else self.picture
            self.opened, self.drawn, self._graphics, self.message = opened, drawn, graphics, message
            self.update()

    def frame(self, framed: bool) -> None:
        """Mark this canvas as the one that the keys act on, or not."""
        if framed != self._framed:
            self._framed = framed
            self.update()

    def refresh(self) -> None:
        """Redraw at the next frame. However many changes come before it, they cost one drawing."""
        self._stale = True
        self.update()

    def magnify(self, position: QPointF | None) -> None:
        """Hold a magnifying glass over a position, or put it away."""
        at = np.array([position.x(), position.y()]) if position else np.zeros(2)
        placement = _LOUPE_POWER * self.placement()
        placement[:, 2] += _LOUPE_PIXELS / 2 - _LOUPE_POWER * at
        self.loupe = (
            self._sample(placement, at - _LOUPE_PIXELS / 2, (_LOUPE_PIXELS,) * 2) if position else None
        )
        self.update()

    @property
    def aligned(self) -> bool:
        """Whether the picture follows the shared pan, zoom and cursor."""
        return self.drawn is None or self.drawn.layer.aligned

    def placement(self) -> Array:
        """The 2 x 3 map from (x, y) fractions of the picture to this widget."""
        if self.drawn is None or self.aligned:
            return self.state.placement(self.width(), self.height())
        return centred(np.array(self.drawn.layer.pixels.shape[1::-1]), (self.width(), self.height()))

    def to_image(self, position: QPointF) -> Array:
        """A position in this widget as a point of the image."""
        point: Array = cv2.invertAffineTransform(self.placement()) @ (position.x(), position.y(), 1)
        return point

    def to_widget(self, point: Array) -> QPointF:
        """A point of the image as a position in this widget."""
        return QPointF(*self.placement() @ (*point, 1))

    def resizeEvent(self, _: QResizeEvent) -> None:
        """Sample again at the new size."""
        self._stale = True

    def paintEvent(self, _: QPaintEvent) -> None:
        """Bring the picture up to date, then paint."""
        if self._stale:
            self._stale = False
            self.picture = self._sample(self.placement(), np.zeros(2), (self.width(), self.height()))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            for each in filter(None, (self.picture, self.loupe)):
                painter.drawPixmap(each.corner, each.pixmap)
            self._draw_over(painter)

    def _draw_over(self, painter: QPainter) -> None:
        """The message, or everything that is written and drawn over the picture."""
        if self.opened is None:
            painter.setPen(QColor(theme.MUTED))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(6, 0, -6, 0), flags, self.message)
        elif self.aligned:
            overlays = Overlays(painter, QRectF(self.rect()), self.placement(), self.state, self.opened)
            overlays.draw(self.leading, cursor=not self.underMouse())
        if self._framed:
            painter.setPen(QPen(QColor(theme.CALM), 2))
            painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
        if self.opened is not None and self.blend == "wipe":
            pen, x = Pen(painter, QRectF(self.rect()), self.placement()), self.wipe * self.width()
            pen.line(np.array([(x, 0), (x, self.height())]), theme.SERIOUS)
            pen.line(np.array([(x, -14), (x, 14)]) + np.array([0, self.height() / 2]), theme.SERIOUS, width=8)

    def _sample(self, placement: Array, origin: Array, size: tuple[int, int]) -> Sampled | None:
        ratio = self.devicePixelRatioF()
        canvas = (placement * ratio, round(size[0] * ratio), round(size[1] * ratio))
        if (part := self._render(canvas)) is None:
            return None
        corner, pixels = part
        if self.blend and self.other is not None and (theirs := self.other._render(canvas)) is not None:
            pixels, others = contrast.rgb(pixels), contrast.rgb(theirs[1])
            split = max(0, round((self.wipe * self.width() - origin[0]) * ratio - corner[0]))
            difference = self.blend == "difference"
            pixels = (
                cv2.absdiff(pixels, others)
                if difference
                else np.hstack([others[:, :split], pixels[:, split:]])
            )
        (pixmap := theme.pixmap(pixels)).setDevicePixelRatio(ratio)
        return Sampled(pixels, QPointF(*origin + corner / ratio), pixmap)

    def _render(self, canvas: tuple[Array, int, int]) -> tuple[Array, Array] | None:
        state, drawn, loaded = self.state, self.drawn, self.opened.loaded if self.opened else None
        own_picture = drawn is not None and not drawn.layer.is_overlay
        part = loaded and (drawn.pyramid if drawn and own_picture else loaded.pyramid).visible(*canvas)
        if not loaded or not part:
            return None
        corner, pixels = part
        if own_picture:
            return corner, 255 - pixels if state.inverted else pixels
        pixels = to_display(pixels, state.contrast, loaded.inference.image.inverted != state.inverted)
        graphics = self.opened.graphics if self.opened and state.overlays else None
        if graphics and (lines := graphics.visible(*canvas)):
            pixels = np.maximum(pixels.T, lines[1].T).T
        if state.overlays and drawn and (overlay := drawn.pyramid.visible(*canvas)):
            pixels = blend(pixels, overlay[1], state.opacity)
        return corner, pixels
