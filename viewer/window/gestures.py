"""The mouse on a canvas, as in reading-room viewers."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from core.types import Array
from viewer.window.canvas import Canvas

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier
_CLICK_SLACK = 4

HELP = (
    ("Left drag", "Window and level of a grey image; pans a colour one"),
    ("Middle drag, or Shift + left drag", "Pan"),
    ("Wheel, or right drag", "Zoom"),
    ("Ctrl + left drag", "Draw a region to measure"),
    ("Double click", "Enlarge a pane, and back"),
    ("Right click", "The View menu"),
)


class Gestures(QObject):
    """Turns a canvas's mouse events into changes of the shared view state."""

    enlarge = Signal()
    menu = Signal(QPoint)
    region_drawn = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._state = canvas, canvas.state
        self._drag, self._start, self._last = "", QPointF(), QPointF()
        canvas.viewport().installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Take every mouse event of the canvas."""
        kind = event.type()
        if kind == QEvent.Type.Leave:
            self._state.point_at(None)
        elif isinstance(event, QWheelEvent):
            self._state.zoom_by(
                1.2 ** (event.angleDelta().y() / 120), self._canvas.to_image(event.position())
            )
            return True
        elif isinstance(event, QMouseEvent):
            if kind == QEvent.Type.MouseButtonDblClick and event.button() == Button.LeftButton:
                self.enlarge.emit()
            elif kind == QEvent.Type.MouseMove:
                self._move(event.position())
            elif kind == QEvent.Type.MouseButtonRelease:
                self._release(event)
            else:
                self._drag, self._start, self._last = self._meaning(event), event.position(), event.position()
            return True
        return False

    def _meaning(self, press: QMouseEvent) -> str:
        image = self._state.image
        if image is None or not self._canvas.aligned:
            return ""
        if press.button() == Button.RightButton:
            return "zoom"
        if press.button() == Button.MiddleButton or press.modifiers() & Modifier.ShiftModifier:
            return "pan"
        if self._state.drawing or press.modifiers() & Modifier.ControlModifier:
            return "region"
        return "pan" if image.is_colour else "window"

    def _move(self, position: QPointF) -> None:
        canvas, step = self._canvas, position - self._last
        if self._drag == "pan":
            self._state.pan(canvas.to_image(position) - canvas.to_image(self._last))
        elif self._drag == "zoom":
            self._state.zoom_by(1.01 ** -step.y(), canvas.to_image(self._start))
        elif self._drag == "window":
            self._state.drag_window(step.x(), step.y())
        elif self._drag == "region":
            canvas.display(canvas.base, canvas.drawn, canvas.message, self._box(position))
        self._last = position
        self._state.point_at(canvas.to_image(position) if canvas.aligned else None)

    def _release(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, ""
        clicked = (event.position() - self._start).manhattanLength() < _CLICK_SLACK
        if drag == "region":
            box = self._box(event.position())
            self.region_drawn.emit(None if clicked or (box[2:] <= box[:2]).any() else box)
        elif clicked and event.button() == Button.RightButton:
            self.menu.emit(event.globalPosition().toPoint())

    def _box(self, position: QPointF) -> Array:
        corners = np.array([self._canvas.to_image(each)[::-1] for each in (self._start, position)]).clip(0, 1)
        return np.sort(corners, axis=0).ravel()
