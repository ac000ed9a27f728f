"""Dark, quiet colours, and the few plain widgets that every part of the window is made of."""

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPalette, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QProgressBar,
    QToolButton,
    QWidget,
)

import resources
from core.support.types import Array

# The accents are from the Okabe-Ito set, and never carry a meaning that the words do not.
SERIOUS, CALM, MUTED, TEXT, TRACK = "#e69f00", "#56b4e9", "#8d96a0", "#dde2e7", "#2b3138"
DOUBTFUL = "#f0e442"


def apply_theme(application: QApplication) -> None:
    """Give the application its name, icon and look."""
    application.setApplicationName("Consilium")
    application.setDesktopFileName("consilium")
    application.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
    application.setStyle("Fusion")
    palette = QPalette(QColor(TRACK), QColor("#171a1e"))
    role = QPalette.ColorRole
    for name, colour in (
        (role.Base, "#121417"),
        (role.Highlight, "#24506b"),
        (role.Link, CALM),
        (role.PlaceholderText, MUTED),
    ):
        palette.setColor(name, QColor(colour))
    application.setPalette(palette)
    application.setStyleSheet((resources.FOLDER / "style.qss").read_text("utf-8"))


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """A label that never reads its text as markup. `role` picks a rule of the style sheet."""
    widget = QLabel(text, wordWrap=wrap)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(role)
    return widget


def tool_button(text: str, tip: str) -> QToolButton:
    """A small button that leaves the keyboard where it is."""
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def restyle(widget: QWidget) -> None:
    """Look up a widget's rule again, after its role has changed."""
    widget.style().unpolish(widget)
    widget.style().polish(widget)
    QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))


def step_choice(box: QComboBox, by: int) -> None:
    """Choose a box's next or previous entry, as if by hand."""
    if box.count():
        box.setCurrentIndex((box.currentIndex() + by) % box.count())
        box.activated.emit(box.currentIndex())


def set_text(widget: QLabel, text: str | None) -> None:
    """Show a text, or hide the label if there is none."""
    widget.setText(text or "")
    widget.setVisible(bool(text))


def set_progress(bar: QProgressBar, done: int, total: int) -> None:
    """Move a bar in the next frame. Left to itself, it would repaint the whole window on the spot."""
    bar.setUpdatesEnabled(False)
    bar.setRange(0, total)
    bar.setValue(done)
    bar.setUpdatesEnabled(True)


def pixmap(picture: Array) -> QPixmap:
    """An 8-bit grey or RGB picture for Qt."""
    pixels = np.ascontiguousarray(picture)
    form = QImage.Format.Format_Grayscale8 if pixels.ndim == 2 else QImage.Format.Format_RGB888
    # The converted copy owns its pixels, which a pixmap may go on sharing.
    image = QImage(pixels.data, pixels.shape[1], len(pixels), pixels.strides[0], form)
    return QPixmap.fromImage(image.convertToFormat(QImage.Format.Format_RGB32))


def column(*parts: QWidget | QLayout, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """Widgets from top to bottom."""
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def row(*parts: QWidget | QLayout, stretch: int = 0, margin: int = 0) -> QBoxLayout:
    """Widgets from left to right, of which the one at index `stretch` takes the spare room."""
    layout = column(*parts, margin=margin)
    layout.setDirection(QBoxLayout.Direction.LeftToRight)
    layout.setStretch(stretch, 1)
    return layout
