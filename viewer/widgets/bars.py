"""A row of the panel: a name, a bar and a number."""

from collections.abc import Iterable

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from core.inference.opinion import printed
from viewer.widgets import theme


class Bar(QWidget):
    """Shows a share from 0 to 1, or words in its place.

    `names` are those of the rows that it lines up with.
    """

    clicked = Signal()

    def __init__(self, name: str, names: Iterable[str], threshold: float | None = None) -> None:
        super().__init__()
        self.name, self._threshold, self._names = name, threshold, [name, *names]
        self.value: float | None = None
        self.words, self._colour = "…", theme.MUTED
        self.setFixedHeight(self.fontMetrics().height() + 3)
        self.setAccessibleName(name)

    def show_value(self, value: float | None, colour: str = theme.MUTED, words: str = "") -> None:
        """Set the share, and any words to show instead of a bar."""
        self.value, self._colour, self.words = value, colour, words
        self.setAccessibleDescription(words if value is None else f"{words} {printed(value)}")
        self.update()

    def mousePressEvent(self, _: QMouseEvent) -> None:
        """Say that the row was clicked."""
        self.clicked.emit()

    def paintEvent(self, _: QPaintEvent) -> None:
        """Paint the columns."""
        metrics, height = self.fontMetrics(), self.height()
        digits, end = metrics.horizontalAdvance("  >0.99"), self.width()
        start = min(max(map(metrics.horizontalAdvance, self._names)) + 12, 0.6 * self.width())
        middle = QRectF(start, 0, end - digits - start, height)
        with QPainter(self) as painter:

            def write(text: str, left: float, width: float, colour: str, side: Qt.AlignmentFlag) -> None:
                painter.setPen(QColor(colour))
                shortened = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(width))
                painter.drawText(
                    QRectF(left, 0, width, height), Qt.AlignmentFlag.AlignVCenter | side, shortened
                )

            left, right = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
            write(self.name, 0, middle.left() - 4, theme.TEXT, left)
            write(printed(self.value), middle.right(), digits, theme.TEXT, right)
            if self.words or self.value is None:
                write(self.words, middle.left(), middle.width(), self._colour, left)
                return
            track = QRectF(middle.left(), height / 2 - 3, middle.width(), 6)
            painter.fillRect(track, QColor(theme.TRACK))
            painter.fillRect(track.adjusted(0, 0, (self.value - 1) * track.width(), 0), QColor(self._colour))
            if self._threshold is not None:
                painter.fillRect(
                    QRectF(track.left() + self._threshold * track.width(), height / 2 - 6, 1, 12),
                    QColor(theme.TEXT),
                )
