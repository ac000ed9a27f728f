"""Work the window as a user does."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

Button, Modifier, Key = Qt.MouseButton, Qt.KeyboardModifier, Qt.Key
RAMP = np.tile(np.arange(60, dtype=np.uint16), (60, 1))


def settle(qtbot, window):
    def done():
        resting = (lab := window.lab.workspace) is not None and lab.sliders.resting.isActive()
        return window.navigator.settled and window.session.workers.idle and not resting

    qtbot.waitUntil(done, timeout=180_000)
    _lay_out()


def _lay_out():
    """A widget that has just been shown has no size until the layouts around it have run."""
    for _ in range(3):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def click(qtbot, button):
    _lay_out()
    assert not button.size().isEmpty()
    qtbot.mouseClick(button, Button.LeftButton)


def drag(qtbot, canvas, button, start, end, modifier=Modifier.NoModifier):
    qtbot.mousePress(canvas, button, modifier, QPoint(*start))
    qtbot.mouseMove(canvas, QPoint(*end))
    qtbot.mouseRelease(canvas, button, modifier, QPoint(*end))


def pixels(pane):
    pane.canvas.grab()
    return pane.canvas.picture and pane.canvas.picture.pixels


def texts(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def trace(qtbot, canvas, *points, modifier=Modifier.NoModifier):
    """Drag through points of the image."""
    positions = [canvas.to_widget(np.array(point)).toPoint() for point in points]
    qtbot.mousePress(canvas, Button.LeftButton, modifier, positions[0])
    for position in positions[1:]:
        qtbot.mouseMove(canvas, position)
    qtbot.mouseRelease(canvas, Button.LeftButton, modifier, positions[-1])


def wheel(canvas, notches, at=(80, 130), modifier=Modifier.NoModifier):
    at, turn = QPointF(*at), QPoint(0, 120 * notches)
    event = QWheelEvent(
        at, at, QPoint(), turn, Button.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(canvas, event)
