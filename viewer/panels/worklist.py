"""The worklist with its order, its filter and the progress of scoring."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QInputDialog, QMenu, QProgressBar, QPushButton, QSizePolicy, QWidget

from core.session.navigator import Navigator
from core.session.worklist import FILTERS, ORDERS, Arrangement, ItemState, arrange, grouped_images, item_state
from core.storage.records import LONGEST_NAME, Case
from core.support.errors import UsageError
from core.support.jobs import Latest, Priority, Stamp
from viewer.panels.worklist_view import Worklist
from viewer.widgets import theme
from viewer.widgets.banner import Banner

_SETTLE_MILLISECONDS = 100
_RESORT_PER_ITEM = 0.3
"""Milliseconds between sortings for each item, so that a long list spends its time on scoring."""


class WorklistPanel(QWidget):
    """Shown when there is more than one series."""

    def __init__(self, navigator: Navigator, banner: Banner) -> None:
        super().__init__()
        self._navigator, self._session, self._banner = navigator, navigator.session, banner
        self.list, self.order, self.only = Worklist(navigator.session), QComboBox(), QComboBox()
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
        self.cancel.clicked.connect(self._session.batch_scoring.cancel)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._pop_up)
        self._arranging, self._stamp = Latest(self._session.workers, Priority.LISTING), Stamp()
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
        self.list.fill(series, arrange(series, [ItemState("")] * len(series), "As listed", "All").rows)
        self.setVisible(len(series) > 1)

    def refresh(self) -> None:
        """Show new results at once, and sort them in soon."""
        batch_scoring = self._session.batch_scoring
        unfinished = len(batch_scoring.results) < batch_scoring.total
        theme.set_progress(self.progress, len(batch_scoring.results), batch_scoring.total)
        self.pause.setText("Resume" if batch_scoring.paused or batch_scoring.cancelled else "Pause")
        for widget in (self.progress, self.cancel):
            widget.setVisible(unfinished and not batch_scoring.cancelled)
        self.pause.setVisible(unfinished)
        self.list.viewport().update()
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(
                _SETTLE_MILLISECONDS + round(_RESORT_PER_ITEM * batch_scoring.total * unfinished)
            )

    def pause_or_resume(self) -> None:
        """Pause the scoring, or carry on after a pause or a cancellation."""
        batch_scoring = self._session.batch_scoring
        if batch_scoring.cancelled:
            self._navigator.score_all()
        else:
            batch_scoring.pause(not batch_scoring.paused)

    def group(self) -> None:
        """Make the selected items one case."""
        self._regroup(ask=True)

    def ungroup(self) -> None:
        """Take the selected items out of their cases."""
        self._regroup(ask=False)

    def _regroup(self, ask: bool) -> None:
        try:
            images = grouped_images(self._session, self.list.selected(), joining=ask)
        except UsageError as error:
            return self._banner.failed(error)
        name, accepted = (
            QInputDialog.getText(self, "Group into a case", "The case's name:") if ask else ("", True)
        )
        if accepted and (name.strip() or not ask):
            self._session.recorder.group(images, Case(name.strip()[:LONGEST_NAME]) if ask else None)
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
            return arrange(series, list(map(partial(item_state, self._session), series)), order, only)

        self._arranging.submit(self._stamp, work, self._arranged)

    def _arranged(self, arrangement: Arrangement) -> None:
        self._navigator.order = [row.number for row in arrangement.rows if not row.heading]
        self.list.arrange(arrangement.rows, arrangement.cases)
        self.list.mark(self._navigator.number, scroll=False)
        for words in arrangement.findings:
            if self.only.findText(words) < 0:
                self.only.addItem(words)
