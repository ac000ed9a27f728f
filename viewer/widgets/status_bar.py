"""The pixel under the cursor, the window, the zoom, and the standing notice."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QStatusBar

from core.inference.opinion import DISCLAIMER
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class StatusBar(QStatusBar):
    """Follows the view state."""

    def __init__(self, state: ViewState) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state = state
        self.pixel, self.view, self.hint = (theme.label(wrap=False) for _ in range(3))
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint.setObjectName("hint")
        self.pixel.setMinimumWidth(230)
        for widget in (self.pixel, self.view, self.hint):
            self.addWidget(widget, int(widget is self.hint))
        self.addPermanentWidget(theme.label(DISCLAIMER, "notice", wrap=False))
        state.changed.connect(self._refresh)
        state.marks_changed.connect(self._refresh)

    def _refresh(self) -> None:
        state, image = self._state, self._state.image
        pixel = view = ""
        if image is not None:
            rows, columns = (image.slide.rows, image.slide.columns) if image.slide else image.shape
            pixel = f"{columns} x {rows} pixels"
            view = (
                f"window {state.contrast.width:.5g}, level {state.contrast.centre:.5g}    zoom "
                f"{state.zoom:.1f}x"
            )
            view += "    INVERTED" * state.inverted + "    overlays hidden" * (not state.overlays)
            if state.cursor is not None:
                row, column = (state.cursor[::-1] * image.shape).astype(int)
                values = ", ".join(f"{value:g}" for value in np.atleast_1d(image.values[row, column]))
                pixel = f"row {row}, column {column}: {values}"
                if image.slide:
                    pixel = "row {:.0f}, column {:.0f}".format(*state.cursor[::-1] * (rows, columns) - 0.5)
        self.pixel.setText(pixel)
        self.view.setText(view)
