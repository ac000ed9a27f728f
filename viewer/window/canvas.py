"""Draws one view of the image."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QGraphicsRectItem

from core.case import Drawn
from core.images.display import to_display
from core.methods import geometry
from core.types import Array
from core.views.layers import blend
from core.views.pyramid import Pyramid
from viewer.window import theme
from viewer.window.view_state import ViewState, centred


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Samples its pictures at the screen's resolution, so a frame costs only the pane's pixels."""

    def __init__(self, state: ViewState) -> None:
        self.state = state
        self.base: Pyramid | None = None
        self.drawn: Drawn | None = None
        self.message, self.region = "", geometry.WHOLE
        self._stale = True
        super().__init__(background="black")
        self.picture = pg.ImageItem(axisOrder="row-major")
        self._box = QGraphicsRectItem()
        self._box.setPen(pg.mkPen(theme.SERIOUS, width=1.5, style=Qt.PenStyle.DashLine))
        for item in (self.picture, self._box):
            self.scene().addItem(item)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        state.changed.connect(self.refresh)
        state.cursor_moved.connect(self.viewport().update)

    def display(self, base: Pyramid | None, drawn: Drawn | None, message: str, region: Array) -> None:
        """Show the image's own values, a view, or an overlay on the values; or else a message."""
        if (base, drawn, message) != (self.base, self.drawn, self.message) or region is not self.region:
            self.base, self.drawn, self.message, self.region = base, drawn, message, region
            self.refresh()

    def refresh(self) -> None:
        """Redraw at the next frame. However many changes come before it, they cost one drawing."""
        self._stale = True
        self.viewport().update()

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
        placement = self.placement()
        point: Array = ((position.x(), position.y()) - placement[:, 2]) / placement.diagonal()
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
            self._sample()
        super().paintEvent(event)

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        """The message, and the cursor of the pane that the mouse is in."""
        if self.message:
            painter.setPen(pg.mkPen(theme.MUTED))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self.message)
        elif self.state.cursor is not None and self.aligned and not self.underMouse():
            centre = self.to_widget(self.state.cursor)
            painter.setPen(pg.mkPen(theme.SERIOUS, width=1.5))
            for arm in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(centre + arm * 3, centre + arm * 10)

    def _sample(self) -> None:
        ratio, state = self.devicePixelRatioF(), self.state
        placement = self.placement() * ratio
        limit = np.array([self.width(), self.height()]) * ratio
        start, stop = (np.rint((placement @ (end, end, 1)).clip(0, limit)).astype(int) for end in (0, 1))
        placement[:, 2] -= start
        canvas = (placement, *(stop - start).tolist())
        pixels = None
        if (stop > start).all() and self.drawn and not self.drawn.layer.is_overlay:
            pixels = self.drawn.pyramid.sample(*canvas)
            pixels = 255 - pixels if state.inverted else pixels
        elif (stop > start).all() and self.base and state.image:
            pixels = to_display(
                self.base.sample(*canvas), state.contrast, state.image.inverted != state.inverted
            )
            if self.drawn and state.overlays:
                pixels = blend(pixels, self.drawn.pyramid.sample(*canvas), state.opacity)
        if pixels is None:
            self.picture.clear()
        else:
            self.picture.setImage(
                pixels, autoLevels=False, rect=QRectF(*(start / ratio), *((stop - start) / ratio))
            )
        self._box.setVisible(self.region is not geometry.WHOLE and self.aligned and pixels is not None)
        self._box.setRect(QRectF(self.to_widget(self.region[1::-1]), self.to_widget(self.region[:1:-1])))
