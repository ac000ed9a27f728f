"""Puts the parts together and keeps them in step with the desk."""

import os
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QSplitter, QStackedWidget, QTabWidget

from core.desk import Change, Desk
from core.errors import describe
from core.images import find_images, formats
from core.methods import geometry
from core.tasks import all_kinds
from core.types import Array
from core.worker import Priority, Stamp
from viewer.window import theme
from viewer.window.controls import Controls
from viewer.window.measurement_panel import MeasurementPanel
from viewer.window.opinion_panel import OpinionPanel
from viewer.window.panes import PaneGrid
from viewer.window.status_bar import StatusBar
from viewer.window.view_state import ViewState
from viewer.window.worklist import Worklist


class MainWindow(QMainWindow):
    """The worklist, the panes and the panel."""

    _woken = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.state = desk, ViewState()
        self._listing: Stamp | None = None
        self._empty_text = _welcome()
        self.worklist, self.grid = Worklist(desk.workers), PaneGrid(desk, self.state)
        self.opinions, self.measurements = OpinionPanel(desk), MeasurementPanel(desk)
        self.message, self.status = theme.label(role="welcome"), StatusBar(self.state)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.controls = Controls(self)
        self._lay_out()

        self.worklist.chosen.connect(self._choose)
        self.grid.menu.connect(self.controls.pop_up)
        self.grid.region_drawn.connect(self._measure)
        self.tabs.currentChanged.connect(self.measurements.refresh)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        desk.changed, desk.workers.wake = self._refresh, self._woken.emit
        self._refresh("case")
        self._woken.emit()  # results may have arrived while Qt was starting

    def _lay_out(self) -> None:
        self.centre, self.tabs, splitter = QStackedWidget(), QTabWidget(documentMode=True), QSplitter()
        self.centre.addWidget(self.message)
        self.centre.addWidget(self.grid)
        self.tabs.addTab(self.opinions, "Opinion")
        self.tabs.addTab(self.measurements, "Measurements")
        self.tabs.setMinimumWidth(330)
        for widget in (self.worklist, self.centre, self.tabs):
            splitter.addWidget(widget)
        splitter.setStretchFactor(1, 1)
        splitter.setChildrenCollapsible(False)
        splitter.setSizes([190, 1000, 380])
        self.worklist.hide()
        self.setCentralWidget(splitter)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        room = self.screen().availableSize()
        self.resize(max(min(1560, room.width()), 1100), min(980, max(room.height(), 640)))

    @property
    def settled(self) -> bool:
        """Whether the panes and the ensemble's opinions are complete."""
        return self._listing is None and (self.desk.case is None or self.desk.case.settled)

    def open_paths(self, paths: Sequence[str]) -> None:
        """List some files and folders in place of the present ones, and open the first image."""
        if not paths:
            return

        def listed(files: list[str] | Exception) -> None:
            self._listing = None
            self._empty_text = (
                theme.sentence(describe(files))
                if isinstance(files, Exception)
                else f"There are no images in {', '.join(paths)}."
            )
            self.worklist.fill([] if isinstance(files, Exception) else files)
            if not self.worklist.paths:
                self.desk.open(None)

        if self._listing is not None:
            self._listing.cancel()
        self._listing = Stamp()
        self.desk.workers.submit(
            self._listing, Priority.IMAGE, lambda: list(find_images(paths)), listed, listed
        )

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

    def reset(self) -> None:
        """Leave the region tool if it is on; otherwise show the image as it opened."""
        if self.state.drawing:
            self.controls.region.setChecked(False)
        else:
            self.state.reset()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept local files."""
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """Open what was dropped."""
        self.open_paths([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stop the workers before any widget that they report to is gone."""
        self.hide()
        self.desk.close()
        super().closeEvent(event)

    def _folder(self) -> str:
        return os.path.dirname(self.desk.case.path) if self.desk.case else ""

    def _choose(self, path: str, following: str | None) -> None:
        case = self.desk.case
        if case is None or case.path != path or case.settled:  # the first image opens before the window does
            self.desk.open(path)
        if following:
            self.desk.prefetch(following)

    def _measure(self, box: Array | None) -> None:
        self.controls.region.setChecked(False)
        self.desk.measure(geometry.WHOLE if box is None else box)
        self.tabs.setCurrentWidget(self.measurements)
        self.grid.refresh()

    def _deliver(self) -> None:
        self.desk.workers.deliver()
        self.status.activity.setText("" if self.desk.workers.idle else "working…")

    def _refresh(self, change: Change) -> None:
        case = self.desk.case
        image = case.image if case else None
        if change in ("case", "image"):
            self.state.show(image)
            self.setWindowTitle(f"{case.name} - Consilium".replace("[*]", "[*][*]") if case else "Consilium")
            unreadable = case is not None and case.error is not None
            self.message.setText(
                f"Cannot open {case.name}\n\n{theme.sentence(case.error)}"
                if case and case.error
                else self._empty_text
            )
            self.centre.setCurrentWidget(self.message if case is None or unreadable else self.grid)
            for index, preset in enumerate(self.controls.presets):
                preset.setEnabled(image is not None and index < len(image.contrasts))
        if change != "opinion":
            self.grid.refresh()
            self.measurements.refresh()
        if change not in ("view", "measurements"):
            self.opinions.refresh()


def _welcome() -> str:
    *kinds, last = (kind.title for kind in all_kinds())
    return (
        "Drop images or a folder here, or press Ctrl+O.\n\n"
        f"The models read a {', '.join(kinds)} or {last}.\nFiles can be {', '.join(formats.NAMES)}. "
        "Nothing leaves this computer."
    )
