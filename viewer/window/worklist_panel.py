"""The worklist with its order, its filter and the progress of scoring."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QInputDialog, QMenu, QProgressBar, QPushButton, QSizePolicy, QWidget

from core.cases.records import LONGEST_NAME
from core.errors import UsageError
from core.navigator import Navigator
from core.standings import FILTERS, ORDERS, Arrangement, Standing, arrange, grouped_images, standing
from core.worker import Latest, Priority, Stamp
from viewer.window import theme
from viewer.window.banner import Banner
from viewer.window.worklist import Worklist

_SETTLE_MILLISECONDS = 100
_RESORT_PER_ITEM = 0.3
"""Milliseconds between sortings for each item, so that a long list spends its time on scoring."""


class WorklistPanel(QWidget):
    """Shown when there is more than one series."""

    def __init__(self, navigator: Navigator, banner: Banner) -> None:
        super().__init__()
        self._navigator, self._desk, self._banner = navigator, navigator.desk, banner
        self.list, self.order, self.only = Worklist(navigator.desk), QComboBox(), QComboBox()
        self.order.addItems(list(ORDERS))
        self.only.addItems(list(FILTERS))
        self.progress, self.pause, self.cancel = (
            QProgressBar(format="%v of %m"),
            QPushButton(),
            QPushButton("Cancel"),
        )
        for box in (self.order, self.only):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.activated.connect(self._arrange)
        for widget in (self.order, self.only, self.pause, self.cancel):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.pause.clicked.connect(self.pause_or_resume)
        self.cancel.clicked.connect(self._desk.screening.cancel)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._pop_up)
        self._arranging, self._stamp = Latest(self._desk.workers, Priority.LISTING), Stamp()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._arrange)
        choices, buttons = theme.row(self.order, self.only), theme.row(self.pause, self.cancel)
        for row in (choices, buttons):
            row.setStretch(1, 1)
        self.setLayout(theme.column(choices, self.list, self.progress, buttons, spacing=3))
        self.hide()

    @property
    def settled(self) -> bool:
        """Whether no rearrangement is due."""
        return not self._timer.isActive()

    def fill(self) -> None:
        """List the navigator's series, as they come."""
        self._arranging.cancel()
        series = self._navigator.series
        self.list.fill(series, arrange(series, [Standing("")] * len(series), "As listed", "All").rows)
        self.setVisible(len(series) > 1)

    def refresh(self) -> None:
        """Show new results at once, and sort them in soon."""
        screening = self._desk.screening
        unfinished = len(screening.results) < screening.total
        theme.set_progress(self.progress, len(screening.results), screening.total)
        self.pause.setText("Resume" if screening.paused or screening.cancelled else "Pause")
        for widget in (self.progress, self.cancel):
            widget.setVisible(unfinished and not screening.cancelled)
        self.pause.setVisible(unfinished)
        self.list.viewport().update()
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(_SETTLE_MILLISECONDS + round(_RESORT_PER_ITEM * screening.total * unfinished))

    def pause_or_resume(self) -> None:
        """Pause the scoring, or carry on after a pause or a cancellation."""
        screening = self._desk.screening
        if screening.cancelled:
            self._navigator.score_all()
        else:
            screening.pause(not screening.paused)

    def group(self) -> None:
        """Make the selected items one case."""
        self._regroup(ask=True)

    def ungroup(self) -> None:
        """Take the selected items out of their cases."""
        self._regroup(ask=False)

    def _regroup(self, ask: bool) -> None:
        try:
            images = grouped_images(self._desk, self.list.selected(), joining=ask)
        except UsageError as error:
            return self._banner.failed(error)
        name, accepted = (
            QInputDialog.getText(self, "Group into a case", "The case's name:") if ask else ("", True)
        )
        if accepted and (name.strip() or not ask):
            self._desk.journal.group(images, name.strip()[:LONGEST_NAME])
        return None

    def _pop_up(self, position: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Group into a case…", self.group)
        menu.addAction("Take out of the case", self.ungroup)
        menu.popup(self.list.viewport().mapToGlobal(position))

    def _arrange(self) -> None:
        series, order, only = self._navigator.series, self.order.currentText(), self.only.currentText()

        def work() -> Arrangement:
            return arrange(series, list(map(partial(standing, self._desk), series)), order, only)

        self._arranging.submit(self._stamp, work, self._arranged)

    def _arranged(self, arrangement: Arrangement) -> None:
        self._navigator.order = [row.number for row in arrangement.rows if not row.heading]
        self.list.arrange(arrangement.rows, arrangement.cases)
        self.list.mark(self._navigator.number, scroll=False)
        for words in arrangement.findings:
            if self.only.findText(words) < 0:
                self.only.addItem(words)
