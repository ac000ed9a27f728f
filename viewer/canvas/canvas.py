"""Draws one view of the image."""

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent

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


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Samples its pictures at the screen's resolution, so a frame costs only the pane's pixels.

    The `leading` canvas of a group also carries the corner text, the scale bar and the overview.
    """

    def __init__(self, state: ViewState) -> None:
        self.state, self.leading, self.small, self._framed = state, False, False, False
        self._graphics: object = None
        self.opened: OpenImage | None = None
        self.drawn: Drawn | None = None
        self.message, self._stale = "", True
        self.other: Canvas | None = None
        self.blend, self.wipe = "", 0.5
        """How the `other` canvas shows in this one, and the share of the width that it takes in a wipe."""
        super().__init__(background="black")
        self.picture, self.loupe = pg.ImageItem(axisOrder="row-major"), pg.ImageItem(axisOrder="row-major")
        for item in (self.picture, self.loupe):
            self.scene().addItem(item)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        state.changed.connect(self.refresh)
        state.marks_changed.connect(self.viewport().update)

    def display(self, opened: OpenImage | None, drawn: Drawn | None = None, message: str = "") -> None:
        """Show an image's own values, a view, or an overlay on the values; or with no image, a message."""
        graphics = opened and opened.graphics
        other = (opened, drawn, graphics) != (self.opened, self.drawn, self._graphics)
        if other or message != self.message:
            self._stale |= other
            self.opened, self.drawn, self._graphics, self.message = opened, drawn, graphics, message
            self.viewport().update()

    def frame(self, framed: bool) -> None:
        """Mark this canvas as the one that the keys act on, or not."""
        if framed != self._framed:
            self._framed = framed
            self.viewport().update()

    def refresh(self) -> None:
        """Redraw at the next frame. However many changes come before it, they cost one drawing."""
        self._stale = True
        self.viewport().update()

    def magnify(self, position: QPointF | None) -> None:
        """Hold a magnifying glass over a position, or put it away."""
        at = np.array([position.x(), position.y()]) if position else np.zeros(2)
        placement = _LOUPE_POWER * self.placement()
        placement[:, 2] += _LOUPE_PIXELS / 2 - _LOUPE_POWER * at
        self._sample(self.loupe, placement, at - _LOUPE_PIXELS / 2, (_LOUPE_PIXELS * bool(position),) * 2)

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

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Sample again at the new size."""
        super().resizeEvent(event)
        self._stale = True

    def paintEvent(self, event: QPaintEvent) -> None:
        """Bring the picture up to date, then paint."""
        if self._stale:
            self._stale = False
            self._sample(self.picture, self.placement(), np.zeros(2), (self.width(), self.height()))
        super().paintEvent(event)

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        """The message, or everything that is written and drawn over the picture."""
        if self.opened is None:
            painter.setPen(pg.mkPen(theme.MUTED))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(6, 0, -6, 0), flags, self.message)
        elif self.aligned:
            overlays = Overlays(painter, QRectF(self.rect()), self.placement(), self.state, self.opened)
            overlays.draw(self.leading, cursor=not self.underMouse())
        if self._framed:
            painter.setPen(pg.mkPen(theme.CALM, width=2))
            painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
        if self.opened is not None and self.blend == "wipe":
            pen, x = Pen(painter, QRectF(self.rect()), self.placement()), self.wipe * self.width()
            pen.line(np.array([(x, 0), (x, self.height())]), theme.SERIOUS)
            pen.line(np.array([(x, -14), (x, 14)]) + np.array([0, self.height() / 2]), theme.SERIOUS, width=8)

    def _sample(self, item: pg.ImageItem, placement: Array, origin: Array, size: tuple[int, int]) -> None:
        ratio = self.devicePixelRatioF()
        canvas = (placement * ratio, round(size[0] * ratio), round(size[1] * ratio))
        if (part := self._render(canvas)) is None:
            item.clear()
            return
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
        left, top = origin + corner / ratio
        place = QRectF(left, top, pixels.shape[1] / ratio, pixels.shape[0] / ratio)
        item.setImage(pixels, autoLevels=False, rect=place)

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
