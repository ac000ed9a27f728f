"""The linked panes of the open image."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from core.session.viewport import Viewport
from viewer.canvas.layouts import DEFAULT_VIEWS, SLIDE, Arrangement, Layout, Layouts
from viewer.canvas.pane import Pane
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme

_COLUMNS = {1: 1, 2: 2, 4: 2, 6: 3}
_LARGE_TO_SMALL = 5
_FLICKER_MILLISECONDS = 450


class PaneGrid(QWidget):
    """Six panes: one large with five small ones beside it, or an equal grid of 1, 2, 4 or 6."""

    menu = Signal(QPoint)
    region_drawn = Signal(object)
    scrolled = Signal(int)
    arranged = Signal(int)
    pressed = Signal()

    def __init__(self, viewport: Viewport, state: ViewState, layouts: Layouts) -> None:
        super().__init__()
        self._viewport, self._layouts = viewport, layouts
        self.panes = [Pane(viewport, state, view) for view in DEFAULT_VIEWS]
        self.arrangement = Arrangement.LARGE_AND_FIVE
        self._kind, self._series = "other", object()
        self._enlarged = self._single = self._lent = False
        self.blend, self._flicker = "", QTimer(self, interval=_FLICKER_MILLISECONDS)
        self._flicker.timeout.connect(self._flick)
        self.panes[1].canvas.other = self.panes[0].canvas
        self.panes[0].picker.activated.connect(self.panes[1].canvas.refresh)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        for pane in self.panes:
            pane.chosen.connect(self._remember)
            pane.gestures.selected.connect(partial(self._swap_in, pane))
            pane.gestures.enlarge.connect(partial(self._toggle, pane))
            pane.gestures.scrolled.connect(self.scrolled)
            pane.gestures.menu.connect(self.menu)
            pane.gestures.region_drawn.connect(self.region_drawn)
            pane.gestures.pressed.connect(self.pressed)
        viewport.events.connect_state(self._follow)
        for signal in (viewport.events.view_drawn, viewport.events.opinion_given):
            signal.connect(self.refresh)
        self.restore()

    @property
    def shown(self) -> list[Pane]:
        """The panes on screen. The first carries the corner text and the marks' numbers."""
        return [pane for pane in self.panes if not pane.isHidden()]

    def arrange(self, arrangement: Arrangement) -> None:
        """Arrange the panes, as the user's choice for this kind of image."""
        self._arrange(arrangement)
        self._remember()

    def show_views(self, views: Sequence[str]) -> None:
        """Show just some views, side by side. Nothing is remembered until `restore`."""
        self._lent = True
        for pane, view in zip(self.panes, views, strict=False):
            pane.picked = view
        self._arrange(Arrangement(min(count for count in _COLUMNS if count >= len(views))))

    def restore(self) -> None:
        """Go back to the layout that the user chose for this kind of image."""
        self._lent, layout = False, self._layouts.of(self._kind)
        for pane, view in zip(self.panes, layout.views, strict=True):
            pane.picked = view
        self._arrange(layout.arrangement)

    def compare(self, blend: str) -> None:
        """Show the first pane's view within the second pane, in one of the ways of `BLENDS`."""
        canvas = self.panes[1].canvas
        self.blend, canvas.blend, canvas.wipe = blend, blend, 0 if blend == "flicker" else 0.5
        self.panes[0].needed = bool(blend)
        self._flicker.stop()
        if blend == "flicker":
            self._flicker.start()
        if blend:
            self.show_views([pane.picked for pane in self.panes[:2]])
        canvas.refresh()

    def step_view(self, by: int) -> None:
        """Go through the views of the pane under the mouse, or else of the first."""
        theme.step_choice(next((pane for pane in self.shown if pane.underMouse()), self.shown[0]).picker, by)

    def borrow(self, view: str | None) -> None:
        """Show a view in the first pane for the moment, or with None give the pane back."""
        for pane in self.panes:
            pane.borrowed = view if pane is self.shown[0] else None
        self.refresh()

    def make_room(self, single: bool) -> None:
        """Show only the first pane while a prior is beside it, and then go back."""
        if single != self._single:
            self._single = single
            self._arrange(self.arrangement)

    def refresh(self) -> None:
        """Bring every pane up to date with the image."""
        for pane in self.panes:
            pane.refresh()
        if self.blend:
            self.panes[1].canvas.refresh()

    def _follow(self) -> None:
        """Take the layout of a new kind of image. A refused slice does not rearrange its series."""
        image, kind = self._viewport.image, self._kind
        if image is not None and image.image is not None and image.image.slide:
            kind = SLIDE
        elif image is not None and image.accepted:
            kind, self._series = image.accepted[0].kind.home, image.series
        elif image is not None and image.tasks is not None and image.series is not self._series:
            kind = "other"
        self._kind, changed = kind, kind != self._kind
        if changed and not self._lent:
            self.restore()
        else:
            self.refresh()

    def _remember(self) -> None:
        if not self._lent:
            self._layouts.keep(
                self._kind, Layout(self.arrangement, tuple(each.picked for each in self.panes))
            )

    def _swap_in(self, pane: Pane) -> None:
        large = self.panes[0]
        large.picked, pane.picked, large.borrowed = pane.picked, large.picked, None
        self._remember()
        self.refresh()

    def _flick(self) -> None:
        canvas = self.panes[1].canvas
        canvas.wipe = 1 - canvas.wipe
        canvas.refresh()

    def _toggle(self, pane: Pane) -> None:
        self._enlarged = not self._enlarged
        self._place([pane] if self._enlarged else self.panes[: self.arrangement.panes])

    def _arrange(self, arrangement: Arrangement) -> None:
        self.arrangement, self._enlarged = arrangement, self._single and not self._lent
        self._place(self.panes[: 1 if self._enlarged else arrangement.panes])
        self.arranged.emit(arrangement)

    def _place(self, shown: list[Pane]) -> None:
        if beside := len(shown) > 1 and self.arrangement is Arrangement.LARGE_AND_FIVE:
            widths, rows = [_LARGE_TO_SMALL, 1], len(shown) - 1
            cells = [(0, 0, rows, 1), *((row, 1, 1, 1) for row in range(rows))]
        else:
            widths, rows = [1] * _COLUMNS[len(shown)], len(shown) // _COLUMNS[len(shown)]
            cells = [(*divmod(number, len(widths)), 1, 1) for number in range(len(shown))]
        for pane in self.panes:
            self._grid.removeWidget(pane)
            pane.borrowed = None
            if pane in shown:
                self._grid.addWidget(pane, *cells[shown.index(pane)])
            pane.setVisible(pane in shown)
            pane.canvas.leading = pane is shown[0]
            pane.make_small(beside and pane is not shown[0])
        for index in range(len(self.panes)):
            self._grid.setColumnStretch(index, widths[index] if index < len(widths) else 0)
            self._grid.setRowStretch(index, index < rows)
        self.refresh()
