"""Ask what to do about identity that is burnt into a picture, before an anonymous export."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from core.export.deidentify import Box, BurntInIdentityError, Deidentifier
from core.export.pictures import true_to_shape
from core.io import Image
from core.session.exports import Exports
from viewer.widgets import theme

_SIDE = 560


def export(parent: QWidget, exports: Exports, write: Callable[[Deidentifier | None], Sequence[Path]]) -> None:
    """Write files that hold pictures. `write` gets a deidentifier if identity is hidden, and may rerun."""
    exports.run_each(
        [lambda batch: batch.paths.extend(write(batch.deidentifier))], partial(ask_about_burnt_in, parent)
    )


def ask_about_burnt_in(parent: QWidget, deidentifier: Deidentifier, question: BurntInIdentityError) -> bool:
    """Give the user's answer to the deidentifier. True if the export should be tried again."""
    dialog = BurntInDialog(parent, question.image)
    if answered := bool(dialog.exec()):
        deidentifier.decide(question, dialog.picture.boxes)
    dialog.deleteLater()
    return answered


class BurntInDialog(QDialog):
    """The picture, on which the user drags over the text."""

    def __init__(self, parent: QWidget, image: Image) -> None:
        super().__init__(parent)
        self.setWindowTitle("Identity in the picture")
        buttons, role = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel), QDialogButtonBox.ButtonRole
        self.blank = buttons.addButton("Export with these areas blanked", role.AcceptRole)
        self.keep = buttons.addButton("Export with the identity showing", role.AcceptRole)
        self.undo = buttons.addButton("Undo", role.ResetRole)
        self.picture = _Picture(self, image)
        self.keep.setAutoDefault(False)
        self.undo.clicked.connect(self.picture.undo)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        words = theme.label(
            "This file says that the patient's identity is burnt into its pixels. Drag over each piece of "
            "text to blank it in the export. The file itself is not changed."
        )
        self.setLayout(layout := theme.column(words, self.picture, buttons, margin=12))
        layout.setAlignment(self.picture, Qt.AlignmentFlag.AlignHCenter)
        self.refresh()

    def refresh(self) -> None:
        """Offer only the answer that matches the picture."""
        drawn = bool(self.picture.boxes)
        self.blank.setEnabled(drawn)
        self.undo.setEnabled(drawn)
        self.keep.setEnabled(not drawn)
        self.picture.update()


class _Picture(QWidget):
    def __init__(self, dialog: BurntInDialog, image: Image) -> None:
        super().__init__()
        self._dialog, self.boxes = dialog, list[Box]()
        self._pixmap = theme.pixmap(true_to_shape(image.display, image.pixel_aspect, _SIDE))
        self._start, self._dragged = QPointF(), QRectF()
        self.setFixedSize(self._pixmap.size())
        self.setCursor(Qt.CursorShape.CrossCursor)

    def undo(self) -> None:
        self.boxes.pop()
        self._dialog.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._dragged = QRectF(self._start, event.position()).normalized() & QRectF(self.rect())
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        area, self._dragged, rows, columns = self._dragged, QRectF(), self.height(), self.width()
        if not area.isEmpty():
            self.boxes.append(
                (area.top() / rows, area.left() / columns, area.bottom() / rows, area.right() / columns)
            )
        self._dialog.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, columns = self.height(), self.width()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            painter.setPen(QColor(theme.SERIOUS))
            painter.setBrush(QColor("black"))
            for top, left, bottom, right in self.boxes:
                painter.drawRect(
                    QRectF(QPointF(left * columns, top * rows), QPointF(right * columns, bottom * rows))
                )
            painter.drawRect(self._dragged)
