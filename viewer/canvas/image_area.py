"""The middle of the window: the panes and any prior, or words in their place."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from core.io import formats
from core.processing.methods import geometry
from core.session.viewport import Viewport
from core.support.errors import sentence
from core.support.types import Array
from core.tasks import all_kinds
from viewer.canvas.comparison import Comparison
from viewer.canvas.layouts import Layouts
from viewer.canvas.pane import Pane
from viewer.canvas.panes import PaneGrid
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class ImageArea(QWidget):
    """Keys act on the image that was last clicked, which is the open one until the user clicks the prior."""

    activated = Signal()
    measuring = Signal()

    def __init__(self, opened: Viewport, prior: Viewport, layouts: Layouts) -> None:
        super().__init__()
        self._opened, self._prior, self.state = opened, prior, ViewState(opened)
        self.grid, self.comparison = (
            PaneGrid(opened, self.state, layouts),
            Comparison(prior, opened, self.state),
        )
        self.message, self._centre = theme.label(role="welcome"), QStackedWidget()
        self._on_prior, self._problem = False, ""
        self._series: object = None
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._centre.addWidget(self.message)
        self._centre.addWidget(self.grid)
        self._centre.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(side_by_side := theme.row(self.comparison, self._centre))
        side_by_side.setStretch(1, 1)
        self.setMinimumSize(280, 160)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for source, viewport in ((self.grid, opened), (self.comparison.pane.gestures, prior)):
            source.pressed.connect(partial(self._press, viewport is prior))
            source.region_drawn.connect(partial(self._measure, viewport))
        opened.events.connect_state(self._refresh)
        prior.events.opened.connect(self._refresh)
        opened.events.opened.connect(self._follow_series)
        self._refresh()

    @property
    def active(self) -> Pane:
        """The pane whose image the keys act on."""
        return self.comparison.pane if self._on_prior else self.grid.shown[0]

    def step_view(self, by: int) -> None:
        """Go through the views of the prior or of a pane."""
        if self._on_prior:
            theme.step_choice(self.comparison.pane.picker, by)
        else:
            self.grid.step_view(by)

    def show_outlines(self, shown: bool) -> None:
        """Put the segmentation where the user can correct it, on both sides; or put back what was there."""
        large = [pane.picked for pane in self.grid.shown if not pane.canvas.small]
        self.grid.borrow("segmentation" if shown and "segmentation" not in large else None)
        self.comparison.pane.borrowed = "segmentation" if shown else None
        self.comparison.pane.refresh()

    def toggle_heat_map(self, view: str) -> None:
        """Show a heat map in the first pane until another series is opened, or take it away again."""
        self.grid.borrow(None if view == self.grid.shown[0].borrowed else view)

    def step_heat_map(self, views: Sequence[str]) -> None:
        """Show the next of some heat maps, and after the last the image again."""
        order, now = [*views, None], self.grid.shown[0].borrowed
        self.grid.borrow(order[order.index(now) + 1] if now in views else order[0])

    def leave_heat_map(self) -> bool:
        """Take any heat map out of the first pane, and give whether there was one."""
        if showing := "heatmap" in (self.grid.shown[0].borrowed or ""):
            self.grid.borrow(None)
        return showing

    def explain_nothing(self, problem: str) -> None:
        """Say why no image is open, or with no words how to open one."""
        self._problem = problem
        self._refresh()

    def _follow_series(self) -> None:
        self._activate()
        if (series := self._opened.image and self._opened.image.series) is not self._series:
            self._series = series
            self.leave_heat_map()

    def _press(self, on_prior: bool) -> None:
        self.setFocus()  # or the next keys would go on into a text box
        self._activate(on_prior)

    def _activate(self, on_prior: bool = False) -> None:
        comparing = self._prior.image is not None
        on_prior &= comparing
        self.comparison.canvas.frame(on_prior)
        self.grid.panes[0].canvas.frame(comparing and not on_prior)
        if on_prior != self._on_prior:
            self._on_prior = on_prior
            self.activated.emit()

    def _measure(self, viewport: Viewport, box: Array | None) -> None:
        viewport.measure(geometry.WHOLE if box is None else box)
        if (image := viewport.image) and image.image and not image.image.slide:
            self.measuring.emit()

    def _refresh(self) -> None:
        image = self._opened.image
        failure = image.problem if image and image.image is None else None
        if image and failure:
            self.message.setText(f"Cannot open {image.name or 'this file'}\n\n{sentence(failure)}")
        else:
            self.message.setText("" if image else self._problem or _welcome())
        self._centre.setCurrentWidget(self.message if image is None or failure else self.grid)
        self.grid.make_room(self._prior.image is not None)
        self._activate(self._on_prior)


def _welcome() -> str:
    *kinds, last = (kind.title for kind in all_kinds())
    return (
        "Drop images or a folder here, or press Ctrl+O.\n\n"
        f"The models read a {', '.join(kinds)} or {last}.\nFiles can be {', '.join(formats.NAMES)} or "
        "whole slides.\n"
        "Nothing leaves this computer unless you send it."
    )
