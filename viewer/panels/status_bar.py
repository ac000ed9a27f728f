"""The pixel under the cursor, the window, the zoom, and the standing notice."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QStatusBar

from core.inference.opinion import DISCLAIMER
from core.session.notices import Notices
from viewer.canvas.image_area import ImageArea
from viewer.widgets import theme

_COVER_MILLISECONDS = 5000


class StatusBar(QStatusBar):
    """Describes the image under the mouse, or else the one that the keys act on."""

    def __init__(self, area: ImageArea, notices: Notices) -> None:
        super().__init__(sizeGripEnabled=False)
        self._area, self._notices, self._states = area, notices, (area.state, area.comparison.state)
        self.pixel, self.view, self.hint = (theme.label(wrap=False) for _ in range(3))
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint.setObjectName("hint")
        self.pixel.setMinimumWidth(190)
        self.view.setMinimumWidth(1)
        for widget in (self.pixel, self.view, self.hint):
            self.addWidget(widget, int(widget is self.hint))
        self.addPermanentWidget(theme.label(DISCLAIMER, "notice", wrap=False))
        for state in self._states:
            state.changed.connect(self._refresh)
            state.marks_changed.connect(self._refresh)
        area.activated.connect(self._refresh)
        notices.changed.connect(self._show_hint)

    def _show_hint(self) -> None:
        """A hint that has no room beside the numbers covers them for a while."""
        if (text := self._notices.current_hint) != self.hint.text():
            self.clearMessage()
            self.hint.setText(text)
            if text and self.hint.sizeHint().width() > self.hint.width():
                self.showMessage(text, _COVER_MILLISECONDS)

    def _refresh(self) -> None:
        pointed = (state for state in self._states if state.cursor is not None)
        state = next(pointed, self._area.active.canvas.state)
        image = state.image
        pixel = view = ""
        if image is not None:
            rows, columns = (image.slide.rows, image.slide.columns) if image.slide else image.shape
            pixel = f"{columns} x {rows} pixels"
            view = (
                f"window {state.contrast.width:.5g}, level {state.contrast.centre:.5g}    zoom "
                f"{state.zoom:.1f}x"
            )
            view += "    overlays hidden" * (not state.overlays)
            if state.cursor is not None:
                row, column = (state.cursor[::-1] * image.shape).astype(int)
                values = ", ".join(f"{value:g}" for value in np.atleast_1d(image.values[row, column]))
                pixel = f"row {row}, column {column}: {values}"
                if image.slide:
                    pixel = "row {:.0f}, column {:.0f}".format(*state.cursor[::-1] * (rows, columns) - 0.5)
        self.pixel.setText(pixel)
        self.view.setText(view)
