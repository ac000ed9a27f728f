"""Puts the parts together and keeps them in step with the session."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMainWindow,
    QPlainTextEdit,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from core.io import formats
from core.processing.methods import geometry
from core.session.controller import Change, Session
from core.session.navigator import Navigator
from core.storage.case_file import is_case_file
from core.support.errors import StoreError, sentence
from core.support.types import Array
from core.tasks import all_kinds
from core.tasks.declaration import Task
from viewer.actions.export import ExportActions
from viewer.actions.menus import Controls
from viewer.actions.tools import Tools
from viewer.canvas.comparison import Comparison
from viewer.canvas.panes import PaneGrid
from viewer.canvas.view_state import ViewState
from viewer.dialogs.agreement import show_agreement
from viewer.dialogs.common import confirm
from viewer.dialogs.tag_browser import TagBrowser
from viewer.panels.measurements import MeasurementPanel
from viewer.panels.opinions import OpinionPanel
from viewer.panels.reading import ReadingPanel
from viewer.panels.series import SurveyPanel
from viewer.panels.worklist import WorklistPanel
from viewer.settings import Settings
from viewer.widgets import theme
from viewer.widgets.banner import Banner
from viewer.widgets.status_bar import StatusBar

if TYPE_CHECKING:
    from viewer.lab.workspace import LabWorkspace

_CINE_MILLISECONDS = 80


class MainWindow(QMainWindow):
    """The worklist, the panes and the panel. Without `settings`, nothing is remembered."""

    _woken = Signal()

    def __init__(self, session: Session, settings: Settings | None = None) -> None:
        super().__init__()
        self.session, self.settings, self.state, self.navigator = (
            session,
            settings,
            ViewState(),
            Navigator(session),
        )
        self._viewed: object = None
        self._blind = False
        self.banner, self.reading = Banner(session.recorder), ReadingPanel(session, self.state)
        self.worklist, self.export_actions = WorklistPanel(self.navigator, self.banner), ExportActions(self)
        self.grid, self.comparison = PaneGrid(session, self.state), Comparison(self.state)
        self.lab: LabWorkspace | None = None
        self.survey, self.measurements, self.tags = (
            SurveyPanel(session),
            MeasurementPanel(session),
            TagBrowser(session, self.state),
        )
        self.opinions, self.status = OpinionPanel(session, self.survey), StatusBar(self.state)
        self.message, self.tools = theme.label(role="welcome"), Tools(self)
        self.cine = QTimer(self, interval=_CINE_MILLISECONDS)
        self.controls = Controls(self)
        self._lay_out()
        self._connect()
        if settings is not None:
            settings.restore(self)
        self._refresh("case")
        self._describe_reading()
        self._woken.emit()  # results may have arrived while Qt was starting

    def _lay_out(self) -> None:
        self.centre, self.tabs, self.splitter, self._images = (
            QStackedWidget(),
            QTabWidget(documentMode=True),
            QSplitter(),
            QWidget(),
        )
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.centre.addWidget(self.message)
        self.centre.addWidget(self.grid)
        side_by_side = theme.row(self.comparison, self.centre)
        side_by_side.setStretch(1, 1)
        self._images.setLayout(stack := theme.column(self.banner, side_by_side, spacing=0))
        stack.setStretch(1, 1)
        self._stack = stack
        for page, name in (
            (self.opinions, "Opinion"),
            (self.measurements, "Measurements"),
            (self.tags, "Tags"),
            (self.reading, "My reading"),
        ):
            self.tabs.addTab(page, name)
        self.tabs.setMinimumWidth(330)
        for widget in (self.worklist, self._images, self.tabs):
            self.splitter.addWidget(widget)
        self.splitter.setStretchFactor(1, 1)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setSizes([250, 950, 390])
        self.setCentralWidget(self.splitter)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        room = self.screen().availableSize()
        self.resize(max(min(1560, room.width()), 1100), min(980, max(room.height(), 640)))

    def _connect(self) -> None:
        session, go = self.session, self.navigator
        self.worklist.list.chosen.connect(go.go_to)
        self.survey.slice_chosen.connect(lambda index: go.go_to(go.number, index))
        self.grid.scrolled.connect(go.scroll)
        self.grid.menu.connect(self.controls.pop_up)
        self.grid.region_drawn.connect(self._measure)
        self.comparison.dismiss.clicked.connect(self.toggle_prior)
        self.reading.export.clicked.connect(self.export_actions.export_report)
        self.reading.summary.clicked.connect(lambda: show_agreement(self, session.recorder))
        self.cine.timeout.connect(self._play)
        self.tabs.currentChanged.connect(lambda: self._refresh("measurements"))
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        go.listed, go.moved = self.worklist.fill, lambda: self.worklist.list.mark(go.number)
        session.changed, session.workers.wake = self._refresh, self._woken.emit

    def open_paths(self, paths: Sequence[str], started: bool = False) -> None:
        """Put some files, folders and archives in place of the present ones."""
        for path in filter(is_case_file, paths):
            self.session.recorder.receive(path, self.banner.failed)
            started = False  # the image must be opened after its readings are stored
        if paths:
            self.navigator.open(paths, started)
            if self.settings is not None:
                self.settings.remember([os.path.abspath(paths[0])])

    def choose_files(self) -> None:
        """Ask for files to open."""
        images = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in formats.SUFFIXES)
        self.open_paths(
            QFileDialog.getOpenFileNames(
                self, "Open images", self._folder(), f"All files (*);;Images ({images})"
            )[0]
        )

    def choose_folder(self) -> None:
        """Ask for a folder to open."""
        if folder := QFileDialog.getExistingDirectory(self, "Open a folder of images", self._folder()):
            self.open_paths([folder])

    def choose_task(self, task: Task | None) -> None:
        """Overrule recognition for the open image and the list, or with None return to it."""
        self.session.choose_task(task)
        self.controls.list_tasks()
        self.navigator.score_all()

    def start_reading(self) -> None:
        """Go to the reader's own diagnosis."""
        self.tabs.setCurrentWidget(self.reading)
        self.reading.start_typing()

    def toggle_lab(self) -> None:
        """Open the lab, or close it."""
        if self.lab is None:
            from viewer.lab.workspace import LabWorkspace

            self.lab = LabWorkspace(self)
            self._stack.addWidget(self.lab)
        if self.lab.isHidden():
            self.lab.enter()
        else:
            self.lab.leave()
        self.controls.lab.setChecked(not self.lab.isHidden())

    def escape(self) -> None:
        """Leave a text box, or else a tour, or else a tool; or else show the image as it opened."""
        if (
            isinstance(typing := self.focusWidget(), QLineEdit | QPlainTextEdit | QComboBox)
            and typing.hasFocus()
        ):
            typing.clearFocus()
        elif self.lab is not None and self.lab.tour.task is not None:
            self.lab.tour.stop()
        else:
            self.tools.escape()

    def show_tab(self, number: int) -> None:
        """Bring a page of the side panel to the front."""
        self.tabs.setCurrentIndex(number)

    def toggle_cine(self) -> None:
        """Play the series in a loop, or stop."""
        if self.cine.isActive():
            self.cine.stop()
        elif self.session.case and len(self.session.case.series.sources) > 1:
            self.cine.start()

    def toggle_prior(self) -> None:
        """Keep the open image on the left while another is opened, or let it go."""
        case = self.session.case
        self.comparison.pin(case if self.comparison.isHidden() and case and case.image else None)
        self._refresh("markup")

    def toggle_identity(self) -> None:
        """Hide or show names, ids, dates and file names everywhere. Text burnt into the pixels stays."""
        self.state.anonymous = not self.state.anonymous
        self.worklist.list.hide_identity(self.state.anonymous)
        self.status.hint.setText(
            "Text that is burnt into the pixels cannot be hidden." * self.state.anonymous
        )
        self.state.changed.emit()
        self._refresh("markup")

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
        if self.lab is not None and not self.lab.isHidden():
            self.lab.leave()
        if self.settings is not None and self.isVisible():
            self.settings.save(self)
        self.hide()
        self.cine.stop()
        self.navigator.stop()
        self.session.close()
        super().closeEvent(event)

    def _may_close(self) -> bool:
        try:
            self.session.recorder.flush()
        except StoreError as error:
            return confirm(self, f"Your latest changes are not saved: {error}.\n\nQuit and lose them?")
        return not self.export_actions.exporting or confirm(
            self, "An export is still being made. Quit all the same?"
        )

    def _folder(self) -> str:
        return os.path.dirname(self.session.case.path) if self.session.case else ""

    def _measure(self, box: Array | None) -> None:
        self.session.measure(geometry.WHOLE if box is None else box)
        if not (self.state.image and self.state.image.slide):
            self.tabs.setCurrentWidget(self.measurements)

    def _play(self) -> None:
        if (case := self.session.case) and (case.loaded or case.error):  # a slow file is waited for
            self.navigator.scroll(1, loop=True)

    def _deliver(self) -> None:
        self.session.workers.deliver()

    def _refresh(self, change: Change) -> None:
        if change == "tiles":
            self.state.changed.emit()
            return
        if change in ("list", "record"):
            self.worklist.refresh()
        if change == "list":
            return
        if change == "record":
            self._describe_reading()
        if change in ("case", "image", "tasks", "markup"):
            self._describe_case()
        if self.lab is not None and change in ("case", "image", "tasks", "record"):
            self.lab.lab.follow()
        if change != "opinion":
            self.grid.refresh()
        if change not in ("opinion", "view"):
            self.survey.refresh()
            self.state.marks_changed.emit()
        if change not in ("opinion", "view", "survey"):
            self.measurements.refresh()
            self.tags.refresh()
        if change in ("case", "image", "tasks", "opinion", "record"):
            self.opinions.refresh()
        if change not in ("view", "survey"):
            self.reading.refresh()

    def _describe_reading(self) -> None:
        self.banner.refresh()
        if (blind := self.session.recorder.blind) != self._blind:
            self._blind = blind
            self.controls.blind.setChecked(blind)
            if blind:
                self.tabs.setCurrentWidget(self.reading)

    def _describe_case(self) -> None:
        case, state = self.session.case, self.state
        image, series = (case.image, case.series) if case else (None, None)
        if image is not state.image or (image is None and series is not self._viewed):
            state.show(image, same_series=series is self._viewed)
            self.controls.name_presets([each.name for each in image.contrasts] if image else [])
        if series is not self._viewed:
            self._viewed = series
            self.cine.stop()
        name = "this file" if case is None or state.anonymous else case.name
        self.setWindowTitle(
            "Consilium" if case is None or state.anonymous else f"{name} - Consilium".replace("[*]", "[*][*]")
        )
        failure = case.error if case and image is None else None
        problem = self.navigator.problem and (
            "Nothing could be opened." if state.anonymous else sentence(self.navigator.problem)
        )
        self.message.setText(
            f"Cannot open {name}\n\n{sentence(failure)}" if failure else problem or _welcome()
        )
        self.centre.setCurrentWidget(self.message if case is None or failure else self.grid)
        self.comparison.name_against(case)
        if image is not None:
            self.grid.focus(image.slide is not None or not self.comparison.isHidden())


def _welcome() -> str:
    *kinds, last = (kind.title for kind in all_kinds())
    return (
        "Drop images or a folder here, or press Ctrl+O.\n\n"
        f"The models read a {', '.join(kinds)} or {last}.\nFiles can be {', '.join(formats.NAMES)} or "
        "whole slides.\n"
        "Nothing leaves this computer."
    )
