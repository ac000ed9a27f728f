"""The worklist with its search, its order, its filters and the progress of scoring."""

from datetime import date, timedelta

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QWidget

from core.session.privacy import Privacy
from core.session.reading.query import FILTERS
from core.session.reading.rows import HEADINGS, Place, Rows
from core.session.reading.scoring import Scoring
from viewer.reading.dialogs import ask_for_days
from viewer.reading.table import Table
from viewer.widgets import theme

_ORDERS = (
    {"": "As opened"}
    | {name: f"By {words.lower()}" for name, words in HEADINGS.items()}
    | {"finding": "Most serious first", "disagreement": "Disagreements first"}
)
_DAYS = {"Any date": None, "Today": 0, "Last 7 days": 6, "Last 30 days": 29, "Between…": None}


class _Search(QLineEdit):
    left = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.left.emit()
        else:
            super().keyPressEvent(event)


class WorklistPanel(QWidget):
    """`chosen` gives the place that the user asks for; `left` says that they have done typing."""

    chosen = Signal(object)
    left = Signal()

    def __init__(self, rows: Rows, scoring: Scoring, privacy: Privacy) -> None:
        super().__init__()
        self._worklist, self._scoring, self._privacy = (worklist := rows.worklist), scoring, privacy
        self.table, self.search = Table(rows), _Search(clearButtonEnabled=True)
        self.order, self.only, self.days = boxes = QComboBox(), QComboBox(), QComboBox()
        self.order.addItems(list(_ORDERS.values()))
        self.only.addItems(["All", *FILTERS])
        self.days.addItems(list(_DAYS))
        for box, name in zip(boxes, ("Order", "Show only", "Study date"), strict=True):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setToolTip(name)
            box.setMaxVisibleItems(30)
            box.view().setMinimumWidth(190)
        self.reverse = theme.tool_button("⇅", "Reverse the order")
        self.widen = theme.tool_button("⇔", "Show every column, or go back (Ctrl+M)")
        self.pause = theme.tool_button("", "Pause or resume scoring (Ctrl+P)")
        self.count = theme.label(role="small", wrap=False)
        self.count.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.search.textChanged.connect(lambda text: worklist.ask(text=text))
        self.search.returnPressed.connect(self._open_first)
        self.search.left.connect(self.left)
        self.table.chosen.connect(self.chosen)
        self.order.activated.connect(lambda place: worklist.ask(order=list(_ORDERS)[place], descending=False))
        self.only.activated.connect(lambda place: worklist.ask(only=self.only.currentText() * bool(place)))
        self.days.activated.connect(self._choose_days)
        self.reverse.clicked.connect(lambda: worklist.ask(descending=not worklist.query.descending))
        self.pause.clicked.connect(self.pause_or_resume)
        choices = theme.row(*boxes)
        for place in range(len(boxes)):
            choices.setStretch(place, 1)
        top, foot = theme.row(self.search, self.reverse, self.widen), theme.row(self.count, self.pause)
        for row in (top, choices):
            row.setSpacing(2)
        self.setLayout(theme.column(top, choices, self.table, foot, spacing=3))
        worklist.updated.connect(self._refresh)
        scoring.changed.connect(self._refresh)
        self._refresh()

    def pause_or_resume(self) -> None:
        """Pause the scoring, or carry on."""
        self._scoring.pause(not self._scoring.paused)

    def _open_first(self) -> None:
        if len(ids := self._worklist.ids):
            self.chosen.emit(Place(int(ids[0])))

    def _choose_days(self, place: int) -> None:
        query, today = self._worklist.query, date.today()
        if place == len(_DAYS) - 1:
            since, until = ask_for_days(self, query.since, query.until) or (query.since, query.until)
        else:
            back = _DAYS[self.days.currentText()]
            since, until = ("", "") if back is None else (str(today - timedelta(back)), str(today))
        self._worklist.ask(since=since, until=until)

    def _refresh(self) -> None:
        worklist, query, hidden = self._worklist, self._worklist.query, self._privacy.hide_identity
        if self.search.text() != query.text:
            self.search.setText(query.text)
        self.search.setPlaceholderText(
            "No search: identity is hidden" if hidden else "Name, id or date (Ctrl+F)"
        )
        for widget in (self.search, self.days):
            widget.setEnabled(not hidden)
        if not (query.since or query.until):
            self.days.setCurrentIndex(0)
        self.order.setCurrentText(_ORDERS[query.order])
        if (offered := worklist.offered_findings) != [
            self.only.itemText(n) for n in range(len(FILTERS) + 1, self.only.count())
        ]:
            self.only.clear()
            self.only.addItems(["All", *FILTERS, *offered])
            self.only.setCurrentText(query.only or "All")
        shown, total, done = len(worklist.ids), worklist.total, self._scoring.done
        studies = f"{shown:,} of " * (shown != total) + f"{total:,} {'study' if total == 1 else 'studies'}"
        self.count.setText(f"{studies}, {worklist.unread:,} to read" + f", {done:,} scored" * (done < total))
        self.pause.setText("Resume" if self._scoring.paused else "Pause")
        self.pause.setVisible(done < total)
