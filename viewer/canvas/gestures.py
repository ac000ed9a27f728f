"""The mouse on a canvas, as in reading-room viewers."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from core.annotations.markup import Mark
from core.support.types import Array
from viewer.canvas.canvas import Canvas
from viewer.canvas.drawing import Drawing

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier
_CLICK_SLACK, _WIPE_REACH = 4, 14

HELP = (
    ("Left drag", "Window and level of a grey image; pans a colour one"),
    ("Middle drag, or Shift + left drag", "Pan"),
    ("Wheel", "Slices in a series; otherwise zoom"),
    ("Ctrl + wheel, or right drag", "Zoom"),
    ("Ctrl + left drag", "Draw a region to measure"),
    ("Click on a small pane", "Swap it with the large one"),
    ("Double click", "Enlarge a pane, and back"),
    ("Right click", "The View menu"),
    ("1 to 9", "The file's own windows"),
)


class Gestures(QObject):
    """Turns a canvas's mouse events into changes of the shared view state."""

    pressed = Signal()
    selected = Signal()
    enlarge = Signal()
    menu = Signal(QPoint)
    region_drawn = Signal(object)
    scrolled = Signal(int)

    def __init__(self, canvas: Canvas, drawing: Drawing) -> None:
        super().__init__(canvas)
        self._canvas, self._state, self.drawing = canvas, canvas.state, drawing
        self.in_series, self._notches = False, 0.0
        self.selects = False
        """Whether the canvas is a thumbnail, on which the left button only chooses it."""
        self._drag, self._start, self._last = "", QPointF(), QPointF()
        canvas.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Take every mouse event of the canvas."""
        kind = event.type()
        if kind == QEvent.Type.Leave:
            self._state.point_at(None)
        elif isinstance(event, QWheelEvent):
            self._wheel(event)
            return True
        elif isinstance(event, QMouseEvent):
            twice = kind == QEvent.Type.MouseButtonDblClick and event.button() == Button.LeftButton
            if twice and self.selects:
                self._drag = ""  # the first click has swapped it, and the second must not swap it back
            elif twice and not self._state.tool:
                self.enlarge.emit()
            elif kind == QEvent.Type.MouseMove:
                self._move(event.position())
            elif kind == QEvent.Type.MouseButtonRelease:
                self._release(event)
            else:
                self.pressed.emit()
                self._drag, self._start, self._last = self._meaning(event), event.position(), event.position()
                if self._drag == "draw":
                    self.drawing.press(event.position())
                elif self._drag == "magnifier":
                    self._canvas.magnify(event.position())
            return True
        return False

    def _wheel(self, event: QWheelEvent) -> None:
        notches = event.angleDelta().y() / 120
        if not self.in_series or event.modifiers() & Modifier.ControlModifier:
            self._state.zoom_by(1.2**notches, self._canvas.to_image(event.position()))
            return
        self._notches -= notches  # a trackpad sends fractions
        if steps := int(self._notches):
            self._notches -= steps
            self.scrolled.emit(steps)

    def _meaning(self, press: QMouseEvent) -> str:
        image, canvas = self._state.image, self._canvas
        if canvas.blend == "wipe" and abs(press.position().x() - canvas.wipe * canvas.width()) < _WIPE_REACH:
            return "wipe"
        if self.selects and press.button() == Button.LeftButton:
            return "select"
        if image is None or not self._canvas.aligned:
            return ""
        if press.button() == Button.RightButton:
            return "zoom"
        if press.button() == Button.MiddleButton or press.modifiers() & Modifier.ShiftModifier:
            return "pan"
        if self._state.tool == "region" or press.modifiers() & Modifier.ControlModifier:
            return "region"
        if self._state.tool:
            return "magnifier" if self._state.tool == "magnifier" else "draw"
        return "pan" if image.is_colour else "window"

    def _move(self, position: QPointF) -> None:
        canvas, step = self._canvas, position - self._last
        if self._drag == "pan":
            self._state.pan(canvas.to_image(position) - canvas.to_image(self._last))
        elif self._drag == "zoom":
            self._state.zoom_by(1.01 ** -step.y(), canvas.to_image(self._start))
        elif self._drag == "wipe":
            canvas.wipe = min(max(position.x() / canvas.width(), 0), 1)
            canvas.refresh()
        elif self._drag == "window":
            self._state.drag_window(step.x(), step.y())
        elif self._drag == "region":
            top, left, bottom, right = self._box(position).tolist()
            self._state.sketch(Mark("rectangle", ((left, top), (right, bottom))))
        elif self._drag == "magnifier":
            canvas.magnify(position)
        elif self._drag == "draw":
            self.drawing.move(position)
        self._last = position
        self._state.point_at(canvas.to_image(position) if canvas.aligned else None)

    def _release(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, ""
        clicked = (event.position() - self._start).manhattanLength() < _CLICK_SLACK
        if drag == "draw":
            self.drawing.release(clicked)
        elif drag == "select":
            self.selected.emit()
        elif drag == "magnifier":
            self._canvas.magnify(None)
        elif drag == "region":
            self._state.sketch(None)
            box = self._box(event.position())
            self.region_drawn.emit(None if clicked or (box[2:] <= box[:2]).any() else box)
        elif clicked and event.button() == Button.RightButton:
            self.menu.emit(event.globalPosition().toPoint())

    def _box(self, position: QPointF) -> Array:
        corners = np.array([self._canvas.to_image(each)[::-1] for each in (self._start, position)]).clip(0, 1)
        return np.sort(corners, axis=0).ravel()
