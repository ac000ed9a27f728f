"""A small chart for the side panel. It needs no plotting library, which would delay the first picture."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from core.support.types import Array
from viewer.widgets import theme


class Chart(QWidget):
    """Upright bars of heights from 0 to 1, with words under each end. A missing height is NaN."""

    clicked = Signal(int)
    """The index of a bar."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.heights: Array = np.empty(0)
        self._ends: tuple[str, str] = ("", "")
        self._threshold: float | None = None
        self._marked: int | None = None
        self.setFixedHeight(height)

    def show_bars(self, heights: Array, ends: tuple[str, str], threshold: float | None = None) -> None:
        """Replace the bars. Those that reach the dashed line at `threshold` stand out."""
        self.heights, self._ends, self._threshold = heights, ends, threshold
        self.update()

    def mark(self, index: int) -> None:
        """Draw a line through one bar."""
        self._marked = index
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Say which bar was clicked."""
        if count := len(self.heights):
            self.clicked.emit(min(int(event.position().x() / self.width() * count), count - 1))

    def paintEvent(self, _: QPaintEvent) -> None:
        """Paint the bars, the lines and the words."""
        if not len(self.heights):
            return
        floor, step = self.height() - self.fontMetrics().height() - 2, self.width() / len(self.heights)
        with QPainter(self) as painter:
            for index in np.flatnonzero(self.heights > 0).tolist():
                share = min(float(self.heights[index]), 1)
                reaches = self._threshold is not None and share >= self._threshold
                bar = QRectF(index * step, floor, max(step - (step > 5), 1), -max(share * floor, 1))
                painter.fillRect(bar.normalized(), QColor(theme.SERIOUS if reaches else theme.CALM))
            painter.setPen(QColor(theme.MUTED))
            painter.drawLine(QLineF(0, floor, self.width(), floor))
            for words, side in zip(
                self._ends, (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), strict=True
            ):
                painter.drawText(self.rect(), side | Qt.AlignmentFlag.AlignBottom, words)
            if self._threshold is not None:
                painter.setPen(QPen(QColor(theme.MUTED), 1, Qt.PenStyle.DashLine))
                level = (1 - self._threshold) * floor
                painter.drawLine(QLineF(0, level, self.width(), level))
            if self._marked is not None:
                painter.setPen(QColor(theme.TEXT))
                top = QPointF((self._marked + 0.5) * step, 0)
                painter.drawLine(top, top + QPointF(0, floor + 3))
