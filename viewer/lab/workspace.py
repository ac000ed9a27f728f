"""The lab as a part of the window: the strip under the panes, and the page beside them."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from core.session.lab import patterns
from core.session.lab.chain import Chain
from core.session.lab.controller import AFTER, BEFORE, Change, Lab
from core.tasks import all_tasks
from core.tasks.declaration import Task
from viewer.lab.filmstrip import Filmstrip
from viewer.lab.menus import LabMenus
from viewer.lab.page import LabPage
from viewer.lab.sliders import Sliders
from viewer.lab.tour import Tour
from viewer.widgets import theme

if TYPE_CHECKING:
    from viewer.main_window import MainWindow


class LabWorkspace(QWidget):
    """While it is open, two panes show a step's input and its result."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self.main, self.lab = window, Lab(window.session)
        self.filmstrip, self.sliders, self.page = Filmstrip(self.lab), Sliders(self.lab), LabPage(self.lab)
        self.menus, self.tour = LabMenus(self), Tour(self)
        self.setLayout(theme.column(self.tour, self.menus, self.filmstrip, self.sliders, margin=4, spacing=3))
        self.lab.changed = self._refresh
        self.filmstrip.chosen.connect(self.select)
        self.sliders.refused.connect(window.banner.failed)
        window.state.marks_changed.connect(lambda: self.page.plots.point_at(window.state.cursor))
        self._layout, self._count, self._stand_in = list[str](), window.grid.count, ""
        self.hide()

    def enter(self) -> None:
        """Open the lab; with no image open, on the sample film or a test pattern."""
        window = self.main
        self._layout, self._count = [pane.picked for pane in window.grid.panes], window.grid.count
        window.tabs.setCurrentIndex(window.tabs.addTab(self.page, "Lab"))
        self.lab.active = True
        self.show()
        self.lab.follow()
        self.show_chain(self.lab.chain, self.lab.selected)
        if window.session.case is None:
            self.stand_in(next(task for task in all_tasks() if task.kind.upright))

    def stand_in(self, task: Task) -> None:
        """Open a picture that suits a task, unless the user has opened one of their own."""
        if (case := self.main.session.case) is None or case.path == self._stand_in:
            self._stand_in = patterns.picture_for(task)
            self.main.open_paths([self._stand_in])

    def leave(self) -> None:
        """Close the lab, and put the panes back."""
        window = self.main
        self.tour.stop()
        self.sliders.resting.stop()
        self.lab.active = False
        self.lab.follow()
        self.hide()
        window.tabs.removeTab(window.tabs.indexOf(self.page))
        window.tabs.setCurrentIndex(0)
        window.grid.compare("")
        window.grid.show_views(self._layout, self._count)

    def select(self, stage: str) -> None:
        """Send a stage to the panes."""
        self.show_chain(self.lab.chain, stage)

    def show_chain(self, chain: Chain, selected: str | None = None) -> None:
        """Run a chain, and make sure that the panes show it."""
        if chain is not self.lab.chain:
            self.lab.forget_sweep()
        self.lab.use(chain, selected)
        if AFTER not in [pane.picked for pane in self.main.grid.panes if not pane.isHidden()]:
            self.main.grid.show_views((BEFORE, AFTER))
        self._refresh("stages")

    def _refresh(self, change: Change) -> None:
        if change == "stages":
            self.filmstrip.refresh()
            self.menus.refresh()
        if change in ("stages", "readout"):
            self.page.show_readout()
        if change in ("stages", "predictions"):
            self.sliders.refresh()
            self.page.show_predictions()
        self.tour.refresh()
