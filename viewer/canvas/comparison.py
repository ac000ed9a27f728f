"""A prior beside the open image."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from core.session.relation import relation
from core.session.viewport import Viewport
from viewer.canvas.pane import Pane
from viewer.canvas.view_state import ViewState
from viewer.widgets import icons, theme


class Comparison(QWidget):
    """Has a window of its own. It shares the tool and the overlays, and while linked the pan and zoom."""

    def __init__(self, prior: Viewport, opened: Viewport, main: ViewState) -> None:
        super().__init__()
        self._prior, self._opened, self._main, self.state = prior, opened, main, ViewState(prior)
        self.pane = Pane(prior, self.state, "original")
        self.canvas, self.canvas.leading = self.pane.canvas, True
        self.title = theme.label(role="prior", wrap=False)
        self.linked, self.dismiss = QCheckBox("Linked"), theme.tool_button("Close", "Close the prior (K)")
        self.linked.setChecked(True)
        self.linked.setToolTip("Pan, zoom and scroll together (Shift+K)")
        self.linked.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.dismiss.setIcon(icons.icon("x"))
        self.pane.heading.insertWidget(0, self.title)
        for button in (self.linked, self.dismiss):
            self.pane.heading.addWidget(button)
        for each in (self.title, self.linked, self.dismiss):
            each.setFixedHeight(self.pane.picker.sizeHint().height())
        self.setLayout(theme.column(self.pane))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._following: tuple[object, int] = (None, 0)
        self.dismiss.clicked.connect(lambda: prior.open(None))
        self.pane.gestures.scrolled.connect(self._scroll)
        for signal in (main.changed, main.tool_changed, self.linked.toggled):
            signal.connect(self._follow)
        self.state.moved.connect(self._lead)
        prior.events.connect_state(self._refresh)
        prior.events.view_drawn.connect(self.pane.refresh)
        opened.events.connect_state(self._refresh)
        opened.events.opened.connect(self._keep_pace)
        self.hide()

    def _refresh(self) -> None:
        prior = self._prior.image
        self.setVisible(prior is not None)
        self.pane.refresh()
        if prior is not None:
            self.title.setText(relation(self._prior, self._opened).value)
            self.pane.legend.say(f"The opinion is of the image on the right.  {prior.name}")
            self._follow()

    def _scroll(self, by: int) -> None:
        if (prior := self._prior.image) is not None:
            index = min(max(prior.index + by, 0), len(prior.series.sources) - 1)
            if index != prior.index:
                self._prior.open(prior.series, index)

    def _keep_pace(self) -> None:
        """Move through another stack by as many slices as the open one has moved."""
        opened, prior, (series, index) = self._opened.image, self._prior.image, self._following
        self._following = (opened.series, opened.index) if opened else (None, 0)
        if opened and prior and self.linked.isChecked() and opened.series is series is not prior.series:
            self._scroll(opened.index - index)

    def _follow(self) -> None:
        if not self.isHidden():
            self.state.take_tools(self._main)
            if self.linked.isChecked():
                self.state.follow(self._main)

    def _lead(self) -> None:
        if self.linked.isChecked() and not self.isHidden():
            self._main.follow(self.state)
