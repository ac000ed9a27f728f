"""The commands of the Tools menu."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QInputDialog

from core.annotations.markup import STROKES
from core.annotations.rulers import Scale, physical
from viewer.canvas.drawing import TOOLS

if TYPE_CHECKING:
    from viewer.main_window import MainWindow


class Tools:
    """A tool stays chosen until another is, or until Esc."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self._state, self._session = window, window.state, window.session

    def choose(self, tool: str) -> None:
        """Give the left button a job."""
        window, (name, _, hint) = self._window, TOOLS[tool]
        self._state.tool = tool
        self._state.sketch(None)
        if tool and not self._state.overlays:
            self._state.toggle_overlays()
        window.controls.tools[tool].setChecked(True)
        window.controls.tool_button.setText(name)
        window.status.hint.setText(hint)
        if tool in STROKES:
            window.grid.ensure_shown("segmentation")

    def escape(self) -> None:
        """Drop the unfinished mark; or else leave the tool; or else show the image as it opened."""
        if self._state.draft is not None:
            self._state.sketch(None)
        elif self._state.tool:
            self.choose("")
        else:
            self._state.reset()

    def resize_brush(self, factor: float) -> None:
        """Change the radius of the brush and the eraser."""
        self._state.brush_pixels = int(np.clip(round(self._state.brush_pixels * factor), 2, 100))
        self._window.status.hint.setText(f"Brush radius: {self._state.brush_pixels} screen pixels.")

    def step(self, changes: int) -> None:
        """Undo or redo."""
        self._state.sketch(None)
        self._session.edit(lambda markup: markup.step(changes))

    def delete(self) -> None:
        """Remove the mark whose handle is under the mouse, or else the newest."""
        if (case := self._session.case) is None or not case.markup.marks:
            return
        pane, cursor = (
            next(pane for pane in self._window.grid.panes if pane.canvas.leading),
            self._state.cursor,
        )
        drawing = pane.gestures.drawing
        found = drawing.mark_at(pane.canvas.to_widget(cursor)) if drawing and cursor is not None else None
        self._session.edit(lambda markup: markup.put(None, found[0] if found else markup.marks[-1]))

    def calibrate(self) -> None:
        """Ask how long the newest length really is, and scale the image by that."""
        case = self._session.case
        lengths = [mark for mark in case.markup.marks if mark.shape == "length"] if case else []
        if case is None or case.image is None or not lengths:
            self.choose("length")
            self._window.status.hint.setText("Draw a length on something of known size, then calibrate.")
            return
        pixels = float(
            np.hypot(
                *np.diff(physical(lengths[-1].outline(), case.image, Scale.of(case.image, 1)), axis=0)[0]
            )
        )
        millimetres, accepted = QInputDialog.getDouble(
            self._window, "Calibrate", "The newest length, in millimetres:", 10, 0.001, 5000, 3
        )
        if accepted and pixels and self._session.case is case:
            self._session.edit(lambda markup: markup.calibrate(millimetres / pixels))
