"""The lab as a part of the window: the strip under the panes, and the page beside them."""

from PySide6.QtWidgets import QWidget

from core.session.exports import Exports
from core.session.lab.controller import AFTER, BEFORE, Lab
from core.session.notices import Notices
from core.tasks import all_tasks
from viewer.canvas.image_area import ImageArea
from viewer.lab.filmstrip import Filmstrip
from viewer.lab.menus import LabMenus
from viewer.lab.page import LabPage
from viewer.lab.panes import LabPanes
from viewer.lab.sliders import Sliders
from viewer.lab.tour import Tour
from viewer.shell import Shell
from viewer.widgets import theme


class LabWorkspace(QWidget):
    """Assembles the lab's widgets. It is hidden while the lab is closed."""

    def __init__(self, shell: Shell, lab: Lab, area: ImageArea, notices: Notices, exports: Exports) -> None:
        super().__init__()
        self._shell, self.lab, self.panes = shell, lab, LabPanes(shell, lab, area.grid)
        self.filmstrip, self.sliders, self.page = Filmstrip(lab), Sliders(lab), LabPage(lab)
        self.tour = Tour(shell, self.panes)
        self.menus = LabMenus(shell, self.panes, self.tour.start, notices, exports)
        self.setLayout(theme.column(self.tour, self.menus, self.filmstrip, self.sliders, margin=4, spacing=3))
        shell.chrome.append(self.menus)
        self.filmstrip.chosen.connect(self.panes.select)
        self.sliders.refused.connect(notices.failed)
        area.state.marks_changed.connect(lambda: self.page.plots.point_at(area.state.cursor))
        self.hide()

    def enter(self) -> None:
        """Open the lab; with no image open, on the sample film or a test pattern."""
        self._shell.panels.add(self.page, "Lab")
        self._shell.panels.show(self.page)
        self._shell.make_room(True)
        self.show()
        self.lab.activate(True)
        self.panes.grid.show_views((BEFORE, AFTER))
        self.panes.show_chain(self.lab.chain, self.lab.selected)
        if self.lab.viewport.image is None:
            self.panes.stand_in(next(task for task in all_tasks() if task.kind.upright))

    def leave(self) -> None:
        """Close the lab, and put the panes back."""
        self.tour.stop()
        self.sliders.resting.stop()
        self.hide()
        self._shell.make_room(False)
        self._shell.panels.remove(self.page)
        self.panes.grid.compare("")
        self.panes.grid.restore()
        self.lab.activate(False)
