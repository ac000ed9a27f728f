"""A report's pages on the screen and on paper."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QScrollArea, QWidget

_GAP = 8


class Preview(QScrollArea):
    """Pages one under the other, as wide as there is room."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Preview of the report")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.sheets = _Sheets()
        self.setWidget(self.sheets)

    def show_pages(self, pages: Sequence[bytes]) -> None:
        """Show some PNG files, at the place that the user has scrolled to."""
        self.sheets.pages = pages
        self.sheets.fit()


class _Sheets(QWidget):
    """Only the pages in sight are decoded, so that a long report keeps up with typing."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: Sequence[bytes] = ()
        self._drawn: dict[int, QImage] = {}

    @property
    def _step(self) -> int:
        return round(self.width() * 297 / 210) + _GAP

    def fit(self) -> None:
        self._drawn.clear()
        self.setMinimumHeight(self._step * len(self.pages))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        area, step, ratio = event.rect(), self._step, self.devicePixelRatioF()
        with QPainter(self) as painter:
            for number in range(area.top() // step, min(area.bottom() // step + 1, len(self.pages))):
                if number not in self._drawn:
                    page, smooth = (
                        QImage.fromData(self.pages[number]),
                        Qt.TransformationMode.SmoothTransformation,
                    )
                    self._drawn[number] = page.scaledToWidth(round(self.width() * ratio), smooth)
                painter.drawImage(QRect(0, number * step, self.width(), step - _GAP), self._drawn[number])


def print_pages(printer: QPrinter, pages: Sequence[bytes]) -> bool:
    """Print some PNG files, each as large as the paper allows. False if the printer cannot be used."""
    printer.setFullPage(True)  # the pages have margins of their own
    painter = QPainter()
    if not painter.begin(printer):
        return False
    for number, content in enumerate(pages[max(printer.fromPage() - 1, 0) : printer.toPage() or None]):
        if number:
            printer.newPage()
        page, paper = QImage.fromData(content), painter.viewport()
        size: QSize = page.size().scaled(paper.size(), Qt.AspectRatioMode.KeepAspectRatio)
        painter.drawImage(QRect((paper.width() - size.width()) // 2, 0, size.width(), size.height()), page)
    return painter.end()
