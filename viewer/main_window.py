"""Assembles the window: each part is made here, and given the model that it shows."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter

from core.io.formats import is_lesson
from core.session.controller import Session
from core.session.reading.room import ReadingRoom
from core.support.errors import StoreError, sentence
from viewer.actions import calibration
from viewer.actions.files import FileActions
from viewer.actions.lab import LabAction
from viewer.actions.navigation import NavigationActions
from viewer.actions.reports import ReportActions
from viewer.actions.toolbar import TaskPicker, ToolBar
from viewer.actions.tools import ToolActions
from viewer.actions.view import ViewActions
from viewer.canvas.image_area import ImageArea
from viewer.canvas.layouts import Layouts
from viewer.dialogs import lesion_change
from viewer.dialogs.archives.commands import ArchiveCommands
from viewer.dialogs.common import confirm, show_shortcuts
from viewer.dialogs.learning import commands as learning
from viewer.panels.measurements import MeasurementPanel
from viewer.panels.opinions import OpinionPanel
from viewer.panels.series import SeriesPanel
from viewer.panels.status_bar import StatusBar
from viewer.panels.tags import TagPanel
from viewer.pathology.commands import PathologyCommands
from viewer.reading.commands import ReadingCommands
from viewer.settings import Settings
from viewer.shell import Shell
from viewer.volume.commands import VolumeCommands
from viewer.widgets import theme
from viewer.widgets.banner import Banner

_LARGEST = (1680, 1000)
_TITLE_BAR = 30


class MainWindow(QMainWindow):
    """The worklist, the images and the side panels. Without `settings`, nothing is remembered."""

    _woken = Signal()

    def __init__(self, session: Session, settings: Settings | None = None) -> None:
        super().__init__()
        self.session, self.settings = session, settings
        self.room = ReadingRoom(session, remember=settings is not None)
        self.navigator = self.room.navigator
        self.shell, self.banner = Shell(self, session.workers), Banner(session.notices)
        self.images = ImageArea(session.main, session.prior, Layouts(settings))
        self.state, self.grid = self.images.state, self.images.grid
        self.shell.pages.add(self.images)
        self.status = StatusBar(self.images, session.notices)
        self._add_commands()
        self._add_panels()
        self._add_features()
        self._lay_out()
        self._connect()
        if settings is not None:
            self._restore(settings)
        session.announce()  # the first image may have been opened while Qt was starting
        self._woken.emit()

    def _add_commands(self) -> None:
        session, shell, menus = self.session, self.shell, self.shell.menus
        self.files = FileActions(shell, session.privacy, self.settings)
        self.navigation = NavigationActions(shell, self.navigator, session.main)
        self.view = ViewActions(shell, self.images, session.privacy)
        self.tools = ToolActions(shell, self.images, session.notices)
        self.lab = LabAction(shell, session, self.images)
        self.volumes = VolumeCommands(shell, session, self.navigator, self.images)
        self.task_picker = TaskPicker(session.choose_task)
        menus.add("Go", "Next task", partial(theme.step_choice, self.task_picker, 1), "Ctrl+T")
        prior = menus.add("Go", "Keep as the prior, or close it", session.toggle_prior, "K", icon="columns-2")
        menus.add("Go", "Link the prior, or unlink it", self.images.comparison.linked.toggle, "Shift+K")
        menus.separate("Go")
        menus.add("Help", "Mouse and keys", partial(show_shortcuts, self, menus.actions), "F1", "?")
        self._groups: list[list[QAction]] = [
            self.files.for_toolbar,
            list(self.tools.choices.values()),
            self.view.display,
            [*self.view.arrangements.values(), self.volumes.action, prior],
            [self.view.hide_identity, self.lab.action],
        ]

    def _add_panels(self) -> None:
        session, panels = self.session, self.shell.panels
        self.series = SeriesPanel(session.series_analysis)
        self.opinions = OpinionPanel(session.opinions, self.series)
        self.measurements, self.tags = MeasurementPanel(session.main), TagPanel(session.main)
        panels.add(self.opinions, "Opinion", "F2")
        panels.add(self.measurements, "Measure", "F3")
        panels.add(self.tags, "Tags", "F4")
        self.series.slice_chosen.connect(self.navigator.show_picture)
        self.images.measuring.connect(partial(panels.show, self.measurements))
        self.images.activated.connect(lambda: self.measurements.follow(self.images.active.viewport))
        self.opinions.heat_map_chosen.connect(self.images.toggle_heat_map)
        self.shell.escapes.append(self.images.leave_heat_map)
        self.shell.menus.add(
            "View", "Next finding's heat map", lambda: self.images.step_heat_map(self.opinions.heat_maps), "Z"
        )

    def _add_features(self) -> None:
        session, shell = self.session, self.shell
        self.reports = ReportActions(shell, session, self.room.worklist)
        self._add_reading()
        self.archives = ArchiveCommands(shell, self.room, watch=self.settings is not None)
        self.pathology = PathologyCommands(shell, session, self.images, self.opinions)
        learning.install(shell, session)
        calibration.install(shell, session)
        lesion_change.install(shell, session)
        shell.menus.separate("File")
        shell.menus.add("File", "Quit", self.close, "Ctrl+Q")

    def _add_reading(self) -> None:
        self.reading = ReadingCommands(self.shell, self.room, self.images)
        self.navigator.listed.connect(self._listed)
        self.room.worklist.relisted.connect(self._name_window)
        self.navigator.moved.connect(self._name_window)

    def _listed(self) -> None:
        problem = self.navigator.problem
        self.images.explain_nothing(
            self.session.privacy.mask(sentence(problem), "Nothing could be opened.") if problem else ""
        )

    def _lay_out(self) -> None:
        self.toolbar = ToolBar([*self._groups, self.shell.toolbar], self.state, self.task_picker)
        pages, self.splitter = self.shell.pages, QSplitter(childrenCollapsible=False)
        pages.dock(self.banner, above=True)
        for widget in (self.reading.sidebar, pages.widget, self.shell.panels.tabs):
            self.splitter.addWidget(widget)
        self.splitter.setStretchFactor(1, 1)
        self.shell.sidebars.append(self.reading.sidebar)
        self.shell.chrome += [self.toolbar, self.reading.sidebar, self.status]
        self.addToolBar(self.toolbar)
        self.setCentralWidget(self.splitter)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        room = self.screen().availableSize()
        self.resize(max(min(_LARGEST[0], room.width()), 960), min(_LARGEST[1], room.height() - _TITLE_BAR))
        side = self.width() // 5 + 60
        self.splitter.setSizes([side - 30, self.width() - 2 * side + 30, side])
        self.images.setFocus()

    def _connect(self) -> None:
        session = self.session
        self.shell.opening.connect(self.open_paths)
        self.grid.scrolled.connect(self.navigator.scroll)
        session.events.connect_state(self._name_window)
        session.tasks_changed.connect(lambda: self.task_picker.offer(session.task))
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        session.workers.wake = self._woken.emit

    def _restore(self, settings: Settings) -> None:
        session, recorder = self.session, self.session.recorder
        self.restoreGeometry(settings.state("geometry"))
        self.splitter.restoreState(settings.state("splitter"))
        if (opacity := settings.number("opacity")) is not None:
            self.state.set_opacity(opacity)
        session.privacy.hide_identity = bool(settings.number("hide_identity"))
        recorder.reader = next(iter(settings.texts("reader")), recorder.reader)
        session.read_as(recorder.reader, recorder.blind or bool(settings.number("blind")))

    def _save(self, settings: Settings) -> None:
        settings.write(
            {
                "geometry": self.saveGeometry(),
                "splitter": self.splitter.saveState(),
                "opacity": round(100 * self.state.opacity),
                "hide_identity": int(self.session.privacy.hide_identity),
                "reader": self.session.recorder.reader,
                "blind": int(self.session.recorder.blind),
            }
        )

    def open_paths(self, paths: Sequence[str], started: bool = False) -> None:
        """Open files, folders, archives or a lesson. With `started`, the first picture is open already."""
        if lessons := list(filter(is_lesson, paths)):
            self.lab.open_lesson(lessons[0])
        if images := [path for path in paths if path not in lessons]:
            self.navigator.open(images, started)
        if paths:
            self.files.remember(paths[0])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept local files."""
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """Open what was dropped."""
        self.open_paths([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stop the workers before any widget that they report to is gone."""
        if self.isVisible() and not self._may_close():
            event.ignore()
            return
        self.lab.leave()
        if self.settings is not None and self.isVisible():
            self._save(self.settings)
        self.hide()
        self.navigation.cine.stop()
        self.room.close()
        super().closeEvent(event)

    def _may_close(self) -> bool:
        self.room.form.commit()
        try:
            self.session.recorder.flush()
        except StoreError as error:
            return confirm(self, f"Your latest changes are not saved: {error}.\n\nQuit and lose them?")
        unfinished = {
            "The lesson has changes. Quit and lose them?": self.lab.unsaved,
            "An addendum has been typed but not added. Quit and lose it?": self.reports.unfiled,
            "An export is still being made. Quit all the same?": self.session.exports.running,
        }
        return all(confirm(self, question) for question, due in unfinished.items() if due)

    def _deliver(self) -> None:
        self.session.workers.deliver()

    def _name_window(self) -> None:
        image = self.session.current
        names = (image.patient or self.navigator.person, image.name) if image else ()
        self.setWindowTitle(" - ".join([*filter(None, names), "Consilium"]).replace("[*]", "[*][*]"))
