"""The drawing tools: from presses and drags to marks."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QInputDialog

from core.annotations.markup import STROKES, Mark, Markup, Point, Shape
from viewer.canvas.canvas import Canvas


class Tool(NamedTuple):
    """A job for the left button. One with an icon is in the toolbar."""

    title: str
    key: str
    icon: str | None
    hint: str


TOOLS = {
    "": Tool("Window and pan", "W", "contrast", ""),
    "length": Tool("Length", "D", "ruler", "Drag from one end to the other."),
    "angle": Tool(
        "Angle", "A", "triangle-right", "Drag from one end to the vertex, then click the other end."
    ),
    "rectangle": Tool("Rectangle", "Q", None, "Drag from corner to corner."),
    "ellipse": Tool("Ellipse", "E", "circle-dashed", "Drag from corner to corner."),
    "freehand": Tool("Freehand", "F", None, "Drag around the region."),
    "ratio": Tool(
        "Cardiothoracic ratio", "C", "heart", "Drag across the heart, then across the inside of the chest."
    ),
    "arrow": Tool("Arrow", "O", "move-up-right", "Drag towards the point."),
    "text": Tool("Text", "T", "type", "Click where the text goes."),
    "brush": Tool("Brush", "B", "brush", "Paint into the segmentation. [ and ] change the size."),
    "eraser": Tool("Eraser", "X", "eraser", "Rub out of the segmentation. [ and ] change the size."),
    "region": Tool(
        "Region", "M", "square-dashed-mouse-pointer", "Drag a box to measure it, or to mark part of a slide."
    ),
    "magnifier": Tool("Magnifier", "G", "search", "Hold the left button over the picture."),
}

_REACH = 8


class Drawing:
    """Dragging a handle of an existing mark moves it."""

    def __init__(self, canvas: Canvas, edit: Callable[[Callable[[Markup], None]], None]) -> None:
        self._canvas, self._state, self._edit = canvas, canvas.state, edit
        self._held = -1

    def mark_at(self, position: QPointF) -> tuple[Mark, int] | None:
        """The newest mark with a point near a position, and that point's index."""
        opened = self._canvas.opened
        for mark in reversed(opened.markup.marks if opened and self._state.overlays else ()):
            gaps = (
                [
                    (self._canvas.to_widget(np.array(point)) - position).manhattanLength()
                    for point in mark.points
                ]
                if mark.shape not in STROKES
                else []
            )
            if gaps and min(gaps) <= _REACH:
                return mark, gaps.index(min(gaps))
        return None

    def press(self, position: QPointF) -> None:
        """Start a mark, carry on with one of two parts, or pick up a handle."""
        state, point, self._held = self._state, self._point(position), -1
        if state.draft is not None:
            state.sketch(
                replace(
                    state.draft, points=state.draft.points + (point,) * (1 + (state.draft.shape == "ratio"))
                )
            )
        elif (
            state.tool not in (*STROKES, "freehand")
            and (found := self.mark_at(position))
            and found[0].shape != "freehand"
        ):
            self._held = found[1]
            state.sketch(found[0], found[0])
        else:
            radius = state.brush_pixels / float(np.hypot(*self._canvas.placement()[:, 0]))
            state.sketch(
                Mark(cast("Shape", state.tool), (point,) * (1 + (state.tool != "text")), radius=radius)
            )

    def move(self, position: QPointF) -> None:
        """Follow the mouse."""
        if (draft := self._state.draft) is None:
            return
        points = list(draft.points)
        if draft.shape in (*STROKES, "freehand"):
            points.append(self._point(position))
        else:
            points[self._held] = self._point(position)
        self._state.sketch(replace(draft, points=tuple(points)), self._state.replaced)

    def release(self, clicked: bool) -> None:
        """Keep the mark if it is complete. A mere click draws no line or region."""
        mark, old = self._state.draft, self._state.replaced
        if mark is None or (not clicked and len(mark.points) < {"angle": 3, "ratio": 4}.get(mark.shape, 0)):
            return
        self._state.sketch(None)
        if mark.shape == "text" and (old is None or clicked):
            text, accepted = QInputDialog.getText(self._canvas, "Text", "Write on the image:", text=mark.text)
            if accepted:
                self._edit(lambda markup: markup.put(replace(mark, text=text) if text.strip() else None, old))
        elif not clicked or mark.shape in STROKES or (old is None and len(mark.points) == 3):
            self._edit(lambda markup: markup.put(mark, old))

    def _point(self, position: QPointF) -> Point:
        x, y = self._canvas.to_image(position).clip(0, 1).tolist()
        return x, y
