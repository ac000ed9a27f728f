"""The pixel under the cursor, the window, the zoom, and the standing notice."""

import numpy as np
from PySide6.QtWidgets import QStatusBar

from core.models.opinion import DISCLAIMER
from viewer.window import theme
from viewer.window.view_state import ViewState


class StatusBar(QStatusBar):
    """Follows the view state."""

    def __init__(self, state: ViewState) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state = state
        self.pixel, self.view, self.activity = (theme.label(wrap=False) for _ in range(3))
        self.pixel.setMinimumWidth(270)
        for widget in (self.pixel, self.view, self.activity):
            self.addWidget(widget)
        self.addPermanentWidget(theme.label(DISCLAIMER, "notice", wrap=False))
        state.changed.connect(self._refresh)
        state.cursor_moved.connect(self._refresh)

    def _refresh(self) -> None:
        state, image = self._state, self._state.image
        pixel = view = ""
        if image is not None:
            pixel = f"{image.shape[1]} x {image.shape[0]} pixels"
            view = (
                f"window {state.contrast.width:.5g}, level {state.contrast.centre:.5g}    zoom "
                f"{state.zoom:.1f}x"
            )
            view += "    INVERTED" * state.inverted + "    overlays hidden" * (not state.overlays)
            if state.cursor is not None:
                row, column = (state.cursor[::-1] * image.shape).astype(int)
                values = ", ".join(f"{value:g}" for value in np.atleast_1d(image.values[row, column]))
                pixel = f"row {row}, column {column}: {values}"
        self.pixel.setText(pixel)
        self.view.setText(view)
