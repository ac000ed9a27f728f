"""A second image beside the open one, to compare with a prior."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QPushButton, QSizePolicy, QWidget

from core.session.open_image import OpenImage
from viewer.canvas.canvas import Canvas
from viewer.canvas.gestures import Gestures
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class Comparison(QWidget):
    """Has a window of its own, and shares pan and zoom while linked. No opinion is ever about this image."""

    def __init__(self, main: ViewState) -> None:
        super().__init__()
        self._main, self.state = main, ViewState()
        self.canvas = Canvas(self.state)
        self.canvas.leading, self._gestures = True, Gestures(self.canvas)
        self.title, self.linked, self.dismiss = (
            theme.label(role="notice", wrap=False),
            QCheckBox("Linked"),
            QPushButton("Close"),
        )
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.linked.setChecked(True)
        for button in (self.linked, self.dismiss):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.note = theme.label(role="notice", wrap=False)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.note.setFixedHeight(self.fontMetrics().height() + 6)
        self.setLayout(
            theme.column(theme.row(self.title, self.linked, self.dismiss), self.canvas, self.note, spacing=0)
        )
        main.changed.connect(self._follow)
        self.linked.toggled.connect(self._follow)
        self.state.changed.connect(self._lead)
        self.hide()

    def pin(self, case: OpenImage | None) -> None:
        """Hold an image that has been read, or with None let it go."""
        self.setVisible(False)
        self.canvas.display(case)
        self.state.show(case.image if case else None)
        self.setVisible(case is not None)
        self._follow()

    def name_against(self, opened: OpenImage | None) -> None:
        """Say which image this is, and warn if it is another patient's."""
        if (case := self.canvas.case) is None or case.image is None:
            return
        self.title.setText(" Prior" + ("" if self._main.anonymous else f": {case.name}"))
        other = opened is not None and case.series.patient != opened.series.patient
        self.note.setText(" ANOTHER PATIENT." * other + " The opinion is of the image on the right.")

    def _follow(self) -> None:
        self.state.anonymous, self.state.overlays = self._main.anonymous, self._main.overlays
        self.canvas.refresh()
        if self.linked.isChecked() and not self.isHidden():
            self.state.follow(self._main)

    def _lead(self) -> None:
        if self.linked.isChecked() and not self.isHidden():
            self._main.follow(self.state)
