"""The strip under a pane that says what its colours mean."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from core.processing.steps import Colours, Outline
from core.rendering.layers import OUTLINE_COLOUR, PALETTE, Layer
from viewer.widgets import theme


class Legend(QWidget):
    """A swatch or a colour ramp with its words; blank for plain pictures."""

    def __init__(self) -> None:
        super().__init__()
        self._look: Colours | Outline | None = None
        self.words = ""
        self.setFixedHeight(self.fontMetrics().height() + 6)

    def say(self, words: str) -> None:
        """Set what to show while there are no colours to explain."""
        self.words = words
        self.update()

    def explain(self, layer: Layer | None) -> None:
        """Describe a layer."""
        look = layer.step.look if layer else None
        if layer and layer.empty:
            look = Outline("nothing outlined")
        look = look if isinstance(look, Colours | Outline) else None
        if look != self._look:
            self._look = look
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        """Paint from left to right."""
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setPen(QColor(theme.MUTED))
            area, left = self.rect().adjusted(8, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter
            if self._look is None:
                painter.drawText(area, left, self._fitted(self.words, area))
                return
            top = self.height() // 2 - 4
            if isinstance(self._look, Outline):
                swatch, words = QRect(area.left(), top, 14, 8), self._look.legend
                painter.fillRect(swatch, QColor(*OUTLINE_COLOUR))
            else:
                painter.drawText(area, left, self._look.low)
                swatch = QRect(
                    area.left() + self.fontMetrics().horizontalAdvance(self._look.low) + 6, top, 56, 8
                )
                painter.drawImage(swatch, QImage(PALETTE.tobytes(), 256, 1, QImage.Format.Format_RGBA8888))
                words = self._look.high
            area.setLeft(swatch.right() + 7)
            painter.drawText(area, left, self._fitted(words, area))

    def _fitted(self, words: str, area: QRect) -> str:
        return self.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, area.width())
