"""What the archive dialogs share."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QPushButton, QWidget

from core.session.archives.activity import Activity
from viewer.widgets import theme

_POLL_MILLISECONDS = 50


def button(text: str, act: Callable[[], object]) -> QPushButton:
    """A button that Return presses only if it is made the default."""
    made = QPushButton(text, autoDefault=False)
    made.clicked.connect(lambda: act())
    return made


class StatusLine(QWidget):
    """An activity's words, its progress and the button that cancels it. It polls the activity meanwhile."""

    def __init__(self, activity: Activity) -> None:
        super().__init__()
        self._activity, self.words = activity, theme.label()
        self.words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar, self.stop = QProgressBar(), button("Stop", activity.cancel)
        self.bar.setFormat("%v of %m")
        self.bar.setFixedWidth(180)
        self.setLayout(theme.row(self.words, self.bar, self.stop))
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(activity.poll)
        activity.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        activity = self._activity
        if self.words.text() != activity.status:
            self.words.setStyleSheet(f"color: {theme.SERIOUS}" if activity.failed else "")
            self.words.setText(activity.status)
        self.bar.setVisible(activity.busy)
        self.stop.setVisible(activity.busy)
        theme.set_progress(self.bar, *activity.progress)
        if not activity.busy:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
