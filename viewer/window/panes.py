"""The grid of linked panes, each with a picker for its view."""

import html
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QSizePolicy, QWidget

from core.case import Case, Drawn
from core.desk import Desk
from core.methods import geometry
from core.steps import Step
from core.steps.common import ORIGINAL
from viewer.window import theme
from viewer.window.canvas import Canvas
from viewer.window.gestures import Gestures
from viewer.window.legend import Legend
from viewer.window.view_state import ViewState

DEFAULT_VIEWS = {
    "original": "Original",
    "clahe": "CLAHE",
    "ceed-canny": "CEED-Canny",
    "segmentation": "Segmentation",
    "features": "Texture",
    "heatmap": "Heat map",
}
COLUMNS = {1: 1, 2: 2, 4: 2, 6: 3}


class Pane(QWidget):
    """One view. If an image does not offer the view that the user picked, the pane's default stands in."""

    def __init__(self, desk: Desk, state: ViewState, default: str) -> None:
        super().__init__()
        self._desk, self._default, self._picked = desk, default, default
        self.picker = QComboBox(maxVisibleItems=30)
        self.picker.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.picker.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.picker.activated.connect(self._pick)
        self.canvas, self.legend = Canvas(state), Legend()
        self.gestures = Gestures(self.canvas)
        self.setLayout(theme.column(self.picker, self.canvas, self.legend, spacing=0))
        self._offered: dict[str, Step] = {}

    def refresh(self) -> None:
        """Show what the case has for this pane, and ask for it if that is nothing yet."""
        case = self._desk.case
        if case is None or self.isHidden():
            self.canvas.display(None, None, "", geometry.WHOLE)
            return
        steps = case.steps()
        key = self._picked if self._picked in steps or case.tasks is None else self._default
        self._offer(steps, key)
        step = steps.get(key)
        if step is not ORIGINAL:
            self._desk.request_view(key)
        view = case.views.get(key)
        drawn = view if isinstance(view, Drawn) else None
        base = case.loaded.pyramid if case.loaded and (drawn or step is ORIGINAL) else None
        message = "" if base else theme.sentence(view) if isinstance(view, str) else _absence(case, step)
        self.canvas.display(base, drawn, message, case.region)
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
        self._picked = self.picker.currentData()
        self.refresh()


def _absence(case: Case, step: Step | None) -> str:
    if step is not None or case.tasks is None:
        return "…"
    return "Needs your answer in the panel." if case.question else "Not drawn: no model accepted this image."


class PaneGrid(QWidget):
    """Six panes, of which 1, 2, 4 or 6 show."""

    menu = Signal(QPoint)
    region_drawn = Signal(object)

    def __init__(self, desk: Desk, state: ViewState) -> None:
        super().__init__()
        self.panes = [Pane(desk, state, view) for view in DEFAULT_VIEWS]
        self._count, self._enlarged = len(self.panes), False
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        for pane in self.panes:
            pane.gestures.enlarge.connect(partial(self._toggle, pane))
            pane.gestures.menu.connect(self.menu)
            pane.gestures.region_drawn.connect(self.region_drawn)
        self.arrange(self._count)

    def arrange(self, count: int) -> None:
        """Show the first `count` panes."""
        self._count, self._enlarged = count, False
        self._place(self.panes[:count])

    def refresh(self) -> None:
        """Bring every pane up to date with the case."""
        for pane in self.panes:
            pane.refresh()

    def _toggle(self, pane: Pane) -> None:
        self._enlarged = not self._enlarged
        self._place([pane] if self._enlarged else self.panes[: self._count])

    def _place(self, shown: list[Pane]) -> None:
        columns = COLUMNS[len(shown)]
        for pane in self.panes:
            self._grid.removeWidget(pane)
            if pane in shown:
                self._grid.addWidget(pane, *divmod(shown.index(pane), columns))
            pane.setVisible(pane in shown)
        for index in range(max(COLUMNS.values())):
            self._grid.setColumnStretch(index, index < columns)
            self._grid.setRowStretch(index, index < len(shown) // columns)
        self.refresh()
