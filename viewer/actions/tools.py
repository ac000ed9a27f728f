"""The commands of the Tools menu."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QInputDialog

from core.annotations.markup import STROKES
from core.annotations.rulers import Scale, physical
from core.session.notices import Notices
from viewer.canvas.drawing import TOOLS
from viewer.canvas.image_area import ImageArea
from viewer.shell import Shell

_BRUSH_STEP = 1.4


class ToolActions:
    """A tool stays chosen until another is, or until Esc. It works on the open image and on the prior."""

    def __init__(self, shell: Shell, area: ImageArea, notices: Notices) -> None:
        self._area, self._state, self._notices = area, area.state, notices
        add = partial(shell.menus.add, "Tools")
        self.choices = {
            name: add(tool.title, partial(self.choose, name), tool.key, icon=tool.icon)
            for name, tool in TOOLS.items()
        }
        shell.menus.one_of(*self.choices.values())
        shell.menus.separate("Tools")
        add("Smaller brush", partial(self._resize_brush, 1 / _BRUSH_STEP), "[")
        add("Larger brush", partial(self._resize_brush, _BRUSH_STEP), "]")
        add("Calibrate by the newest length…", self._calibrate, "Shift+D")
        add("Delete the mark under the mouse, or the newest", self._delete, "Del", "Backspace", repeat=False)
        add("Undo", partial(self._step, -1), "Ctrl+Z")
        add("Redo", partial(self._step, 1), "Ctrl+Shift+Z", "Ctrl+Y")
        shell.menus.separate("Tools")
        shell.escapes.append(self._escape)

    def choose(self, tool: str) -> None:
        """Give the left button a job."""
        was = self._state.tool
        self._state.use_tool(tool)
        self.choices[tool].setChecked(True)
        self._notices.hint(TOOLS[tool].hint)
        if tool in STROKES or was in STROKES:
            self._area.show_outlines(tool in STROKES)

    def _escape(self) -> bool:
        """Drop the unfinished mark, or else leave the tool."""
        if (state := self._area.active.canvas.state).draft is not None:
            state.sketch(None)
        elif state.tool:
            self.choose("")
        else:
            return False
        return True

    def _resize_brush(self, factor: float) -> None:
        self._state.brush_pixels = int(np.clip(round(self._state.brush_pixels * factor), 2, 100))
        self._state.tool_changed.emit()
        self._notices.hint(f"Brush radius: {self._state.brush_pixels} screen pixels.")

    def _step(self, changes: int) -> None:
        pane = self._area.active
        pane.canvas.state.sketch(None)
        pane.viewport.edit(lambda markup: markup.step(changes))

    def _delete(self) -> None:
        pane = self._area.active
        if (image := pane.viewport.image) is None or not image.markup.marks:
            return
        cursor = pane.canvas.state.cursor
        found = None if cursor is None else pane.gestures.drawing.mark_at(pane.canvas.to_widget(cursor))
        pane.viewport.edit(lambda markup: markup.put(None, found[0] if found else markup.marks[-1]))

    def _calibrate(self) -> None:
        """Ask how long the newest length really is, and scale the image by that."""
        viewport = self._area.active.viewport
        opened = viewport.image
        lengths = [mark for mark in opened.markup.marks if mark.shape == "length"] if opened else []
        if opened is None or opened.image is None or not lengths:
            self.choose("length")
            self._notices.hint("Draw a length on something of known size, then calibrate.")
            return
        start, end = physical(lengths[-1].outline(), opened.image, Scale.of(opened.image, 1))
        pixels = float(np.hypot(*(end - start)))
        millimetres, accepted = QInputDialog.getDouble(
            self._area, "Calibrate", "The newest length, in millimetres:", 10, 0.001, 5000, 3
        )
        if accepted and pixels and viewport.image is opened:
            viewport.edit(lambda markup: markup.calibrate(millimetres / pixels))
