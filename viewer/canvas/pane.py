"""One pane: a canvas, the picker of its view, and the legend of its colours."""

import html

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from core.processing.steps import Step
from core.processing.steps.common import ORIGINAL
from core.session.open_image import Drawn, OpenImage
from core.session.viewport import Viewport
from core.support.errors import sentence
from viewer.canvas.canvas import Canvas
from viewer.canvas.drawing import Drawing
from viewer.canvas.gestures import Gestures
from viewer.canvas.layouts import DEFAULT_VIEWS
from viewer.canvas.legend import Legend
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class Pane(QWidget):
    """If an image does not offer the view that the user picked, the pane's default stands in."""

    chosen = Signal()
    """The user has picked another view."""

    def __init__(self, viewport: Viewport, state: ViewState, default: str) -> None:
        super().__init__()
        self.viewport, self._default, self.picked = viewport, default, default
        self.picker = QComboBox(maxVisibleItems=30)
        self.picker.setObjectName("view")
        self.picker.setAccessibleName("View")
        self.picker.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.picker.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.picker.view().setMinimumWidth(280)
        self.picker.activated.connect(self._pick)
        self.canvas, self.legend = Canvas(state), Legend()
        self.gestures = Gestures(self.canvas, Drawing(self.canvas, viewport.edit))
        self.heading = theme.row(self.picker)
        self.setLayout(theme.column(self.heading, self.canvas, self.legend, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._offered: dict[str, Step] = {}
        self.borrowed: str | None = None
        """A view that shows for the moment in place of the picked one."""
        self.needed = False
        """Whether another pane shows this one's view, so that it must be drawn even while hidden."""

    def make_small(self, small: bool) -> None:
        """Become a thumbnail that a click swaps into the large pane, or a pane to work in."""
        self.gestures.selects = self.canvas.small = small
        self.legend.setVisible(not small)
        if self.picker.objectName() != (role := "small-view" if small else "view"):
            self.picker.setObjectName(role)
            theme.restyle(self.picker)
        self.canvas.setToolTip("Click to show this view in the large pane" * small)
        self.canvas.setCursor(Qt.CursorShape.PointingHandCursor if small else Qt.CursorShape.ArrowCursor)

    def refresh(self) -> None:
        """Show what the image has for this pane, and ask for it if that is nothing yet."""
        image = self.viewport.image
        if image is None or (self.isHidden() and not self.needed):
            self.canvas.display(None)
            return
        steps = image.steps()
        wanted = self.borrowed or self.picked
        scoring = "heatmap" in wanted and not image.blinded and not all(map(image.answered, image.asked))
        awaited = image.tasks is None or scoring or wanted.startswith("lab-")
        # A small pane says why its view is missing. The first pane shows the film instead.
        explained = wanted in DEFAULT_VIEWS and self._default != ORIGINAL.name
        key = wanted if wanted in steps or awaited or explained else self._default
        self._offer(steps, key)
        step = steps.get(key)
        if step is not ORIGINAL:
            self.viewport.request_view(key)
        view = image.views.get(key) if step else image.problem if image.image is None else None
        drawn = view if isinstance(view, Drawn) else None
        ready = image.loaded is not None and (drawn is not None or step is ORIGINAL)
        self.canvas.display(
            image if ready else None,
            drawn,
            sentence(view) if isinstance(view, str) else _absence(image, step is not None or awaited),
        )
        self.gestures.in_series = len(image.series.sources) > 1
        self.legend.explain(drawn.layer if drawn else None)

    def _offer(self, steps: dict[str, Step], key: str) -> None:
        if steps != self._offered or self.picker.findData(key) < 0:
            self._offered = steps
            self.picker.clear()
            if key not in steps:
                self.picker.addItem(DEFAULT_VIEWS.get(key, "…"), key)
            for name, each in steps.items():
                if name != key and name.endswith("/heatmap") and each is steps["heatmap"]:
                    continue
                task, _, _ = name.rpartition("/")
                self.picker.addItem(
                    f"{each.title} ({task})" if task and name.count("input-") else each.title, name
                )
                self.picker.setItemData(
                    self.picker.count() - 1, each.explanation, Qt.ItemDataRole.ToolTipRole
                )
        self.picker.setCurrentIndex(self.picker.findData(key))
        step = steps.get(key)
        self.picker.setToolTip(
            f"<p><b>{html.escape(step.title)}.</b> {html.escape(step.explanation)}</p>" if step else ""
        )

    def _pick(self) -> None:
        self.picked, self.borrowed = self.picker.currentData(), None
        self.refresh()
        self.chosen.emit()


def _absence(image: OpenImage, coming: bool) -> str:
    if coming:
        return "…"
    if image.blinded and image.asked:
        return "Hidden until you record your reading."
    return "Needs your answer in the panel." if image.question else "No model accepted this image."
