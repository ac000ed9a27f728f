"""The lab as a part of the window: the strip under the panes, and the pages beside them."""

from PySide6.QtWidgets import QWidget

from core.session.controller import Session
from core.session.lab import presets
from core.session.lab.controller import AFTER, BEFORE, Lab
from core.session.lab.lesson import Lesson, step_by_step
from core.support.errors import UsageError
from core.tasks import all_tasks
from core.tasks.declaration import Task
from viewer.canvas.image_area import ImageArea
from viewer.lab.filmstrip import Filmstrip
from viewer.lab.lesson_panel import LessonPanel
from viewer.lab.menus import LabMenus
from viewer.lab.page import LabPage
from viewer.lab.panes import LabPanes
from viewer.lab.presenter import Presenter
from viewer.lab.sliders import Sliders
from viewer.shell import Shell
from viewer.widgets import theme


class LabWorkspace(QWidget):
    """Assembles the lab's widgets. It is hidden while the lab is closed."""

    def __init__(self, shell: Shell, session: Session, area: ImageArea) -> None:
        super().__init__()
        self._shell, self._session, notices = shell, session, session.notices
        self.lab, self.lesson = (lab := Lab(session.main, session.workers)), Lesson(session.exports)
        self.panes = LabPanes(shell, lab, area.grid)
        self.filmstrip, self.sliders, self.page = Filmstrip(lab), Sliders(lab), LabPage(lab)
        self.presenter = Presenter(shell, self.panes, session.privacy)
        self.lesson_panel = LessonPanel(self.lesson, self.panes, self.present, notices)
        self.menus = LabMenus(shell, self.panes, self._tour, self._try_on_folder, notices, session.exports)
        self.setLayout(
            theme.column(self.presenter, self.menus, self.filmstrip, self.sliders, margin=4, spacing=3)
        )
        shell.chrome += [self.menus, self.filmstrip]
        self.filmstrip.chosen.connect(self.panes.select)
        self.presenter.turned.connect(self._follow_presenter)
        self.sliders.refused.connect(notices.failed)
        area.state.marks_changed.connect(lambda: self.page.plots.point_at(area.state.cursor))
        self.hide()

    def enter(self, stand_in: bool = True) -> None:
        """Open the lab; with no image open, on the sample film or a test pattern."""
        self._shell.panels.add(self.page, "Lab")
        self._shell.panels.add(self.lesson_panel, "Lesson")
        self._shell.panels.show(self.page)
        self._shell.make_room(True)
        self.show()
        self.lab.activate(True)
        self.panes.grid.show_views((BEFORE, AFTER))
        self.panes.show_chain(self.lab.chain, self.lab.selected)
        if stand_in and self.lab.viewport.image is None:
            self.panes.stand_in(next(task for task in all_tasks() if task.kind.upright))

    def leave(self) -> None:
        """Close the lab, and put the panes back. The lesson is kept."""
        self.presenter.stop()
        self.sliders.resting.stop()
        self.hide()
        self._shell.make_room(False)
        self._shell.panels.remove(self.lesson_panel)
        self._shell.panels.remove(self.page)
        self.panes.grid.compare("")
        self.panes.grid.restore()
        self.lab.activate(False)
        self.panes.put_back()

    def open_lesson(self, path: str) -> None:
        """Show a lesson file's first page."""
        self._shell.panels.show(self.lesson_panel)
        self.lesson_panel.open(path)

    def present(self) -> None:
        """Present the lesson from its first page, or without one the chain, step by step."""
        self.presenter.start(self.lesson.pages or step_by_step(self.lab.chain))

    def _follow_presenter(self, place: int) -> None:
        if self.presenter.pages is self.lesson.pages:
            self.lesson.choose(place)

    def _tour(self, task: Task) -> None:
        assert task.paper is not None
        self.panes.stand_in(task)
        self.panes.show_chain(chain := presets.of_paper(task))
        self.presenter.start(step_by_step(chain), source=f"{task.title}, after {task.paper.citation}")

    def _try_on_folder(self) -> None:
        from core.session.lab.folder_experiment import FolderExperiment  # SciPy takes a moment to load
        from viewer.lab.accuracy_dialog import AccuracyDialog

        if (task := self.lab.task) is None:
            raise UsageError("open one of the folder's images first, so that the lab knows the task")
        session = self._session
        model = FolderExperiment(self.lab, task, session.store, session.workers, session.privacy)
        AccuracyDialog(model, self._shell.parent).show()
