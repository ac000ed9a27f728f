"""The grid of linked panes, each with a picker for its view."""

import html
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QSizePolicy, QWidget

from core.processing.steps import Step
from core.processing.steps.common import ORIGINAL
from core.session.controller import Session
from core.session.open_image import Drawn, OpenImage
from core.support.errors import sentence
from viewer.canvas.canvas import Canvas
from viewer.canvas.drawing import Drawing
from viewer.canvas.gestures import Gestures
from viewer.canvas.legend import Legend
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme

DEFAULT_VIEWS = {
    "original": "Original",
    "clahe": "CLAHE",
    "ceed-canny": "CEED-Canny",
    "segmentation": "Segmentation",
    "features": "Texture",
    "heatmap": "Heat map",
}
COLUMNS = {1: 1, 2: 2, 4: 2, 6: 3}
_FLICKER_MILLISECONDS = 450


class Pane(QWidget):
    """One view. If an image does not offer the view that the user picked, the pane's default stands in."""

    def __init__(self, session: Session, state: ViewState, default: str) -> None:
        super().__init__()
        self._session, self._default, self.picked = session, default, default
        self.picker = QComboBox(maxVisibleItems=30)
        self.picker.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.picker.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.picker.activated.connect(self._pick)
        self.canvas, self.legend = Canvas(state), Legend()
        self.gestures = Gestures(self.canvas, Drawing(self.canvas, session.edit))
        self.setLayout(theme.column(self.picker, self.canvas, self.legend, spacing=0))
        self._offered: dict[str, Step] = {}
        self.needed = False
        """Whether another pane shows this one's view, so that it must be drawn even while hidden."""

    def refresh(self) -> None:
        """Show what the case has for this pane, and ask for it if that is nothing yet."""
        case = self._session.case
        if case is None or (self.isHidden() and not self.needed):
            self.canvas.display(None)
            return
        steps = case.steps()
        awaited = case.tasks is None or self.picked.startswith("lab-")
        key = self.picked if self.picked in steps or awaited else self._default
        self._offer(steps, key)
        step = steps.get(key)
        if step is not ORIGINAL:
            self._session.request_view(key)
        view = case.views.get(key) if step else None
        drawn = view if isinstance(view, Drawn) else None
        ready = case.loaded is not None and (drawn is not None or step is ORIGINAL)
        self.canvas.display(
            case if ready else None,
            drawn,
            sentence(view) if isinstance(view, str) else _absence(case, step is not None or awaited),
        )
        self.canvas.survey, self.gestures.in_series = (
            self._session.reviews.survey,
            len(case.series.sources) > 1,
        )
        self.legend.explain(drawn.layer if drawn else None)

    def _offer(self, steps: dict[str, Step], key: str) -> None:
        if steps != self._offered or self.picker.findData(key) < 0:
            self._offered = steps
            self.picker.clear()
            if key not in steps:
                self.picker.addItem(DEFAULT_VIEWS.get(key, key), key)
            for name, step in steps.items():
                task, _, _ = name.rpartition("/")
                self.picker.addItem(
                    f"{step.title} ({task})" if task and name.count("input-") else step.title, name
                )
                self.picker.setItemData(
                    self.picker.count() - 1, step.explanation, Qt.ItemDataRole.ToolTipRole
                )
        self.picker.setCurrentIndex(self.picker.findData(key))
        self.picker.setToolTip(f"<p>{html.escape(steps[key].explanation)}</p>" if key in steps else "")

    def _pick(self) -> None:
        self.picked = self.picker.currentData()
        self.refresh()


def step_choice(box: QComboBox, by: int) -> None:
    """Choose a box's next or previous entry, as if by hand."""
    if box.count():
        box.setCurrentIndex((box.currentIndex() + by) % box.count())
        box.activated.emit(box.currentIndex())


def _absence(case: OpenImage, coming: bool) -> str:
    if coming:
        return "…"
    if case.blinded and case.asked:
        return "Hidden until you record your reading."
    return "Needs your answer in the panel." if case.question else "Not drawn: no model accepted this image."


