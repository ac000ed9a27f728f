"""Legible lines and text over any picture."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from core.support.types import Array
from viewer.widgets import theme

Align = Qt.AlignmentFlag
_SHADE = QColor(0, 0, 0, 150)


class Pen:
    """Draws in a pane. `placement` maps points of the image to it."""

    def __init__(self, painter: QPainter, pane: QRectF, placement: Array) -> None:
        self.painter, self.pane, self.placement = painter, pane, placement
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def on_screen(self, points: Array) -> Array:
        """Points of the image as positions in the pane."""
        placed: Array = np.asarray(points) @ self.placement[:, :2].T + self.placement[:, 2]
        return placed

    def line(self, positions: Array, colour: str, closed: bool = False, width: float = 1.5) -> None:
        """A line through some positions, with a dark rim."""
        polygon = QPolygonF([QPointF(x, y) for x, y in np.asarray(positions).tolist()])
        for ink, extra in ((_SHADE, 1.5), (QColor(colour), 0)):
            self.painter.setPen(
                QPen(ink, width + extra, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
            )
            (self.painter.drawPolygon if closed else self.painter.drawPolyline)(polygon)

    def text(self, text: str, align: Align, colour: str = theme.TEXT, area: QRectF | None = None) -> None:
        """Plain text on a dark patch, at a side or corner of an area, and never outside the pane."""
        if not text:
            return
        box = self.painter.boundingRect(area or self.pane.adjusted(6, 4, -6, -4), align, text)
        box.moveLeft(max(0, min(box.left(), self.pane.width() - box.width())))
        box.moveTop(max(0, min(box.top(), self.pane.height() - box.height())))
        self.painter.fillRect(box.adjusted(-3, -1, 3, 1), _SHADE)
        self.painter.setPen(QColor(colour))
        self.painter.drawText(box, align, text)