class PaneGrid(QWidget):
    """Six panes, of which 1, 2, 4 or 6 show."""

    menu = Signal(QPoint)
    region_drawn = Signal(object)
    scrolled = Signal(int)
    arranged = Signal(int)

    def __init__(self, session: Session, state: ViewState) -> None:
        super().__init__()
        self.panes = [Pane(session, state, view) for view in DEFAULT_VIEWS]
        self.count, self._enlarged, self._single = len(self.panes), False, False
        self.blend, self._flicker = "", QTimer(self, interval=_FLICKER_MILLISECONDS)
        self._flicker.timeout.connect(self._flick)
        self.panes[1].canvas.other = self.panes[0].canvas
        self.panes[0].picker.activated.connect(self.panes[1].canvas.refresh)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        for pane in self.panes:
            pane.gestures.enlarge.connect(partial(self._toggle, pane))
            pane.gestures.scrolled.connect(self.scrolled)
            pane.gestures.menu.connect(self.menu)
            pane.gestures.region_drawn.connect(self.region_drawn)
        self.arrange(self.count)

    def arrange(self, count: int) -> None:
        """Show the first `count` panes."""
        self.count, self._enlarged = count, False
        self._place(self.panes[:count])
        self.arranged.emit(count)

    def show_views(self, views: Sequence[str], count: int | None = None) -> None:
        """Fill the first panes with some views, and show just those or else `count`."""
        for pane, view in zip(self.panes, views, strict=False):
            pane.picked = view
        self.arrange(count or len(views))

    def compare(self, blend: str) -> None:
        """Show the first pane's view within the second pane, in one of the ways of `BLENDS`."""
        canvas = self.panes[1].canvas
        self.blend, canvas.blend, canvas.wipe = blend, blend, 0 if blend == "flicker" else 0.5
        self.panes[0].needed = bool(blend)
        self._flicker.stop()
        if blend == "flicker":
            self._flicker.start()
        if blend:
            self.arrange(2)
        canvas.refresh()

    def _flick(self) -> None:
        canvas = self.panes[1].canvas
        canvas.wipe = 1 - canvas.wipe
        canvas.refresh()

    def step_view(self, by: int) -> None:
        """Go through the views of the pane under the mouse, or else of the first."""
        shown = [pane for pane in self.panes if not pane.isHidden()]
        picker = next((pane for pane in shown if pane.underMouse()), shown[0]).picker
        step_choice(picker, by)

    def ensure_shown(self, view: str) -> None:
        """Put a view in the last visible pane, unless one shows it already."""
        shown = [pane for pane in self.panes if not pane.isHidden()]
        if view not in [pane.picked for pane in shown]:
            shown[-1].picked = view
            self.refresh()

    def focus(self, single: bool) -> None:
        """Give the first pane all the room while a slide or a comparison needs it, and then go back."""
        if single != self._single:
            self._single = self._enlarged = single
            self._place(self.panes[: 1 if single else self.count])

    def refresh(self) -> None:
        """Bring every pane up to date with the case."""
        for pane in self.panes:
            pane.refresh()
        if self.blend:
            self.panes[1].canvas.refresh()

    def _toggle(self, pane: Pane) -> None:
        self._enlarged = not self._enlarged
        self._place([pane] if self._enlarged else self.panes[: self.count])

    def _place(self, shown: list[Pane]) -> None:
        columns = COLUMNS[len(shown)]
        for pane in self.panes:
            self._grid.removeWidget(pane)
            if pane in shown:
                self._grid.addWidget(pane, *divmod(shown.index(pane), columns))
            pane.setVisible(pane in shown)
            pane.canvas.leading = pane is shown[0]
        for index in range(max(COLUMNS.values())):
            self._grid.setColumnStretch(index, index < columns)
            self._grid.setRowStretch(index, index < len(shown) // columns)
        self.refresh()
